package strategies

import "errors"

// ErrSoldOut is the truthful answer that no ticket is left.
var ErrSoldOut = errors.New("sold out")

// ErrConflict is a version conflict or a busy spin lock: worth another attempt.
var ErrConflict = errors.New("another buyer was first")

// Failure is why a request ended without an answer.
type Failure uint8

// The causes of failure.
const (
	RetriesExhausted Failure = iota
	WaitTimeout
	PoolTimeout
	LockTimeout
	Deadlock
	Rejected
	Timeout
	Fenced
	Crashed
	ServerError
	SerializationFailure // SQLSTATE 40001 or MariaDB's 1020; retried, like Deadlock
	ConstraintViolation  // final

	FailureCount = iota
)

var failureNames = [FailureCount]string{
	"retries_exhausted", "wait_timeout", "pool_timeout", "lock_timeout", "deadlock",
	"rejected", "timeout", "fenced", "crashed", "error", "serialization_failure", "constraint_violation",
}

func (f Failure) Error() string { return failureNames[f] }
