package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

// runSeries collects the headline figures of each run in pooled Stats.
type runSeries struct {
	count                    int
	success, throughput, p95 []float64
	latency                  histogram // of the current run
	// outcomes and integrals are the pool's before the current run.
	outcomes  [outcomeCount]int64
	integrals timeIntegrals
}

// EndRun records the figures of the run that has just ended, if the Stats are pooled.
func (s *Stats) EndRun() {
	series := s.runs
	if series == nil {
		return
	}
	run := Stats{timeIntegrals: s.timeIntegrals}
	run.timeIntegrals.add(series.integrals, -1)
	for i := range run.outcomes {
		run.outcomes[i] = s.outcomes[i] - series.outcomes[i]
	}
	appendKnown := func(values *[]float64, value format.NullFloat) {
		if value.IsKnown() {
			*values = append(*values, float64(value))
		}
	}
	appendKnown(&series.success, run.computeSuccessRate())
	appendKnown(&series.throughput, run.computeThroughput())
	appendKnown(&series.p95, format.NullFloat(series.latency.summarize().P95))
	series.count++
	series.outcomes, series.integrals, series.latency = s.outcomes, s.timeIntegrals, series.latency.clear()
}

func (s *Stats) countRuns() int {
	if s.runs == nil {
		return 1
	}
	return max(1, s.runs.count)
}

// ComputeConfidence returns the intervals around the pooled result, or nil with fewer than two runs.
func (s *Stats) ComputeConfidence(pooled *result.Result) *result.Confidence {
	if s.countRuns() < 2 {
		return nil
	}
	series, spread := s.runs, result.NewUnknownInterval()
	if len(series.p95) > 0 {
		spread = result.Interval{Low: format.NullFloat(slices.Min(series.p95)), High: format.NullFloat(slices.Max(series.p95))}
	}
	return &result.Confidence{
		P95Spread:   spread,
		Runs:        series.count,
		SuccessRate: computeInterval(series.success, pooled.SuccessRate, 1),
		Throughput:  computeInterval(series.throughput, pooled.Throughput, math.MaxFloat64),
		P95:         computeInterval(series.p95, format.NullFloat(pooled.Latency.P95), math.MaxFloat64),
	}
}

// computeInterval covers both the runs' mean and the pooled figure, since one slow run alone can set a pooled percentile.
func computeInterval(runs []float64, pooled, upperBound format.NullFloat) result.Interval {
	n := float64(len(runs))
	if n < 2 {
		return result.NewUnknownInterval()
	}
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	mean, deviation := stat.MeanStdDev(runs, nil)
	margin := format.NullFloat(t * deviation / math.Sqrt(n))
	return result.Interval{
		Low: max(0, min(pooled, format.NullFloat(mean))-margin), High: min(upperBound, max(pooled, format.NullFloat(mean))+margin),
	}
}
