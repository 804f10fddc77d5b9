package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

const idealQueue = "load=open work=10ms work-shape=exponential rtt=0 commit=0 servers=1 tickets=1000000 "

func TestOneMutexIsAnMM1Queue(t *testing.T) {
	for _, utilisation := range []float64{0.5, 0.8, 0.9} {
		laneResult := runLane(t, newSimulator(), "mutex", idealQueue+fmt.Sprint("rate=", 100*utilisation), limitRequests(400_000))
		assertNear(t, fmt.Sprint("wait / service at ", utilisation), float64(laneResult.Latency.Mean/10-1), utilisation/(1-utilisation), 0.10)
		assertNear(t, "L", laneResult.Queueing.InFlight, laneResult.Queueing.LittlesLaw, 0.02)
		assertNear(t, "the lock's utilisation", float64(laneResult.Queueing.Lock.Utilisation), utilisation, 0.02)
		if laneResult.Queueing.Bottleneck != "lock" {
			t.Errorf("the bottleneck is the %s", laneResult.Queueing.Bottleneck)
		}
	}
}

func TestAPoolIsAnMMcQueue(t *testing.T) {
	// Erlang C for 4 servers at 80%: 59.64% wait, for 0.7455 service times on average.
	assertNear(t, "Erlang C", result.ComputeMeanWait(320, 4, 10), 7.455, 0.001)
	laneResult := runLane(t, newSimulator(), "atomic", idealQueue+"pool=4 rate=320", limitRequests(300_000))
	assertNear(t, "the mean wait", laneResult.Latency.Mean-10, 7.455, 0.10)
	if q := laneResult.Queueing; q.Bottleneck != "pool" || q.Servers != 4 || q.SuggestedPool != 5 {
		t.Errorf("expected a pool of 4 named and one of 5 suggested, got %+v", q)
	}
}

func TestTheAdmissionQueueIsReportedAsBottleneck(t *testing.T) {
	if q := runLane(t, newSimulator(), "atomic", "admit=3", limitDuration(time.Second)).Queueing; q.Bottleneck != "door" || q.Admission.Utilisation < 0.99 {
		t.Errorf("got %+v", q)
	}
	if q := runLane(t, newSimulator(), "pessimistic", "admit=30", limitDuration(time.Second)).Queueing; q.Bottleneck != "lock" {
		t.Errorf("a full admission queue and pool before a saturated lock: got %+v", q)
	}
}

func TestSoldOutResponsesDoNotSkewServiceTime(t *testing.T) {
	for _, lane := range []string{"pessimistic", "named", "atomic"} {
		q := runLane(t, newSimulator(), lane, "load=burst users=1000 tickets=50 work=30ms wait-time=60s", limitRequests(1000)).Queueing
		assertNear(t, lane+": the time for which a purchase needs the "+q.Bottleneck, q.Service, 31, 0.15)
	}
}

func TestRowCapacityEqualsSaturatedThroughputDespiteConflicts(t *testing.T) {
	laneResult := runLane(t, newSimulator(), "optimistic", "tickets=100000", limitDuration(20*time.Second))
	assertNear(t, "the capacity", laneResult.Queueing.Lock.Capacity, laneResult.Throughput, 0.04)
}

func TestALockOfACrashedHolderIsNotReportedAsIdle(t *testing.T) {
	q := runLane(t, newSimulator(), "redis-pubsub", "load=open rate=30 lease-time=0", limitDuration(10*time.Second), "crash@1s").Queueing
	if !strings.Contains(q.Description, "yet requests wait") {
		t.Error(q.Description)
	}
}

// The rows are those that LockBench published (github.com/WindowisPark/lock-bench). Its hardware is
// unknown; the set-up is a key that Redis holds for 8.5 ms (work, statements, commit and six round trips of 0.6 ms).
func TestLockBenchRows(t *testing.T) {
	const lockBenchSettings = "servers=1 tickets=1000000 lease-time=8s rtt=600us commit=2ms work=2250us "
	for _, row := range []struct {
		retries int
		cap     string
		users   int
		success format.NullFloat
		p95     format.Millis
	}{
		{10, "200ms", 50, 0.662, 832}, {10, "200ms", 100, 0.535, 863},
		{15, "500ms", 50, 0.915, 2692}, {15, "500ms", 100, 0.847, 2785},
		{30, "1s", 10, 1, 12}, {30, "1s", 50, 1, 3862}, {30, "1s", 100, 0.999, 6314},
	} {
		settings := fmt.Sprintf("retries=%d backoff=%s users=%d", row.retries, row.cap, row.users)
		plan := buildPlan(t, "redis-spin", lockBenchSettings+settings, limitRequests(1000))
		plan.Repeat = 30
		laneResult := runPlan(t, newSimulator(), plan)[0]
		t.Log(settings, laneResult.Lock.MeanHold, laneResult.SuccessRate.FormatPercent(), laneResult.Latency.P95, laneResult.Throughput)
		assertNear(t, settings+": the key's lifetime", laneResult.Lock.MeanHold+0.6, 8.5, 0.02)
		if difference := laneResult.SuccessRate - row.success; difference < -0.05 || difference > 0.05 {
			t.Errorf("%s: success is %s, published %s", settings, laneResult.SuccessRate.FormatPercent(), row.success.FormatPercent())
		}
		assertNear(t, settings+": p95", laneResult.Latency.P95, row.p95, 0.15)
	}
}

func TestSlowWritersStarveReaders(t *testing.T) {
	const settings = "users=200 work=100ms servers=1 pool=10 readers=20 "
	assertResult(t, runLane(t, newSimulator(), "pessimistic", settings, limitDuration(30*time.Second)), result.Exact, "readers_p95>2s")
	assertResult(t, runLane(t, newSimulator(), "pessimistic", settings+"read-pool=2", limitDuration(30*time.Second)), result.Exact, "readers_p95<5ms")
}

func TestTheWatchdogOutlastsItsLease(t *testing.T) {
	const settings = "users=2 wait-time=300s "
	assertResult(t, runLane(t, newSimulator(), "redis-pubsub", settings+"lease-time=0", limitRequests(4), "stall:45s"), result.Exact, "bought=4")
	assertResult(t, runLane(t, newSimulator(), "redis-pubsub", settings+"lease-time=30s", limitRequests(4), "stall:45s"), result.Violated, "leases_lost=1")
	assertResult(t, runLane(t, newSimulator(), "redis-pubsub", settings+"lease-time=0", limitRequests(4), "crash"), result.Exact, "max>29s,max<31s")
}
