package workload

import (
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
)

// SandboxDataset is a Dataset in a database of its own, on which a user's SQL runs.
type SandboxDataset interface {
	Dataset
	// Attach precedes SetUp. params are the lane's, and change while it runs.
	Attach(runtime backend.ScriptRuntime, params *config.Params)
	// OpenSession opens a connection for the lane's main pools.
	OpenSession() (backend.Session, error)
	// Interrupt makes the running SetUp or Audit fail, without blocking.
	Interrupt()
}

// SessionApp is the strategies.App of a request on a SandboxDataset.
type SessionApp interface {
	// BorrowSession waits for a connection of the main pool.
	BorrowSession() (PooledSession, error)
	// RecordCommand counts a call of a command that can wait, as Execute counts that of a statement.
	RecordCommand(line int, text string, elapsed time.Duration, err error)
	// RecordAssertion reports that an \assert of the request has failed.
	RecordAssertion(result.Finding)
	// ReportError ends a headless run with an error that no retry can mend.
	ReportError(error)
}

// PooledSession is a borrowed backend.Session, which measures its statements.
type PooledSession interface {
	GetID() int64
	// Execute returns a strategies.Failure, a *backend.StatementError that no retry can mend, or why the request was cancelled.
	Execute(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error)
	Rollback() error
	// Return gives the connection back to its pool or, with mustClose, closes it.
	Return(mustClose bool)
}
