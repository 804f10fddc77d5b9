package sim

import (
	"fmt"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

// countingBackend counts its runtimes' events: each task resumption or fast-path clock advance.
type countingBackend struct {
	*Backend
	events int
}

type countingRuntime struct {
	*simRuntime
	events *int
}

func (b *countingBackend) NewRuntime(seed uint64) backend.Runtime {
	return countingRuntime{b.Backend.NewRuntime(seed).(*simRuntime), &b.events}
}

func (rt countingRuntime) Advance(until time.Duration) error {
	err := rt.simRuntime.Advance(until)
	*rt.events += stepBudget - rt.budget
	return err
}

func BenchmarkEvent(b *testing.B) {
	for _, strategy := range strategies.ListByWorkload(strategies.Tickets) {
		for _, users := range []int{50, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", strategy.Name, users), func(b *testing.B) {
				backend := &countingBackend{Backend: New(DefaultProfile())}
				plan := config.Plan{Length: config.Length{Requests: 300_000}}
				plan.Params = config.NewDefaultParams(strategies.Tickets)
				plan.Params.Users, plan.Params.Servers, plan.Params.Work = users, 1, 5*time.Millisecond
				plan.Lanes = []config.Lane{config.NewLane(strategy, plan.Params)}
				for b.Loop() {
					if _, err := engine.Run(b.Context(), backend, plan); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(backend.events), "ns/event")
				b.ReportMetric(float64(backend.events)/float64(b.N)/float64(plan.Requests), "events/request")
			})
		}
	}
}
