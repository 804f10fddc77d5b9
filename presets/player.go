package presets

import (
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
)

// Session is the subset of *engine.Session that a Player uses.
type Session interface {
	GetSnapshot() result.Snapshot
	SetScenario(config.Scenario) error
	InjectFault(config.Fault)
	Reset()
	RunAhead(time.Duration)
}

// Player plays a lesson's steps on a session. It is not safe for concurrent use.
//
// It follows the session's clock, so it respects pauses and the simulator's speed. After the user changes a parameter it
// stops advancing; the next step restores the lesson's parameters.
type Player struct {
	// GraphSpan is the time that the graphs show. Each step runs ahead to fill them; 0 disables that.
	GraphSpan time.Duration

	preset *Preset
	start  config.Scenario
	auto   bool
	// step starts at 1. requestedStep differs from it until the next Update.
	step, requestedStep int

	scenario                  config.Scenario
	backend                   backend.Info
	startTime, lastUpdateTime time.Duration
	faults                    []config.Fault // not yet injected; relative to playTime
	altered                   bool
	// playTime is when the step's duration and faults start to count: at the end of its run-ahead.
	playTime time.Duration
	// changeTime is when the step started or the user last changed lastScenario.
	changeTime   time.Duration
	lastScenario config.Scenario
	// isSettled is set once the caption has its figures, so that it does not lose them again.
	isSettled, wasRunningAhead bool
	// results holds each step's latest results under its own parameters.
	results []result.Result
}

// Slide is the display state of a lesson. The screen switches to its View when its Step changes.
type Slide struct {
	recording.Caption
	// Progress is the elapsed fraction of the step's duration.
	Progress float64
	// Auto is true if the lesson advances automatically, and Finished if its last step's duration has elapsed.
	Auto, Finished bool
	// Altered is true if the user has changed parameters: the metrics are live, but the caption may no longer describe them.
	Altered bool
}

// NewPlayer returns an auto-advancing player for a preset with steps. start is its scenario before any step. The player
// injects the preset's faults, so the session must not schedule them.
func NewPlayer(preset *Preset, start config.Scenario) *Player {
	return &Player{preset: preset, start: start, auto: true, requestedStep: 1}
}

// GetInitialScenario returns the first step's scenario, with which to start the session.
func (p *Player) GetInitialScenario() config.Scenario { return p.preset.applySteps(1, p.start) }

// GoToNextStep requests the following step, which starts at the next Update.
func (p *Player) GoToNextStep() { p.requestedStep = min(p.requestedStep+1, len(p.preset.Steps)) }

// GoToPreviousStep requests the previous step, or restarts the first, and disables auto-advance.
func (p *Player) GoToPreviousStep() {
	p.requestedStep, p.step, p.auto = max(p.requestedStep-1, 1), 0, false
}

// SetAuto enables or disables auto-advance. Enabling it restores an altered step's parameters.
func (p *Player) SetAuto(auto bool) {
	if p.auto = auto; auto && p.altered {
		p.step = 0
	}
}

// Update advances the lesson; call it for every frame. A different session from the previous call restarts the step. If
// the session rejects a step, the lesson stops there.
func (p *Player) Update(session Session) (slide Slide, err error) {
	snapshot := session.GetSnapshot()
	if snapshot.Now < p.lastUpdateTime || snapshot.Backend.Name != p.backend.Name || snapshot.Backend.Simulated && snapshot.Backend.DatabaseInfo != p.backend.DatabaseInfo {
		// A caption must not mix results from two backends.
		p.backend, p.step, p.results, p.lastUpdateTime = snapshot.Backend, 0, nil, 0
	}
	if p.wasRunningAhead {
		p.playTime = snapshot.Now
	}
	if p.step > 0 {
		p.applySnapshot(&snapshot)
	}
	if p.requestedStep != p.step {
		err = p.startStep(session, &snapshot)
		snapshot = session.GetSnapshot()
	}
	p.lastUpdateTime, p.wasRunningAhead = snapshot.Now, snapshot.RunningAhead
	p.faults = slices.DeleteFunc(p.faults, func(fault config.Fault) bool {
		due := !snapshot.RunningAhead && p.playTime+fault.At <= snapshot.Now
		if fault.At = 0; due {
			session.InjectFault(fault)
		}
		return due
	})
	return p.buildSlide(&snapshot), err
}

