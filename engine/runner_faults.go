package engine

import (
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
	"lockscope/engine/result"
)

// faultTargetTimeout is how long a simulated run of default length waits for a request or message that a due fault can act on.
const faultTargetTimeout = time.Minute

// stageFaults are the faults that may fall in a stage.
type stageFaults struct {
	// required must be due in it. optional are the plan's, which a later stage can still take.
	required, optional []*lane.ScheduledFault
}

// listOwn returns those that the stage reports.
func (f stageFaults) listOwn() []*lane.ScheduledFault {
	return append(f.required, slices.DeleteFunc(f.optional, func(fault *lane.ScheduledFault) bool { return fault.Status == result.FaultNotDue })...)
}

// scheduleFaults injects each fault when it is due, until the stage is over. The stage began at planTime.
func (r *runner) scheduleFaults(planTime time.Duration, isOver *bool) stageFaults {
	l := r.lane
	schedule := func(faults []config.Fault, offset time.Duration) (scheduled []*lane.ScheduledFault) {
		for _, fault := range faults {
			if fault.At < offset {
				continue
			}
			tracked := &lane.ScheduledFault{Fault: fault, Status: result.FaultNotDue}
			scheduled = append(scheduled, tracked)
			l.Runtime.Go(func(task backend.Task) {
				if !l.WaitUntil(task, fault.At-offset, func() bool { return *isOver }) {
					l.InjectFault(tracked)
					r.addMark(result.FaultMark, string(fault.Kind))
				}
			})
		}
		return scheduled
	}
	faults := stageFaults{schedule(r.trial.stages[r.stageIndex].Faults, 0), schedule(r.trial.plan.Faults, planTime)}
	if r.stageIndex == len(r.stageRuns)-1 {
		return stageFaults{required: append(faults.required, faults.optional...)}
	}
	return faults
}

// hasUncoveredFault reports whether a fault has yet to be due, to happen, or to have its effect.
func (r *runner) hasUncoveredFault(faults stageFaults, params *config.Params) bool {
	return slices.ContainsFunc(faults.required, func(fault *lane.ScheduledFault) bool {
		var wait time.Duration
		switch {
		case fault.Status == result.FaultMissed && r.trial.target.GetInfo().Simulated:
			wait = faultTargetTimeout
		case fault.Status == result.FaultMissed, fault.Status == result.FaultHappened && params.Load != config.Burst: // a burst outlasts the effects
			wait = fault.ComputeEffectTime(r.spec.Strategy, params)
		}
		return fault.Status == result.FaultNotDue || r.lane.Runtime.Now() < fault.Since+wait
	})
}

func listFaultOutcomes(faults []*lane.ScheduledFault) (outcomes []result.FaultOutcome) {
	for _, fault := range faults {
		outcomes = append(outcomes, result.FaultOutcome{Fault: fault.String(), Status: fault.Status})
	}
	return outcomes
}
