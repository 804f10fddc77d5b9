// Package config holds what a user can set: the parameter table, lanes, scenarios, plans and fault schedules.
package config

import (
	"slices"

	"lockscope/strategies"
)

// workloadDefaults is how a workload starts.
type workloadDefaults struct {
	mainParams []string
	lanes      string
	// params replace the table's defaults.
	params map[string]string
}

// mainParamCount is the length of mainParams.
const mainParamCount = 6

func getDefaults(workload strategies.Workload) workloadDefaults {
	if script := asScript(workload); script != nil {
		return script.getDefaults()
	}
	return workloads[workload]
}

// ListStrategies lists a workload's strategies. Those of a script are its lanes.
func ListStrategies(workload strategies.Workload) []*strategies.Strategy {
	if script := asScript(workload); script != nil {
		return slices.Clone(script.strategies)
	}
	return strategies.ListByWorkload(workload)
}

// listKnownParams lists the table's parameters, after those of the workload if it is a script.
func listKnownParams(workload strategies.Workload) []*Param {
	if script := asScript(workload); script != nil {
		return slices.Concat(script.params, paramTable)
	}
	return paramTable
}

var workloadChoices = []strategies.Workload{strategies.Tickets, strategies.Import}

// newWorkloadParam returns the parameter that chooses among the built-in workloads. A script is an argument instead.
func newWorkloadParam(row Param) *Param {
	row.Kind, row.Max, row.Label, row.granularity = ChoiceKind, float64(len(workloadChoices)-1), row.Name, 1
	for _, workload := range workloadChoices {
		row.Choices = append(row.Choices, workload.String())
	}
	row.Get = func(p *Params) float64 { return float64(max(0, slices.Index(workloadChoices, p.Workload))) }
	row.store = func(p *Params, value float64) {
		if p.GetScript() == nil {
			p.Workload = workloadChoices[int(value)]
		}
	}
	return &row
}

var workloads = map[strategies.Workload]workloadDefaults{
	strategies.Tickets: {
		mainParams: []string{"tickets", "users", "backoff", "retries", "wait-time", "lease-time"},
		lanes:      "optimistic,pessimistic,redis-spin,redis-pubsub",
	},
	strategies.Import: {
		mainParams: []string{"users", "page-size", "duplicates", "fetch", "retries", "backoff"},
		lanes:      "insert-ignore,upsert,sorted,row-by-row,single-writer",
		params:     map[string]string{"users": "10", "retries": "0"},
	},
}
