package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// Result is what one lane did in one interval: a run, a step of one, or a live window.
// It is the one type between the engine and every screen and report.
type Result struct {
	Strategy string `json:"strategy"`
	Label    string `json:"label"`
	// Step counts from 1; it is 0 in a run without steps.
	Step      int           `json:"step,omitempty"`
	StepTitle string        `json:"step_title,omitempty"`
	Params    config.Params `json:"params"`
	// Server is the lane's database, with the deadlock_timeout in force.
	Server backend.DatabaseInfo `json:"server,omitzero"`
	// Overrides are those of the lane, which Params includes.
	Overrides []config.Setting `json:"-"`
	// RequestNoun is the workload's word for a successful request.
	RequestNoun string `json:"-"`
	// SoldOutTerm is its word for a request that counts in SoldOut.
	SoldOutTerm string `json:"-"`

	Requests   int64    `json:"requests"`
	Bought     int64    `json:"bought"`
	SoldOut    int64    `json:"sold_out"`
	Failed     Failures `json:"failed"`
	Unfinished int64    `json:"unfinished"`
	Attempts   int64    `json:"attempts"`

	SuccessRate    format.NullFloat `json:"success_rate"`
	Throughput     format.NullFloat `json:"throughput"`
	Latency        Latency          `json:"latency_ms"`
	OldestWait     format.Millis    `json:"oldest_wait_ms"`
	SoldOutShare   format.NullFloat `json:"sold_out_share"`
	SoldOutLatency Latency          `json:"sold_out_latency_ms"`
	// AllLatency covers every request, and PurchaseLatency only those that bought. A latency limit must hold for both.
	AllLatency      Latency          `json:"all_latency_ms"`
	PurchaseLatency Latency          `json:"purchase_latency_ms"`
	FillRate        format.NullFloat `json:"fill_rate"`  // NaN unless the load is burst or the sale is single
	Contention      format.NullFloat `json:"contention"` // NaN unless the load is burst
	// SellOutTime is set if a single sale has sold out.
	SellOutTime   *format.Millis   `json:"sell_out_ms,omitempty"`
	Amplification format.NullFloat `json:"amplification"`
	Audit         Audit            `json:"audit"`
	// Safety is what could occur at these settings, where Audit is what did.
	Safety       Safety `json:"safety"`
	SafetyReason string `json:"safety_reason"`
	// Faults are those scheduled for a headless run. Of repeats, a fault counts as happened only if it did in all.
	Faults []FaultOutcome `json:"faults,omitempty"`
	// IsCutOff is set if the plan's Cutoff ended the arrivals.
	IsCutOff bool `json:"-"`
	// Measured is the time that throughput and queueing cover.
	Measured format.Millis `json:"measured_ms"`

	// Overflow counts the rejected requests that found the backlog full.
	Overflow int64 `json:"overflow"`
	// LatePurchases were made after their caller had given up. They are in the store but not in Bought.
	LatePurchases int64 `json:"late_purchases"`

	Time     PhaseTimes        `json:"time_ms"`
	Cost     Cost              `json:"cost"`
	Lock     LockUse           `json:"lock"`
	Queueing Queueing          `json:"queueing"`
	Readers  *Readers          `json:"readers,omitempty"`
	Deadlock *backend.Deadlock `json:"latest_deadlock,omitempty"`
	// Items are the most popular of several items, and then the others as one range.
	Items []ItemUse `json:"items,omitempty"`
	// Statements are those of a script that have been called. A live window has none.
	Statements []Statement `json:"statements,omitempty"`

	Confidence *Confidence `json:"confidence,omitempty"`
	// Rank is the position among the results compared; equal ranks are a tie, and 0 is unranked. See AssignRanks.
	Rank int `json:"rank,omitempty"`
	// Notes qualify the figures. Warnings say that lockscope itself may have distorted them.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Latency runs from when a request was due to when it ended. It includes failures, but not sold-out answers.
type Latency struct {
	Mean format.Millis `json:"mean"`
	P10  format.Millis `json:"p10"`
	P25  format.Millis `json:"p25"`
	P50  format.Millis `json:"p50"`
	P75  format.Millis `json:"p75"`
	P90  format.Millis `json:"p90"`
	P95  format.Millis `json:"p95"`
	P99  format.Millis `json:"p99"`
	Max  format.Millis `json:"max"`
}

// Cost is what the lane asked of the servers.
type Cost struct {
	SQLPerPurchase   format.NullFloat `json:"sql_per_purchase"`
	RedisPerPurchase format.NullFloat `json:"redis_per_purchase"`
	Conflicts        int64            `json:"conflicts"`
	Deadlocks        int64            `json:"deadlocks"`
	// SerializationFailures counts them whether they were retried or not, as Deadlocks does.
	SerializationFailures int64 `json:"serialization_failures"`
	// The retry budget is the total sleep of a request that uses every retry; NaN if the strategy has none.
	MeanRetryBudget    format.Millis `json:"mean_retry_budget_ms"`
	LongestRetryBudget format.Millis `json:"longest_retry_budget_ms"`
	// ServerTransaction is the server's own mean transaction time, where it keeps one.
	ServerTransaction format.Millis `json:"server_transaction_ms"`
}

// LockUse describes the holds of the lock, or of the row where there is no other lock.
type LockUse struct {
	Holds       int64         `json:"holds"`
	MeanHold    format.Millis `json:"mean_hold_ms"`
	LongestHold format.Millis `json:"longest_hold_ms"`
	// Overlaps counts acquisitions while another buyer of the sale believed that it held the lock.
	Overlaps   int64 `json:"overlaps"`
	LeasesLost int64 `json:"leases_lost"`
	// HoldsPerExpiry is N, where the work outlasts the fixed lease once in N holds; see config.Params.ComputeHoldsPerExpiry.
	HoldsPerExpiry int64 `json:"holds_per_expiry,omitempty"`
	// WaitInForce is wait-time as the server applies it; NaN if the strategy does not wait.
	WaitInForce format.Millis `json:"wait_in_force_ms"`
}

// Readers is the figures of the readers' requests.
type Readers struct {
	Requests int64   `json:"requests"`
	Failed   int64   `json:"failed"`
	Latency  Latency `json:"latency_ms"`
}

// Failures counts failed requests by cause.
type Failures [strategies.FailureCount]int64

// GetTotal returns the number of failed requests.
func (f Failures) GetTotal() (sum int64) {
	for _, n := range f {
		sum += n
	}
	return sum
}

// GetMainCause returns the most frequent cause, or empty if nothing failed.
func (f Failures) GetMainCause() string {
	if f.GetTotal() == 0 {
		return ""
	}
	return getFailureName(slices.Index(f[:], slices.Max(f[:])))
}

func getFailureName(i int) string { return strategies.Failure(i).Error() }

// MarshalJSON writes an object with every cause.
func (f Failures) MarshalJSON() ([]byte, error) { return marshalNamed(f[:], getFailureName) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *Failures) UnmarshalJSON(data []byte) error {
	return unmarshalNamed(data, f[:], getFailureName)
}

// PhaseTimes is the mean time that a request spends in each phase, abandoned work included.
type PhaseTimes [strategies.PhaseCount]format.Millis

func getPhaseName(i int) string { return strategies.Phase(i).String() }

// MarshalJSON writes an object with every phase.
func (p PhaseTimes) MarshalJSON() ([]byte, error) { return marshalNamed(p[:], getPhaseName) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *PhaseTimes) UnmarshalJSON(data []byte) error {
	return unmarshalNamed(data, p[:], getPhaseName)
}

func marshalNamed[T int64 | format.Millis](values []T, name func(int) string) ([]byte, error) {
	fields := make([][]byte, len(values))
	for i, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		fields[i] = fmt.Appendf(nil, "%q:%s", name(i), text)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(","))), nil
}

func unmarshalNamed[T int64 | format.Millis](data []byte, values []T, name func(int) string) error {
	var fields map[string]T
	err := json.Unmarshal(data, &fields)
	for i := range values {
		values[i] = fields[name(i)]
	}
	return err
}

// Confidence holds 95% intervals from repeated runs: Student's t on the runs' spread, about their mean and the pooled figure.
type Confidence struct {
	Runs        int      `json:"runs"`
	SuccessRate Interval `json:"success_rate"`
	Throughput  Interval `json:"throughput"`
	P95         Interval `json:"p95_ms"`
	// P95Spread is not a confidence interval: it runs from the lowest run's p95 to the highest's.
	P95Spread Interval `json:"p95_spread_ms"`
}

// Interval is a range of values.
type Interval struct {
	Low  format.NullFloat `json:"low"`
	High format.NullFloat `json:"high"`
}

// NewUnknownInterval returns the Interval for no measurement.
func NewUnknownInterval() Interval { return Interval{format.NaN(), format.NaN()} }
