package sqlscript

import (
	"math/rand/v2"
	"time"

	"lockscope/engine/sqlscript/expr"
)

// Executor runs a set-up or an invariant. Its methods block, and an error from any of them ends the run.
type Executor interface {
	// Execute sends sql, and returns one Result for each of statement.PartCount. The interpreter has finished with the
	// slices when it next calls the Executor, so they may be reused.
	Execute(statement *Statement, sql string) ([]Result, error)
	// Rollback is called when a run ends early and a transaction may be open. The server may have ended it already.
	Rollback() error
	Sleep(duration time.Duration) error
}

// Host runs one client's requests.
type Host interface {
	Executor
	// Work performs \work.
	Work() error
	// Lock blocks until lock is held. It is not called for a lock that the request already holds.
	Lock(lock Lock) error
	// Unlock is called once for each successful Lock, in reverse order, at the latest when the request ends.
	Unlock(lock Lock) error
}

// Result is the result of one SQL statement.
type Result struct {
	// RowCount is the number of rows returned, or matched by a write. The Executor may stop reading at MaxRows+1.
	RowCount int64
	// Columns and Rows are needed only if Statement.NeedsRows.
	Columns []string
	Rows    [][]expr.Value
}

// Lock is the operand of \lock.
type Lock struct {
	Strategy string
	Key      int64
}

// Random makes a client's choices. It is not asked again for a choice that a retry replays.
type Random interface {
	expr.Source
	// ChooseTransaction returns an index of lane.Transactions. It is called only if there are several.
	ChooseTransaction(lane *Lane) int
}

// NewRandom returns a Random that follows the script's distributions and weights.
func NewRandom(generator *rand.Rand) Random { return sampler{generator} }

type sampler struct{ generator *rand.Rand }

func (s sampler) DrawValue(draw expr.Draw) int64 { return draw.SampleValue(s.generator) }

func (s sampler) ChooseTransaction(lane *Lane) int {
	index := 0
	for remaining := s.generator.Int64N(lane.totalWeight); remaining >= lane.Transactions[index].Weight; index++ {
		remaining -= lane.Transactions[index].Weight
	}
	return index
}

// Status says how an attempt at a request ended.
type Status string

// The values of Outcome.Status.
const (
	Committed       Status = "committed"
	Declined        Status = "declined" // its last transaction ended in the script's own ROLLBACK
	RetryRequested  Status = "retry-requested"
	AssertionFailed Status = "assertion-failed"
	Failed          Status = "failed"
)

// Outcome is the result of an attempt at a request. Its transaction has ended, and its locks are released.
type Outcome struct {
	Status Status
	// Transaction is the index in Lane.Transactions.
	Transaction int
	// Line is that of the statement or command that ended the attempt early, or 0.
	Line int
	// Err is an *Error if Status is Failed. It wraps the Host's error, if there was one.
	Err error
	// Statement is the statement that failed, if one did.
	Statement *Statement
	// Assertion is set if Status is AssertionFailed.
	Assertion *Assertion
	// CleanupErr joins the errors of the final Rollback and Unlock calls. It does not change Status.
	CleanupErr error
}

// Assertion is an \assert whose expression was false.
type Assertion struct {
	Position
	Text      string
	Variables []Variable // those in the expression
}

// Variable is a name with its value.
type Variable struct {
	Name  string
	Value expr.Value
}

// String returns the expression with its values, as in ":total = 100 (total = 90)".
func (a *Assertion) String() string {
	text, separator := a.Text, " ("
	for _, variable := range a.Variables {
		text, separator = text+separator+variable.Name+" = "+variable.Value.String(), ", "
	}
	if len(a.Variables) > 0 {
		text += ")"
	}
	return replaceControls(text)
}

// Violation is the evidence that an invariant is false.
type Violation struct {
	Invariant *Invariant
	// Result has the first MaxViolationRows offending rows. It is empty if Assertion is set.
	Result
	// Assertion is set if an \assert in the invariant failed.
	Assertion *Assertion
}
