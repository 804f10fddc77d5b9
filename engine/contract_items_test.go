package engine_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

const cartSettings = "items=100 skew=1.1 cart=3 users=20 work=0 retries=0"

func TestOnlyUnsortedCartsDeadlock(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		plan := buildPlan(t, "atomic:lock-order=unsorted,atomic", cartSettings, limitDuration(3*time.Second))
		plan.Drain = 3 * time.Second
		results := runPlan(t, target, plan)
		unsorted, sorted := &results[0], &results[1]
		assertResult(t, unsorted, result.Exact, "deadlocks>0")
		assertResult(t, sorted, result.Exact, "deadlocks=0,failed=0")
		if sorted.Audit.Orders != 3*sorted.Bought {
			t.Errorf("%d order rows for %d carts of 3", sorted.Audit.Orders, sorted.Bought)
		}
		// A busy machine slows only the sorted lane on PostgreSQL, so BenchmarkSortedCarts has the real servers' ratios.
		gain := sorted.Throughput / unsorted.Throughput
		if target.GetInfo().Simulated && (usesPostgres(target) && gain < 20 || !usesPostgres(target) && gain >= 5) {
			t.Errorf("sorting gains %.1f times", gain)
		}
	})
}

func TestASimulatedDeadlockReportsItsWholeCycle(t *testing.T) {
	plan, longestCycle := buildPlan(t, "atomic:lock-order=unsorted", "items=12 cart=3 users=10 work=0 retries=0", limitRequests(100)), 0
	for plan.Seed = range 20 {
		parties := runPlan(t, newSimulator(), plan)[0].Deadlock.Transactions
		for i, party := range parties {
			if next := parties[(i+1)%len(parties)]; !slices.Contains(next.Holds, party.WaitsFor) {
				t.Errorf("seed %d: transaction %d waits for %s, but the next holds %q", plan.Seed, i+1, party.WaitsFor, next.Holds)
			}
		}
		longestCycle = max(longestCycle, len(parties))
	}
	if longestCycle < 3 {
		t.Errorf("the longest cycle has %d transactions, expected one of 3 or more", longestCycle)
	}
}

func TestUnsortedCartsUnderLocksOutsideTheRows(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		plan := buildPlan(t, "named:wait-time=5s,redis-pubsub:wait-time=200ms", "items=2 cart=2 lock-order=unsorted users=4 work=2ms retries=0", limitRequests(16))
		results := runPlan(t, target, plan)
		assertResult(t, &results[0], result.Exact, "failed_deadlock>0,bought>0")
		assertResult(t, &results[1], result.Exact, "failed_wait_timeout>0,deadlocks=0")
	})
}

// Small stocks make carts meet sold-out items, and sales be restocked.
func TestACartTakesAllItsItemsOrNone(t *testing.T) {
	const lanes = "mutex:servers=1,optimistic,pessimistic,named,redis-spin,redis-pubsub,redis-fair,redis-fenced,atomic,redis-counter,atomic:precheck=on"
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, r := range runPlan(t, target, buildPlan(t, lanes, "items=6 skew=1 cart=3 tickets=4 users=4 work=1ms lease-time=60s wait-time=10s", limitRequests(30))) {
			if assertResult(t, &r, result.Exact, "bought>4,sold_out>0,deadlocks=0,overlaps=0"); r.Audit.Orders != 3*r.Bought {
				t.Errorf("%s: %d order rows for %d carts of 3", r.Label, r.Audit.Orders, r.Bought)
			}
		}
		assertResult(t, runLane(t, target, "none", "items=6 cart=2 users=8 work=5ms", limitRequests(40)), result.Violated, "lost_updates>0")
	})
}

func TestASingleSaleSellsItsStockOnce(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		r := runLane(t, target, "redis-counter", "sales=single tickets=1000 load=open rate=2000", limitRequests(3000))
		assertResult(t, r, result.Exact, "bought=1000,sold_out=2000,fill_rate=100%,sell_out>400ms,sold_out_p95>0")
		if target.GetInfo().Simulated {
			assertResult(t, r, "", "sell_out<700ms")
		}
	})
}

func TestASingleSaleWithStockLeftHasNoSellOutTime(t *testing.T) {
	r := runLane(t, newSimulator(), "atomic", "sales=single items=1000 skew=2 tickets=10", limitRequests(500))
	if assertResult(t, r, result.Exact, "sold_out>300,fill_rate=100%"); r.SellOutTime != nil {
		t.Errorf("sold out in %s", r.SellOutTime)
	}
}

func TestThePrecheckSparesLosersTheWork(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		results := runPlan(t, target, buildPlan(t, "atomic,atomic:precheck=on", "sales=single tickets=10 users=2 work=5ms", limitRequests(100)))
		assertResult(t, &results[0], result.Exact, "bought=10,sql_calls>=30")
		assertResult(t, &results[1], result.Exact, "bought=10,sql_calls<16")
	})
}

func TestIgnoringTheLockResultLosesUpdates(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, r := range runPlan(t, target, buildPlan(t, "named,redis-pubsub,redis-fair", "mistake=ignore-lock-result wait-time=0 users=6", limitRequests(30))) {
			if assertResult(t, &r, result.Violated, "lost_updates>0,overlaps>0,failed=0"); !strings.Contains(r.SafetyReason, "tryLock") {
				t.Errorf("%s is %s because %s", r.Label, r.Safety, r.SafetyReason)
			}
		}
	})
}

