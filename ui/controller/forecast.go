package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/search"
)

// Forecast holds the curves over the range of one parameter, with the others as they were when it started.
type Forecast struct {
	Param  *config.Param
	Curves []search.Curve
	Done   bool
	Err    error

	run      *liveRun
	scenario config.Scenario
	cancel   context.CancelFunc
}

// matchesScenario reports whether the forecast is valid for scenario, in which only its own parameter may differ.
func (f *Forecast) matchesScenario(scenario config.Scenario) bool {
	f.Param.Set(&scenario.Params, f.Param.Get(&f.scenario.Params))
	return f.scenario.Params.Equal(scenario.Params) && slices.EqualFunc(f.scenario.ListActiveLanes(), scenario.ListActiveLanes(), config.Lane.Equal)
}

// CheckForecast returns the reason why param cannot be forecast at present, or nil.
func (s *State) CheckForecast(param *config.Param) error {
	switch err := s.checkPredictable(); {
	case err != nil:
		return err
	case !s.Live:
		return errors.New("a forecast needs a live run. c carries on live from here")
	case param.Shared:
		return fmt.Errorf("the %s has no range to forecast. Choose another slider", param.Label)
	case !s.HasSimulator:
		return errors.New("a forecast comes from the simulator, calibrated on these servers. Press c to measure them; the lanes pause for some seconds")
	}
	return nil
}

// UpdateForecast keeps a forecast over param running while it is visible, and cancels any other.
func (c *Controller) UpdateForecast(param *config.Param, visible bool) {
	s := &c.state
	needed := visible && !s.Stopped && s.CheckForecast(param) == nil
	if f := s.Forecast; f != nil && (f.run != c.live || f.Param != param || !f.matchesScenario(s.Scenario) || !needed && !f.Done) {
		f.cancel()
		s.Forecast = nil
	}
	if !needed || s.Forecast != nil {
		return
	}
	f, scenario := &Forecast{Param: param, run: c.live, scenario: s.Scenario}, c.applyCalibration(s.Scenario)
	f.cancel = c.jobs.startJob(func(ctx context.Context) {
		err := search.Forecast(ctx, f.run.simulator, scenario, param, c.options.Seed, func(curves []search.Curve) {
			c.jobs.postCallback(func() { f.Curves = curves })
		})
		c.jobs.postCallback(func() { f.Done, f.Err = true, err })
	})
	s.Forecast = f
}
