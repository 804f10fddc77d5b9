package engine_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

// drawParams sets a few parameters to random values, and caps the load to keep the test fast.
func drawParams(t *rapid.T) config.Params {
	params := config.NewDefaultParams(strategies.Tickets)
	params.Tickets, params.Users = 30, 8
	movable := slices.DeleteFunc(config.ListWorkloadParams(strategies.Tickets), func(p *config.Param) bool { return p.Shared })
	choices := slices.DeleteFunc(slices.Clone(movable), func(p *config.Param) bool { return p.Kind != config.ChoiceKind })
	for _, param := range slices.Concat(
		rapid.SliceOfN(rapid.SampledFrom(movable), 0, 10).Draw(t, "sliders"),
		rapid.SliceOfN(rapid.SampledFrom(choices), 0, 5).Draw(t, "choices"),
	) {
		param.Set(&params, rapid.SampledFrom(param.ListStops()).Draw(t, param.Name))
	}
	for _, name := range []string{"database", "isolation"} {
		param := config.MustFindParam(name)
		param.Set(&params, rapid.SampledFrom(param.ListStops()).Draw(t, name))
	}
	params.Users, params.Rate, params.Readers = min(params.Users, 150), min(params.Rate, 1000), min(params.Readers, 100)
	if params.Stock == strategies.Counter && rapid.Bool().Draw(t, "hasCarts") {
		params.Items, params.CartSize = max(params.Items, 4), rapid.IntRange(1, 4).Draw(t, "cart")
	}
	params.Retries, params.Resends = min(params.Retries, 30), min(params.Resends, 3)
	params.LockTimeout = params.LockTimeout.Truncate(params.Database.GetLockTimeoutUnit())
	return params
}

func drawPlan(t *rapid.T) config.Plan {
	plan := config.Plan{Seed: rapid.Uint64().Draw(t, "seed"), Length: config.Length{Duration: 2 * time.Second, Requests: 300}, Drain: 5 * time.Second}
	plan.Params = drawParams(t)
	plan.Lanes = []config.Lane{config.NewLane(rapid.SampledFrom(strategies.ListByWorkload(strategies.Tickets)).Draw(t, "strategy"), plan.Params)}
	if plan.Validate() != nil {
		t.Skip("the combination is refused")
	}
	for range rapid.IntRange(0, 3).Draw(t, "faults") {
		plan.Faults = append(plan.Faults, config.Fault{
			Kind: rapid.SampledFrom(config.ListFaultKinds()).Draw(t, "fault"),
			At:   time.Duration(rapid.IntRange(0, 300).Draw(t, "at")) * time.Millisecond,
		})
	}
	return plan
}

func simulatePlan(t *rapid.T, plan config.Plan) result.Result {
	report, err := engine.Run(context.Background(), newSimulator(), plan)
	if err != nil {
		t.Fatal(err)
	}
	return report.Results[0]
}

// guaranteesExact encodes each strategy's documented guarantee.
func guaranteesExact(plan config.Plan, r *result.Result) bool {
	strategy := plan.Lanes[0].Strategy
	switch {
	case r.Strategy == "redis-fenced":
		return true
	case r.Strategy == "none", (r.Params.Mistake == strategies.UnlockBeforeCommit || r.Params.Mistake == strategies.IgnoreLockResult) && strategy.CanMake(r.Params.Mistake):
		return false
	case r.Strategy == "mutex":
		return r.Params.Servers == 1 && r.Failed[strategies.Crashed] == 0
	case r.Strategy == "redis-counter" && slices.ContainsFunc(plan.Faults, func(f config.Fault) bool { return f.Kind == config.LoseKey }):
		return false
	case r.Strategy == "redis-counter", r.Strategy == "named":
		return !slices.ContainsFunc(plan.Faults, func(f config.Fault) bool { return f.Kind == config.Crash })
	case strategy.Has(strategies.Leases):
		return r.Lock.Overlaps == 0
	}
	return true
}

