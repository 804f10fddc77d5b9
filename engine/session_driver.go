package engine

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
	"lockscope/engine/result"
)

const (
	// driverTick is how often the driver publishes, and the longest that it simulates without checking the controls.
	driverTick = 50 * time.Millisecond
	// closingDrain is the wall time for which a closing session lets requests end. The rest are unfinished.
	closingDrain = 1500 * time.Millisecond
)

// driver is the session's goroutine: it applies the controls, advances the runtimes and publishes snapshots.
type driver struct {
	session  *Session
	options  SessionOptions
	state    result.Snapshot // without its lanes
	lanes    []*liveLane
	stopping errgroup.Group // lanes that were switched off
	faults   []config.Fault // in session time

	targetTime, nextSample time.Duration
	speedMeter             speedMeter
	runAhead               runAhead
}

func (d *driver) run() {
	defer close(d.session.done)
	d.recordError(backend.RecoverPanic(d.runLoop))
	d.recordError(backend.RecoverPanic(d.finish))
}

func (d *driver) recordError(err error) {
	d.session.mutex.Lock()
	defer d.session.mutex.Unlock()
	d.session.latest.Err = cmp.Or(d.session.latest.Err, err)
}

func (d *driver) runLoop() error {
	ticker := time.NewTicker(driverTick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		now := time.Now()
		if !d.state.Paused {
			// Time that the simulator cannot keep up with is dropped, not accumulated.
			scale := func(wall time.Duration) time.Duration { return time.Duration(float64(wall) * d.state.Speed) }
			if d.targetTime += scale(now.Sub(last)); d.state.Backend.Simulated {
				d.targetTime = min(d.targetTime, d.state.Now+scale(4*driverTick))
			}
		}
		last = now
		if isClosing := d.applyControls(); isClosing {
			return nil
		}
		if d.state.RunningAhead {
			d.targetTime = d.runAhead.until
		}
		if err := d.advance(now.Add(driverTick)); err != nil {
			return err
		}
		d.checkRunAhead()
		d.state.ActualSpeed = d.speedMeter.update(&d.state, d.targetTime)
		snapshot := d.buildSnapshot()
		d.session.mutex.Lock()
		d.session.latest = snapshot
		d.session.mutex.Unlock()
		select {
		case <-ticker.C:
		case <-d.session.changed:
		}
	}
}

func (d *driver) applyControls() (isClosing bool) {
	s := d.session
	s.mutex.Lock()
	requested := s.controls
	s.controls.step, s.controls.runAhead, s.controls.faults, s.controls.isReset = 0, 0, nil, false
	if requested.runAhead > 0 || d.state.RunningAhead {
		s.latest.RunningAhead, s.controls.faults, requested.faults = true, requested.faults, nil // they wait for its end
	}
	s.mutex.Unlock()
	if requested.isClosing {
		return true
	}

	if requested.isReset {
		for _, v := range d.lanes {
			d.switchOff(v)
			v.state.History = nil
		}
		d.state.Marks = nil
		d.state.Samples++
	}
	if requested.isPaused != d.state.Paused && !d.state.Backend.Simulated {
		d.forEachRunning(func(v *liveLane) { v.run.setPaused(requested.isPaused) })
	}
	if requested.isPaused && d.state.Backend.Simulated {
		d.targetTime += requested.step
	}
	d.state.Paused, d.state.Speed = requested.isPaused, requested.speed
	if d.setScenario(requested.scenario); requested.runAhead > 0 {
		d.startRunAhead(requested.runAhead)
	}
	for _, fault := range requested.faults {
		fault.At += d.state.Now
		d.faults = append(d.faults, fault)
	}
	return false
}

func (d *driver) forEachRunning(f func(*liveLane)) {
	for _, v := range d.lanes {
		if v.run != nil {
			v.run.Runtime.Do(func() { f(v) })
		}
	}
}

func (d *driver) switchOff(v *liveLane) {
	if v.run != nil {
		d.stopping.Go(v.stop(d.state.Scenario.Params, 0, new(result.Result)))
	}
}

