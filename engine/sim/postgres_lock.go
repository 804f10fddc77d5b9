package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// postgresLockMode is a row-level lock mode, from the weakest to the strongest.
type postgresLockMode uint8

const (
	forKeyShare    postgresLockMode = iota // a foreign key's check; conflicts with forUpdate only
	forNoKeyUpdate                         // an UPDATE that changes no key
	forUpdate
)

func (m postgresLockMode) conflictsWith(other postgresLockMode) bool {
	return max(m, other) == forUpdate || min(m, other) == forNoKeyUpdate
}

// postgresRowState is what PostgreSQL's rules add to a row.
type postgresRowState struct {
	postgresLock
	// readers and writers are the SERIALIZABLE transactions that may still overlap an open one.
	readers, writers []*serializableTransaction
}

func (r *row) getPostgresState() *postgresRowState {
	if r.postgres == nil {
		r.postgres = &postgresRowState{postgresLock: postgresLock{row: r, queuedVersion: r.commit}}
	}
	return r.postgres
}

// postgresLock is a row lock, or an advisory lock if row is nil.
//
// A row's waiters queue on the tuple lock of one row version, and only the first waits for the holder's transaction. When a
// new version is committed they all wake and compete for it, so the queue loses its order.
type postgresLock struct {
	row           *row
	key           int64 // of an advisory lock
	holders       []postgresHolder
	queue         []*postgresConn
	queuedVersion uint64 // the commit of the row version that queue belongs to
}

type postgresHolder struct {
	conn *postgresConn
	mode postgresLockMode
}

// postgresWait is a session's lock wait. lock is nil once it has ended, with the outcome in err.
type postgresWait struct {
	lock *postgresLock
	mode postgresLockMode
	err  error
	// start is when the session began to wait for the current tuple lock or transaction. Both timeouts count from it.
	start              time.Duration
	hasCheckedDeadlock bool
}

func (l *postgresLock) findHolder(c *postgresConn) int {
	return slices.IndexFunc(l.holders, func(h postgresHolder) bool { return h.conn == c })
}

func (h postgresHolder) blocks(c *postgresConn, mode postgresLockMode) bool {
	return h.conn != c && h.mode.conflictsWith(mode)
}

func (l *postgresLock) isCompatible(c *postgresConn, mode postgresLockMode) bool {
	return !slices.ContainsFunc(l.holders, func(h postgresHolder) bool { return h.blocks(c, mode) })
}

func (l *postgresLock) grantTo(c *postgresConn, mode postgresLockMode) {
	if i := l.findHolder(c); i >= 0 {
		l.holders[i].mode = max(l.holders[i].mode, mode)
		return
	}
	l.holders = append(l.holders, postgresHolder{c, mode})
	if l.row == nil {
		c.heldAdvisoryLocks = append(c.heldAdvisoryLocks, l)
	} else {
		c.heldRows = append(c.heldRows, l)
	}
}

// acquire waits for the lock. A request that conflicts with no holder overtakes the queue.
func (l *postgresLock) acquire(c *postgresConn, mode postgresLockMode, timeout time.Duration) error {
	if l.isCompatible(c, mode) {
		l.grantTo(c, mode)
		return nil
	}
	if timeout <= 0 {
		return strategies.LockTimeout
	}
	rt := c.db.runtime
	l.queue = append(l.queue, c)
	c.wait, c.waiter = postgresWait{lock: l, mode: mode, start: rt.now}, rt.current
	for c.wait.lock != nil {
		start, limit := c.wait.start, timeout
		isDeadlockCheck := !c.wait.hasCheckedDeadlock && c.deadlockTimeout < timeout
		if isDeadlockCheck {
			limit = c.deadlockTimeout
		}
		switch isWoken := c.waiter.Wait(start + limit - rt.now); {
		case isWoken || c.wait.lock == nil || c.wait.start != start:
		case isDeadlockCheck:
			c.checkDeadlock()
		default:
			l.failWaiter(c, strategies.LockTimeout)
		}
	}
	if c.closed {
		return errClosed
	}
	return c.wait.err
}

func (c *postgresConn) endWait(err error) {
	c.wait.lock, c.wait.err, c.waitedForLock = nil, err, true
	c.waiter.Wake()
}

