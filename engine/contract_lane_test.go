package engine_test

import (
	"fmt"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// longTimeouts prevents timeouts and exhausted retries, however slow the machine.
const longTimeouts = "wait-time=60s lease-time=60s retries=1000 backoff=20ms min-backoff=2ms "

func TestVerdicts(t *testing.T) {
	for _, stock := range []string{"stock=counter", "stock=seats", "stock=seats pick=random isolation=read-committed"} {
		t.Run(stock, func(t *testing.T) {
			runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
				plan := buildPlan(t, "all,mutex:servers=1", longTimeouts+"users=10 work=2ms tickets=15 "+stock, limitRequests(80))
				for _, laneResult := range runPlan(t, target, plan) {
					if laneResult.Label == "none" || laneResult.Label == "mutex" {
						assertResult(t, &laneResult, result.Violated, "requests=80,lost_updates>0")
						continue
					}
					assertResult(t, &laneResult, result.Exact, "requests=80,failed=0,bought>=30,sold_out>0,overlaps=0")
					if laneResult.Audit.Orders != laneResult.Bought {
						t.Errorf("%s: the store has %d orders for %d purchases", laneResult.Label, laneResult.Audit.Orders, laneResult.Bought)
					}
				}
			})
		})
	}
}

func TestNoLockOversells(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		assertResult(t, runLane(t, target, "none", "tickets=10 users=20", limitRequests(200)), result.Violated, "oversold>0,double_booked=0")
		assertResult(t, runLane(t, target, "none", "stock=seats users=20", limitRequests(40)), result.Violated, "double_booked>0")
	})
}

func TestALeaseShorterThanTheWork(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		const settings = longTimeouts + "users=5 work=30ms lease-time=5ms"
		for _, lane := range []string{"redis-spin", "redis-pubsub", "redis-fair"} {
			assertResult(t, runLane(t, target, lane, settings, limitRequests(20)), result.Violated, "lost_updates>0,overlaps>0,leases_lost>0")
		}
		assertResult(t, runLane(t, target, "redis-fenced", settings, limitRequests(20)), result.Exact, "failed_fenced>0,bought>0,overlaps>0")
	})
}

func TestABurstSellsAllTickets(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		plan := buildPlan(t, "all", longTimeouts+"load=burst users=12 tickets=5 work=1ms servers=1", config.Length{})
		plan.Repeat = 2
		for _, laneResult := range runPlan(t, target, plan)[1:] {
			assertResult(t, &laneResult, result.Exact, "requests=24,bought=10,sold_out=14,fill_rate=100%,contention=2.4")
		}
	})
}

func TestOpenLoadCountsTheQueueAsLatency(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		// 40 requests arrive within about 100ms, and complete 20ms apart.
		assertResult(t, runLane(t, target, "pessimistic", "load=open rate=400 work=20ms", limitRequests(40)), result.Exact, "bought=40,max>500ms")
	})
}

func TestEachLimitHasItsFailureCause(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, c := range []struct{ lane, settings, expected string }{
			{"optimistic", "retries=0", "failed_retries_exhausted=2"},
			{"redis-spin", "retries=2 backoff=1ms", "failed_retries_exhausted=2,amplification>2.3,amplification<2.4"},
			{"redis-pubsub", "wait-time=20ms", "failed_wait_timeout=2"},
			{"redis-fair", "wait-time=20ms", "failed_wait_timeout=2"},
			{"named", "wait-time=20ms", "failed_wait_timeout=2"},
			{"pessimistic", "servers=1 pool=1 pool-timeout=20ms", "failed_pool_timeout=2"},
			{"pessimistic", "admit=1 admit-timeout=20ms", "failed_rejected=2"},
			{"atomic", "timeout=20ms resends=1", "failed_timeout=3,late_purchases=6,amplification=2"},
		} {
			assertResult(t, runLane(t, target, c.lane, "load=burst users=3 work=300ms "+c.settings, limitRequests(3)), result.Exact, c.expected)
		}
	})
}

func TestASeparateReadPoolProtectsReaders(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		const settings = "users=40 work=25ms servers=1 pool=4 readers=100 "
		shared := runLane(t, target, "pessimistic", settings, limitDuration(400*time.Millisecond))
		separate := runLane(t, target, "pessimistic", settings+"read-pool=2", limitDuration(400*time.Millisecond))
		assertResult(t, shared, result.Exact, "readers_p95>700ms")
		if separate.Readers.Latency.P50 > shared.Readers.Latency.P50/10 {
			t.Errorf("reads take %s in their own pool and %s in the shared one", separate.Readers.Latency.P50, shared.Readers.Latency.P50)
		}
	})
}