func (p *Player) applySnapshot(snapshot *result.Snapshot) {
	if !areScenariosEqual(snapshot.Scenario, p.lastScenario) {
		p.lastScenario, p.changeTime, p.isSettled = snapshot.Scenario, snapshot.Now, false
	}
	if p.altered = !areScenariosEqual(snapshot.Scenario, p.scenario); p.altered {
		p.auto = false
		return
	}
	p.results = mergeLiveResults(p.results, p.step, snapshot, p.startTime)
	if p.auto && p.requestedStep == p.step && p.getProgress(snapshot.Now) >= 1 {
		p.GoToNextStep()
	}
}

func areScenariosEqual(a, b config.Scenario) bool {
	return a.Params.Equal(b.Params) && areLanesEqual(a.Lanes, b.Lanes)
}

func (p *Player) startStep(session Session, before *result.Snapshot) error {
	// Queues and lost updates from a later step would contradict an earlier step's caption.
	rewound := p.step == 0 && p.lastUpdateTime > 0
	isFirst := p.step == 0
	p.step, p.faults, p.altered, p.isSettled = p.requestedStep, nil, false, false
	p.startTime, p.playTime, p.changeTime = before.Now, before.Now, before.Now
	p.scenario = p.preset.applySteps(p.step, p.start)
	if err := session.SetScenario(p.scenario); err != nil {
		p.auto, p.altered = false, true
		return err
	}
	if rewound {
		session.Reset()
	}
	step := &p.preset.Steps[p.step-1]
	p.faults = slices.Clone(step.Faults)
	for _, fault := range p.preset.Faults {
		if fault.At -= p.preset.sumStepDurations(p.step - 1); fault.At >= 0 && fault.At < step.getPlaybackDuration() {
			p.faults = append(p.faults, fault)
		}
	}
	if p.lastScenario = p.scenario; isFirst {
		session.RunAhead(p.GraphSpan)
	} else {
		session.RunAhead(p.computeRunAhead(before.Scenario.ListActiveLanes()))
	}
	return nil
}

// computeRunAhead returns the time that fills the graphs after a step whose lanes were previous.
func (p *Player) computeRunAhead(previous []config.Lane) time.Duration {
	lanes := p.scenario.ListActiveLanes()
	added := slices.DeleteFunc(slices.Clone(lanes), func(l config.Lane) bool { return slices.ContainsFunc(previous, l.Equal) })
	switch {
	case len(added) == len(lanes):
		return p.GraphSpan
	case len(added) == 0 && len(p.faults) > 0:
		return 0 // the graphs are full, and more time without the fault would dilute its effect on the figures
	}
	return p.GraphSpan * 3 / 4 // the change stays in view
}

func (p *Player) getProgress(now time.Duration) float64 {
	return min(1, float64(now-p.playTime)/float64(p.preset.Steps[p.step-1].getPlaybackDuration()))
}

// getFaultEffectDelay returns the time from the step's start until its faults show in the metrics. Earlier samples would
// contradict the caption.
func (p *Player) getFaultEffectDelay() (after time.Duration) {
	const auditDelay = 1500 * time.Millisecond
	step := &p.preset.Steps[p.step-1]
	for _, fault := range step.Faults {
		after = max(after, fault.At+fault.GetStallLength(&p.scenario.Params)+auditDelay)
	}
	return min(after, step.getPlaybackDuration()/2)
}

// checkSettled reports whether the caption may show results.
func (p *Player) checkSettled(results []result.Result, now time.Duration) bool {
	if p.altered { // the expectations do not apply
		return now-p.changeTime >= minSettleTime+result.SamplePeriod
	}
	since := p.changeTime
	if delay := p.getFaultEffectDelay(); delay > 0 {
		since = max(since, p.playTime+delay-minSettleTime)
	}
	return p.getProgress(now) >= 1 || p.preset.isStepSettled(p.step, results, now-since)
}

func (p *Player) buildSlide(snapshot *result.Snapshot) Slide {
	progress := p.getProgress(snapshot.Now)
	results, policy := mergeLiveResults(p.results, p.step, snapshot, p.startTime), omitMissing
	if p.isSettled = p.isSettled || p.checkSettled(results, snapshot.Now); !p.isSettled {
		results, policy = dropStepResults(results, p.step), awaitMissing
	}
	return Slide{
		Caption:  p.preset.renderCaption(p.step, snapshot.Scenario.Params, results, policy),
		Progress: progress, Auto: p.auto, Altered: p.altered, Finished: progress >= 1 && p.step == len(p.preset.Steps),
	}
}
