package result

import (
	"fmt"
	"slices"
)

// FaultStatus is what became of a scheduled fault in one lane.
type FaultStatus string

// The values of FaultStatus.
const (
	FaultHappened     FaultStatus = "happened"
	FaultInapplicable FaultStatus = "inapplicable" // the lane has nothing that it acts on
	FaultMissed       FaultStatus = "missed"       // it was due, but found no request or message to act on
	FaultNotDue       FaultStatus = "not-due"      // the run ended first
)

// FaultOutcome reports one scheduled fault.
type FaultOutcome struct {
	Fault  string      `json:"fault"`
	Status FaultStatus `json:"status"`
}

// IsMissing reports whether the fault could have affected the lane, and did not happen.
func (o FaultOutcome) IsMissing() bool { return o.Status == FaultMissed || o.Status == FaultNotDue }

// Explain describes a fault that did not happen; it is empty for one that did.
func (o FaultOutcome) Explain() string {
	switch o.Status {
	case FaultInapplicable:
		return fmt.Sprintf("the fault %s cannot affect this lane", o.Fault)
	case FaultMissed:
		return fmt.Sprintf("the fault %s was due but never happened: it found no request or message to act on", o.Fault)
	case FaultNotDue:
		return fmt.Sprintf("the run ended before the fault %s was due", o.Fault)
	}
	return ""
}

// SetFaults reports each distinct fault once, and notes those that did not happen.
func (r *Result) SetFaults(outcomes []FaultOutcome) {
	for _, outcome := range outcomes {
		if i := slices.IndexFunc(r.Faults, func(o FaultOutcome) bool { return o.Fault == outcome.Fault }); i < 0 {
			r.Faults = append(r.Faults, outcome)
		} else if outcome.IsMissing() {
			r.Faults[i] = outcome
		}
	}
	for _, outcome := range r.Faults {
		if outcome.Status != FaultHappened {
			r.Notes = append(r.Notes, outcome.Explain())
		}
	}
}
