// Package engine runs strategies under load and measures them, on any backend.
// Run measures a plan headless. A Session keeps a scenario running while it changes.
package engine

import (
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
	"lockscope/engine/workload"
	"lockscope/engine/workload/batchinsert"
	"lockscope/engine/workload/script"
	"lockscope/engine/workload/tickets"
	"lockscope/strategies"
)

var workloads = map[strategies.Workload]workload.Workload{
	strategies.Tickets: tickets.Workload{},
	strategies.Import:  batchinsert.Workload{},
}

// GetTerms returns a workload's words.
func GetTerms(name strategies.Workload) workload.Terms { return getWorkload(name, "").GetTerms() }

func getWorkload(name strategies.Workload, laneName string) workload.Workload {
	if builtin, isBuiltin := workloads[name]; isBuiltin {
		return builtin
	}
	return script.Workload{LaneName: laneName}
}

// ComputeRequirements returns what the lanes need when they run side by side.
func ComputeRequirements(shared config.Params, lanes ...config.Lane) backend.ResourceRequirements {
	total := backend.ResourceRequirements{Connections: map[config.Database]int{}}
	for _, spec := range lanes {
		params := spec.ResolveParams(shared)
		total.RealServerReason = GetTerms(shared.Workload).RealServerReason
		for pool := range strategies.Pool(strategies.PoolCount) {
			total.Connections[params.Database] += params.Servers * params.GetPoolSize(pool, spec.Strategy)
		}
		total.Connections[params.Database]++ // the audit's
		total.SetsDeadlockTimeout = total.SetsDeadlockTimeout || params.Database == config.Postgres && !params.DefaultDeadlockTimeout
		total.Redis = total.Redis || spec.Strategy.Has(strategies.UsesRedis)
	}
	return total
}

func startLane(target backend.Backend, spec config.Lane, shared config.Params, seed uint64, m *lane.Measurement) *lane.Lane {
	return lane.New(target, getWorkload(spec.Strategy.Workload, spec.Strategy.Name), spec.Strategy, spec.ResolveParams(shared), seed, m)
}
