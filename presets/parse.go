package presets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/recording"
	"lockscope/engine/result"
)

// Parse parses a preset. file supplies the preset's name and prefixes errors.
func Parse(file string, data []byte) (*Preset, error) { return parseWithScript(file, data, nil) }

// parseWithScript takes script, unless it is nil, in place of the one that the file names.
func parseWithScript(file string, data []byte, script *config.Script) (*Preset, error) {
	root, err := parseDocument(file, data)
	if err != nil {
		return nil, err
	}
	if err := root.checkVersion("preset", Version); err != nil {
		return nil, err
	}
	p := &parser{Preset: &Preset{Name: getPresetName(file), Script: script, file: file, Seed: defaultSeed, Source: root.document.getPrintableText()}}
	if err := root.readTable(append(p.listScriptFields(), p.listFields()...)...); err != nil {
		return nil, err
	}
	if option := cmp.Or(root.findChild("setup"), root.findChild("define")); option != nil && p.Script == nil {
		return nil, option.wrapError(fmt.Errorf("%s needs a script", option.key))
	}
	p.Title = cmp.Or(p.Title, p.Name)
	if len(p.Steps) == 0 {
		if err := p.BuildScenario(Layers{}).Validate(); err != nil {
			return nil, cmp.Or(root.findChild("lanes"), root.findChild("params"), root).wrapError(err)
		}
	}
	return p.Preset, nil
}

// parser builds a preset. The last of its steps is the one being read.
type parser struct {
	*Preset
	// initialScenarios caches the scenario before each step, because every metric reference is validated against one.
	initialScenarios []config.Scenario
}

// getStepScenario returns a step's scenario, from the fields parsed so far.
func (p *parser) getStepScenario(step int) config.Scenario {
	if step == 0 {
		return p.BuildScenario(Layers{})
	}
	return p.Steps[step-1].Apply(p.initialScenarios[step-1])
}

