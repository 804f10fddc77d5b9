package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// The statements, as a deadlock report names them.
const (
	plainReadStatement   = "SELECT the stock"
	lockingReadStatement = "SELECT the stock FOR UPDATE"
	updateStatement      = "UPDATE the stock"
	insertStatement      = "INSERT the order"
)

// lockRow waits for a row. The session may have been closed by the time it returns.
func (c *conn) lockRow(r *row, exclusive bool, timeout time.Duration, statement string) error {
	if c.closed {
		return errClosed
	}
	c.statement = statement
	if c.rejectsStaleWrites && c.isolation == config.Serializable && !c.hasSnapshot { // MariaDB takes it before the first lock
		c.takeSnapshot()
	}
	switch err := r.acquire(c, exclusive, timeout); {
	case err != nil:
		return err
	case c.closed:
		return errClosed
	case c.rejectsStaleWrites && c.hasSnapshot && r.commit > c.snapshot:
		return strategies.SerializationFailure
	}
	return nil
}

func (c *conn) takeSnapshot() { c.hasSnapshot, c.snapshot = true, c.db.commitCount }

// unlockUnmatched releases a row that a statement locked but did not match. At repeatable read such a lock is held until
// the transaction ends.
func (c *conn) unlockUnmatched(r *row, locksBefore int) {
	if c.isolation == config.ReadCommitted && len(c.rowLocks) > locksBefore {
		c.rowLocks = c.rowLocks[:locksBefore]
		r.release(c)
	}
}

// readLatest returns the version that locking statements read.
func (c *conn) readLatest(r *row) version { return c.preferOwnWrite(r, r.version) }

// readVisible returns the version that the snapshot shows.
func (c *conn) readVisible(r *row) version { return c.preferOwnWrite(r, r.readAsOf(c.snapshot)) }

func (c *conn) preferOwnWrite(r *row, committed version) version {
	for _, write := range slices.Backward(c.writes) {
		if write.row == r {
			return write.version
		}
	}
	return committed
}

func (v version) toRow(item int) strategies.Row {
	return strategies.Row{Item: item, Remaining: v.remaining, Version: v.number}
}

func getReadKind(from, to int) callKind {
	if from < to {
		return rangeReadCall
	}
	return readCall
}

// chargeScan sleeps for the rows that a read passed before it found one.
func (c *conn) chargeScan(kind callKind, found strategies.Row, from, to int) {
	if skippedRows := cmp.Or(found.Item, to) - from; skippedRows > 0 {
		c.db.runtime.consumeCPU(kind, time.Duration(skippedRows)*c.db.runtime.rowStep)
	}
}

func (c *conn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	call := c.sendStatement(getReadKind(from, to))
	row, err := c.scanRows(c.db.getTable(sale), from, to, lock)
	if err == nil {
		c.chargeScan(call.kind, row, from, to)
	}
	return row, c.sendResponse(call, err)
}

func (c *conn) scanRows(t *table, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	// At SERIALIZABLE a plain read in a transaction is a read FOR SHARE.
	readsSnapshot := lock == strategies.NoLock && (c.isolation != config.Serializable || !c.inTransaction)
	if readsSnapshot && (!c.hasSnapshot || c.isolation == config.ReadCommitted) {
		c.takeSnapshot()
	}
	for item := from; item <= to && !c.closed; item++ {
		r, locksBefore := t.getRow(item), len(c.rowLocks)
		var visible version
		if readsSnapshot {
			visible = c.readVisible(r)
		} else if err := c.lockForRead(r, lock); err == nil {
			visible = c.readLatest(r)
		} else if lock != strategies.SkipLocked || err != error(strategies.LockTimeout) { //nolint:errorlint // never wrapped, and this runs for every skipped row
			return strategies.Row{}, err
		}
		if visible.remaining > 0 {
			return visible.toRow(item), nil
		}
		c.unlockUnmatched(r, locksBefore)
	}
	return strategies.Row{}, nil
}

