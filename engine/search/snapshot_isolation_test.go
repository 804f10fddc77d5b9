package search

import (
	"testing"

	"lockscope/engine/config"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

func TestRetriesAffectNoneOnlyIfTheServerHasSnapshotIsolation(t *testing.T) {
	axes, err := ParseAxes([]string{"retries=0,10"})
	if err != nil {
		t.Fatal(err)
	}
	lane, err := config.ParseLane(nil, "none")
	if err != nil {
		t.Fatal(err)
	}
	plan := config.Plan{Scenario: config.Scenario{Params: config.NewDefaultParams(strategies.Tickets), Lanes: []config.Lane{lane}}}
	for _, expected := range []bool{false, true} {
		profile := sim.DefaultProfile()
		profile.SnapshotIsolation = expected
		cache := newRunCache(sim.New(profile), 0)
		isSearched := len(ListIgnoredAxes(plan.Scenario, axes, cache.backend.GetInfo())) == 0
		isRunAgain := cache.buildKey(plan) != cache.buildKey(buildLanePlan(plan, lane, config.Setting{Param: axes[0].Param}))
		if isSearched != expected || isRunAgain != expected {
			t.Errorf("with snapshot isolation %t, retries is searched: %t, and is part of the cache key: %t", expected, isSearched, isRunAgain)
		}
	}
}
