package sim

import (
	"errors"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// errTransactionAborted is SQLSTATE 25P02.
var errTransactionAborted = errors.New("the transaction is aborted; statements are refused until it ends")

// postgresConn is a session under PostgreSQL's rules. It shares storage, latencies and group commit with conn.
//
// Unlike InnoDB, PostgreSQL evaluates a statement's condition on the snapshot first, and locks only the rows that match there.
type postgresConn struct {
	*conn
	deadlockTimeout time.Duration
	// isAborted is set from a failed statement until COMMIT or ROLLBACK.
	isAborted bool
	// serializable is nil unless a SERIALIZABLE transaction has its snapshot.
	serializable *serializableTransaction

	heldRows, heldAdvisoryLocks []*postgresLock
	wait                        postgresWait
}

func (c *postgresConn) Close() {
	if c.wait.lock != nil {
		c.wait.lock.failWaiter(c, errClosed)
	}
	c.conn.Close()
	for _, lock := range c.heldAdvisoryLocks {
		lock.release(c)
	}
	c.heldAdvisoryLocks = nil
}

// releaseTransactionState runs when a transaction ends, after its writes have been published or discarded.
func (c *postgresConn) releaseTransactionState() {
	for _, lock := range c.heldRows {
		lock.release(c)
	}
	c.heldRows = c.heldRows[:0]
	if c.serializable != nil {
		c.db.serializable.finish(c.serializable)
		c.serializable = nil
	}
}

// startStatement takes the snapshot: for each statement at READ COMMITTED, otherwise at the first, before any wait.
func (c *postgresConn) startStatement(description string) error {
	switch {
	case c.closed:
		return errClosed
	case c.isAborted:
		return errTransactionAborted
	case !c.hasSnapshot || c.isolation == config.ReadCommitted:
		c.takeSnapshot()
		if c.isolation == config.Serializable {
			c.serializable = c.db.serializable.begin()
		}
	}
	c.statement = description
	return nil
}

// endStatement sends the response. Any error aborts the transaction and frees its row locks at once.
func (c *postgresConn) endStatement(call callLatency, err error) error {
	if err == nil && !c.inTransaction && c.serializable != nil {
		err = c.db.serializable.prepare(c.serializable)
	}
	if err != nil && !c.closed {
		c.abortTransaction()
	}
	return c.sendResponse(call, err)
}

func (c *postgresConn) abortTransaction() {
	c.isAborted = c.isAborted || c.inTransaction
	c.endTransaction()
}

func (c *postgresConn) Commit() error {
	call := c.sendCommit()
	if c.isAborted {
		c.isAborted = false
		return c.sendResponse(call, errTransactionAborted)
	}
	return c.endStatement(call, nil)
}

func (c *postgresConn) Rollback() error {
	c.isAborted = false
	return c.conn.Rollback()
}

// readSnapshot returns the version that the statement's condition is first evaluated on.
func (c *postgresConn) readSnapshot(r *row) (version, error) {
	if c.serializable != nil {
		return c.readVisible(r), c.db.serializable.recordRead(c.serializable, r.getPostgresState())
	}
	return c.readVisible(r), nil
}

// lockForWrite locks a row that matched in the snapshot. If a newer version has been committed, READ COMMITTED locks that
// one for the caller to recheck; at the other levels the first updater has won.
func (c *postgresConn) lockForWrite(r *row, mode postgresLockMode, timeout time.Duration) error {
	if c.rejectsStaleWrites && r.commit > c.snapshot {
		return strategies.SerializationFailure
	}
	return r.getPostgresState().acquire(c, mode, timeout)
}

func (c *postgresConn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (row strategies.Row, err error) {
	call := c.sendStatement(getReadKind(from, to))
	if err = c.startStatement(lockingReadStatement); err == nil {
		row, err = c.scanRows(c.db.getTable(sale), from, to, lock)
	}
	if err == nil {
		c.chargeScan(call.kind, row, from, to)
	}
	return row, c.endStatement(call, err)
}

func (c *postgresConn) scanRows(t *table, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	timeout := c.lockingReadTimeout
	if lock == strategies.SkipLocked {
		timeout = 0
	}
	for item := from; item <= to; item++ {
		r := t.getRow(item)
		visible, err := c.readSnapshot(r)
		if err == nil && visible.remaining > 0 && lock != strategies.NoLock {
			err = c.lockForWrite(r, forUpdate, timeout)
			visible = c.readLatest(r) // a row that fails this recheck stays locked
		}
		switch {
		case lock == strategies.SkipLocked && errors.Is(err, strategies.LockTimeout):
		case err != nil:
			return strategies.Row{}, err
		case visible.remaining > 0:
			return visible.toRow(item), nil
		}
	}
	return strategies.Row{}, nil
}

func (c *postgresConn) WriteStock(sale strategies.SaleID, write strategies.Write) (matched bool, err error) {
	call := c.sendStatement(updateCall)
	if err = c.startStatement(updateStatement); err == nil {
		c.table = c.db.getTable(sale)
		matched, err = c.updateRow(c.table.getRow(write.Read.Item), write)
	}
	return matched, c.endStatement(call, err)
}

func (c *postgresConn) updateRow(r *row, write strategies.Write) (bool, error) {
	visible, err := c.readSnapshot(r)
	if _, matched := visible.applyWrite(write); !matched || err != nil {
		return false, err
	}
	if err := c.lockForWrite(r, forNoKeyUpdate, c.lockTimeout); err != nil {
		return false, err
	}
	next, matched := c.readLatest(r).applyWrite(write)
	if !matched { // a row that fails this recheck stays locked
		return false, nil
	}
	if c.serializable != nil {
		if err := c.db.serializable.recordWrite(c.serializable, r.getPostgresState()); err != nil {
			return false, err
		}
	}
	c.addWrite(r, next)
	return true, nil
}

func (c *postgresConn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	call := c.sendStatement(insertCall)
	err := c.startStatement(insertStatement)
	if c.table = c.db.getTable(sale); err == nil && order.ForeignKey {
		err = c.table.getRow(order.Item).getPostgresState().acquire(c, forKeyShare, c.lockTimeout)
	}
	if err == nil {
		c.orderedItems = append(c.orderedItems, order.Item)
	}
	return c.endStatement(call, err)
}

// GetLock takes a session-level advisory lock: with pg_try_advisory_lock if wait is 0, otherwise under lock_timeout.
func (c *postgresConn) GetLock(sale strategies.SaleID, key int64, wait time.Duration) (bool, error) {
	call := c.sendStatement(namedLockCall)
	err := c.startStatement("SELECT pg_advisory_lock")
	if err == nil {
		lock := getOrCreate(&c.db.getTable(sale).advisoryLocks, key)
		lock.key = key
		err = lock.acquire(c, forUpdate, wait)
	}
	if !errors.Is(err, strategies.LockTimeout) {
		return err == nil, c.endStatement(call, err)
	}
	if wait > 0 {
		c.abortTransaction()
	}
	return false, c.endStatement(call, nil)
}

func (c *postgresConn) ReleaseLock(sale strategies.SaleID, key int64) error {
	call := c.sendStatement(namedLockCall)
	err := c.startStatement("SELECT pg_advisory_unlock")
	if err == nil {
		lock := c.db.getTable(sale).advisoryLocks[key]
		if index := slices.Index(c.heldAdvisoryLocks, lock); index >= 0 {
			c.heldAdvisoryLocks = slices.Delete(c.heldAdvisoryLocks, index, index+1)
			lock.release(c)
		}
	}
	return c.endStatement(call, err)
}