func TestGuaranteesHoldAndEveryRequestIsAccountedFor(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	proptest.Check(t, func(t *rapid.T) {
		plan := drawPlan(t)
		r := simulatePlan(t, plan)
		if guaranteesExact(plan, &r) && r.Audit.Verdict != result.Exact && r.Requests > 0 {
			t.Errorf("%s is %s: %+v", r.Label, r.Audit.Verdict, r.Audit)
		}
		if safety, _ := result.AssessSafety(plan.Lanes[0].Strategy, &r.Params); safety == result.Safe && len(plan.Faults) == 0 && r.Audit.Verdict == result.Violated {
			t.Errorf("%s is safe by its parameters, but has %s", r.Label, r.Audit.DescribeViolations())
		}
		arrivals := float64(r.Queueing.ArrivalRate) * r.Measured.Duration().Seconds()
		if difference := arrivals - float64(r.Requests); difference < -0.01 || difference > 0.01 || r.Requests > plan.Requests || r.Attempts < r.Requests {
			t.Errorf("%.2f arrivals, %d outcomes, %d attempts", arrivals, r.Requests, r.Attempts)
		}
		known := (r.Bought + r.LatePurchases) * int64(r.Params.CartSize)
		uncertain := r.Params.Timeout > 0 || r.Unfinished+r.Failed[strategies.Crashed] > 0
		if r.Audit.Orders < known || !uncertain && r.Audit.Orders != known {
			t.Errorf("the store has %d orders for %d purchases", r.Audit.Orders, known)
		}
	})
}

func marshalMetrics(t *rapid.T, r result.Result) string {
	r.Params = config.NewDefaultParams(strategies.Tickets)
	r.Contention = 0
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Sweeps rely on this to run such combinations once. It also shows that a seed reproduces a run.
func TestAParameterThatAStrategyIgnoresChangesNothing(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		plan := drawPlan(t)
		plan.Faults = nil
		before := marshalMetrics(t, simulatePlan(t, plan))
		lane := plan.Lanes[0]
		effective := lane.ResolveParams(plan.Params).NormalizeFor(lane.Strategy)
		for _, param := range config.ListWorkloadParams(strategies.Tickets) {
			moved := plan.Params
			param.Set(&moved, rapid.SampledFrom(param.ListStops()).Draw(t, "other "+param.Name))
			if lane.ResolveParams(moved).NormalizeFor(lane.Strategy) == effective && (config.Scenario{Params: moved, Lanes: plan.Lanes}).Validate() == nil {
				plan.Params = moved
			}
		}
		if after := marshalMetrics(t, simulatePlan(t, plan)); after != before {
			t.Errorf("the metrics changed:\n%s\n%s", before, after)
		}
	})
}

func TestEveryParameterAtBothEndsOfItsRange(t *testing.T) {
	for _, param := range config.ListWorkloadParams(strategies.Tickets) {
		for _, value := range []float64{param.Min, param.Max} {
			plan := buildPlan(t, "all", "admit=20 timeout=5s readers=1", config.Length{Duration: 200 * time.Millisecond, Requests: 100})
			if param.Set(&plan.Params, value); param.Shared {
				continue
			}
			if plan.Params.Items = max(plan.Params.Items, plan.Params.CartSize); plan.Params.HasSeveralItems() {
				plan.Lanes = slices.DeleteFunc(plan.Lanes, func(lane config.Lane) bool { return lane.Strategy.OnlyStock == strategies.Seats })
			}
			for _, laneResult := range runPlan(t, newSimulator(), plan) {
				if _, err := json.Marshal(laneResult); err != nil || laneResult.Requests == 0 && plan.Params.Think == 0 {
					t.Errorf("%s=%s, %s: %d requests, %v", param.Name, param.Format(value), laneResult.Label, laneResult.Requests, err)
				}
			}
		}
	}
}

func TestARunWithZeroLatencyTerminates(t *testing.T) {
	for _, load := range []string{"closed", "burst", "open"} {
		plan := buildPlan(t, "all", "work=0 rtt=0 commit=0 backoff=0 users=5 load="+load, limitDuration(100*time.Millisecond))
		for _, laneResult := range runPlan(t, newSimulator(), plan) {
			assertResult(t, &laneResult, result.Exact, "bought>0,max=0")
		}
	}
}
