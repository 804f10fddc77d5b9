package engine

import (
	"context"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
	"lockscope/engine/result"
)

// liveLane is a lane in a session. It outlives being switched off, and so keeps its history.
type liveLane struct {
	state result.LaneState
	// database is the one that the lane last started on.
	database config.Database
	// run is nil while the lane is off.
	run *liveRun
}

// liveRun is a lane from when it is switched on until it is switched off. Use it only inside its runtime.
type liveRun struct {
	*lane.Lane
	monitor lane.Monitor
	// timeOffset is the session's time minus the runtime's.
	timeOffset           time.Duration
	measurement          *lane.Measurement // since the parameters last changed
	isPrepared, isPaused bool
}

func (v *liveLane) start(target backend.Backend, shared config.Params, seed uint64, now time.Duration, isPaused bool) {
	run := &liveRun{timeOffset: now, measurement: lane.NewMeasurement(false), isPaused: isPaused}
	v.database = v.state.Lane.ResolveParams(shared).Database
	run.Lane, v.run = startLane(target, v.state.Lane, shared, seed, run.measurement), run
	run.Runtime.Do(func() {
		run.monitor = lane.NewMonitor(run.Lane, true)
		run.Runtime.Go(func(task backend.Task) {
			if run.Prepare(task); !run.monitor.IsAbandoned() {
				run.isPrepared = true
				run.setPaused(run.isPaused)
			}
		})
	})
}

// setPaused stops or starts arrivals. It is how real servers pause, since their clocks run on.
func (r *liveRun) setPaused(isPaused bool) {
	switch r.isPaused = isPaused; {
	case !r.isPrepared:
	case isPaused:
		r.Pause()
	default:
		r.Measure(r.measurement)
		r.monitor.RestartWindow()
		r.StartArrivals(0)
	}
}

// setShared applies new shared parameters. If they affect the lane, its figures and verdict restart.
func (v *liveLane) setShared(old, shared config.Params) {
	spec := v.state.Lane
	params := spec.ResolveParams(shared)
	if v.run.SetParams(params); spec.ResolveParams(old).NormalizeFor(spec.Strategy) != params.NormalizeFor(spec.Strategy) {
		v.run.measurement = v.run.monitor.RestartMeasurement()
	}
}

func (v *liveLane) takeSample(shared config.Params, at time.Duration, backendErr error) {
	state, run := &v.state, v.run
	if state.Ready = state.Ready && run != nil; run != nil {
		run.Runtime.Do(func() {
			// A rate from a few milliseconds is noise, so the previous sample stands for one more period.
			if !run.isPrepared || state.Ready && run.monitor.GetWindowAge() < result.SamplePeriod/2 {
				return
			}
			state.Sample = run.monitor.TakeSample(run.measurement, state.Lane, shared, backendErr)
			// What was measured through server errors is dropped, unless it is a violation.
			if run.monitor.CheckRecovery(backendErr) && state.Total.Audit.Verdict != result.Violated {
				run.measurement = run.monitor.RestartMeasurement()
			}
		})
	}
	state.At = at
	// Snapshots share the history, so it is only appended to or replaced.
	if maxLength := int(result.HistoryLength / result.SamplePeriod); len(state.History) > maxLength {
		state.History = state.History[len(state.History)-maxLength:]
	}
	state.History = append(state.History, state.GetPoint())
}

func (v *liveLane) getState() result.LaneState {
	state := v.state
	if state.History = slices.Clip(state.History); v.run != nil {
		v.run.Runtime.Do(func() { state.Timeline = v.run.monitor.GetTimeline() })
	}
	return state
}

// stop switches the lane off, and returns a function that drains it for up to wallTimeout, closes it and stores its last result.
func (v *liveLane) stop(shared config.Params, wallTimeout time.Duration, last *result.Result) func() error {
	run, spec, start := v.run, v.state.Lane, time.Now()
	v.run, v.state.Ready = nil, false
	checkTimeout := func() {
		if time.Since(start) >= wallTimeout {
			run.Abort(context.DeadlineExceeded)
		}
	}
	run.Runtime.Do(func() {
		run.monitor.Abandon()
		checkTimeout()
	})
	script := func(task backend.Task) {
		run.Drain(task, config.DefaultDrain)
		run.Close(task)
		*last = run.BuildResult(run.measurement, spec, shared)
	}
	return func() error {
		return backend.RecoverPanic(func() error { return backend.RunPolledTask(run.Runtime, script, backend.PollPeriod, checkTimeout) })
	}
}
