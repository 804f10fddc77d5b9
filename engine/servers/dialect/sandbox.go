package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"lockscope/engine/backend"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
)

// maxResultBytes bounds the values that are kept of one statement's rows.
const maxResultBytes = 64 << 20

// SandboxConfig identifies a scratch database and its account, which share a name.
type SandboxConfig struct {
	Name, Password string
	Admin          *sql.DB
	Dial           DialFunc
}

// Sandbox is the part of a backend.Sandbox that differs between databases. It is safe for concurrent use.
type Sandbox interface {
	// Create makes the database and the account. Its errors say which right is missing.
	Create(ctx context.Context) error
	// Drop ends the account's sessions, and removes whatever exists of the sandbox. It does not need the password of Create.
	Drop(ctx context.Context) error
	Connect(ctx context.Context, options backend.SessionOptions) (ScriptConn, error)
	FormatCancel(sessionID int64) string
	// ListResetStatements returns what the account runs to empty its database.
	ListResetStatements() []string
	// CanIgnoreInDump reports whether err is expected when a dump is loaded into an empty database of another server.
	CanIgnoreInDump(statement *sqlscript.Statement, err *backend.StatementError) bool
	// CopyTables saves what statements can change in temporary tables, and returns what restores it in the same session.
	CopyTables(statements []*sqlscript.Statement, query QueryFunc) (restoreStatements []string, isRestorable bool)
	ListLockWaits(ctx context.Context, sessionIDs []int64, runningCount int) ([]backend.LockWait, error)
	ReadDeadlock(ctx context.Context, sessionIDs []int64) (*backend.Deadlock, error)
}

// ScriptConn is a connection of a sandbox's account. It serves one goroutine, except for Abort.
type ScriptConn interface {
	GetID() int64
	// Execute adds the statement's results to the buffer.
	Execute(statement *sqlscript.Statement, sql string, results *ResultBuffer) *backend.StatementError
	// Parse returns the statement's column names, if the server reports them, without running it.
	Parse(sql string) (columns []string, err *backend.StatementError)
	BeginSnapshot() *backend.StatementError
	// ResetState returns false if only a new connection has the initial state.
	ResetState() (isReset bool)
	// Abort closes the socket, so that a running statement fails.
	Abort()
	Close()
}

// ResultBuffer collects a statement's results in memory that the next statement reuses.
type ResultBuffer struct {
	Results []sqlscript.Result
	// OnOverflow is called when a query exceeds a limit. It must end the statement on the server.
	OnOverflow func()

	rows      [][]expr.Value
	values    []expr.Value
	byteCount int

	keepsRows, isLimited, hasOverflowed bool
}

// Reset prepares for the results of statement.
func (b *ResultBuffer) Reset(statement *sqlscript.Statement) {
	*b = ResultBuffer{Results: b.Results[:0], OnOverflow: b.OnOverflow, rows: b.rows[:0], values: b.values[:0]}
	b.keepsRows, b.isLimited = statement.NeedsRows, statement.NeedsRows || statement.Kind == sqlscript.KindQuery
}

// StartResult adds an empty result, and returns it. The pointer is valid until the next call.
func (b *ResultBuffer) StartResult() *sqlscript.Result {
	b.Results = append(b.Results, sqlscript.Result{})
	return &b.Results[len(b.Results)-1]
}

// AddRow counts a row of byteCount bytes in the last result. It returns the values to fill, or nil if they are not kept.
func (b *ResultBuffer) AddRow(columnCount, byteCount int) []expr.Value {
	if b.hasOverflowed {
		return nil
	}
	result := &b.Results[len(b.Results)-1]
	if result.RowCount++; b.keepsRows {
		b.byteCount += byteCount
	}
	if b.hasOverflowed = b.isLimited && result.RowCount > sqlscript.MaxRows || b.byteCount > maxResultBytes; b.hasOverflowed {
		b.OnOverflow()
	}
	if b.hasOverflowed || !b.keepsRows {
		return nil
	}
	b.values = append(b.values, make([]expr.Value, columnCount)...)
	row := b.values[len(b.values)-columnCount:]
	b.rows = append(b.rows, row)
	result.Rows = b.rows[len(b.rows)-len(result.Rows)-1:]
	return row
}

// Finish returns the results of a statement that ended with err. Too many rows are for the interpreter to report.
func (b *ResultBuffer) Finish(err *backend.StatementError) ([]sqlscript.Result, error) {
	switch {
	case b.byteCount > maxResultBytes:
		return nil, &backend.StatementError{Kind: backend.OtherError, Message: fmt.Sprintf("the statement exceeds the limit of %d MiB of returned values", maxResultBytes>>20)}
	case err == nil, b.hasOverflowed && err.Kind == backend.Cancelled:
		return b.Results, nil
	}
	return nil, err
}

// NewConnectionLostError returns the error of a statement that the server did not answer.
func NewConnectionLostError(serverName string) *backend.StatementError {
	return &backend.StatementError{Kind: backend.ConnectionLost, Message: serverName + ": connection lost"}
}

// ErrMissingGrant is wrapped by the errors of NewGrantError.
var ErrMissingGrant = errors.New("cannot create the scratch database and temporary account for a script")

// NewGrantError explains why a sandbox could not be created.
func NewGrantError(err error, grants string) error {
	return fmt.Errorf("%w: %w; run %s, or use --backend local", ErrMissingGrant, err, grants)
}

// ExecStatements runs statements until one fails.
func ExecStatements(ctx context.Context, admin *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := admin.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ForEachRow scans each row of a query into destinations, and then calls visit.
func ForEachRow(ctx context.Context, db *sql.DB, query string, visit func(), destinations ...any) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	return ScanRows(rows, visit, destinations...)
}

// ScanRows scans each row into destinations, and then calls visit.
func ScanRows(rows *sql.Rows, visit func(), destinations ...any) error {
	for rows.Next() { // reading to the end closes them
		if err := rows.Scan(destinations...); err != nil {
			return errors.Join(err, rows.Close())
		}
		visit()
	}
	return rows.Err()
}