func TestTheHottestItemSetsTheCapacity(t *testing.T) {
	for _, lane := range []string{"pessimistic", "named", "mutex:servers=1"} {
		r := runLane(t, newSimulator(), lane, "items=1000 skew=1 users=100 pool=100 wait-time=60s", limitDuration(60*time.Second))
		const harmonicNumber = 7.4855
		assertNear(t, lane+": the share of item 1", r.Items[0].Share, 1/harmonicNumber, 0.05)
		assertNear(t, lane+": the share of item 4", r.Items[3].Share, 1/harmonicNumber/4, 0.1)
		assertNear(t, lane+": the capacity", r.Queueing.GetCapacity(), r.Throughput, 0.05)
		if !strings.Contains(r.Queueing.Description, "item 1, the hottest") || r.Queueing.Lock.Utilisation < 0.9 || r.Items[0].WaitShare < 0.8 {
			t.Errorf("%s: %s %+v", lane, r.Queueing.Description, r.Items[0])
		}
	}
}

func TestLogNormalWorkHasItsMedianAndP99(t *testing.T) {
	const settings = "work-shape=lognormal work=80ms work-p99=2s users=1"
	r := runLane(t, newSimulator(), "redis-pubsub", settings+" lease-time=5s", limitRequests(100_000))
	assertNear(t, "the median", r.Latency.P50, 80, 0.05)
	assertNear(t, "the p99", r.Latency.P99, 2000, 0.05)
	assertNear(t, "the holds for each lost lease", float64(r.Lock.Holds)/float64(r.Lock.LeasesLost), float64(r.Lock.HoldsPerExpiry), 0.25)
	if r.Safety != result.Unsafe || !strings.Contains(r.SafetyReason, "once in 71") {
		t.Errorf("%s because %s", r.Safety, r.SafetyReason)
	}
	if p99 := parseScenario(t, "atomic", "work=80ms").Params.WorkP99; math.Abs(p99.Seconds()-0.8) > 1e-9 {
		t.Errorf("work-p99 defaults to %s", p99)
	}
}

func TestACartsWaitsCountAgainstTheLease(t *testing.T) {
	for settings, expected := range map[string]result.Safety{"cart=3": result.Safe, "cart=4": result.Unsafe, "cart=4 lease-time=0": result.Safe} {
		if r := runLane(t, newSimulator(), "redis-pubsub", "items=10 "+settings, limitRequests(1)); r.Safety != expected {
			t.Errorf("%s is %s because %s", settings, r.Safety, r.SafetyReason)
		}
	}
}

func TestAWaitForAConnectionCountsAgainstTheLease(t *testing.T) {
	for _, settings := range []string{"items=100 load=open rate=20", "precheck=on load=burst users=3000"} {
		settings += " lease-time=100ms work=60ms pool=1 wait-time=10s"
		if r := runLane(t, newSimulator(), "redis-pubsub", settings, limitRequests(1)); r.Safety != result.Unsafe {
			t.Errorf("%s is %s because %s", settings, r.Safety, r.SafetyReason)
		}
		assertResult(t, runLane(t, newSimulator(), "redis-pubsub", settings, limitRequests(3000)), "", "leases_lost>0")
	}
	assertResult(t, runLane(t, newSimulator(), "redis-pubsub", "items=100 pool=10 lease-time=700ms work=60ms servers=1 users=1000", limitRequests(5000)), result.Exact, "leases_lost=0")
}

func TestCombinationsThatCannotWorkAreRefused(t *testing.T) {
	for _, test := range []struct{ lane, settings, reason string }{
		{"atomic", "cart=2", "2 distinct items cannot be drawn from items=1"},
		{"skip-locked", "stock=seats items=2", "seats are the tickets of one item"},
		{"mutex", "items=2 cart=2 lock-order=unsorted", "no deadlock detection"},
		{"optimistic", "items=2 cart=2 mistake=retry-in-transaction", "write the earlier items twice"},
		{"atomic", "work-shape=lognormal work=1s work-p99=10ms", "a p99 at least as long"},
		{"atomic:sales=single", "", "the warm-up would sell the stock"},
	} {
		plan := buildPlan(t, test.lane, test.settings, config.Length{})
		plan.Warmup = time.Second
		if err := plan.Validate(); err == nil || !strings.Contains(err.Error(), test.reason) {
			t.Errorf("%s %s: got %v, expected %q", test.lane, test.settings, err, test.reason)
		}
	}
}

func TestALeaseLostBehindARedisBacklogIsNotAttributedToTheHold(t *testing.T) {
	r := runLane(t, newSimulator(), "redis-fair", "load=burst users=5000 tickets=500 sales=single work=20ms", limitRequests(5000))
	if r.Lock.LeasesLost == 0 || r.Safety != result.Unsafe || !strings.Contains(r.SafetyReason, "a Redis call was delayed") {
		t.Errorf("%d leases lost with a longest hold of %s: %s because %s", r.Lock.LeasesLost, r.Lock.LongestHold, r.Safety, r.SafetyReason)
	}
}
