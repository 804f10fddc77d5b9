package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/presets"
)

// liveRun is a backend and the session that runs on it.
type liveRun struct {
	backend backend.Backend
	session *engine.Session
	// simulator runs forecasts and tuning. It is nil on real servers until they are calibrated.
	simulator backend.Backend
	// detached stops the recording of samples, so that those of two sessions do not mix.
	detached   atomic.Bool
	logWatcher logWatcher
	// searches are the verifications that use the backend. They drop their sandboxes before it closes.
	searches sync.WaitGroup
}

func (l *liveRun) close() (result.Report, error) {
	report, err := l.session.Close()
	l.searches.Wait()
	return report, errors.Join(err, l.backend.Close())
}

// runRequest names a backend to open, and what to run on it.
type runRequest struct {
	backend  string
	scenario config.Scenario
	faults   []config.Fault
	player   *presets.Player
	// isPreset is set if scenario replaces the current one. Otherwise the current one moves to the backend.
	isPreset bool
}

// SwitchBackend moves the current scenario to the named backend.
func (c *Controller) SwitchBackend(name string) {
	c.startRun(runRequest{backend: name, scenario: c.state.Scenario})
}

// startRun opens a backend in the background. The current run continues until the new one has started.
func (c *Controller) startRun(request runRequest) {
	if err := c.state.checkIdle(); err != nil {
		c.ShowError(err)
		return
	}
	c.state.OpeningBackend = request.backend
	c.jobs.startJob(func(ctx context.Context) {
		backend, err := c.options.Open(ctx, request.backend, request.scenario)
		c.jobs.postCallback(func() {
			c.state.OpeningBackend = ""
			if err == nil {
				err = c.startSession(backend, request)
			}
			switch {
			case err == nil || c.jobs.ctx.Err() != nil:
			case c.live == nil && c.Replay == nil:
				c.stopWithError(err)
			default:
				c.ShowError(fmt.Errorf("not changed to %s: %w", request.backend, err))
			}
		})
	})
}

// startSession starts a session on a backend that has just opened, or closes the backend if it cannot.
func (c *Controller) startSession(backend backend.Backend, request runRequest) (err error) {
	if c.state.Stopped {
		c.err = errors.Join(c.err, backend.Close())
		return nil
	}
	if c.live != nil && !request.isPreset { // the scenario may have changed while the backend opened
		request.scenario, request.player = c.state.Scenario, c.Lesson.player
	}
	run := &liveRun{backend: backend, logWatcher: logWatcher{verdicts: map[string]Level{}}}
	if backend.GetInfo().Simulated {
		run.simulator = backend
	}
	options := engine.SessionOptions{Seed: c.options.Seed, Faults: request.faults, RunAhead: c.graphSpan}
	if request.player != nil {
		options.RunAhead = 0 // the player runs ahead
	}
	if recorder := c.options.Recorder; recorder != nil {
		options.OnSample = func(snapshot result.Snapshot) {
			if !run.detached.Load() {
				recorder.WriteSnapshot(snapshot)
			}
		}
	}
	if run.session, err = engine.StartSession(backend, request.scenario, options); err != nil {
		c.closeInBackground(backend.Close)
		return err
	}
	c.state.BackendName = request.backend
	c.replaceSource(run, nil, request.player)
	return nil
}

// replaceSource closes the current run in the background, and takes snapshots from run or replay instead.
func (c *Controller) replaceSource(run *liveRun, replay *Replay, player *presets.Player) {
	if previous := c.live; previous != nil {
		previous.detached.Store(true)
		c.Verifier.cancelSearch()
		c.closeInBackground(func() error { _, err := previous.close(); return err })
	}
	c.emitEvent(Event{Kind: RunReset})
	c.Lesson.setPlayer(player)
	c.live, c.Replay = run, replay
	c.state.Recording = run != nil && c.options.Recorder != nil && !c.options.Recorder.HasStopped()
	c.state.Live, c.state.HasSimulator, c.state.Replaying = run != nil, run != nil && run.simulator != nil, replay != nil
	c.RefreshSnapshot()
}

func (c *Controller) closeInBackground(closeResource func() error) {
	c.jobs.startJob(func(context.Context) {
		if err := closeResource(); err != nil {
			c.jobs.postCallback(func() {
				if c.state.Stopped {
					c.stopWithError(err)
				}
				c.ShowError(err)
			})
		}
	})
}

// RequireSession reports whether there is a session, and shows the reason if not.
// The methods below, and those of Editor and Tuner, need one.
func (c *Controller) RequireSession() bool {
	switch {
	case c.Replay != nil:
		c.ShowError(errors.New("this is a recording; c carries on live from here"))
	case c.live == nil:
		c.ShowError(errors.New("the backend is still starting"))
	}
	return c.live != nil
}

// TogglePause pauses or resumes the session, and reports whether it could.
func (c *Controller) TogglePause() bool {
	if c.state.Calibrating {
		c.ShowError(errCalibrating)
		return false
	}
	if c.Verifier.pauseCount > 0 {
		c.ShowError(errors.New("the load is paused while verify uses the server; V shows its progress"))
		return false
	}
	c.live.session.SetPaused(!c.state.Paused)
	return true
}

// ScaleSpeed multiplies the speed of the replay or of the simulator by factor.
func (c *Controller) ScaleSpeed(factor float64) {
	switch {
	case c.Replay != nil:
		c.Replay.speed = min(max(c.Replay.speed*factor, engine.MinSpeed), engine.MaxSpeed)
	case c.state.Backend.Simulated:
		c.live.session.SetSpeed(c.state.Speed * factor)
	default:
		c.ShowError(errors.New("real servers have one speed; b changes to the simulator"))
	}
}

// StepSimulator advances a paused simulator by duration.
func (c *Controller) StepSimulator(duration time.Duration) { c.live.session.Step(duration) }

// ResetRun restarts every lane and clears the history. A paused simulator stays at the start, for stepping.
func (c *Controller) ResetRun() {
	if c.live.session.Reset(); !c.state.Paused {
		c.live.session.RunAhead(c.graphSpan)
	}
	c.emitEvent(Event{Kind: RunReset})
}

// InjectFault applies a fault to every lane that it can affect.
func (c *Controller) InjectFault(kind config.FaultKind) {
	targets := c.state.DescribeFaultTargets(kind)
	if len(c.state.listFaultTargets(kind)) == 0 {
		c.ShowNotice(Warning, fmt.Sprintf("! %s was not injected. %s", kind, targets))
		return
	}
	c.live.session.InjectFault(config.Fault{Kind: kind})
	c.ShowNotice(Info, fmt.Sprintf("%s: %s. %s", kind, kind.Describe(), targets))
}
