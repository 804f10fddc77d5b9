// Package presets loads, saves and plays scenarios and lessons. It has no dependency on the UI.
package presets

import (
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
)

// Version is the newest version of the preset format.
const Version = 1

// The limits of a preset.
const (
	MaxSize  = 128 << 10 // bytes
	MaxSteps = 100
	// MaxCaption counts the characters of the template, placeholders included.
	MaxCaption = 1000
	maxTitle   = 100
	maxList    = 100
	// maxLayoutItems is the number of main sliders, and of columns, that fit 80×24.
	maxLayoutItems = 6
	maxLaneName    = 24
)

// defaultSeed is the seed of a preset that names none.
const defaultSeed = 1

// Preset is a scenario with a name and, if it has steps, a lesson.
type Preset struct {
	Name string
	// Path is the source file; it is empty for a built-in preset.
	Path string
	// Credit names the source of the experiment, and of any published figure in the captions.
	Title, Summary, Credit string

	// Script is the workload, if that is an SQL script.
	Script   *config.Script
	Settings []config.Setting
	// Lanes is empty if the preset uses the workload's default lanes.
	Lanes []config.Lane
	// Layout applies until a step replaces it.
	Layout recording.Layout
	// Length is that of a preset without steps, and of each step that states none.
	config.Length
	Warmup, Drain time.Duration
	Repeat        int
	Seed          uint64
	Faults        []config.Fault
	Steps         []Step
	// Expect is for a preset without steps.
	Expect []Expectation

	// Vary and Require use the syntax of the flags of sweep and tune.
	Vary    []string
	Require string

	// Source is the file as text, for a user to copy and change.
	Source   string
	file     string // as Parse got it; empty if the preset is a script itself
	recorded []byte
}

// Step is one stage of a lesson.
type Step struct {
	config.Step
	Caption Caption
	// View persists in later steps, like the step's settings.
	View View
	// Layout persists too.
	Layout recording.Layout
	// Focus is the label of the lane that the view is to show, or empty.
	Focus  string
	Expect []Expectation
}

// View names a visualisation of the lanes.
type View string

// The views.
const (
	Graphs   View = "graphs"
	Timeline View = "timeline"
	Time     View = "time"
	Queueing View = "queueing"
	Items    View = "items"
	Deadlock View = "deadlock"
	Forecast View = "forecast"
	// Stepper and Verify open over the view, and last for their step alone.
	Stepper View = "stepper"
	Verify  View = "verify"
)

// ListViews returns all views.
func ListViews() []View {
	return []View{Graphs, Timeline, Time, Queueing, Items, Deadlock, Forecast, Stepper, Verify}
}

// Layers are the settings applied before and after a preset's. In rising precedence: defaults, Profile, the preset, Flags, the steps.
type Layers struct {
	Profile []config.Setting
	Flags   []config.Setting
	// Lanes, if any, replace those that the preset starts with.
	Lanes []config.Lane
}

// BuildScenario is the preset before its first step. The zero Preset gives the defaults.
func (p *Preset) BuildScenario(layers Layers) config.Scenario {
	settings := slices.Concat(layers.Profile, p.Settings, layers.Flags)
	scenario := config.NewDefaultScenario(p.GetWorkload(layers.Flags...))
	scenario = config.Step{Set: settings, Lanes: p.Lanes}.Apply(scenario)
	scenario = config.Step{Lanes: layers.Lanes}.Apply(scenario)
	if p.ImpliesOpenLoad(layers) {
		scenario.Params.Apply(config.NewOpenLoadSetting())
	}
	return scenario
}

// ImpliesOpenLoad reports whether rate is set and load is not. Under any other load the rate would do nothing.
func (p *Preset) ImpliesOpenLoad(layers Layers) bool {
	settings := slices.Concat(p.Settings, layers.Flags)
	return config.ContainsParam(settings, config.MustFindParam("rate")) && !p.SetsLoad(layers)
}