// restartWait begins a wait for another tuple lock or transaction, with new timers.
func (c *postgresConn) restartWait() {
	if c.wait.start = c.db.runtime.now; c.wait.hasCheckedDeadlock {
		c.wait.hasCheckedDeadlock = false
		c.waiter.Wake() // its timer is set for lock_timeout, which is later than the new check
	}
}

func (l *postgresLock) failWaiter(c *postgresConn, err error) {
	c.endWait(err)
	l.grantWaiters()
}

func (l *postgresLock) release(c *postgresConn) {
	i := l.findHolder(c)
	l.holders = slices.Delete(l.holders, i, i+1)
	if l.row != nil && l.row.commit != l.queuedVersion {
		l.queuedVersion = l.row.commit
		l.requeueWaiters(&c.db.runtime.random)
	}
	l.grantWaiters()
}

// requeueWaiters moves the waiters to a new row version, in the order in which their processes happen to run.
func (l *postgresLock) requeueWaiters(random *rand.PCG) {
	for i, c := range l.queue {
		if c.rejectsStaleWrites && c.wait.mode != forKeyShare {
			c.endWait(strategies.SerializationFailure)
		} else {
			c.restartWait()
		}
		other := random.Uint64() % uint64(i+1)
		l.queue[i], l.queue[other] = l.queue[other], c
	}
}

// grantWaiters grants the lock to the waiters that no holder blocks, and removes those whose wait has ended.
func (l *postgresLock) grantWaiters() {
	if len(l.queue) == 0 {
		return
	}
	head := l.queue[0]
	l.queue = slices.DeleteFunc(l.queue, func(c *postgresConn) bool {
		if c.wait.lock != nil && l.isCompatible(c, c.wait.mode) {
			l.grantTo(c, c.wait.mode)
			c.endWait(nil)
		}
		return c.wait.lock == nil
	})
	if l.row != nil && len(l.queue) > 0 && l.queue[0] != head {
		l.queue[0].restartWait() // it has the tuple lock, and now waits for the holder
	}
}

// checkDeadlock runs once in each wait. The session that finds itself on a cycle is the victim.
func (c *postgresConn) checkDeadlock() {
	c.wait.hasCheckedDeadlock = true
	c.db.searchID++
	cycle := c.findWaitPath(c)
	if cycle == nil {
		return
	}
	c.db.deadlock = &backend.Deadlock{}
	for _, party := range slices.Backward(cycle) {
		c.db.deadlock.Transactions = append(c.db.deadlock.Transactions, party.describeDeadlockParty(party == c))
	}
	c.wait.lock.failWaiter(c, strategies.Deadlock)
}

// findWaitPath returns, last first, the sessions from c along the wait-for graph until one waits for target; nil if none does.
func (c *postgresConn) findWaitPath(target *postgresConn) []*postgresConn {
	if c.wait.lock == nil || c.lastSearchID == c.db.searchID {
		return nil
	}
	c.lastSearchID = c.db.searchID
	for _, blocker := range c.listBlockers() {
		if blocker == target {
			return []*postgresConn{c}
		}
		if path := blocker.findWaitPath(target); path != nil {
			return append(path, c)
		}
	}
	return nil
}

// listBlockers returns the holder of the tuple lock, or the row's holders for a session that has or needs no tuple lock.
func (c *postgresConn) listBlockers() (blockers []*postgresConn) {
	l := c.wait.lock
	if l.row != nil && l.queue[0] != c && l.findHolder(c) < 0 {
		return l.queue[:1]
	}
	for _, holder := range l.holders {
		if holder.blocks(c, c.wait.mode) {
			blockers = append(blockers, holder.conn)
		}
	}
	return blockers
}

func (c *postgresConn) describeDeadlockParty(rolledBack bool) backend.DeadlockTransaction {
	party := backend.DeadlockTransaction{Statement: c.statement, WaitsFor: c.wait.lock.describe(c.db, c.wait.mode), RolledBack: rolledBack}
	for _, held := range slices.Concat(c.heldRows, c.heldAdvisoryLocks) {
		party.Holds = append(party.Holds, held.describe(c.db, held.holders[held.findHolder(c)].mode))
	}
	return party
}

func (l *postgresLock) describe(db *database, mode postgresLockMode) string {
	if l.row == nil {
		return "the advisory lock on " + db.describeItem(int(l.key))
	}
	return "a " + [...]string{"FOR KEY SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[mode] + " lock on " + db.describeItem(l.row.item)
}
