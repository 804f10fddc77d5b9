package verify

import (
	"context"
	"fmt"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/engine/verify/builtin"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

// maxBuiltInWorkers bounds memory, which each running search has a fixed share of.
const maxBuiltInWorkers = 2

// planBuiltInMatrix has a cell for each lane and fault. Of target it uses only the settings that the servers decide.
func planBuiltInMatrix(target backend.Backend, scenario config.Scenario, options Options) (*matrix, error) {
	if scenario.Params.Workload != strategies.Tickets {
		return nil, fmt.Errorf("verify cannot run the workload %s, because gap locks are not simulated; write its transaction as a script", scenario.Params.Workload)
	}
	if target == nil {
		target = sim.New(sim.DefaultProfile())
	}
	if options.Isolation != "" {
		setting, err := config.ParseSetting("isolation", string(options.Isolation))
		if err != nil {
			return nil, err
		}
		scenario.Params.Apply(setting)
	}
	bounds := builtin.Bounds{Clients: options.Clients, Values: options.Values}
	m := newMatrix(sim.Name, options, bounds.ListLimits(), min(maxBuiltInWorkers, backend.CountCores()))
	for _, lane := range scenario.ListActiveLanes() {
		params := lane.ResolveParams(scenario.Params)
		for _, fault := range ListFaults() {
			isRequired := fault == result.NoFault || slices.Contains(options.Faults, fault)
			if !isRequired && len(options.Faults) > 0 {
				continue
			}
			problem := builtin.Problem{Strategy: lane.Strategy, Params: params, Info: target.GetInfo(), Fault: config.FaultKind(fault), Bounds: bounds}
			m.addCell(result.VerifyCell{
				Strategy: lane.Strategy.Name, Label: lane.FormatLabel(scenario.Params), Database: string(params.Database),
				Isolation: string(params.Isolation), Fault: fault, Column: fault, IsRequired: isRequired,
			}, func(ctx context.Context, limits schedule.Config, cell *result.VerifyCell) (schedule.Stats, error) {
				return builtin.Search(ctx, problem, limits, cell)
			})
		}
	}
	return m, nil
}

// ListStatements returns the SQL and the Redis commands that a built-in lane sends, by running its strategy.
func ListStatements(ctx context.Context, info backend.Info, lane config.Lane, shared config.Params) (result.Listing, error) {
	return builtin.ListStatements(ctx, builtin.Problem{
		Strategy: lane.Strategy, Params: lane.ResolveParams(shared), Info: info, Fault: result.NoFault, Bounds: builtin.Bounds{Clients: DefaultClients, Values: DefaultValues},
	})
}
