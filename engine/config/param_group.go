package config

import "slices"

// ParamGroup is the heading under which a parameter is listed, on screen and in the help.
type ParamGroup uint8

// The groups, in display order. A parameter that names none is in WorkloadGroup.
const (
	WorkloadGroup ParamGroup = iota
	LoadGroup
	LockGroup
	PoolGroup
	DatabaseGroup
	SimulatorGroup
)

func (g ParamGroup) String() string {
	return [...]string{"Workload", "Load", "Locks and retries", "Pools and admission", "Database", "Simulator"}[g]
}

// SortByGroup returns params ordered by group, in their given order within each.
func SortByGroup(params []*Param) []*Param {
	return slices.SortedStableFunc(slices.Values(params), func(a, b *Param) int { return int(a.Group) - int(b.Group) })
}