func (d *driver) setScenario(next config.Scenario) {
	old := d.state.Scenario
	lanes := make([]*liveLane, len(next.Lanes))
	for _, v := range d.lanes {
		index := slices.IndexFunc(next.Lanes, v.state.Lane.Equal)
		// A lane's data cannot follow it to another database, so it starts again there.
		if index < 0 || next.Lanes[index].Off || v.state.Lane.ResolveParams(next.Params).Database != v.database {
			d.switchOff(v)
		}
		if index >= 0 {
			lanes[index] = v
		}
	}
	d.lanes = slices.DeleteFunc(slices.Clone(lanes), func(v *liveLane) bool { return v == nil })
	if old.Params != next.Params {
		d.forEachRunning(func(v *liveLane) { v.setShared(old.Params, next.Params) })
	}
	for i, spec := range next.Lanes {
		if lanes[i] == nil {
			lanes[i] = &liveLane{state: result.LaneState{Slot: findFreeSlot(d.lanes, func(v *liveLane) int { return v.state.Slot })}}
			d.lanes = append(d.lanes, lanes[i])
		}
		v := lanes[i]
		if v.state.Lane, v.state.Label = spec, spec.FormatLabel(next.Params); v.run == nil && !spec.Off {
			v.start(d.session.target, next.Params, d.options.Seed, d.state.Now, d.state.Paused && !d.state.Backend.Simulated)
		}
	}
	if d.lanes, d.state.Scenario = lanes, next; old.Lanes != nil {
		markChanges(&d.state, old)
	}
}

// advance moves all lanes towards the target time together, stopping for samples and faults.
func (d *driver) advance(deadline time.Time) error {
	for {
		if d.injectDueFaults(); d.state.Now >= d.nextSample {
			d.takeSample()
		}
		if d.state.Now >= d.targetTime || !time.Now().Before(deadline) {
			return nil
		}
		next := min(d.targetTime, d.nextSample)
		for _, fault := range d.faults {
			next = min(next, fault.At)
		}
		reached := next
		for _, v := range d.lanes {
			if v.run == nil {
				continue
			}
			runtime, until := v.run.Runtime, next-v.run.timeOffset
			if !d.state.Backend.Simulated {
				until = 0 // a real runtime advances by itself; this only checks for a panic
			}
			if err := runtime.Advance(until); err != nil {
				v.run = nil
				runtime.Close()
				return err
			}
			if d.state.Backend.Simulated {
				reached = min(reached, runtime.Now()+v.run.timeOffset)
			}
		}
		d.state.Now = reached
	}
}

func (d *driver) injectDueFaults() {
	d.faults = slices.DeleteFunc(d.faults, func(fault config.Fault) bool {
		if fault.At > d.state.Now {
			return false
		}
		d.forEachRunning(func(v *liveLane) { v.run.InjectFault(&lane.ScheduledFault{Fault: fault}) })
		addMark(&d.state, result.FaultMark, string(fault.Kind))
		return true
	})
}

func (d *driver) takeSample() {
	if !d.state.Backend.Simulated {
		// After a delay there is one slice to close, however many were due.
		d.state.Now, d.nextSample = d.targetTime, d.targetTime.Truncate(result.SamplePeriod)
		d.state.Backend = d.session.target.GetInfo() // a lane may have started another server
	}
	for _, v := range d.lanes {
		v.takeSample(d.state.Scenario.Params, d.nextSample, d.session.target.CheckHealth(v.database))
	}
	d.nextSample += result.SamplePeriod
	d.state.Samples++
	if d.state.Interference = d.describeInterference(); d.options.OnSample != nil {
		d.options.OnSample(d.buildSnapshot())
	}
}

func (d *driver) buildSnapshot() result.Snapshot {
	snapshot := d.state
	for _, v := range d.lanes {
		snapshot.Lanes = append(snapshot.Lanes, v.getState())
	}
	return snapshot
}

func (d *driver) finish() error {
	final := d.state
	final.Lanes = make([]result.LaneState, len(d.lanes))
	for i, v := range d.lanes {
		if final.Lanes[i].Ready = v.run != nil; v.run != nil {
			d.stopping.Go(v.stop(d.state.Scenario.Params, closingDrain, &final.Lanes[i].Total))
		}
	}
	err := d.stopping.Wait()
	if err != nil {
		final.Lanes = nil
	}
	d.session.report = final.BuildReport()
	return err
}

// speedMeter measures how fast simulated time really passes.
type speedMeter struct {
	wallStart         time.Time
	sessionStart      time.Duration
	requested, actual float64
}

func (m *speedMeter) update(state *result.Snapshot, targetTime time.Duration) float64 {
	now := time.Now()
	switch elapsed := now.Sub(m.wallStart); {
	case state.Speed != m.requested || state.Paused:
		*m = speedMeter{now, state.Now, state.Speed, state.Speed}
	case elapsed >= time.Second:
		actual := state.Speed
		if state.Now < targetTime {
			actual = min(actual, float64(state.Now-m.sessionStart)/float64(elapsed))
		}
		*m = speedMeter{now, state.Now, state.Speed, actual}
	}
	return m.actual
}
