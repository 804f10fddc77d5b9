package result

import (
	"fmt"
	"strings"

	"lockscope/strategies"
)

// Verdict is what the audit concluded.
type Verdict string

// The verdicts.
const (
	Exact    Verdict = "exact"
	Violated Verdict = "violated"
	Unknown  Verdict = "unknown"
)

// Audit is what the store held, never what the buyers believed.
type Audit struct {
	Verdict      Verdict `json:"verdict"`
	Oversold     int64   `json:"oversold"`      // orders beyond the tickets
	LostUpdates  int64   `json:"lost_updates"`  // orders minus the drop in stock
	DoubleBooked int64   `json:"double_booked"` // orders for a seat that already has one
	Stranded     int64   `json:"stranded"`      // tickets gone from the stock with no order
	MissingRows  int64   `json:"missing_rows"`  // keys of an import's feed that are not stored
	RepeatedRows int64   `json:"repeated_rows"` // keys stored more than once
	Orders       int64   `json:"orders"`        // or rows, in an import
	// FailedAssertions and Findings are those of a script.
	FailedAssertions int64     `json:"failed_assertions,omitempty"`
	Findings         []Finding `json:"findings,omitempty"`
}

// DescribeViolations lists the violations in words; it is empty if there are none.
func (a Audit) DescribeViolations() string {
	var parts []string
	if len(a.Findings) > 0 {
		for _, finding := range a.Findings {
			parts = append(parts, finding.String())
		}
		return strings.Join(parts, ", and ")
	}
	for _, kind := range []struct {
		count  int64
		format string
	}{
		{a.Oversold, "oversold by %d"}, {a.DoubleBooked, "%d double-booked"}, {a.LostUpdates, "%d lost update(s)"},
		{a.Stranded, "%d ticket(s) stranded"}, {a.MissingRows, "%d row(s) missing"}, {a.RepeatedRows, "%d row(s) stored twice"},
	} {
		ending := "s"
		if kind.count == 1 {
			ending = ""
		}
		if kind.count > 0 {
			parts = append(parts, fmt.Sprintf(strings.Replace(kind.format, "(s)", ending, 1), kind.count))
		}
	}
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return parts[0] + ", with " + strings.Join(parts[1:], " and ")
}

// ExplainViolation explains a violated audit from what else was measured; it is empty for any other verdict.
func (r *Result) ExplainViolation() string {
	strategy := r.FindStrategy()
	switch {
	case len(r.Audit.Findings) > 0:
		return fmt.Sprintf("line %d found %s", r.Audit.Findings[0].Line, r.Audit.Findings[0].DescribeEvidence())
	case r.Audit.Verdict != Violated || strategy == nil:
		return ""
	case r.Safety == Unsafe:
		return r.SafetyReason
	case r.Audit.MissingRows > 0:
		return "pages were given up"
	case r.Audit.Stranded > 0:
		return "tickets were taken in Redis but never ordered"
	case strategy.Has(strategies.StockInRedis):
		return "Redis lost a decrement, so one ticket was taken twice"
	case strategy.CanMake(r.Params.Mistake):
		return r.Params.Mistake.Explain()
	case strategy.Has(strategies.Leases):
		return "a holder lost its lock while it was still working"
	case strategy.Has(strategies.UsesLockPool):
		return "a holder's connection dropped while it was still working"
	}
	return "buyers read the same stock and wrote over each other"
}
