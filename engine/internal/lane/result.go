package lane

import (
	"cmp"
	"fmt"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// BuildResult computes the figures of a measurement that was taken under the given lane and shared parameters.
func (l *Lane) BuildResult(m *Measurement, spec config.Lane, shared config.Params) result.Result {
	terms := l.workload.GetTerms()
	r := result.Result{
		Strategy: l.strategy.Name, Label: spec.FormatLabel(shared), Params: spec.ResolveParams(shared), Overrides: spec.Overrides,
		RequestNoun: terms.Request, SoldOutTerm: terms.SoldOut, Audit: m.totals.GetAudit(), FillRate: format.NaN(), Contention: format.NaN(),
	}
	l.info.ApplyServerSettings(&r.Params)
	r.Server = l.info.GetDatabase(r.Params.Database)
	if r.Params.Database == config.Postgres && !r.Params.DefaultDeadlockTimeout {
		r.Server.DeadlockTimeout = format.ToMillis(r.Params.DeadlockTimeout)
	}
	hasFaults := m.isDisturbed || l.faults.hasInjected
	m.Stats.FillResult(&r, l.strategy, hasFaults)
	if fillRate := m.totals.ComputeFillRate(); r.Params.Load == config.Burst && fillRate.IsKnown() {
		r.FillRate, r.Contention = fillRate, format.ComputeRatio(int64(r.Params.Users), int64(r.Params.Tickets))
	}
	if r.IsSingleSale() {
		r.FillRate, r.SellOutTime = m.totals.ComputeFillRate(), m.totals.ComputeSellOutTime()
	}
	if r.Cost.Deadlocks > 0 {
		r.Deadlock = m.deadlock
	}
	r.Safety, r.SafetyReason = l.assessSafety(&r, hasFaults || l.health.failureCount > 0)
	if r.Notes = l.listNotes(&r); !l.info.Simulated {
		r.Warnings = m.Stats.ListWarnings(terms.Sale, l.Runtime.GetCPUUsage())
	}
	return r
}

// FlushMeter adds the time up to now to the current measurement, for a result that is built while requests arrive.
func (l *Lane) FlushMeter() { l.meter.SwitchPeriod(l.Runtime.Now(), l.meter.GetPeriod()) }

// assessSafety also takes the run's evidence: what occurred with no fault is possible, whatever the parameters suggest.
func (l *Lane) assessSafety(r *result.Result, hasFaults bool) (result.Safety, string) {
	params := r.Params
	if !l.info.Simulated {
		params.RTT, params.Commit = r.Server.RoundTrip, r.Server.Commit
	}
	safety, reason := result.AssessSafety(l.strategy, &params)
	switch {
	case safety == result.Unsafe || hasFaults:
	case r.Audit.Verdict == result.Violated:
		return result.Unsafe, r.ExplainViolation()
	case l.strategy.Has(strategies.BlindWrite) && r.Lock.LeasesLost > 0 && !params.PreventsLostUpdates():
		if r.Lock.LongestHold.Duration() < cmp.Or(params.LeaseTime, strategies.WatchdogLease) {
			return result.Unsafe, fmt.Sprintf("a lease expired while a Redis call was delayed; the longest hold was only %s", r.Lock.LongestHold)
		}
		return result.Unsafe, fmt.Sprintf("a hold of %s outlasted the lease", r.Lock.LongestHold)
	}
	return safety, reason
}

func (l *Lane) listNotes(r *result.Result) (notes []string) {
	terms := l.workload.GetTerms()
	if wait := r.Lock.WaitInForce; l.strategy.Has(strategies.UsesLockPool) && wait != format.ToMillis(r.Params.WaitTime) {
		notes = append(notes, fmt.Sprintf("GET_LOCK waits whole seconds on this server: the wait in force is %s, not %s",
			wait, format.Duration(r.Params.WaitTime)))
	}
	if effect := result.ExplainMistakeEffect(l.strategy, &r.Params); effect != "" {
		notes = append(notes, effect)
	}
	if r.Lock.HoldsPerExpiry > 0 && r.Safety == result.Safe {
		notes = append(notes, result.DescribeLeaseExpiry(l.strategy, &r.Params))
	}
	if r.Queueing.Overloaded {
		notes = append(notes, "more arrive than it can serve, so the latency grows with the length of the run")
	}
	if r.SoldOutShare > result.HighSoldOutShare {
		notes = append(notes, fmt.Sprintf("%s were %s, with a p95 of %s; success and latency leave them out",
			r.SoldOutShare.FormatPercent(), r.DescribeSoldOut(), r.SoldOutLatency.P95))
	}
	if note := l.datasets.shape.AuditNote; note != "" && r.Audit.Verdict == result.Unknown {
		notes = append(notes, note)
	}
	if r.Audit.FailedAssertions > 0 {
		notes = append(notes, `a request that ends in a false \assert counts as failed, with the cause error`)
	}
	for _, statement := range r.Statements {
		if statement.LastError != "" {
			notes = append(notes, fmt.Sprintf("line %d failed with: %s", statement.Line, statement.LastError))
		}
	}
	if r.Overflow > 0 {
		notes = append(notes, fmt.Sprintf("%d requests found the backlog of %d full and count as rejected", r.Overflow, maxInFlight))
	}
	if r.LatePurchases > 0 {
		notes = append(notes, fmt.Sprintf("%d %ss went through after their caller had given up", r.LatePurchases, terms.Request))
	}
	if r.Unfinished > 0 {
		notes = append(notes, fmt.Sprintf("%d requests were unfinished when the run ended; they count against success, and their latency is a lower bound", r.Unfinished))
	}
	if l.load.hasInstantRequests && r.Latency.Max == 0 {
		notes = append(notes, "no time passes in this scenario, so "+terms.Buyer+"s pause 1ms between requests; that pause sets the throughput")
	}
	return notes
}
