package presets

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// metricRef refers to a metric of one lane in one step: p95(mutex), or p95(mutex, step 2).
type metricRef struct {
	text string
	lane string // its label
	step int
	// One of these is set.
	metric     *result.Metric
	textMetric *textMetric
}

// textMetric is a metric whose value is not a number.
type textMetric struct {
	name     string
	getValue func(*result.Result) string
	// choices are the values that an expectation may compare it with.
	choices []string
}

var textMetrics = []*textMetric{
	{"verdict", func(r *result.Result) string { return string(r.Audit.Verdict) }, []string{string(result.Exact), string(result.Violated), string(result.Unknown)}},
	{"audit", func(r *result.Result) string { return cmp.Or(r.Audit.DescribeViolations(), string(r.Audit.Verdict)) }, nil},
	{
		"bottleneck", func(r *result.Result) string {
			return cmp.Or(result.FormatStageName(r.Queueing.Bottleneck), missingValue)
		},
		[]string{result.FormatStageName(result.AdmissionLimit), result.PoolLimit, result.LockLimit},
	},
}

// missingValue is printed for a metric that was not measured, as in the engine's formatting.
const missingValue = "-"

const metricRefSyntax = `([\w -]+)\(([^(),]*)(?:,\s*(?i:step)\s*(\d+)\s*)?\)`

var metricRefPattern = regexp.MustCompile(`^` + metricRefSyntax + `$`)

// parseMetricRef parses a reference to a metric of the current step, or of an earlier one.
func (p *parser) parseMetricRef(text string) (ref metricRef, err error) {
	ref = metricRef{text: strings.TrimSpace(text), step: len(p.Steps)}
	parts := metricRefPattern.FindStringSubmatch(ref.text)
	if parts == nil {
		return ref, fmt.Errorf("%s is not a metric reference; write one such as p95(mutex) or p95(mutex, step 2)", format.Quote(text))
	}
	if parts[3] != "" {
		if ref.step, err = strconv.Atoi(parts[3]); err != nil || ref.step < 1 || ref.step > len(p.Steps) {
			return ref, fmt.Errorf("%s: a metric can come only from this step or an earlier one", format.Quote(text))
		}
	}
	if index := slices.IndexFunc(textMetrics, func(w *textMetric) bool { return format.IsSameName(w.name, parts[1]) }); index >= 0 {
		ref.textMetric = textMetrics[index]
	} else if ref.metric, err = result.FindMetric(parts[1]); err != nil {
		return ref, err
	}
	ref.lane, err = p.findLane(parts[2], ref.step)
	return ref, err
}

// findLane returns the label of the lane that matches text exactly, or else of the only lane that has its strategy and overrides.
func (p *parser) findLane(text string, step int) (string, error) {
	expected, err := config.ParseLane(p.GetWorkload(), text)
	if err != nil {
		return "", err
	}
	var all, matching []string
	for _, lane := range p.listUnpinnedLanes(step) {
		if all = append(all, lane.String()); matchesLane(lane, expected.Strategy, expected.Overrides) {
			if len(lane.Overrides) == len(expected.Overrides) {
				return lane.String(), nil
			}
			matching = append(matching, lane.String())
		}
	}
	if len(matching) != 1 {
		return "", fmt.Errorf("%s must name one of the lanes here: %s", format.Quote(text), strings.Join(all, ", "))
	}
	return matching[0], nil
}

// listUnpinnedLanes returns a step's active lanes, except the pinned ones, whose labels depend on the shared parameters.
func (p *parser) listUnpinnedLanes(step int) []config.Lane {
	return slices.DeleteFunc(p.getStepScenario(step).ListActiveLanes(), func(lane config.Lane) bool { return lane.Pinned })
}

func matchesLane(lane config.Lane, strategy *strategies.Strategy, overrides []config.Setting) bool {
	return lane.Strategy == strategy && !slices.ContainsFunc(overrides, func(s config.Setting) bool { return !slices.Contains(lane.Overrides, s) })
}

// findResult returns nil if the lane has no result in the referenced step.
func (ref metricRef) findResult(results []result.Result) *result.Result {
	if index := slices.IndexFunc(results, func(r result.Result) bool { return r.Step == ref.step && r.Label == ref.lane }); index >= 0 {
		return &results[index]
	}
	return nil
}

// isMeasured reports whether results have a value for the reference. An audit's counts need a verdict, since they are 0 without one.
func (ref metricRef) isMeasured(results []result.Result) bool {
	r := ref.findResult(results)
	return r != nil && ref.formatValue(results) != missingValue && (r.Audit.Verdict != result.Unknown || ref.metric != nil && !ref.metric.IsAudited)
}

func (ref metricRef) formatValue(results []result.Result) string {
	switch result := ref.findResult(results); {
	case result == nil:
		return missingValue
	case ref.textMetric != nil:
		return ref.textMetric.getValue(result)
	default:
		return ref.metric.Format(ref.metric.GetValue(result))
	}
}
