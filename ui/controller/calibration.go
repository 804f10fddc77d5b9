package controller

import (
	"context"
	"errors"
	"fmt"

	"lockscope/engine/config"
)

var errCalibrating = errors.New("the servers are being measured, which needs them quiet; that takes some seconds")

// checkPredictable returns the reason why nothing can be forecast or tuned at present, or nil.
func (s *State) checkPredictable() error {
	if s.GetTerms().IsUserDefined {
		return errors.New("a script is not simulated; `lockscope tune` and `lockscope sweep` search on the real server, which they need to themselves")
	}
	if !s.GetTerms().IsSimulated() {
		return fmt.Errorf("the %s workload is not simulated, so it cannot be forecast or tuned", s.Scenario.Params.Workload)
	}
	return s.checkIdle()
}

// checkIdle returns an error while a backend is opening or being calibrated.
func (s *State) checkIdle() error {
	switch {
	case s.OpeningBackend != "":
		return fmt.Errorf("the backend %s is still starting", s.OpeningBackend)
	case s.Calibrating:
		return errCalibrating
	}
	return nil
}

// EnsureSimulator calls onReady once there is a simulator. Real servers are calibrated first, with the lanes paused.
func (c *Controller) EnsureSimulator(onReady func()) {
	if err := c.state.checkPredictable(); err != nil {
		c.ShowError(err)
		return
	}
	run, wasPaused := c.live, c.state.Paused
	if run.simulator != nil {
		onReady()
		return
	}
	c.state.Calibrating = true
	run.session.SetPaused(true)
	c.jobs.startJob(func(ctx context.Context) {
		simulator, err := c.options.Simulator(ctx, run.backend)
		c.jobs.postCallback(func() {
			c.state.Calibrating = false
			run.session.SetPaused(wasPaused)
			if err != nil {
				c.ShowError(fmt.Errorf("the servers could not be measured: %w", err))
				return
			}
			run.simulator, c.state.HasSimulator = simulator, true
			onReady()
		})
	})
}

// applyCalibration gives scenario the measured timings of the real servers, if it runs on any.
func (c *Controller) applyCalibration(scenario config.Scenario) config.Scenario {
	if !c.state.Backend.Simulated {
		info := c.live.simulator.GetInfo()
		scenario.Params.RTT, scenario.Params.Commit = info.RoundTrip, info.Commit
	}
	return scenario
}