// SetsLoad reports whether the flags, the preset or one of its steps choose the load.
func (p *Preset) SetsLoad(layers Layers) bool {
	load := config.NewOpenLoadSetting().Param
	return config.ContainsParam(slices.Concat(p.Settings, layers.Flags), load) || slices.ContainsFunc(p.Steps, func(s Step) bool { return config.ContainsParam(s.Set, load) })
}

// BuildPlan is the preset as a headless run.
func (p *Preset) BuildPlan(layers Layers) config.Plan {
	plan := config.Plan{
		Scenario: p.BuildScenario(layers), Warmup: p.Warmup, Drain: p.Drain, Repeat: p.Repeat, Seed: p.Seed, Faults: slices.Clone(p.Faults),
	}
	if len(p.Steps) == 0 {
		plan.Length = p.Length
	}
	for _, step := range p.Steps {
		plan.Steps = append(plan.Steps, step.Step)
	}
	return plan
}

// GetInitialLayout returns the layout of the first step or, without steps, of the preset.
func (p *Preset) GetInitialLayout() recording.Layout {
	if len(p.Steps) > 0 {
		return p.Steps[0].Layout
	}
	return p.Layout
}

// applySteps returns start after the first step steps.
func (p *Preset) applySteps(step int, start config.Scenario) config.Scenario {
	for _, step := range p.Steps[:step] {
		start = step.Apply(start)
	}
	return start
}

// DescribeChanges lists the differences between plan and the preset under profile. If it is not empty, the expectations do
// not apply. Seed and repeat are ignored.
func (p *Preset) DescribeChanges(plan config.Plan, profile []config.Setting) string {
	own := p.BuildPlan(Layers{Profile: profile})
	var changes []string
	for _, setting := range plan.Params.Diff(own.Params) {
		changes = append(changes, setting.Param.Name)
	}
	note := func(name string, same bool) {
		if !same {
			changes = append(changes, name)
		}
	}
	note("the lanes", areLanesEqual(plan.Lanes, own.Lanes))
	note("the length", plan.Length == own.Length)
	note("the warm-up", plan.Warmup == own.Warmup)
	note("the drain", plan.Drain == own.Drain)
	note("the faults", slices.Equal(plan.Faults, own.Faults))
	return strings.Join(changes, ", ")
}

func areLanesEqual(a, b []config.Lane) bool {
	return slices.EqualFunc(a, b, func(a, b config.Lane) bool { return a.Equal(b) && a.Off == b.Off })
}

// sumStepDurations returns the total playback duration of the first steps.
func (p *Preset) sumStepDurations(steps int) (total time.Duration) {
	for _, step := range p.Steps[:steps] {
		total += step.getPlaybackDuration()
	}
	return total
}

// GetTotalDuration returns the lesson's playback duration with auto-advance; 0 without steps.
func (p *Preset) GetTotalDuration() time.Duration { return p.sumStepDurations(len(p.Steps)) }

func (s *Step) getPlaybackDuration() time.Duration {
	if s.Duration == 0 {
		return config.DefaultDuration
	}
	return s.Duration
}

// HasRecording reports whether the preset embeds a real run, for replay without a server.
func (p *Preset) HasRecording() bool { return p.recorded != nil }

// OpenRecording opens that run. Its captions are rendered with the current snapshot's metrics, as in a live lesson.
func (p *Preset) OpenRecording() (*recording.Recording, error) {
	recorded, err := recording.Read(p.recorded)
	if err != nil {
		return nil, err
	}
	report, err := recorded.LoadReport()
	recorded.RenderCaption = func(stored recording.Caption, now *result.Snapshot) recording.Caption {
		results, elapsed := mergeLiveResults(report.Results, stored.Step, now, 0), time.Duration(0)
		for _, lane := range now.Lanes {
			elapsed = max(elapsed, lane.Total.Measured.Duration())
		}
		if stored.Step > 0 && !p.isStepSettled(stored.Step, results, elapsed) {
			return p.renderCaption(stored.Step, now.Scenario.Params, dropStepResults(results, stored.Step), awaitMissing)
		}
		return p.renderCaption(stored.Step, now.Scenario.Params, results, omitMissing)
	}
	return recorded, err
}