func getPresetName(file string) string {
	return recording.ReplaceControlCharacters(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
}

func (p *parser) listFields() []field {
	return []field{
		{"version", func(*node) error { return nil }},
		bindField("title", &p.Title, newTextReader(maxTitle)),
		bindField("summary", &p.Summary, newTextReader(MaxCaption)),
		bindField("credit", &p.Credit, newTextReader(MaxCaption)),
		bindField("params", &p.Settings, p.readParams),
		bindField("lanes", &p.Lanes, p.readLanes),
		bindField("sliders", &p.Layout.Sliders, newNameListReader(p.findSliderName)),
		bindField("columns", &p.Layout.Columns, newNameListReader(findColumnName)),
		bindField("duration", &p.Duration, newDurationReader(config.MaxDuration)),
		bindField("requests", &p.Requests, newIntegerReader[int64](1, config.MaxRequests)),
		bindField("warmup", &p.Warmup, newDurationReader(config.MaxDuration)),
		bindField("drain", &p.Drain, newDurationReader(config.MaxDuration)),
		bindField("repeat", &p.Repeat, newIntegerReader(1, config.MaxRepeat)),
		bindField("seed", &p.Seed, newIntegerReader[uint64](0, math.MaxUint64)),
		bindField("faults", &p.Faults, newListReader(newSyntaxReader(config.ParseFault))),
		bindField("vary", &p.Vary, newListReader(newSyntaxReader(p.checkVary))),
		bindField("require", &p.Require, newSyntaxReader(checkRequirement)),
		{"steps", p.readSteps},
		bindField("expect", &p.Expect, func(n *node) ([]Expectation, error) {
			if len(p.Steps) > 0 {
				return nil, errors.New("in a preset with steps, expect belongs in a step")
			}
			return p.readExpectations(n)
		}),
	}
}

func (p *parser) readSteps(n *node) error {
	if count := len(n.getElements()); count > MaxSteps {
		return fmt.Errorf("%d steps are too many; the limit is %d", count, MaxSteps)
	}
	lastingView := Graphs
	for _, element := range n.getElements() {
		p.initialScenarios = append(p.initialScenarios, p.getStepScenario(len(p.Steps)))
		p.Steps = append(p.Steps, Step{View: lastingView, Layout: p.Layout})
		step := &p.Steps[len(p.Steps)-1]
		if len(p.Steps) > 1 {
			step.Layout = p.Steps[len(p.Steps)-2].Layout
		}
		if err := element.readTable(p.listStepFields(step)...); err != nil {
			return err
		}
		if step.View != Stepper && step.View != Verify {
			lastingView = step.View
		}
		step.Length = cmp.Or(step.Length, p.Length)
		if err := p.getStepScenario(len(p.Steps)).Validate(); err != nil {
			return element.wrapError(fmt.Errorf("step %d: %w", len(p.Steps), err))
		}
	}
	return nil
}

func (p *parser) listStepFields(step *Step) []field {
	return []field{
		bindField("title", &step.Title, newTextReader(maxTitle)),
		bindField("set", &step.Set, p.readChanges),
		bindField("lanes", &step.Lanes, p.readLanes),
		bindField("sliders", &step.Layout.Sliders, newNameListReader(p.findSliderName)),
		bindField("columns", &step.Layout.Columns, newNameListReader(findColumnName)),
		bindField("duration", &step.Duration, newDurationReader(config.MaxDuration)),
		bindField("requests", &step.Requests, newIntegerReader[int64](1, config.MaxRequests)),
		bindField("faults", &step.Faults, newListReader(newSyntaxReader(config.ParseFault))),
		bindField("view", &step.View, newSyntaxReader(func(name string) (View, error) {
			return format.Find("view", name, ListViews(), func(v View) string { return string(v) })
		})),
		bindField("focus", &step.Focus, newSyntaxReader(func(text string) (string, error) { return p.findLane(text, len(p.Steps)) })),
		bindField("caption", &step.Caption, func(n *node) (Caption, error) {
			text, err := newTextReader(MaxCaption)(n)
			if err != nil {
				return Caption{}, err
			}
			return p.parseCaption(text)
		}),
		bindField("expect", &step.Expect, p.readExpectations),
	}
}

func (p *parser) readExpectations(n *node) ([]Expectation, error) {
	lists, err := newListReader(newSyntaxReader(p.parseExpectations))(n)
	expectations := slices.Concat(lists...)
	if len(expectations) > maxList {
		err = fmt.Errorf("expect has %d comparisons, counting each lane of all; the limit is %d", len(expectations), maxList)
	}
	return expectations, err
}

func (p *parser) readParams(n *node) ([]config.Setting, error) {
	settings, err := p.readSettings(n)
	if err != nil {
		return nil, err
	}
	workload := p.GetWorkload(settings...)
	for i, setting := range settings {
		if !setting.Param.BelongsTo(workload) {
			return nil, n.children[i].wrapError(fmt.Errorf("the workload %s has no %s", workload, setting.Param.Name))
		}
	}
	return settings, nil
}

func (p *parser) readChanges(n *node) ([]config.Setting, error) {
	if workload := n.findChild("workload"); workload != nil {
		return nil, workload.wrapError(errors.New("a step cannot change the workload"))
	}
	return p.readParams(n)
}

func (p *parser) readSettings(n *node) (settings []config.Setting, err error) {
	if n.kind != unstable.Table {
		return nil, n.newTypeError("a table such as { users = 50 }")
	}
	for _, child := range n.children {
		setting, err := p.readSetting(child)
		if err == nil && slices.ContainsFunc(settings, func(s config.Setting) bool { return s.Param == setting.Param }) {
			err = fmt.Errorf("%s is there twice", setting.Param.Name)
		}
		if err != nil {
			return nil, child.wrapError(err)
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

var dottedThousands = regexp.MustCompile(`^\d{1,3}\.000$`)

func (p *parser) readSetting(n *node) (config.Setting, error) {
	param, err := config.FindWorkloadParam(p.GetWorkload(), n.key)
	if err != nil {
		if slices.ContainsFunc((&parser{Preset: &Preset{}}).listFields(), func(f field) bool { return format.IsSameName(f.key, n.key) }) {
			err = fmt.Errorf("%s is not a parameter; move it above the [heading] that it is under", format.Quote(n.key))
		}
		return config.Setting{}, err
	}
	text, err := n.getScalar()
	if err != nil {
		return config.Setting{}, err
	}
	if param.Kind == config.CountKind && dottedThousands.MatchString(text) {
		return config.Setting{}, fmt.Errorf("%s: %s could be a decimal or thousands; write it without the point", param.Name, format.Quote(text))
	}
	if n.kind != unstable.String {
		text = strings.ReplaceAll(text, "_", "") // TOML allows one between any two digits
	}
	return config.ParseWorkloadSetting(p.GetWorkload(), param.Name, text)
}

// The flags that may follow a lane, in parentheses.
const (
	pinnedFlag = "pinned"
	offFlag    = "off"
)

var laneFlagPattern = regexp.MustCompile(`(?i)\(\s*(` + pinnedFlag + `|` + offFlag + `)\s*\)$`)

func (p *parser) readLanes(n *node) ([]config.Lane, error) {
	lists, err := newListReader(newSyntaxReader(p.parseLanes))(n)
	lanes := slices.Concat(lists...)
	if err == nil && len(lanes) == 0 {
		err = errors.New("lanes is empty; name a strategy, or leave the key out")
	}
	return lanes, cmp.Or(err, checkLaneNames(lanes))
}

func (p *parser) parseLanes(text string) ([]config.Lane, error) {
	var pinned, off bool
	for found := laneFlagPattern.FindStringSubmatch(text); found != nil; found = laneFlagPattern.FindStringSubmatch(text) {
		pinned, off = pinned || format.IsSameName(found[1], pinnedFlag), off || format.IsSameName(found[1], offFlag)
		text = strings.TrimSpace(strings.TrimSuffix(text, found[0]))
	}
	text, name := cutLaneName(text)
	lanes, err := config.ParseLanes(text, p.GetWorkload())
	for i := range lanes {
		lanes[i].Pinned, lanes[i].Off, lanes[i].Name = pinned, off, name
	}
	return lanes, err
}

// checkVary validates the parameter name. The sweep parses the values.
func (p *parser) checkVary(text string) (string, error) {
	name, _, _ := strings.Cut(text, "=")
	_, err := config.FindWorkloadParam(p.GetWorkload(), name)
	return text, err
}

func checkRequirement(text string) (string, error) {
	requirement, err := result.ParseRequirement(text)
	return requirement.String(), err
}
