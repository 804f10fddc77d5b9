package config

import (
	"slices"
)

// RebindTo returns the parameters for another version of their script. Each @param keeps its value if that version allows it.
func (p Params) RebindTo(next *Script) Params {
	rebound := p
	rebound.Workload, rebound.ScriptValues = next, NewDefaultParams(next).ScriptValues
	for _, param := range p.GetScript().params {
		rebound.Apply(next.rebindSettings([]Setting{{param, param.Get(&p)}})...)
	}
	return rebound
}

// rebindSettings returns those of another version's settings that apply to this version.
func (s *Script) rebindSettings(settings []Setting) (rebound []Setting) {
	for _, setting := range settings {
		if asScript(setting.Param.Workload) != nil {
			setting.Param = s.FindParam(setting.Param.Name)
		}
		if setting.Param != nil && setting.Param.BelongsTo(s) && setting.Param.isAllowed(setting.Value) {
			rebound = append(rebound, setting)
		}
	}
	return rebound
}

// ReplaceScript returns the scenario for the next version of its script. What the user has changed carries over,
// what was at its default takes the new default, and lanes come and go with the script's.
func (s Scenario) ReplaceScript(next *Script) Scenario {
	previous := s.Params.GetScript()
	replaced := Scenario{Params: s.Params.RebindTo(next)}
	previousDefaults, nextDefaults := NewDefaultParams(previous).RebindTo(next), NewDefaultParams(next)
	for _, param := range append(next.ListParams(), MustFindParam("database")) {
		if param.Get(&replaced.Params) == param.Get(&previousDefaults) {
			param.Set(&replaced.Params, param.Get(&nextDefaults))
		}
	}
	for _, lane := range s.Lanes {
		if strategy, err := FindWorkloadStrategy(next, lane.Strategy.Name); err == nil {
			if lane.Strategy, lane.Overrides = strategy, next.rebindSettings(lane.Overrides); !slices.ContainsFunc(replaced.Lanes, lane.Equal) {
				replaced.Lanes = append(replaced.Lanes, lane)
			}
		}
	}
	for _, strategy := range next.strategies {
		if _, err := FindWorkloadStrategy(previous, strategy.Name); err != nil {
			replaced.Lanes = append(replaced.Lanes, Lane{Strategy: strategy})
		}
	}
	if len(replaced.ListActiveLanes()) == 0 {
		replaced.Lanes = NewDefaultScenario(next).Lanes
	}
	return replaced
}
