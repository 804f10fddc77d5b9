// Package controller holds the state of the live run, replay, lesson, tuning and undo. It draws nothing.
// Its methods run on the screen's goroutine and return at once; slow work runs as a background job.
package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
)

// Controller owns the explorer's backend and session.
type Controller struct {
	Editor        Editor
	Lesson        Lesson
	Tuner         Tuner
	Verifier      Verifier
	scriptWatcher scriptWatcher
	// Replay is nil unless a recording is playing.
	Replay *Replay

	options Options
	state   State
	events  []Event
	jobs    *jobRunner
	live    *liveRun // nil until a backend is open, and during a replay
	// graphSpan is how far the simulator runs ahead.
	graphSpan time.Duration
	err       error
}

// Event is a change of state to which the screen adapts its selection.
type Event struct {
	Kind    EventKind
	Param   *config.Param     // for LessonParamChanged
	Caption recording.Caption // for StepChanged
}

// EventKind is the type of an Event.
type EventKind int

// The kinds of event.
const (
	RunReset EventKind = iota
	PresetLoaded
	StepChanged
	LessonParamChanged
)

// New returns a controller that has not started.
func New(ctx context.Context, options Options) *Controller {
	c := &Controller{options: options}
	c.Editor.c, c.Lesson.c, c.Tuner.c, c.jobs = c, c, c, newJobRunner(ctx, c.stopWithError)
	c.Verifier.c = c
	c.state = State{Snapshot: newPendingSnapshot(options.Scenario), BackendName: options.Backend, Goal: options.Require, WallTime: time.Now()}
	if c.state.Goal == nil {
		c.state.Goal, _ = result.ParseRequirement(DefaultGoal) // a test parses the constant
	}
	return c
}

// Start opens the initial backend or recording.
func (c *Controller) Start() {
	if c.options.Replay != nil {
		c.startReplay(c.options.Replay)
		return
	}
	scenario, player := newPlayer(c.options.Preset, c.options.Scenario)
	if c.state.Snapshot = newPendingSnapshot(scenario); c.options.Preset != nil {
		c.state.Layout = c.options.Preset.GetInitialLayout()
	}
	c.startRun(runRequest{backend: c.options.Backend, scenario: scenario, faults: c.options.Faults, player: player})
}

// SetGraphSpan sets the time that the graphs show, by which the simulator runs ahead after a start, a reset and a new step.
func (c *Controller) SetGraphSpan(span time.Duration) { c.graphSpan = min(span, time.Minute) }

// GetState returns a copy of the current state.
func (c *Controller) GetState() State { return c.state }

// TakeEvents returns the events since its last call.
func (c *Controller) TakeEvents() (events []Event) {
	events, c.events = c.events, nil
	return events
}

func (c *Controller) emitEvent(event Event) { c.events = append(c.events, event) }

// AdvanceClock sets the wall time and applies the results of background jobs. It reports whether there were any.
func (c *Controller) AdvanceClock(now time.Time) bool {
	if c.Replay != nil {
		c.Replay.advancePosition(now.Sub(c.state.WallTime))
	}
	if c.state.WallTime = now; !now.Before(c.state.Notice.expiresAt) {
		c.ClearNotice()
	}
	c.pollScript()
	return c.jobs.runCallbacks()
}

// RefreshSnapshot reads the latest snapshot from the session or the recording.
func (c *Controller) RefreshSnapshot() {
	switch {
	case c.Replay != nil:
		c.loadReplaySample()
	case c.state.InLesson:
		c.Lesson.updateSession()
	case c.live != nil:
		c.state.Snapshot = c.live.session.GetSnapshot()
	}
	if c.live != nil {
		c.updateLog()
	}
	if c.state.Err != nil {
		c.state.Stopped = true // closing the session returns the error
	}
}

func (c *Controller) stopWithError(err error) { c.err, c.state.Stopped = cmp.Or(c.err, err), true }

// Close ends every job and the session, and closes the backend.
func (c *Controller) Close() (Outcome, error) {
	s := &c.state
	s.Stopped = true
	c.jobs.cancelAndWait()
	outcome := Outcome{Scenario: s.Scenario, Backend: s.BackendName, Log: s.Log, Marks: s.Marks}
	if s.Replaying {
		outcome.Report, outcome.Backend, outcome.Replayed = s.BuildReport(), s.Backend.Name, true
	}
	if c.live == nil {
		return outcome, c.err
	}
	var err error
	if outcome.Report, err = c.live.close(); err == nil && c.options.Recorder != nil {
		c.options.Recorder.WriteReport(outcome.Report)
	}
	return outcome, errors.Join(c.err, err)
}
