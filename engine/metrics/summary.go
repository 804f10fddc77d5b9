package metrics

import (
	"fmt"
	"time"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// FillResult fills in the figures of r, whose Params and Server must be set. hasFaults says that the lane has had an injected fault.
func (s *Stats) FillResult(r *result.Result, strategy *strategies.Strategy, hasFaults bool) {
	r.Bought, r.SoldOut, r.Unfinished = s.outcomes[Bought], s.outcomes[SoldOut], s.outcomes[Unfinished]
	r.Failed, r.Requests = result.Failures(s.outcomes[:strategies.FailureCount]), s.CountSamples()+r.SoldOut
	r.Attempts, r.Overflow, r.LatePurchases = s.counts[Attempts], s.counts[Overflow], s.counts[LatePurchases]
	r.SuccessRate, r.Throughput = s.computeSuccessRate(), s.computeThroughput()
	r.Measured, r.OldestWait = format.ToMillis(s.elapsed), format.ToMillis(s.longestWait)
	r.SoldOutShare, r.Amplification = format.ComputeRatio(r.SoldOut, r.Requests), format.ComputeRatio(r.Attempts, r.Requests)
	r.Statements, r.Items = s.summarizeStatements(), s.summarizeItems(r)
	r.Latency, r.AllLatency = s.latency.summarize(), s.allLatency.summarize()
	r.PurchaseLatency, r.SoldOutLatency = s.purchaseLatency.summarize(), s.soldOutLatency.summarize()
	for phase := range r.Time {
		r.Time[phase] = format.ComputeMeanMillis(s.counts[phase], r.Requests)
	}
	if r.Params.Readers > 0 {
		r.Readers = &result.Readers{Requests: s.readLatency.count, Failed: s.failedReads, Latency: s.readLatency.summarize()}
	}
	s.summarizeCost(r, strategy)
	s.summarizeLockUse(r, strategy)
	s.summarizeQueueing(r, strategy)
	r.Queueing.Overloaded = exceedsCapacity(r) || !hasFaults && s.hasGrowingBacklog(r)
}

func (s *Stats) summarizeCost(r *result.Result, strategy *strategies.Strategy) {
	counts, unknown := &s.counts, format.Millis(format.NaN())
	r.Cost = result.Cost{
		SQLPerPurchase: format.ComputeRatio(counts[SQLCalls], r.Bought), RedisPerPurchase: format.ComputeRatio(counts[RedisCalls], r.Bought),
		Conflicts: counts[Conflicts], Deadlocks: counts[Deadlocks], MeanRetryBudget: unknown, LongestRetryBudget: unknown,
		SerializationFailures: counts[SerializationFailures],
		ServerTransaction:     format.ComputeMeanMillis(counts[ServerTransactionTime], counts[ServerTransactions]),
	}
	if r.Params.CanRetry(strategy) {
		mean, longest := strategies.ComputeRetryBudget(&r.Params.Settings)
		r.Cost.MeanRetryBudget, r.Cost.LongestRetryBudget = format.ToMillis(mean), format.ToMillis(longest)
	}
}

func (s *Stats) summarizeLockUse(r *result.Result, strategy *strategies.Strategy) {
	r.Lock = result.LockUse{
		Holds: s.counts[Holds], Overlaps: s.counts[Overlaps], LeasesLost: s.counts[LeasesLost],
		MeanHold:    format.ComputeMeanMillis(s.countWithoutSoldOut(HoldTime), s.countWithoutSoldOut(Holds)),
		LongestHold: format.ToMillis(s.longestHold), WaitInForce: format.Millis(format.NaN()),
		HoldsPerExpiry: r.Params.ComputeHoldsPerExpiry(strategy),
	}
	switch {
	case strategy.Has(strategies.UsesLockPool):
		r.Lock.WaitInForce = format.ToMillis(r.Server.RoundNamedLockWait(r.Params.WaitTime))
	case strategy.Has(strategies.WaitsForLock):
		r.Lock.WaitInForce = format.ToMillis(r.Params.WaitTime.Truncate(time.Millisecond))
	}
}

// ListWarnings returns the signs that lockscope's own process, not the real servers, limits the figures.
func (s *Stats) ListWarnings(datasetNoun string, cpuUsage float64) (warnings []string) {
	const (
		lateTimer   = time.Millisecond
		noticeable  = 20 // as one part in so many
		maxCPUUsage = 0.6
	)
	counts := &s.counts
	slept := counts[working] + counts[strategies.BackingOff]
	if late := format.ComputeMeanMillis(counts[Oversleep], counts[Sleeps]); late.Duration() > lateTimer && counts[Oversleep] > slept/noticeable {
		warnings = append(warnings, fmt.Sprintf("lockscope's timers fire %s late, which lengthens the work: the machine is short of CPU", late))
	}
	if late := format.ComputeMeanMillis(int64(s.lateness), s.arrivals); late.Duration() > 5*lateTimer {
		warnings = append(warnings, fmt.Sprintf("lockscope sends requests %s after they are due, which counts as latency", late))
	}
	if s.inFlight > 0 && time.Duration(counts[DatasetWait]).Seconds() > s.inFlight/noticeable {
		warnings = append(warnings, fmt.Sprintf("each %s ends faster than lockscope can set up the next, which lowers the throughput", datasetNoun))
	}
	if cpuUsage > maxCPUUsage {
		warnings = append(warnings, fmt.Sprintf("lockscope itself uses %.0f%% of the CPU and may be the bottleneck", 100*cpuUsage))
	}
	return warnings
}
