package sim

import (
	"cmp"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

const us = Time(time.Microsecond)

// newDeterministicProfile has no randomness, cold-cache penalty or CPU contention, so a test observes only the mechanism that it enables.
func newDeterministicProfile() Profile {
	return Profile{
		RoundTrip: 100 * us, Read: 100 * us, Update: 100 * us, Insert: 100 * us, RedisCommand: 100 * us, RedisScript: 100 * us,
		Commit: 1000 * us, CommitLockedFraction: 1,
	}
}

// measureEndTimes runs script concurrently on connCount connections, and returns the end time of each.
func measureEndTimes(t *testing.T, profile Profile, connCount int, script func(task backend.Task, conn backend.Conn, item int) error) []time.Duration {
	target := New(profile)
	target.cpuWaitNoise = newLogNormal(0)
	rt, params := target.NewRuntime(1), config.NewDefaultParams(strategies.Tickets)
	defer rt.Close()
	params.Apply(profile.GetSettings()...)
	rt.Configure(params)
	err := rt.GetStore().CreateSale(backend.SaleSpec{ID: 1, Stock: strategies.Seats, Tickets: connCount})
	endTimes := make([]time.Duration, connCount)
	for i := range endTimes {
		rt.Go(func(task backend.Task) {
			conn, scriptErr := rt.Connect()
			scriptErr = cmp.Or(scriptErr, script(task, conn, i+1))
			err, endTimes[i] = cmp.Or(err, scriptErr), rt.Now()
		})
	}
	if err = cmp.Or(rt.Advance(time.Hour), err); err != nil {
		t.Fatal(err)
	}
	return endTimes
}

func writeStock(conn backend.Conn, item int) error {
	_, err := conn.WriteStock(1, strategies.Write{Read: strategies.Row{Item: item}})
	return err
}

func assertEndTimes(t *testing.T, actual []time.Duration, expected ...Time) {
	t.Helper()
	for i := range expected {
		if (actual[i] - expected[i].Duration()).Abs() > time.Microsecond {
			t.Errorf("the connections ended at %v; expected number %d at %s", actual, i+1, expected[i].Duration())
		}
	}
}

func TestInFlightCallsAddCPUWait(t *testing.T) {
	profile := newDeterministicProfile()
	profile.StatementCPU = 30 * us
	endTimes := measureEndTimes(t, profile, 3, func(_ backend.Task, conn backend.Conn, _ int) error { return conn.Begin() })
	assertEndTimes(t, endTimes, 100*us, 130*us, 160*us)
}

func TestCPULoadIsProportionalToLatency(t *testing.T) {
	profile := newDeterministicProfile()
	profile.Insert, profile.StatementCPU = 500*us, 40*us // an average statement takes 200us
	endTimes := measureEndTimes(t, profile, 2, func(_ backend.Task, conn backend.Conn, item int) error {
		if item == 1 {
			return conn.InsertOrder(1, strategies.Order{Item: 1})
		}
		return conn.Begin()
	})
	assertEndTimes(t, endTimes[1:], (100+100)*us)
}

func TestFlushContendsWithInFlightCalls(t *testing.T) {
	profile := newDeterministicProfile()
	profile.StatementCPU = 30 * us
	endTimes := measureEndTimes(t, profile, 2, func(_ backend.Task, conn backend.Conn, item int) error {
		if item == 1 {
			return writeStock(conn, item)
		}
		return cmp.Or(conn.Begin(), conn.Begin())
	})
	assertEndTimes(t, endTimes, (100+30+1000)*us, (130+100+3*30)*us)
}

func TestCommitWaitsForCPUAfterFlush(t *testing.T) {
	profile := newDeterministicProfile()
	profile.Insert, profile.StatementCPU = 3700*us, 10*us // an average statement takes 1000us, so an insert's CPU load is 37us
	endTimes := measureEndTimes(t, profile, 2, func(task backend.Task, conn backend.Conn, item int) error {
		if item == 1 {
			return writeStock(conn, item)
		}
		task.Wait(500 * time.Microsecond)
		return conn.InsertOrder(1, strategies.Order{Item: item})
	})
	assertEndTimes(t, endTimes, (100+1000+2*37)*us)
}

func TestLogStallsOnlyDuringFlush(t *testing.T) {
	for stall, set := range map[Time]func(*Profile){
		5000 * us:    func(p *Profile) { p.ShortStallProbability = 1 },
		100_000 * us: func(p *Profile) { p.LongStallProbability = 1 },
	} {
		profile := newDeterministicProfile()
		profile.ShortStall, profile.LongStall = 5000*us, 100_000*us
		set(&profile)
		endTimes := measureEndTimes(t, profile, 3, func(task backend.Task, conn backend.Conn, item int) error {
			task.Wait(time.Duration(item-1) * 300 * time.Microsecond)
			return writeStock(conn, item)
		})
		assertEndTimes(t, endTimes, 1100*us, 2100*us+stall, 2100*us+stall)
	}
}

func TestCPUWaitIsExponential(t *testing.T) {
	rt := New(newDeterministicProfile()).NewRuntime(1).(*simRuntime)
	rt.cpuLoad = time.Millisecond
	const sampleCount = 10_000
	var sum, long time.Duration
	for range sampleCount {
		wait := rt.sampleCPUWait()
		if sum += wait; wait > 3*rt.cpuLoad {
			long++
		}
	}
	if mean := sum / sampleCount; (mean-rt.cpuLoad).Abs() > rt.cpuLoad/30 || long < sampleCount*4/100 || long > sampleCount*6/100 {
		t.Errorf("the mean wait is %s, and %d in %d are over three times that; expected 1ms and 5%%", mean, long, sampleCount)
	}
}

func TestGroupCommitSharesFlush(t *testing.T) {
	profile := newDeterministicProfile()
	profile.FlushStep = 200 * us
	endTimes := measureEndTimes(t, profile, 4, func(task backend.Task, conn backend.Conn, item int) error {
		task.Wait(time.Duration(item/3*item) * 100 * time.Microsecond) // two at once, then two during their flush
		return writeStock(conn, item)
	})
	assertEndTimes(t, endTimes, 1100*us, 1100*us, 2500*us, 2500*us)
}

func TestLockHandoffAddsLatency(t *testing.T) {
	profile := newDeterministicProfile()
	profile.LockHandoff = 40 * us
	endTimes := measureEndTimes(t, profile, 3, func(_ backend.Task, conn backend.Conn, _ int) error {
		return cmp.Or(conn.Begin(), writeStock(conn, 1), conn.Rollback())
	})
	assertEndTimes(t, endTimes, 300*us, (300+100+40)*us, (440+100+40)*us)
}

func TestIdleSessionHasColdPenaltyUnderLoad(t *testing.T) {
	profile := newDeterministicProfile()
	profile.ColdRoundTrip, profile.ColdHalfTime = 600*us, 10_000*us
	endTimes := measureEndTimes(t, profile, 2, func(task backend.Task, conn backend.Conn, item int) (err error) {
		if item == 1 {
			task.Wait(profile.ColdHalfTime.Duration())
			return conn.Begin()
		}
		for range 200 {
			err = cmp.Or(err, conn.Begin())
		}
		return err
	})
	assertEndTimes(t, endTimes, (10_000+100+600/2)*us, 200*100*us)
}

func TestSameSeedGivesSameNoiseIntervals(t *testing.T) {
	profile := newDeterministicProfile()
	profile.NoiseSigma = 0.3
	frequent, infrequent := New(profile).NewRuntime(7).(*simRuntime), New(profile).NewRuntime(7).(*simRuntime)
	const intervalCount = 4000
	var sum, slow float64
	for i := range intervalCount {
		frequent.now = time.Duration(i) * noiseIntervalLength
		if sum += frequent.getLatencyFactor(); frequent.getLatencyFactor() > 1.3 {
			slow++
		}
		if infrequent.now = frequent.now + noiseIntervalLength/2; i%7 == 0 && infrequent.getLatencyFactor() != frequent.getLatencyFactor() {
			t.Fatalf("noise interval %d has the latency factors %g and %g", i, frequent.getLatencyFactor(), infrequent.getLatencyFactor())
		}
	}
	if mean, slowFraction := sum/intervalCount, slow/intervalCount; mean < 0.98 || mean > 1.02 || slowFraction < 0.12 || slowFraction > 0.18 {
		t.Errorf("the mean latency factor is %.3f, and %.2f of the intervals are slow; expected 1 and 0.15", mean, slowFraction)
	}
}

func TestTimerWakeUpAddsSecondCPUWait(t *testing.T) {
	profile := newDeterministicProfile()
	profile.StatementCPU = 30 * us
	endTimes := measureEndTimes(t, profile, 2, func(task backend.Task, conn backend.Conn, item int) error {
		task.Wait(time.Duration(item-1) * 10 * time.Microsecond)
		return conn.Begin()
	})
	assertEndTimes(t, endTimes, 100*us, (10+100+2*30)*us)
}

func TestIdleConnectionAddsNoCPUWait(t *testing.T) {
	profile := newDeterministicProfile()
	profile.Insert, profile.StatementCPU = 3700*us, 10*us
	endTimes := measureEndTimes(t, profile, 2, func(_ backend.Task, session backend.Conn, item int) error {
		if item == 1 {
			return session.InsertOrder(1, strategies.Order{Item: item})
		}
		idle, err := session.(*conn).db.runtime.Connect()
		return cmp.Or(err, session.Begin(), idle.Begin())
	})
	assertEndTimes(t, endTimes[1:], 2*(100+37)*us)
}

func TestRangeReadCostGrowsWithSkippedRows(t *testing.T) {
	profile := newDeterministicProfile()
	profile.RangeRead, profile.RowStep = 100*us, 7*us
	endTimes := measureEndTimes(t, profile, 4, func(task backend.Task, conn backend.Conn, item int) error {
		if item < 4 {
			return writeStock(conn, item)
		}
		task.Wait(2 * time.Millisecond)
		_, err := conn.ReadStock(1, 1, 4, strategies.NoLock)
		return err
	})
	assertEndTimes(t, endTimes[3:], (2000+100+3*7)*us)
}

func TestMaintenanceLoadEndsAfterItsDuration(t *testing.T) {
	profile := newDeterministicProfile()
	profile.MaintenancePerRow, profile.MaintenanceCPU = us, 50*us
	endTimes := measureEndTimes(t, profile, 1, func(_ backend.Task, session backend.Conn, _ int) error {
		store := session.(*conn).db.runtime.GetStore()
		return cmp.Or(session.Begin(), store.CreateSale(backend.SaleSpec{ID: 2, Stock: strategies.Seats, Tickets: 200}),
			writeStock(session, 1), writeStock(session, 1), writeStock(session, 1))
	})
	assertEndTimes(t, endTimes, (100+150+150+100)*us)
}
