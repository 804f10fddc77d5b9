package engine

import (
	"slices"
	"sync"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// The simulator's slowest and fastest speeds.
const (
	MinSpeed = 1.0 / 256
	MaxSpeed = 256.0
)

// SessionOptions are how a session starts.
type SessionOptions struct {
	Seed uint64
	// RunAhead is passed to Session.RunAhead at the start.
	RunAhead time.Duration
	// Faults are timed from the start of the session, or from the end of RunAhead.
	Faults []config.Fault
	// OnSample, if set, gets a snapshot every result.SamplePeriod of session time, on the session's goroutine.
	OnSample func(result.Snapshot)
}

// Session runs a scenario's lanes side by side, without end, while it changes.
// Its methods are safe for concurrent use and, except for Close, return at once.
type Session struct {
	target  backend.Backend
	changed chan struct{}
	done    chan struct{}
	report  result.Report // complete once done is closed

	mutex    sync.Mutex
	controls controls
	latest   result.Snapshot
}

// controls is what the user has requested. The driver applies it asynchronously.
type controls struct {
	scenario                     config.Scenario
	speed                        float64
	step, runAhead               time.Duration
	faults                       []config.Fault
	isPaused, isReset, isClosing bool
}

// StartSession starts the scenario on a backend, which stays the caller's to close.
func StartSession(target backend.Backend, scenario config.Scenario, options SessionOptions) (*Session, error) {
	s := &Session{target: target, changed: make(chan struct{}, 1), done: make(chan struct{})}
	s.controls = controls{speed: 1, faults: slices.Clone(options.Faults)}
	s.latest = result.Snapshot{Backend: target.GetInfo(), Seed: options.Seed, ActualSpeed: 1}
	if err := s.SetScenario(scenario); err != nil {
		return nil, err
	}
	s.RunAhead(options.RunAhead)
	go (&driver{session: s, options: options, state: s.latest, nextSample: result.SamplePeriod}).run()
	return s, nil
}

func (s *Session) updateControls(update func(*controls)) {
	s.mutex.Lock()
	update(&s.controls)
	s.mutex.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// SetScenario changes parameters and lanes while they run. It refuses a scenario that
// is invalid or exceeds the servers' limits, and then changes nothing.
func (s *Session) SetScenario(scenario config.Scenario) error {
	if err := scenario.Validate(); err != nil {
		return err
	}
	current, required := s.GetSnapshot().Scenario, ComputeRequirements(scenario.Params, scenario.ListActiveLanes()...)
	for database, count := range ComputeRequirements(current.Params, current.ListActiveLanes()...).Connections {
		if requiredCount, isRequired := required.Connections[database]; isRequired && requiredCount <= count {
			required.Connections[database] = 0 // if other clients have since filled the server, that must not block the sliders
		}
	}
	if err := s.target.CheckResources(required); err != nil {
		return err
	}
	s.target.GetInfo().ApplyServerSettings(&scenario.Params)
	scenario.Lanes = slices.Clone(scenario.Lanes)
	s.updateControls(func(c *controls) { c.scenario = scenario })
	return nil
}

// SetPaused stops the simulator's clock. On real servers it stops arrivals and sampling.
func (s *Session) SetPaused(isPaused bool) {
	s.updateControls(func(c *controls) { c.isPaused = isPaused })
}

// SetSpeed sets the simulated seconds for each real one. Real servers have one speed.
func (s *Session) SetSpeed(speed float64) {
	if s.target.GetInfo().Simulated {
		s.updateControls(func(c *controls) { c.speed = min(max(speed, MinSpeed), MaxSpeed) })
	}
}

// Step advances a paused simulator by the given time.
func (s *Session) Step(by time.Duration) { s.updateControls(func(c *controls) { c.step += by }) }

// InjectFault injects a fault into every lane, its At from now.
func (s *Session) InjectFault(fault config.Fault) {
	s.updateControls(func(c *controls) { c.faults = append(c.faults, fault) })
}

// Reset restarts every lane and clears the graphs. The session's time runs on.
func (s *Session) Reset() { s.updateControls(func(c *controls) { c.isReset = true }) }

// GetSnapshot returns the latest figures, with the controls as they were last set.
func (s *Session) GetSnapshot() result.Snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	snapshot := s.latest
	snapshot.Scenario, snapshot.Paused, snapshot.Speed = s.controls.scenario, s.controls.isPaused, s.controls.speed
	snapshot.Lanes, snapshot.RunningAhead = nil, snapshot.RunningAhead || s.controls.runAhead > 0
	var added []int
	for i, spec := range snapshot.Scenario.Lanes {
		state := result.LaneState{Slot: -1}
		if known := slices.IndexFunc(s.latest.Lanes, func(l result.LaneState) bool { return l.Lane.Equal(spec) }); known >= 0 {
			state = s.latest.Lanes[known]
		} else {
			added = append(added, i)
		}
		state.Lane, state.Label, state.Ready = spec, spec.FormatLabel(snapshot.Scenario.Params), state.Ready && !spec.Off
		snapshot.Lanes = append(snapshot.Lanes, state)
	}
	for _, i := range added {
		snapshot.Lanes[i].Slot = findFreeSlot(snapshot.Lanes, func(l result.LaneState) int { return l.Slot })
	}
	return snapshot
}

// Close stops the lanes and removes their data. It returns what Snapshot.BuildReport
// would, after the final audits, and the panic that ended the session if one did.
func (s *Session) Close() (result.Report, error) {
	s.updateControls(func(c *controls) { c.isClosing = true })
	<-s.done
	return s.report, s.GetSnapshot().Err
}

func findFreeSlot[T result.LaneState | *liveLane](lanes []T, getSlot func(T) int) int {
	slot := 0
	for slices.ContainsFunc(lanes, func(l T) bool { return getSlot(l) == slot }) {
		slot++
	}
	return slot
}
