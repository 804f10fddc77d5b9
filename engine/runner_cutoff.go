package engine

import (
	"math"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
)

const (
	minCutoffPeriod = 20 * time.Millisecond
	// minCutoffRequests keeps the figures of a run that is cut off good enough to compare.
	minCutoffRequests = 1000
)

// watchCutoff applies the plan's Cutoff until the stage is over. A fault extends a run by an unknown length, so it disables that.
func (r *runner) watchCutoff(params *config.Params, isOver *bool) {
	l, plan, run := r.lane, &r.trial.plan, r.stageRuns[r.stageIndex]
	if plan.Cutoff == nil || len(plan.Faults)+len(plan.Steps) > 0 {
		return
	}
	run.measurement.Stats.LatencyLimit = plan.Cutoff.LatencyLimit
	l.Runtime.Go(func(task backend.Task) {
		for !l.WaitUntil(task, max(minCutoffPeriod, (l.Runtime.Now()-r.stageStart)/8), func() bool { return *isOver }) {
			if l.HasArrivals() && r.isCutoffReached(params) {
				r.isCutOff = true
				l.StopArrivals()
			}
		}
	})
}

func (r *runner) isCutoffReached(params *config.Params) bool {
	cutoff, stats := r.trial.plan.Cutoff, r.stageRuns[r.stageIndex].measurement.Stats
	if stats.CountSamples()+stats.CountSoldOut() < minCutoffRequests {
		return false
	}
	maxRequests, lateCount := r.computeMaxRequests(params), stats.CountLate()
	if cutoff.LateShare < 1 {
		lateCount += r.lane.CountOlderRequests(cutoff.LatencyLimit)
	}
	// The added request covers the rounding of a percentile's rank.
	return float64(stats.CountFailures()) > cutoff.FailureShare*maxRequests+1 || float64(lateCount) > cutoff.LateShare*maxRequests+1
}

// computeMaxRequests returns an upper bound of the stage's request count over all repeats, which may be infinite.
func (r *runner) computeMaxRequests(params *config.Params) float64 {
	const deviations = 7 // a Poisson count exceeds this about once in 10¹¹ runs
	plan, bound := &r.trial.plan, math.Inf(1)
	canExtend := plan.Length == config.Length{} && r.stageRuns[r.stageIndex].measurement.Stats.CountSamples() < plan.MinRequests
	if r.length.Requests > 0 && (params.Load != config.Burst || !canExtend) {
		bound = float64(r.length.Requests)
	}
	if params.Load == config.Open && r.length.Duration > 0 && !canExtend {
		mean := max(params.Rate*r.length.Duration.Seconds(), float64(plan.MaxSettlingRequests)+params.Rate)
		bound = min(bound, mean+deviations*math.Sqrt(mean))
	}
	return bound * float64(plan.Repeat)
}
