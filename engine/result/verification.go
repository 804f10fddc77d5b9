package result

import "lockscope/engine/format"

// VerificationVersion is the version of a Verification's JSON.
const VerificationVersion = 1

// Verification is the outcome of verify: a cell for each lane and column.
type Verification struct {
	Version int          `json:"version"`
	Backend string       `json:"backend"`
	Bounds  VerifyBounds `json:"bounds"`
	Results []VerifyCell `json:"results"`
}

// VerifyBounds limit the schedules that were searched.
type VerifyBounds struct {
	Clients int `json:"clients"`
	Values  int `json:"values"`
	// Limits are the other bounds, in words, such as those of polling and retry loops.
	Limits []string `json:"limits,omitempty"`
}

// VerifyVerdict is what a search concluded.
type VerifyVerdict string

// The values of VerifyVerdict.
const (
	VerifyHolds    VerifyVerdict = "holds" // every schedule within the bounds was run
	VerifyViolated VerifyVerdict = "violated"
	VerifyUnknown  VerifyVerdict = "unknown"
)

// NoFault is the Fault of a cell that injects none.
const NoFault = "none"

// NothingCheckedReason is the Reason of a cell that holds only because nothing could be violated.
const NothingCheckedReason = `only deadlocks were searched for: the script has no @invariant and no \assert`

// VerifyCell is the search of one lane at one isolation level under one fault.
type VerifyCell struct {
	Strategy string `json:"strategy"`
	Label    string `json:"label"`
	Database string `json:"database"`
	// Server is the product and version that ran a script.
	Server    string `json:"server,omitempty"`
	Isolation string `json:"isolation"`
	Fault     string `json:"fault"`
	// Column is the cell's heading in the matrix: a fault for a built-in strategy, an isolation level for a script.
	Column string `json:"column"`
	// IsRequired marks the cells that decide the exit code.
	IsRequired bool `json:"required"`

	// IsPending marks a cell whose search has not ended, in a progress report.
	IsPending bool `json:"-"`

	Verdict VerifyVerdict `json:"verdict"`
	// Reason says why the verdict is unknown, or that the fault cannot affect the lane.
	Reason               string        `json:"reason,omitempty"`
	Deadlock             bool          `json:"deadlock"`
	SerializationFailure bool          `json:"serialization_failure"`
	ConstraintViolation  bool          `json:"constraint_violation,omitempty"`
	Schedules            int64         `json:"schedules"`
	Elapsed              format.Millis `json:"elapsed_ms"`
	// Counterexample is the shortest violation found, and DeadlockTrace the shortest deadlock.
	Counterexample *Trace `json:"counterexample,omitempty"`
	DeadlockTrace  *Trace `json:"deadlock_trace,omitempty"`
}
