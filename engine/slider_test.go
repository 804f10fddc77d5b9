package engine_test

import (
	"testing"
	"time"

	"lockscope/engine/config"
)

// In the second after a change, a lane must not exceed its throughput under both the old and the new parameters.
func TestNoParameterChangeInflatesThroughput(t *testing.T) {
	const lanes, before = "pessimistic,optimistic,mutex,redis-pubsub", "users=150 tickets=1000 wait-time=10s"
	for _, change := range []string{
		"tickets=700", "tickets=1500", "stock=seats", "load=burst", "load=open", "servers=1", "servers=3", "pool=5", "pool=50", "users=50", "users=300",
		"admit=5", "isolation=read-committed", "lease-time=1s", "work=12ms", "retries=3",
	} {
		t.Run(change, func(t *testing.T) {
			plan := buildPlan(t, lanes, before, config.Length{})
			changed := parseScenario(t, lanes, before+" "+change).Params.Diff(plan.Params)
			plan.Steps = []config.Step{{Length: limitDuration(2 * time.Second)}, {Length: limitDuration(1500 * time.Millisecond), Set: changed}}
			results := runPlan(t, newSimulator(), plan)
			for i, steady := range runPlan(t, newSimulator(), buildPlan(t, lanes, before+" "+change, limitDuration(2*time.Second))) {
				old, transient := results[i], results[len(plan.Lanes)+i]
				if transient.Throughput > 1.1*max(old.Throughput, steady.Throughput) {
					t.Errorf("%s: throughput is %s after the change, but %s before it and %s from a fresh start", old.Label, transient.Throughput, old.Throughput, steady.Throughput)
				}
			}
		})
	}
}
