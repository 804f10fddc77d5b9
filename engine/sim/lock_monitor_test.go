package sim

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

// measureLockTimeouts returns how long each waiter takes to fail with lock-timeout=1s. They arrive at intervals, at a row that stays locked.
func measureLockTimeouts(t *testing.T, isMySQL bool, seed uint64, waiterCount int, interval time.Duration) (waits []time.Duration) {
	profile, params := newDeterministicProfile(), config.NewDefaultParams(strategies.Tickets)
	profile.BlockersFirst, params.LockTimeout = isMySQL, time.Second
	rt := New(profile).NewRuntime(seed)
	err := backend.RunTask(rt, func(task backend.Task) error {
		rt.Configure(params)
		holder, _ := rt.Connect()
		err := cmp.Or(rt.GetStore().CreateSale(backend.SaleSpec{ID: 1, Tickets: 1}), holder.Begin(), writeStock(holder, 0))
		for range waiterCount {
			rt.Go(func(backend.Task) {
				waiter, _ := rt.Connect()
				if start := rt.Now(); errors.Is(writeStock(waiter, 0), strategies.LockTimeout) {
					waits = append(waits, (rt.Now() - start).Round(10*time.Millisecond))
				}
			})
			task.Wait(interval)
		}
		task.Wait(5 * time.Second)
		return err
	})
	if err != nil || len(waits) != waiterCount {
		t.Fatalf("%d of %d waiters timed out; error %v", len(waits), waiterCount, err)
	}
	return waits
}

func TestMySQLChecksLockTimeoutsOncePerSecond(t *testing.T) {
	for seed := range uint64(10) {
		if waits := measureLockTimeouts(t, true, seed, 1, 0); waits[0] != time.Second {
			t.Errorf("seed %d: a single waiter failed after %s, expected 1s", seed, waits[0])
		}
		// The last arrivals are excluded: no later one wakes the monitor for them.
		waits := measureLockTimeouts(t, true, seed, 100, 50*time.Millisecond)[:60]
		if shortest, longest := slices.Min(waits), slices.Max(waits); shortest < time.Second || shortest > 1100*time.Millisecond ||
			longest < 1900*time.Millisecond || longest > 2050*time.Millisecond {
			t.Errorf("seed %d: waiters failed after %s to %s, expected 1s to 2s", seed, shortest, longest)
		}
	}
}

func TestMariaDBLockTimeoutsAreExact(t *testing.T) {
	if waits := measureLockTimeouts(t, false, 1, 100, 50*time.Millisecond); slices.Min(waits) != time.Second || slices.Max(waits) != time.Second {
		t.Errorf("waiters failed after %v, expected 1s each", waits)
	}
}

// On real servers a burst of 20 has a success rate of 60% to 95% on MySQL, depending on the monitor's phase, and 50% on MariaDB.
func TestBurstSuccessRateWithLockTimeout(t *testing.T) {
	for isMySQL, expected := range map[bool][2]float64{true: {0.65, 0.85}, false: {0.5, 0.5}} {
		profile := DefaultProfile()
		profile.BlockersFirst = isMySQL
		plan := config.Plan{Scenario: config.NewDefaultScenario(strategies.Tickets), Length: config.Length{Requests: 20}, Repeat: 20, Seed: 1}
		plan.Params.Users, plan.Params.Work, plan.Params.Load, plan.Params.LockTimeout = 20, 100*time.Millisecond, config.Burst, time.Second
		plan.Lanes, _ = config.ParseLanes("pessimistic", strategies.Tickets)
		report, err := engine.Run(t.Context(), New(profile), plan)
		if err != nil {
			t.Fatal(err)
		}
		if rate := float64(report.Results[0].SuccessRate); rate < expected[0] || rate > expected[1] {
			t.Errorf("blockers-first=%t: success rate %.2f, expected within %v", isMySQL, rate, expected)
		}
	}
}
