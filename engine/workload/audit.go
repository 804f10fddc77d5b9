package workload

import (
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// Findings are the counts from one audit of a dataset, or their sum over datasets.
type Findings [findingCount]int64

// The indexes of Findings. Those before Orders are violations.
const (
	Oversold = iota
	LostUpdates
	DoubleBooked
	Stranded
	MissingRows
	RepeatedRows
	FalseInvariants
	FailedAssertions
	Orders
	TicketsSold
	TicketsRequested
	SellOuts
	SellOutTime // nanoseconds
	findingCount
)

// IsViolated reports whether any violation was found.
func (f Findings) IsViolated() bool { return [Orders]int64(f[:Orders]) != [Orders]int64{} }

// Reading is the outcome of one audit.
type Reading struct {
	Findings
	// IsConclusive is whether clean findings prove the dataset exact so far.
	IsConclusive bool
	// Remaining is the stock, or the pages, that are left; negative if unknown.
	Remaining int
	// ItemCount is the number of items that it compared one by one.
	ItemCount int
	// IsOutdated is set if requests have run since a conclusive audit, and this one could not check them.
	IsOutdated bool
	// Evidence describes the false invariants and failed assertions.
	Evidence []result.Finding
	// Deadlock is the latest since the previous audit, for a dataset that the store cannot see; or nil.
	Deadlock *backend.Deadlock
}

// AuditTotals sums the latest findings of the datasets that one set of parameters produced.
type AuditTotals struct {
	sum      Findings
	evidence []result.Finding // only appended to, so that results can share it
	// isConclusive is whether the latest audit was.
	isConclusive bool
	// hasUnaudited is set for good once a dataset has ended without a conclusive final audit.
	hasUnaudited bool
}

// Update replaces a dataset's previous findings with those of a new reading.
func (t *AuditTotals) Update(previous Findings, reading Reading, isFinal bool) {
	for kind, count := range reading.Findings {
		t.sum[kind] += count - previous[kind]
	}
	for _, finding := range reading.Evidence {
		if len(t.evidence) < result.MaxFindings && !slices.ContainsFunc(t.evidence, finding.HasSameSource) {
			t.evidence = append(t.evidence, finding)
		}
	}
	switch {
	case reading.IsOutdated:
		t.MarkFailed()
	case reading.IsConclusive:
		t.isConclusive = true
	case isFinal:
		t.MarkUnaudited()
	}
}

// MarkFailed notes an audit that could not read the store.
func (t *AuditTotals) MarkFailed() { t.isConclusive = false }

// MarkUnaudited notes a dataset that ended without a conclusive audit.
func (t *AuditTotals) MarkUnaudited() { t.hasUnaudited = true }

// ComputeFillRate returns tickets sold / min(requests, tickets), over the sales that have ended.
func (t *AuditTotals) ComputeFillRate() format.NullFloat {
	return format.ComputeRatio(t.sum[TicketsSold], t.sum[TicketsRequested])
}

// ComputeSellOutTime returns the mean time from a single sale's first request to its last purchase, or nil if none has sold out.
func (t *AuditTotals) ComputeSellOutTime() *format.Millis {
	if t.sum[SellOuts] == 0 {
		return nil
	}
	return new(format.ComputeMeanMillis(t.sum[SellOutTime], t.sum[SellOuts]))
}

// GetAudit returns the totals with their verdict.
func (t *AuditTotals) GetAudit() result.Audit {
	sum := t.sum
	audit := result.Audit{
		Verdict: result.Unknown, Oversold: sum[Oversold], LostUpdates: sum[LostUpdates], DoubleBooked: sum[DoubleBooked],
		Stranded: sum[Stranded], MissingRows: sum[MissingRows], RepeatedRows: sum[RepeatedRows], Orders: sum[Orders],
		FailedAssertions: sum[FailedAssertions], Findings: slices.Clip(t.evidence),
	}
	switch {
	case sum.IsViolated():
		audit.Verdict = result.Violated
	case t.isConclusive && !t.hasUnaudited:
		audit.Verdict = result.Exact
	}
	return audit
}
