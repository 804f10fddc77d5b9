package servers

import (
	"cmp"
	"context"
	"database/sql"
	"net"
	"sync"
	"sync/atomic"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/internal/transport"
)

// maxAdminConnections is one for each lane that a scenario may have.
const maxAdminConnections = 16

// database is one run's connections to a database server.
type database struct {
	kind databaseKind
	schema
	// openMutex guards opening, the latest attempt to open the database.
	openMutex sync.Mutex
	opening   *openAttempt
	opened    atomic.Bool

	// These are valid once the database is open.
	dialect.Dialect
	address string
	info    backend.DatabaseInfo
	sockets transport.Sockets
	admin   *sql.DB
	// heartbeatConn holds the named lock that shows `clean` that this run is alive.
	heartbeatConn *sql.Conn
	limits        []dialect.ConnectionLimit
	// usedByOthers is, for each limit, the latest count of connections that are not this run's.
	usedByOthers []atomic.Int64
	// feedTables is a set of names: an import has a table for each feed.
	feedTables sync.Map
	sandboxes  sandboxSet
}

func newDatabase(kind databaseKind, address, runID string) *database {
	return &database{kind: kind, address: address, schema: newSchema(runID, kind.getName())}
}

func (db *database) isOpen() bool { return db.opened.Load() }

// GetSQL also works before the database is open.
func (db *database) GetSQL() *dialect.SQL { return db.kind.statements }

// connect opens the admin connections and inspects the server. It creates nothing.
func (db *database) connect(ctx context.Context) (err error) {
	if db.address == "" {
		return newUnnamedError(db.kind.getName())
	}
	if db.Dialect, err = db.kind.newDialect(db.address); err != nil {
		return err
	}
	db.admin = sql.OpenDB(db.NewAdminConnector(db.sockets.Dial))
	db.admin.SetMaxIdleConns(maxAdminConnections)

	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	if db.info, db.limits, err = db.Inspect(ctx, db.admin); err == nil {
		db.usedByOthers = make([]atomic.Int64, len(db.limits))
		return nil
	}
	_ = db.admin.Close() // the first error is the one to report
	if db.ClassifyError(err) == dialect.Rejected {
		return db.wrapError(err)
	}
	return transport.NewUnreachableError(db.wrapError(err), db.kind.Kind)
}

// wrapError returns the current outage, which is the cause of any error during it, or else err with the server's name.
func (db *database) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(db.sockets.GetOutage(), db.describeError(err))
}

func (db *database) describeError(err error) error {
	if db.ClassifyError(err) == dialect.ConnectionLost {
		err = net.ErrClosed
	}
	return transport.WrapError(db.GetName(), err)
}

// forEachRow scans each row of a query into destinations, and then calls visit.
func (db *database) forEachRow(ctx context.Context, query string, visit func(), destinations ...any) error {
	return dialect.ForEachRow(ctx, db.admin, query, visit, destinations...)
}

func queryColumn[T int | string](ctx context.Context, db *database, query string) (values []T, err error) {
	var value T
	err = db.forEachRow(ctx, query, func() { values = append(values, value) }, &value)
	return values, err
}