func (c *conn) lockForRead(r *row, lock strategies.RowLock) error {
	switch lock {
	case strategies.NoLock:
		return c.lockRow(r, false, c.lockTimeout, plainReadStatement)
	case strategies.SkipLocked:
		return c.lockRow(r, true, 0, lockingReadStatement)
	}
	return c.lockRow(r, true, c.lockingReadTimeout, lockingReadStatement)
}

func (c *conn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	call := c.sendStatement(updateCall)
	c.table = c.db.getTable(sale)
	r, locksBefore := c.table.getRow(write.Read.Item), len(c.rowLocks)
	if err := c.lockRow(r, true, c.lockTimeout, updateStatement); err != nil {
		return false, c.sendResponse(call, err)
	}
	next, matched := c.readLatest(r).applyWrite(write)
	if matched {
		c.addWrite(r, next)
	} else {
		c.unlockUnmatched(r, locksBefore)
	}
	return matched, c.sendResponse(call, nil)
}

func (c *conn) addWrite(r *row, next version) {
	c.writes = append(c.writes, pendingWrite{r, next})
	if rt := c.db.runtime; !c.inTransaction { // the statement is also its own COMMIT
		rt.consumeCPU(commitCall, time.Duration(rt.getColdPenalty(commitCall, rt.now, rt.now)))
	}
}

func (v version) applyWrite(write strategies.Write) (next version, matched bool) {
	next, matched = v, true
	next.remaining = write.Read.Remaining - 1
	switch write.Kind {
	case strategies.IfVersion:
		next.number, matched = v.number+1, v.number == write.Read.Version
	case strategies.IfToken:
		matched = v.token == write.Token
	case strategies.Decrement:
		next.remaining, matched = v.remaining-1, v.remaining > 0
	case strategies.StampToken:
		next.remaining, next.token, matched = v.remaining, write.Token, v.token <= write.Token
	}
	return next, matched
}

func (c *conn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	c.table = c.db.getTable(sale)
	if !order.ForeignKey && c.inTransaction { // no other session can observe its execution time, which saves an event
		c.db.runtime.runRoundTrip(insertCall, c.lastUsed)
		c.orderedItems = append(c.orderedItems, order.Item)
		return c.completeCall(nil)
	}
	call := c.sendStatement(insertCall)
	if order.ForeignKey {
		if err := c.lockRow(c.table.getRow(order.Item), false, c.lockTimeout, insertStatement); err != nil {
			return c.sendResponse(call, err)
		}
	}
	c.orderedItems = append(c.orderedItems, order.Item)
	return c.sendResponse(call, nil)
}

func (c *conn) GetLock(sale strategies.SaleID, key int64, wait time.Duration) (bool, error) {
	call := c.sendStatement(namedLockCall)
	err := errClosed
	if c.statement = "SELECT GET_LOCK"; !c.closed {
		err = c.db.getTable(sale).getNamedLock(key).acquire(c, true, wait)
	}
	if errors.Is(err, strategies.Deadlock) {
		return false, c.sendResponse(call, err)
	}
	return err == nil, c.sendResponse(call, nil)
}

func (t *table) getNamedLock(key int64) *lock {
	if key == 0 {
		return &t.namedLock
	}
	named := getOrCreate(&t.keyedNamedLocks, key)
	named.item = -1 - int(key)
	return named
}

func (c *conn) ReleaseLock(sale strategies.SaleID, key int64) error {
	call := c.sendStatement(namedLockCall)
	if len(c.namedLocks) > 0 { // a closed connection has none, and its sale may be deleted
		named := c.db.getTable(sale).getNamedLock(key)
		if index := slices.Index(c.namedLocks, named); index >= 0 {
			c.namedLocks = slices.Delete(c.namedLocks, index, index+1)
			named.release(c)
		}
	}
	return c.sendResponse(call, nil)
}

func (c *conn) releaseNamedLocks() {
	for _, lock := range c.namedLocks {
		lock.release(c)
	}
	c.namedLocks = c.namedLocks[:0]
}

func (*conn) StoreKey(strategies.SaleID, int, strategies.OnDuplicate) error { return errNotSimulated }
