package result

import "lockscope/engine/format"

// Trace is what a few clients did, statement by statement: a counterexample, a live violation or a deadlock.
type Trace struct {
	// Finding is what went wrong, such as the audit's finding or an invariant's text. Explanation says how, in one sentence.
	Finding     string `json:"finding"`
	Explanation string `json:"explanation,omitempty"`
	// Effect is the finding as a verb phrase, such as "strands tickets".
	Effect string      `json:"effect,omitempty"`
	Steps  []TraceStep `json:"steps"`
	// Clients describe the clients of a live trace, such as "buyer 7, server 2".
	Clients []string `json:"clients,omitempty"`
	// Columns and Rows are the first rows that broke an invariant.
	Columns []string   `json:"columns,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
}

// TraceStep is one event, and the state after it.
type TraceStep struct {
	Client int      `json:"client"` // from 0
	Kind   StepKind `json:"kind"`
	// Statement is the SQL or Redis command that was sent, or the event in words. Line is its line in a script.
	Statement string `json:"statement"`
	Result    string `json:"result"`
	Line      int    `json:"line,omitempty"`
	// At is the time since the first step, in a live trace.
	At *format.Millis `json:"at_ms,omitempty"`

	// Holders and Waiters are the clients that hold a lock, and that wait for one.
	Holders []int `json:"holders,omitempty"`
	Waiters []int `json:"waiters,omitempty"`
	// Lease is the share of the holder's lease that is left, 0 once it has expired; nil without a lease.
	Lease *float64 `json:"lease,omitempty"`
	// Values are the stored values, or a script's variables.
	Values []NamedValue `json:"values,omitempty"`
	// IsViolation marks the step that causes the finding.
	IsViolation bool `json:"violation,omitempty"`
}

// StepKind is the kind of event in a TraceStep.
type StepKind string

// The values of StepKind.
const (
	StatementStep StepKind = "statement" // sent and answered
	BlockedStep   StepKind = "blocked"   // sent, and waiting for a lock
	ResumedStep   StepKind = "resumed"   // the answer to a blocked statement
	ErrorStep     StepKind = "error"     // answered with an error, such as a deadlock or a timeout
	FaultStep     StepKind = "fault"
)

// NamedValue is a value to display.
type NamedValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// GetClientName returns the letter that stands for the client at index.
func GetClientName(index int) string { return string(rune('A' + index)) }

// TraceKind is what a trace shows.
type TraceKind int

// The values of TraceKind, the most serious first.
const (
	ViolationTrace TraceKind = iota
	DeadlockTrace
	SampleTrace // two consecutive requests

	TraceKindCount = iota
)

func (k TraceKind) String() string {
	return [TraceKindCount]string{"violation", "deadlock", "sample"}[k]
}

// MaxTraceClients is the most clients that a trace may have.
const MaxTraceClients = 8

// LazyTrace builds a trace on demand, because few are ever looked at. Load is safe for
// concurrent use, and returns nil if the trace is in a corrupt part of a recording.
type LazyTrace struct{ Load func() *Trace }

// LaneTraces are a running lane's latest traces at its current settings, by TraceKind. Any may be nil.
type LaneTraces [TraceKindCount]*LazyTrace
