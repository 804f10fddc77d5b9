package engine

import (
	"cmp"
	"context"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
)

// CheckScenario finds, before any load, what only the server can find in a user's SQL: a set-up that fails, a statement
// that it cannot parse, an invariant that is already false. It sets up each lane once. A built-in workload needs no check.
func CheckScenario(ctx context.Context, target backend.Backend, scenario config.Scenario) error {
	if !GetTerms(scenario.Params.Workload).IsUserDefined {
		return nil
	}
	if err := scenario.Validate(); err != nil {
		return err
	}
	for _, spec := range scenario.ListActiveLanes() {
		if err := target.CheckResources(ComputeRequirements(scenario.Params, spec)); err != nil {
			return err
		}
		l := startLane(target, spec, scenario.Params, 0, lane.NewMeasurement(false))
		var setUpErr error
		setUp := func(task backend.Task) {
			l.WaitForSetUp(task)
			setUpErr = l.Err()
			l.Close(task)
		}
		poll := func() { l.Abort(cmp.Or(target.CheckHealth(spec.ResolveParams(scenario.Params).Database), ctx.Err())) }
		err := backend.RunPolledTask(l.Runtime, setUp, backend.PollPeriod, poll)
		if err = cmp.Or(err, setUpErr); err != nil {
			return err
		}
	}
	return nil
}
