// Package dialect defines all that differs between databases. A database is supported by one package that implements it.
package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
)

// DialFunc opens a socket. A dialect opens every socket with it, so that an outage can close them all.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Dialect is one database server. It is safe for concurrent use once Inspect has returned.
type Dialect interface {
	// GetName names the server in messages. It contains no credential.
	GetName() string
	// NewAdminConnector connects for set-up and audits: with autocommit, at READ COMMITTED, so that no gap is locked.
	NewAdminConnector(DialFunc) driver.Connector
	// Inspect refuses an unsupported version.
	Inspect(ctx context.Context, admin *sql.DB) (backend.DatabaseInfo, []ConnectionLimit, error)
	// CheckRights refuses requirements for which the account lacks a right, and names the grant.
	CheckRights(backend.ResourceRequirements) error
	// OpenSession connects for requests, with the isolation level and lock timeout of params.
	OpenSession(ctx context.Context, dial DialFunc, params *config.Params) (Session, error)
	// NewSandbox does not contact the server.
	NewSandbox(SandboxConfig) Sandbox
	ClassifyError(error) ErrorClass
	// ReadDeadlock returns the latest deadlock if it involves one of the sessions and only tables with the prefix.
	ReadDeadlock(ctx context.Context, admin *sql.DB, tablePrefix string, sessionIDs []int64) (*backend.Deadlock, error)
}

// Session is a connection for requests. It bypasses database/sql, whose pool the engine replaces
// and whose goroutine for each transaction would double the CPU cost.
type Session interface {
	// GetID is the server's identifier of the session.
	GetID() int64
	// Exec returns the number of rows that the statement matched, changed or not.
	Exec(statement string) (rowCount int64, err error)
	// QueryRow reads the integer columns of the first row, if there is one.
	QueryRow(query string, row []int64) (found bool, err error)
	// AcquireNamedLock takes a lock that belongs to the session, not to its transaction.
	AcquireNamedLock(name string, timeout time.Duration) (acquired bool, err error)
	ReleaseNamedLock(name string) error
	// Cancel makes the running statement fail, without blocking. It is the only method that may be called during another.
	Cancel()
	Close() error
}

// ErrorClass is the meaning of a driver's error.
type ErrorClass int

// The error classes. Rejected is any other refusal by a server that is reachable.
const (
	Unclassified ErrorClass = iota
	ConnectionLost
	Rejected
	LockTimeout
	Deadlock
	SerializationFailure
	ConstraintViolation
)

// ConnectionLimit is the server's limit or the account's.
type ConnectionLimit struct {
	Description string
	Maximum     int
	Reserved    int // the part of Maximum that only other accounts may use
	// UsageQuery returns a label and the number of connections that count against the limit.
	UsageQuery string
}

// SQL is the text that is not standard SQL. Each %s takes what the comment names.
type SQL struct {
	NoOp               string
	LockRun            string // lock name; takes a session lock without waiting
	IsRunLocked        string // lock name
	ListTables         string
	ListColumns        string // table; in order
	CreateTable        string // table, columns; does nothing if the table exists
	AutoIncrement      string // an attribute of a BIGINT column
	TransactionTotals  string // session IDs; returns ID, count and nanoseconds. Empty if the server keeps none
	RequiredPrivileges string
	// SuspendDurability and ResumeDurability change the whole server, so they are only for a throwaway one.
	SuspendDurability, ResumeDurability []string
}