func TestMistakes(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, lane := range []string{"mutex:servers=1", "named", "redis-pubsub"} {
			laneResult := runLane(t, target, lane, longTimeouts+"users=10 work=1ms mistake=unlock-before-commit", limitRequests(300))
			if target.GetInfo().Simulated || lane == "mutex:servers=1" { // with a slower lock, the commit can finish before every next acquisition
				assertResult(t, laneResult, result.Violated, "lost_updates>0")
			}
			assertResult(t, laneResult, "", "overlaps=0")
		}

		const retryInTransaction = "load=burst users=4 work=100ms retries=3 backoff=1ms mistake=retry-in-transaction "
		stale := runLane(t, target, "optimistic", retryInTransaction+"isolation=repeatable-read", limitRequests(4))
		if stale.Params.RejectsStaleWrites() {
			assertResult(t, stale, result.Exact, "failed_retries_exhausted=0,failed_error=0,failed_serialization_failure=3")
		} else {
			assertResult(t, stale, result.Exact, "bought=1,failed_retries_exhausted=3")
		}
		assertResult(t, runLane(t, target, "optimistic", retryInTransaction+"isolation=read-committed", limitRequests(4)), result.Exact, "bought=4")

		// The load is closed, because on real servers the first request can complete before the last has a connection.
		const shared = "users=10 servers=1 mistake=shared-lock-pool "
		exhausted := runLane(t, target, "named", shared+"pool=10", limitRequests(20))
		assertResult(t, exhausted, result.Exact, "failed_wait_timeout>0,p90>900ms,deadlocks=0")
		if target.GetInfo().Simulated {
			assertResult(t, runLane(t, target, "named", shared+"load=burst pool=10", limitRequests(10)), result.Exact, "failed_wait_timeout>0,p50>900ms,deadlocks=0")
		}
		assertResult(t, runLane(t, target, "named", shared+"pool=11 wait-time=60s", limitRequests(10)), result.Exact, "bought=10")

		deadlocked := runLane(t, target, "optimistic", "users=30 retries=0 mistake=insert-before-update", limitRequests(120))
		if usesPostgres(target) { // a foreign key's lock does not block the update
			assertResult(t, deadlocked, result.Exact, "deadlocks=0,failed_retries_exhausted>0")
		} else {
			assertResult(t, deadlocked, result.Exact, "failed_deadlock>0")
		}

		const expiringLease = longTimeouts + "users=20 work=10ms work-shape=exponential lease-time=20ms backoff=4ms "
		ownerChecked := runLane(t, target, "redis-spin", expiringLease, limitRequests(150))
		ownerUnchecked := runLane(t, target, "redis-spin", expiringLease+"mistake=unlock-any-owner", limitRequests(150))
		assertResult(t, ownerUnchecked, result.Violated, fmt.Sprintf("overlaps>%d", ownerChecked.Lock.Overlaps))
	})
}

func TestFaults(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		const settings = longTimeouts + "users=4 work=5ms "
		for _, c := range []struct {
			lane, settings, fault string
			verdict               result.Verdict
			expected              string
		}{
			{"redis-pubsub", "lease-time=200ms", "stall:500ms", result.Violated, "leases_lost>0"},
			{"redis-pubsub", "lease-time=0", "stall:500ms", result.Exact, "max>500ms"},
			{"redis-fenced", "lease-time=200ms", "stall:500ms", result.Exact, "failed_fenced>0"},
			{"redis-spin", "work=50ms", "lose-key", result.Violated, "leases_lost=1"},
			{"redis-counter", "work=50ms", "lose-key", result.Violated, "lost_updates=1"},
			{"redis-pubsub", "lease-time=700ms", "crash", result.Exact, "failed_crashed>0,max>650ms"},
			{"pessimistic", "", "crash", result.Exact, "failed_crashed>0,failed_lock_timeout=0,bought>=8"},
			{"named", "", "crash", result.Exact, "failed_crashed>0,failed_wait_timeout=0,bought>=8"},
			{"redis-counter", "", "crash", result.Violated, "failed_crashed>0,oversold=0"},
			{"redis-pubsub", "load=burst work=100ms lease-time=1s", "drop-message@50ms", result.Exact, "max>950ms"},
			{"atomic", "work=20ms", "slow", result.Exact, "p50>=100ms"},
		} {
			assertResult(t, runLane(t, target, c.lane, settings+c.settings, limitRequests(12), c.fault), c.verdict, c.expected)
		}
	})
}

func TestEffectiveWaitFollowsServerRounding(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		laneResult := runLane(t, target, "named", "load=burst users=2 work=600ms wait-time=300ms", limitRequests(2))
		if target.GetInfo().WholeSecondWaits {
			assertResult(t, laneResult, result.Exact, "failed_wait_timeout=1,p50<290ms")
		} else {
			assertResult(t, laneResult, result.Exact, "failed_wait_timeout=1,p50>290ms")
		}
		if rounded := laneResult.Lock.WaitInForce == 0 && len(laneResult.Notes) == 1; rounded != target.GetInfo().WholeSecondWaits {
			t.Errorf("the effective wait is %s, with the notes %q", laneResult.Lock.WaitInForce, laneResult.Notes)
		}
	})
}

func TestRowHoldTimeDoesNotExceedRunTime(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, lane := range []string{"pessimistic", "atomic"} {
			laneResult := runLane(t, target, lane, "users=10 work=0", limitRequests(400))
			if share := float64(laneResult.Lock.MeanHold) / 1000 * float64(laneResult.Throughput); share <= 0 || share > 1 {
				t.Errorf("%s: the row was held for %.2f of the time", lane, share)
			}
		}
	})
}

func TestImport(t *testing.T) {
	runOnRealServers(t, func(t *testing.T, target backend.Backend) {
		const settings = "workload=import deadlock-timeout=20ms "
		lossy := runLane(t, target, "insert-ignore", settings, limitRequests(80))
		assertResult(t, lossy, result.Violated, "failed_deadlock>0,missing_rows>0")
		if lossy.Deadlock == nil || len(lossy.Deadlock.Transactions) < 2 {
			t.Errorf("the deadlock is not reported: %+v", lossy.Deadlock)
		}
		for _, lane := range []string{"row-by-row", "single-writer:stored=50%", "sorted:key=natural"} {
			assertResult(t, runLane(t, target, lane, settings, limitRequests(50)), result.Exact, "bought=50,deadlocks=0")
		}
		assertResult(t, runLane(t, target, "upsert", settings+"retries=100 backoff=50ms", limitRequests(40)), result.Exact, "bought=40")
	})
	if _, err := engine.Run(t.Context(), newSimulator(), config.Plan{Scenario: config.NewDefaultScenario(strategies.Import)}); err == nil {
		t.Error("the simulator ran an import")
	}
}
