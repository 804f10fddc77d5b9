package backend

import (
	"context"
	"errors"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/sqlscript"
)

// SandboxOpener is a Backend that can run SQL scripts. The simulator is not one.
type SandboxOpener interface {
	// OpenSandbox blocks. It is safe for concurrent use.
	OpenSandbox(ctx context.Context, database sqlscript.Database) (Sandbox, error)
}

// DurabilitySwitch is a Backend whose servers may be throwaway ones.
type DurabilitySwitch interface {
	// SuspendDurability stops a throwaway server from flushing to disk until resume is called. It leaves any other server alone.
	SuspendDurability(ctx context.Context, database config.Database) (resume func() error, err error)
}

// ScriptRuntime is the Runtime of a SandboxOpener.
type ScriptRuntime interface {
	Runtime
	SandboxOpener
	// RunBlocking runs call, which may block but may not touch the lane's state, while the other tasks continue.
	RunBlocking(call func() error) error
}

// Sandbox is a scratch database, and a temporary account that has rights on nothing else.
// Its methods block, and are safe for concurrent use.
type Sandbox interface {
	// GetInfo describes the database server.
	GetInfo() DatabaseInfo
	OpenSession(ctx context.Context, options SessionOptions) (Session, error)
	// Reset empties the database. Open sessions stay valid; none may be in a transaction.
	Reset(ctx context.Context) error
	// LoadDump runs the statements of sqlscript.SplitDump. An error in one of them is a *sqlscript.Error.
	LoadDump(ctx context.Context, statements []*sqlscript.Statement) error
	// CheckSyntax makes the server parse the statements, after the set-up, without running them. It returns the column
	// names of those whose columns the server reports. An error in one of them is a *sqlscript.Error.
	CheckSyntax(ctx context.Context, statements []*sqlscript.Statement) (map[*sqlscript.Statement][]string, error)
	// GetLatestDeadlock returns the newest deadlock in this sandbox, or nil. Its statements are the text that was sent.
	GetLatestDeadlock(ctx context.Context) *Deadlock
	// TakeSnapshot saves what statements can change. It returns nil if only Reset and another set-up can undo their effects.
	TakeSnapshot(ctx context.Context, statements []*sqlscript.Statement) (Snapshot, error)
	// ListLockWaits asks the server which of the sessions wait for a lock. At most runningCount of them have a statement
	// in progress, so the probe ends once it has found that many waits.
	ListLockWaits(ctx context.Context, sessionIDs []int64, runningCount int) ([]LockWait, error)
	// Close ends every session on the server, and removes the database and the account. A second call does nothing.
	Close() error
}

// Snapshot is a saved state of a sandbox's rows and sequences.
type Snapshot interface {
	// Restore requires that no session is in a transaction. After an error the snapshot is unusable.
	Restore(ctx context.Context) error
}

// LockWait is a session that waits for a lock.
type LockWait struct {
	SessionID int64
	// BlockerIDs are the sessions that it waits for. It is empty if the server does not name them.
	BlockerIDs []int64
	// IsQueued is true if a blocker only precedes it in the lock's queue, which the server may reorder.
	IsQueued bool
	// MayBeStale is true if the server can still report the wait for a moment after it has ended.
	MayBeStale bool
}

// SessionOptions are the settings of a Session. A zero value selects the database's default.
type SessionOptions struct {
	Isolation   config.Isolation
	LockTimeout time.Duration
	// DeadlockTimeout is PostgreSQL's deadlock_timeout.
	DeadlockTimeout time.Duration
	// SkipsFlush lets a commit return before it is durable, where a session can choose that.
	SkipsFlush bool
}

// Session is a connection of a sandbox's account, in autocommit mode. It serves one goroutine, except for Cancel and Close.
type Session interface {
	// GetID returns the server's identifier of the session.
	GetID() int64
	// Execute blocks until the server answers. The results are valid until the next call. The error is a *StatementError.
	Execute(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error)
	// Rollback ends the open transaction, if there is one.
	Rollback() error
	// BeginSnapshot starts a transaction whose queries all read one snapshot, and take no locks. Rollback ends it.
	BeginSnapshot() error
	// ResetState releases the session's own locks, and discards its temporary tables, variables and settings.
	// The session's identifier may change.
	ResetState(ctx context.Context) error
	// Cancel asks the server to abort the running statement, which then fails with Cancelled. It blocks for a round trip.
	Cancel(ctx context.Context) error
	// Close drops the connection as a crash would, without blocking. A running statement fails, and is ended on the server.
	Close()
}

// ErrorKind classifies a StatementError.
type ErrorKind string

// The values of ErrorKind.
const (
	DeadlockError        ErrorKind = "deadlock"
	SerializationFailure ErrorKind = "serialization_failure"
	LockTimeoutError     ErrorKind = "lock_timeout" // also NOWAIT
	ConstraintViolation  ErrorKind = "constraint_violation"
	// InvalidStatement is a syntax error, an unknown name or a missing right: it does not depend on data or timing.
	InvalidStatement ErrorKind = "invalid_statement"
	Cancelled        ErrorKind = "cancelled"
	// ConnectionLost means that the session is unusable, and must be closed.
	ConnectionLost ErrorKind = "connection_lost"
	OtherError     ErrorKind = "error"
)

// StatementError is the failure of a statement in a Session.
type StatementError struct {
	Kind ErrorKind
	// Code is PostgreSQL's SQLSTATE or MySQL's error number. It is empty if the server did not answer.
	Code    string
	Message string
	// Position is the character of the sent text that the server points at, from 1; 0 if it points at none.
	Position int
}

func (e *StatementError) Error() string {
	if e.Code == "" {
		return e.Message
	}
	return e.Message + " (" + e.Code + ")"
}

// GetErrorKind returns the kind of the StatementError that err wraps, or "" if it wraps none.
func GetErrorKind(err error) ErrorKind {
	if statementErr, ok := errors.AsType[*StatementError](err); ok {
		return statementErr.Kind
	}
	return ""
}
