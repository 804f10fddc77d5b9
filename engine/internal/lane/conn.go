package lane

import (
	"errors"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/metrics"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// conn is a pooled connection. It counts and times the statements of the attempt that has borrowed it.
type conn struct {
	// A conn has either raw, or a session in the sandbox.
	raw        backend.Conn
	session    backend.Session
	sandbox    workload.SandboxDataset
	pool       *pool
	generation int
	isBroken   bool

	attempt    *attempt
	borrowedAt time.Duration
}

func (c *conn) close() {
	if c.session != nil {
		c.session.Close()
	} else {
		c.raw.Close()
	}
}

func (a *attempt) Borrow(kind strategies.Pool) (strategies.Conn, error) {
	l := a.lane
	if l.params.GetPoolSize(kind, l.strategy) == 0 || a.instance.pools[kind].capacity == 0 {
		kind = strategies.MainPool
	}
	pool := &a.instance.pools[kind]
	if err := a.acquire(&pool.semaphore, strategies.InPoolQueue, l.params.PoolTimeout, strategies.PoolTimeout); err != nil {
		return nil, err
	}
	c, err := pool.take(l.Runtime, a.dataset.getSandbox(kind))
	if err == nil && a.cancelReason != nil {
		c.close()
	}
	if err = a.checkError(err); err != nil {
		pool.release(1)
		return nil, err
	}
	c.attempt, c.borrowedAt = a, a.Now()
	if a.conns[0] == nil {
		a.conns[0] = c
	} else {
		a.conns[1] = c
	}
	if kind == strategies.MainPool {
		l.meter.Connections.Add(c.borrowedAt, 1)
	}
	return c, nil
}

func (a *attempt) Return(borrowed strategies.Conn) {
	index := 0
	if borrowed == strategies.Conn(a.conns[1]) {
		index = 1
	}
	c := a.conns[index]
	a.conns[index] = nil

	l, pool := a.lane, c.pool
	if pool == &a.instance.pools[strategies.MainPool] {
		now := a.Now()
		l.meter.Connections.Add(now, -1)
		a.counts[metrics.ConnectionTime] += int64(now - c.borrowedAt)
	}
	isRetired := a.instance.index >= l.params.Servers && pool.queue.length == 0
	pool.put(c, c.isBroken || a.cancelReason != nil || isRetired)
	pool.release(1)
}

// endStatement counts a statement, and returns the error that the strategy should get.
func (c *conn) endStatement(err error) error {
	a := c.attempt
	a.counts[metrics.SQLCalls]++
	if err == nil {
		return a.cancelReason
	}
	if a.countAbort(err); errors.Is(err, strategies.Deadlock) {
		a.lane.datasets.hasNewDeadlock = true
	}
	c.isBroken = c.isBroken || !isFailure(err)
	return a.checkError(err)
}

// endLockingStatement is endStatement for one that may have queued for a lock. A client cannot
// see that queue, so whatever exceeds a plain statement's usual time counts as waiting.
func (c *conn) endLockingStatement(err error) error {
	a := c.attempt
	start := a.phaseSince
	a.countAsNetworkTime(min(a.enterPhase(strategies.OnNetwork)-start, a.lane.plainStatementTime))
	return c.endStatement(err)
}

// countAsNetworkTime moves time that was counted as waiting for a lock.
func (a *attempt) countAsNetworkTime(elapsed time.Duration) {
	a.counts[metrics.GetPhaseCounter(strategies.WaitingForLock)] -= int64(elapsed)
	a.counts[metrics.GetPhaseCounter(strategies.OnNetwork)] += int64(elapsed)
}

// countAbort counts err if it is a deadlock or a serialization failure.
func (a *attempt) countAbort(err error) {
	switch {
	case errors.Is(err, strategies.Deadlock):
		a.counts[metrics.Deadlocks]++
	case errors.Is(err, strategies.SerializationFailure):
		a.counts[metrics.SerializationFailures]++
	}
}

func (c *conn) recordPlainStatement(elapsed time.Duration) {
	mean := &c.attempt.lane.plainStatementTime
	if *mean == 0 {
		*mean = elapsed
	}
	*mean += (elapsed - *mean) / 16
}

func (c *conn) Begin() error { return c.endStatement(c.raw.Begin()) }

func (c *conn) Commit() error { return c.endTransaction(c.raw.Commit()) }

func (c *conn) Rollback() error { return c.endTransaction(c.raw.Rollback()) }

func (c *conn) endTransaction(err error) error {
	c.attempt.recordRowRelease()
	return c.endStatement(err)
}

func (c *conn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (row strategies.Row, err error) {
	a := c.attempt
	if lock == strategies.ForUpdate || lock == strategies.NoLock && a.lane.params.LocksPlainReads() {
		a.enterPhase(strategies.WaitingForLock)
		row, err = c.raw.ReadStock(sale, from, to, lock)
		if err = c.endLockingStatement(err); err == nil && row.Remaining > 0 && lock == strategies.ForUpdate {
			a.recordRowLock(row.Item)
		}
	} else {
		row, err = c.raw.ReadStock(sale, from, to, lock)
		err = c.endStatement(err)
	}
	return row, err
}

func (c *conn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	c.attempt.enterPhase(strategies.WaitingForLock)
	matched, err := c.raw.WriteStock(sale, write)
	if err = c.endLockingStatement(err); matched && write.Kind == strategies.Decrement {
		c.attempt.recordRowLock(write.Read.Item)
	}
	return matched, err
}

func (c *conn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	a := c.attempt
	if order.ForeignKey {
		a.enterPhase(strategies.WaitingForLock)
		return c.endLockingStatement(c.raw.InsertOrder(sale, order))
	}
	start := a.Now()
	err := c.raw.InsertOrder(sale, order)
	c.recordPlainStatement(a.Now() - start)
	return c.endStatement(err)
}

func (c *conn) GetLock(sale strategies.SaleID, key int64, wait time.Duration) (bool, error) {
	c.attempt.enterPhase(strategies.WaitingForLock)
	held, err := c.raw.GetLock(sale, key, c.attempt.lane.database.RoundNamedLockWait(wait))
	return held, c.endLockingStatement(err)
}

func (c *conn) ReleaseLock(sale strategies.SaleID, key int64) error {
	return c.endStatement(c.raw.ReleaseLock(sale, key))
}

func (c *conn) StoreKey(feed strategies.SaleID, key int, duplicate strategies.OnDuplicate) error {
	a := c.attempt
	start := a.enterPhase(strategies.WaitingForLock)
	err := c.raw.StoreKey(feed, key, duplicate)
	// Any insert may queue here, so an outlier does not count as a plain statement.
	if elapsed, mean := a.Now()-start, a.lane.plainStatementTime; mean == 0 || elapsed < 4*mean {
		c.recordPlainStatement(elapsed)
	}
	return c.endLockingStatement(err)
}
