package sim

import (
	"errors"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

var (
	errClosed       = errors.New("the connection is closed")
	errNotSimulated = errors.New("the simulator has no import workload")
)

// conn is a session in the simulated database, under InnoDB's rules unless a postgresConn wraps it.
type conn struct {
	db        *database
	postgres  *postgresConn // nil under InnoDB's rules
	isolation config.Isolation
	// lockingReadTimeout is lockTimeout, or 0 for NOWAIT.
	lockTimeout, lockingReadTimeout time.Duration
	rejectsStaleWrites              bool
	closed                          bool
	committing                      bool

	inTransaction bool
	beginTime     time.Duration
	hasSnapshot   bool
	snapshot      uint64
	table         *table
	writes        []pendingWrite
	orderedItems  []int // items

	rowLocks, namedLocks []*lock
	requestedLock        *lock
	requestedExclusive   bool
	waiter               *task
	overdue              bool // past its lock-timeout, until the lock monitor's next scan
	lastUsed             time.Duration
	waitedForLock        bool // in the current statement
	statement            string
	lastSearchID         uint64
}

type pendingWrite struct {
	row *row
	version
}

// Connect implements backend.Runtime.
func (rt *simRuntime) Connect() (backend.Conn, error) {
	params := &rt.params
	c := &conn{
		db: &rt.db, isolation: params.Isolation, rejectsStaleWrites: params.RejectsStaleWrites(),
		lockTimeout: params.GetSessionLockTimeout(), lockingReadTimeout: params.LockTimeout,
	}
	rt.db.conns = append(rt.db.conns, c)
	if params.Database == config.Postgres {
		c.postgres = &postgresConn{conn: c, deadlockTimeout: params.DeadlockTimeout}
		return c.postgres, nil
	}
	return c, nil
}

// Close ends the session. A commit that the server has begun still completes.
func (c *conn) Close() {
	if c.closed {
		return
	}
	c.closed = true
	c.db.conns = slices.DeleteFunc(c.db.conns, func(other *conn) bool { return other == c })
	if c.requestedLock != nil {
		c.requestedLock.cancelWait(c)
		c.waiter.Wake()
	}
	if !c.committing {
		c.endTransaction()
	}
	c.releaseNamedLocks()
}

// sendStatement sleeps until the server executes the statement.
func (c *conn) sendStatement(kind callKind) callLatency {
	rt := c.db.runtime
	call := rt.sampleLatency(kind, c.lastUsed)
	rt.transmit(kind, call.request)
	return call
}

// sendResponse sleeps until the client receives the response.
func (c *conn) sendResponse(call callLatency, err error) error {
	if c.closed {
		return errClosed
	}
	c.finishStatement(err)
	rt := c.db.runtime
	if c.waitedForLock {
		call.response, c.waitedForLock = call.response+rt.lockHandoff+rt.sampleCPUWait(), false
	}
	rt.transmit(call.kind, call.response)
	return c.completeCall(err)
}

// finishStatement rolls back after a deadlock or a serialization failure, and ends an autocommit statement's transaction.
func (c *conn) finishStatement(err error) {
	switch {
	case err != nil && (!c.inTransaction || strategies.IsAborted(err)):
		c.endTransaction()
	case !c.inTransaction:
		c.commitTransaction()
	}
}

// completeCall runs when the client receives the response.
func (c *conn) completeCall(err error) error {
	c.lastUsed = c.db.runtime.now
	if c.closed {
		return errClosed
	}
	return err
}

func (c *conn) Begin() error {
	c.db.runtime.runRoundTrip(pingCall, c.lastUsed)
	c.inTransaction, c.beginTime = true, c.db.runtime.now
	return c.completeCall(nil)
}

func (c *conn) Commit() error { return c.sendResponse(c.sendCommit(), nil) }

// sendCommit leaves the transaction, so that the end of the statement commits it.
func (c *conn) sendCommit() callLatency {
	kind := pingCall
	if len(c.writes)+len(c.orderedItems) > 0 {
		kind = commitCall
	}
	call := c.sendStatement(kind)
	c.recordTransactionTime()
	return call
}

func (c *conn) Rollback() error {
	call := c.sendStatement(pingCall)
	c.recordTransactionTime()
	c.endTransaction()
	return c.sendResponse(call, nil)
}

func (c *conn) recordTransactionTime() {
	if c.inTransaction {
		c.inTransaction = false
		c.db.transactionCount++
		c.db.transactionTime += c.db.runtime.now - c.beginTime
	}
}

func (c *conn) commitTransaction() {
	if len(c.writes)+len(c.orderedItems) == 0 {
		c.endTransaction()
		return
	}
	db, rt := c.db, c.db.runtime
	start, durable := rt.now, db.log.scheduleFlush(rt)
	c.committing = true
	rt.sleepFor(time.Duration(float64(durable-start) * rt.backend.profile.CommitLockedFraction))
	c.committing = false

	db.commitCount++
	db.transactionTime += durable - start
	for _, write := range c.writes {
		db.publishVersion(c.table, write.row, write.version)
	}
	for _, item := range c.orderedItems {
		row := c.table.getRow(item)
		if row.orderCount++; row.orderCount == 1 {
			c.table.orderedItemCount++
		}
		c.table.orderCount++
		c.table.updateItemCount(row)
	}
	c.endTransaction()
	rt.sleepFor(durable - rt.now)
	rt.sleepFor(rt.sampleCPUWait() + rt.sampleCPUWait()) // the server thread and its client both wait for a CPU after the flush
}

func (c *conn) endTransaction() {
	for _, lock := range c.rowLocks {
		lock.release(c)
	}
	if c.postgres != nil {
		c.postgres.releaseTransactionState()
	}
	c.rowLocks, c.writes, c.orderedItems = c.rowLocks[:0], c.writes[:0], c.orderedItems[:0]
	c.inTransaction, c.hasSnapshot = false, false
}
