package engine

import (
	"time"
)

// runAheadBudget is the wall time after which a run-ahead stops, so that a heavy load delays a lesson or a fault by no more.
const runAheadBudget = 2 * time.Second

// runAhead is an interval that the simulator covers as fast as it can.
type runAhead struct {
	until    time.Duration // in session time
	deadline time.Time
}

// RunAhead has the simulator cover duration at full speed, paused or not, which fills the graphs.
// Faults injected meanwhile are timed from its end. On real servers it does nothing.
func (s *Session) RunAhead(duration time.Duration) {
	if s.target.GetInfo().Simulated {
		s.updateControls(func(c *controls) { c.runAhead = max(c.runAhead, duration) })
	}
}

func (d *driver) startRunAhead(duration time.Duration) {
	d.state.RunningAhead = true
	d.runAhead = runAhead{d.state.Now.Truncate(driverTick) + duration, time.Now().Add(runAheadBudget)}
}

// checkRunAhead ends a run-ahead that is complete or out of budget.
func (d *driver) checkRunAhead() {
	if d.state.RunningAhead && (d.state.Now >= d.runAhead.until || time.Now().After(d.runAhead.deadline)) {
		d.state.RunningAhead, d.targetTime = false, d.state.Now
	}
}
