package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// tuningComparison holds the tuned lane's simulated result before tuning, and that of every running lane after it.
type tuningComparison struct {
	before result.Result
	after  []result.Result
}

// compareTuning simulates what the search has not. The sliders are shared, so an answer changes the other lanes too.
func compareTuning(ctx context.Context, options search.TuneOptions, lanes []config.Lane, answer *search.Solution) (comparison tuningComparison, err error) {
	const burstCount = 20 // one burst has too few requests for a percentile
	plan := options.Plan
	if plan.MinRequests = options.Require.CountRequiredRequests(); plan.Params.Load == config.Burst {
		plan.Repeat = burstCount
	}
	report, err := engine.Run(ctx, options.Simulator, plan)
	if err != nil {
		return comparison, err
	}
	comparison.before = report.Results[0]
	plan.Params.Apply(answer.Settings...)
	for _, lane := range lanes {
		if lane.Equal(answer.Lane) {
			comparison.after = append(comparison.after, *answer.GetResult())
			continue
		}
		plan.Lanes = []config.Lane{lane} // one at a time, which leaves a core for the live lanes
		if report, err = engine.Run(ctx, options.Simulator, plan); err != nil {
			return comparison, err
		}
		comparison.after = append(comparison.after, report.Results[0])
	}
	return comparison, nil
}

// formatDetails returns the lines of the log entry below its headline.
func (t *tuningComparison) formatDetails(answer *search.Solution, goal result.Requirement, oldParams config.Params) string {
	var oldSettings []config.Setting
	for _, setting := range answer.Settings {
		oldSettings = append(oldSettings, config.Setting{Param: setting.Param, Value: setting.Param.Get(&oldParams)})
	}
	formatSide := func(name string, settings []config.Setting, r *result.Result) string {
		return strings.TrimSuffix(fmt.Sprintf("%s: %s; %s", name, formatTuningMetrics(r), FormatSettings(settings)), "; ")
	}
	lines := []string{formatSide("before", oldSettings, &t.before), formatSide("after", answer.Settings, answer.GetResult())}
	for r := range slices.Values(t.after) {
		if misses := goal.Check(&r); len(misses) > 0 {
			lines = append(lines, fmt.Sprintf("✗ %s misses the goal: %s", r.Label, strings.Join(misses, "; ")))
		} else {
			lines = append(lines, fmt.Sprintf("✓ %s meets the goal: %s", r.Label, formatTuningMetrics(&r)))
		}
	}
	return strings.Join(lines, "\n")
}

func formatTuningMetrics(r *result.Result) string {
	return fmt.Sprintf("success %s, p95 %s, longest wait %s", r.SuccessRate.FormatPercent(), r.Latency.P95, r.OldestWait)
}
