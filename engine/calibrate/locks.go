package calibrate

import (
	"cmp"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// lockSamples holds the latencies of acquiring and releasing the locks outside a transaction.
type lockSamples struct{ named, script sample }

// handoffSamples holds the latency of a holder's commit, and the time from its start to the next waiter's response.
type handoffSamples struct{ commit, response sample }

// measureLocks wraps a purchase in the locks, as strategies do: in isolation their caches would stay warmer.
func measureLocks(h *harness, redis bool) error {
	getNamed := func() error {
		_, err := h.conns[0].GetLock(h.sale.ID, 0, time.Second)
		return err
	}
	releaseNamed := func() error { return h.conns[0].ReleaseLock(h.sale.ID, 0) }
	buy := func(idleTime time.Duration, samples *lockSamples) error {
		inside := []timedStep{{nil, func() error { return h.runPurchase(h.task, h.conns[1], idleTime, &purchaseSamples{}) }}}
		if redis {
			inside = []timedStep{{&samples.script, h.newAcquireCall(strategies.PubSubLock, 1)}, inside[0], {&samples.script, h.newReleaseCall(strategies.PubSubLock)}}
		}
		return h.runSteps(slices.Concat([]timedStep{{&samples.named, getNamed}}, inside, []timedStep{{&samples.named, releaseNamed}})...)
	}
	return h.repeatForDuration(func() error {
		return cmp.Or(runSeries(20, 0, &h.warmLocks, buy), runSeries(6, longIdleTime, &h.coldLocks, buy))
	})
}

// measureHandoff measures the time from a holder's COMMIT to a waiter's response, for a holder that wrote and one that
// only locked. The difference is the part of a flush for which the row stays locked.
func measureHandoff(h *harness) error {
	holder, waiter, enqueueDelay := h.conns[0], h.conns[1], 4*h.warm.update.getMean().Duration()
	endWithoutFlush := holder.Commit
	if h.isPostgres { // it logs a row lock, and flushes that at the commit
		endWithoutFlush = holder.Rollback
	}
	runHandoff := func(hold, end func() error, samples *handoffSamples) error {
		var sent time.Duration
		if err := h.runSteps(timedStep{nil, holder.Begin}, timedStep{nil, waiter.Begin}, timedStep{nil, hold}); err != nil {
			return err
		}
		return h.runConcurrently(func(backend.Task) error {
			err := h.updateRow(waiter, 1)
			samples.response.add(h.runtime.Now() - sent)
			return cmp.Or(err, waiter.Rollback())
		}, func(task backend.Task) error {
			task.Wait(enqueueDelay)
			sent = h.runtime.Now()
			return h.runSteps(timedStep{&samples.commit, end})
		})
	}
	return h.repeatForDuration(func() error {
		return cmp.Or(runHandoff(func() error { return h.updateRow(holder, 1) }, holder.Commit, &h.afterWrite),
			runHandoff(func() error { return h.lockRows(holder, 1, 1) }, endWithoutFlush, &h.afterLock))
	})
}

func (s *probeResults) fitLocks(p *sim.Profile) {
	wrote, idle := &s.afterWrite, &s.afterLock
	locked := float64(wrote.response.getMean()-idle.response.getMean()) / float64(max(microsecond, wrote.commit.getMean()-idle.commit.getMean()))
	p.CommitLockedFraction = roundToHundredths(min(1, max(0, locked)))
	p.NamedLock, p.ColdNamedLock = fitLockLatency(p, s.warmLocks.named, s.coldLocks.named)
}

// fitLockLatency returns a lock call's warm latency and cold penalty. In each acquire-release pair, only the release
// follows the idle time.
func fitLockLatency(p *sim.Profile, warmPairs, coldPairs sample) (warm, cold sim.Time) {
	warm = max(microsecond, warmPairs.getMean())
	return warm, 2 * extrapolateColdPenalty(p, coldPairs, warm)
}
