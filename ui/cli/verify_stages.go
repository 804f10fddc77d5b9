package cli

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

// arrivalParams say only how requests arrive, which verify replaces with its own clients.
var arrivalParams = []string{"users", "rate", "load", "think", "tickets"}

// mergeStages returns one scenario with the distinct lanes of all of a lesson's steps. A step's settings become
// overrides of its lanes. labels maps each such lane's long label to one that names the step instead.
func mergeStages(plan config.Plan) (merged config.Scenario, labels map[string]string) {
	stages := plan.ListStages()
	merged.Params, labels = stages[0].Scenario.Params, map[string]string{}
	for _, stage := range stages {
		shared := stage.Scenario.Params
		for _, lane := range stage.Scenario.ListActiveLanes() {
			settings := slices.DeleteFunc(shared.Diff(merged.Params), func(s config.Setting) bool {
				return s.Param.Shared || slices.Contains(arrivalParams, s.Param.Name) || !lane.Follows(s.Param, shared)
			})
			overridden := lane.WithOverrides(settings...)
			if slices.ContainsFunc(merged.Lanes, overridden.Equal) {
				continue
			}
			if merged.Lanes = append(merged.Lanes, overridden); len(settings) > 0 {
				labels[overridden.FormatLabel(merged.Params)] = fmt.Sprintf("%s (step %d)", lane.FormatLabel(shared), stage.Number)
			}
		}
	}
	for _, lane := range merged.Lanes {
		hasStrategy := func(other config.Lane) bool { return other.Strategy == lane.Strategy && !other.Equal(lane) }
		if label := lane.FormatLabel(merged.Params); label == fmt.Sprintf("%s:stock=%s", lane.Strategy.Name, lane.Strategy.OnlyStock) && !slices.ContainsFunc(merged.Lanes, hasStrategy) {
			labels[label] = lane.Strategy.Name // it has no other kind of stock
		}
	}
	return merged, labels
}

// relabelCells changes the cells of verification in place, and returns it.
func relabelCells(verification result.Verification, labels map[string]string) result.Verification {
	for i, cell := range verification.Results {
		if label, found := labels[cell.Label]; found {
			verification.Results[i].Label = label
		}
	}
	return verification
}
