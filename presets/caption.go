package presets

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
)

// Caption is a template with placeholders in braces: {users}, {p95(mutex)}, or {METRIC when EXPECTATION}.
type Caption struct {
	segments []segment
}

// segment renders part of a caption from the current parameters and the results so far.
// It prefixes missingMarker to a figure that has not been measured.
type segment func(*config.Params, []result.Result) string

// missingMarker is a control character, which no caption can contain.
const missingMarker = "\x00"

// missingPolicy is how a caption shows a sentence with a figure that has not been measured.
type missingPolicy int

const (
	// printMissing prints a dash for the figure, as the tables of a report do.
	printMissing missingPolicy = iota
	// awaitMissing ends the caption before the sentence.
	awaitMissing
	// omitMissing leaves the sentence out.
	omitMissing
)

// A live caption gets its figures after minSettleTime, once the step's expectations hold, and at the latest after maxSettleTime.
const minSettleTime, maxSettleTime = time.Second, 5 * time.Second

var (
	bracePattern    = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)
	sentencePattern = regexp.MustCompile(`.*?(?:[.!?] +|。|$)`)
	whenPattern     = regexp.MustCompile(`^(.*?\))\s*(?i:when)\s+(.*)$`)
)

func newLiteralSegment(text string) segment {
	return func(*config.Params, []result.Result) string { return text }
}

func (p *parser) parseCaption(text string) (caption Caption, err error) {
	offset := 0
	for _, span := range bracePattern.FindAllStringIndex(text, -1) {
		part, err := p.parseBraces(text[span[0]:span[1]])
		if err != nil {
			return caption, err
		}
		caption.segments, offset = append(caption.segments, newLiteralSegment(text[offset:span[0]]), part), span[1]
	}
	caption.segments = append(caption.segments, newLiteralSegment(text[offset:]))
	return caption, nil
}

func (p *parser) parseBraces(text string) (segment, error) {
	switch text {
	case "{{", "}}":
		return newLiteralSegment(text[:1]), nil
	case "{", "}":
		return nil, errors.New("the caption has an unmatched brace; write {{ or }} for a brace itself")
	}
	inside := strings.TrimSpace(text[1 : len(text)-1])
	if parts := whenPattern.FindStringSubmatch(inside); parts != nil {
		return p.parseCrossover(parts[1], parts[2])
	}
	if !strings.Contains(inside, "(") {
		param, err := config.FindWorkloadParam(p.GetWorkload(), inside)
		if _, notMetric := result.FindMetric(inside); err != nil && notMetric == nil {
			err = errors.New("a metric needs its lane, as in {p95(mutex)}")
		}
		return func(params *config.Params, _ []result.Result) string {
			return param.FormatForDisplay(param.Get(params))
		}, err
	}
	ref, err := p.parseMetricRef(inside)
	return func(_ *config.Params, results []result.Result) string {
		if !ref.isMeasured(results) {
			return missingMarker + ref.formatValue(results)
		}
		return ref.formatValue(results)
	}, err
}

// parseCrossover parses a metric that is read from the first step of the latest run of steps in which a condition holds.
func (p *parser) parseCrossover(refText, conditionText string) (segment, error) {
	ref, err := p.parseMetricRef(refText)
	if err != nil {
		return nil, err
	}
	condition, err := p.parseExpectation(conditionText)
	return func(_ *config.Params, results []result.Result) string {
		found := missingMarker + missingValue
		for ref := ref; ref.step > 0 && condition.withStep(ref.step).isMet(results); ref.step-- {
			found = ref.formatValue(results)
		}
		return found
	}, err
}

func (e Expectation) withStep(step int) Expectation {
	if e.left.step = step; e.right != nil {
		right := *e.right
		right.step, e.right = step, &right
	}
	return e
}

// renderCaption fills in a step's caption. stepNumber starts at 1.
func (p *Preset) renderCaption(stepNumber int, params config.Params, results []result.Result, policy missingPolicy) recording.Caption {
	step := &p.Steps[stepNumber-1]
	var text strings.Builder
	for _, part := range step.Caption.segments {
		text.WriteString(part(&params, results))
	}
	return recording.Caption{Step: stepNumber, Steps: len(p.Steps), Title: step.Title, Text: policy.formatText(text.String()), View: string(step.View), Lane: step.Focus, Layout: step.Layout}
}

func (policy missingPolicy) formatText(text string) string {
	if policy == printMissing || !strings.Contains(text, missingMarker) {
		return strings.ReplaceAll(text, missingMarker, "")
	}
	isIncomplete := func(sentence string) bool { return strings.Contains(sentence, missingMarker) }
	sentences := sentencePattern.FindAllString(text, -1)
	if policy == awaitMissing {
		return strings.Join(sentences[:slices.IndexFunc(sentences, isIncomplete)], "") + "Measuring..."
	}
	return strings.TrimSpace(strings.TrimSpace(strings.Join(slices.DeleteFunc(sentences, isIncomplete), "")) + " (Some figures have not been measured.)")
}

// isStepSettled reports whether results that cover elapsed are fit for the step's caption. The first samples often contradict it.
func (p *Preset) isStepSettled(stepNumber int, results []result.Result, elapsed time.Duration) bool {
	isUnmet := func(e Expectation) bool { return !e.isMet(results) }
	return elapsed >= maxSettleTime || elapsed >= minSettleTime && !slices.ContainsFunc(p.Steps[stepNumber-1].Expect, isUnmet)
}

func dropStepResults(results []result.Result, step int) []result.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return r.Step == step })
}

// RenderCaptions renders the caption of each step for which report has results.
func (p *Preset) RenderCaptions(report result.Report) (captions []recording.Caption) {
	params := report.Scenario
	for i, step := range p.Steps {
		params.Apply(step.Set...)
		if slices.ContainsFunc(report.Results, func(r result.Result) bool { return r.Step == i+1 }) {
			captions = append(captions, p.renderCaption(i+1, params, report.Results, printMissing))
		}
	}
	return captions
}

// mergeLiveResults replaces a step's results with those of the lanes sampled after startTime under the current parameters.
func mergeLiveResults(results []result.Result, step int, snapshot *result.Snapshot, startTime time.Duration) []result.Result {
	results = dropStepResults(results, step)
	for _, lane := range snapshot.Lanes {
		if lane.Ready && lane.At > startTime && lane.Total.Params.Equal(lane.Lane.ResolveParams(snapshot.Scenario.Params)) {
			lane.Total.Step = step
			results = append(results, lane.Total)
		}
	}
	return results
}
