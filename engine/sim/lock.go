package sim

import (
	"fmt"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// lock is an InnoDB row lock or a named lock. It is granted in FIFO order, unless the profile sets blockers-first.
type lock struct {
	item      int // for a named lock, -1 minus its key
	holders   []*conn
	exclusive bool
	queue     []*conn
	head      int // queue[:head] has been dequeued
}

func (l *lock) isHeldBy(c *conn) bool { return slices.Contains(l.holders, c) }

func (l *lock) getWaiters() []*conn { return l.queue[l.head:] }

func (l *lock) isCompatible(c *conn, exclusive bool) bool {
	return len(l.holders) == 0 || len(l.holders) == 1 && l.holders[0] == c || !exclusive && !l.exclusive
}

// tryAcquire acquires the lock if that needs no wait. It never overtakes a waiter.
func (l *lock) tryAcquire(c *conn, exclusive bool) bool {
	if l.isHeldBy(c) && (l.exclusive || !exclusive) {
		return true
	}
	if l.head < len(l.queue) || !l.isCompatible(c, exclusive) {
		return false
	}
	l.grantTo(c, exclusive)
	return true
}

func (l *lock) grantTo(c *conn, exclusive bool) {
	l.exclusive = exclusive
	if l.isHeldBy(c) {
		return
	}
	l.holders = append(l.holders, c)
	if l.item < 0 {
		c.namedLocks = append(c.namedLocks, l)
	} else {
		c.rowLocks = append(c.rowLocks, l)
	}
}

// acquire waits for the lock. It fails with Deadlock if waiting would close a cycle, or with LockTimeout.
func (l *lock) acquire(c *conn, exclusive bool, timeout time.Duration) error {
	if l.tryAcquire(c, exclusive) {
		return nil
	}
	if timeout <= 0 {
		return strategies.LockTimeout
	}
	c.requestedLock, c.requestedExclusive = l, exclusive
	if others := c.db.detectDeadlock(c); others != nil {
		// InnoDB rolls back the transaction with the lowest weight. Weights are taken as equal, so the victim is the requester.
		c.db.deadlock = &backend.Deadlock{}
		for _, party := range append(others, c) {
			c.db.deadlock.Transactions = append(c.db.deadlock.Transactions, party.describeDeadlockParty(party == c))
		}
		c.requestedLock = nil
		return strategies.Deadlock
	}
	if l.head > len(l.queue)/2 {
		l.queue, l.head = slices.Delete(l.queue, 0, l.head), 0
	}
	l.queue = append(l.queue, c)
	c.waiter = c.db.runtime.current
	blocking := min(1, len(c.rowLocks))
	c.db.waitingHolders += blocking
	if l.isMonitored(c.db) {
		c.db.monitor.waitForRow(c, timeout)
	} else {
		c.waiter.Wait(timeout)
	}
	c.db.waitingHolders -= blocking
	if c.requestedLock == nil {
		return nil
	}
	l.cancelWait(c)
	return strategies.LockTimeout
}

// isMonitored reports whether lockMonitor handles this lock's waiters. MySQL's blockers-first schedule is
// computed by the same thread, so the profile's blockers-first implies it. Named locks have exact timers.
func (l *lock) isMonitored(db *database) bool {
	return l.item >= 0 && db.runtime.backend.mysql.BlockersFirst
}

func (l *lock) cancelWait(c *conn) {
	l.moveToFront(slices.Index(l.getWaiters(), c)) // waiters that time out are near the head, so this copies few entries
	l.head++
	c.requestedLock = nil
	l.grantWaiters()
}

func (l *lock) moveToFront(index int) {
	waiters := l.getWaiters()
	c := waiters[index]
	copy(waiters[1:], waiters[:index])
	waiters[0] = c
}

func (l *lock) release(c *conn) {
	last := len(l.holders) - 1
	l.holders[slices.Index(l.holders, c)] = l.holders[last]
	l.holders = l.holders[:last]
	if db := c.db; last == 0 && len(l.getWaiters()) > 1 && l.isMonitored(db) {
		if db.waitingHolders > 0 {
			l.moveToFront(l.findHeaviestWaiter())
		}
		db.monitor.notify(db.runtime.now) // the remaining waiters get a new blocker
	}
	l.grantWaiters()
}

func (l *lock) grantWaiters() {
	for l.head < len(l.queue) {
		next := l.queue[l.head]
		if !l.isCompatible(next, next.requestedExclusive) {
			return
		}
		l.head++
		l.grantTo(next, next.requestedExclusive)
		next.requestedLock, next.waitedForLock = nil, true
		next.waiter.Wake()
	}
}

// findHeaviestWaiter returns the index of the waiter that blocks the most transactions; the first on a tie.
func (l *lock) findHeaviestWaiter() (index int) {
	maxBlocked := 0
	for i, c := range l.getWaiters() {
		if blocked := c.countBlocked(); blocked > maxBlocked {
			index, maxBlocked = i, blocked
		}
	}
	return index
}

// countBlocked counts the transactions that transitively wait for c. A shared lock's waiters count for its first holder only.
func (c *conn) countBlocked() (count int) {
	for _, held := range c.rowLocks {
		if len(held.holders) == 0 || held.holders[0] != c {
			continue
		}
		for _, waiter := range held.getWaiters() {
			if waiter != c {
				count += 1 + waiter.countBlocked()
			}
		}
	}
	return count
}

// detectDeadlock returns the other transactions on the wait-for cycle that c's request would create, or nil.
func (db *database) detectDeadlock(c *conn) []*conn {
	if len(c.rowLocks)+len(c.namedLocks) == 0 {
		return nil
	}
	if l := c.requestedLock; l.isHeldBy(c) && len(l.getWaiters()) > 0 {
		return []*conn{l.getWaiters()[0]} // it waits for c's shared lock, and c may not overtake it
	}
	db.searchID++
	return db.searchCycle(c, c)
}

// searchCycle traverses the wait-for graph depth first. Earlier waiters in a queue wait for the same holders, so they add no cycle.
// The path follows from, and its last transaction waits for start. It is nil if there is none.
func (db *database) searchCycle(from, start *conn) []*conn {
	for _, holder := range from.requestedLock.holders {
		switch {
		case holder == from:
		case holder == start:
			return []*conn{}
		case holder.requestedLock != nil && holder.lastSearchID != db.searchID:
			holder.lastSearchID = db.searchID
			if path := db.searchCycle(holder, start); path != nil {
				return slices.Insert(path, 0, holder)
			}
		}
	}
	return nil
}

func (c *conn) describeDeadlockParty(rolledBack bool) backend.DeadlockTransaction {
	party := backend.DeadlockTransaction{Statement: c.statement, WaitsFor: c.requestedLock.describe(c.db, c.requestedExclusive), RolledBack: rolledBack}
	for _, held := range slices.Concat(c.rowLocks, c.namedLocks) {
		party.Holds = append(party.Holds, held.describe(c.db, held.exclusive))
	}
	return party
}

func (l *lock) describe(db *database, exclusive bool) string {
	switch {
	case l.item < 0:
		return "the named lock on " + db.describeItem(-1-l.item)
	case exclusive:
		return "an exclusive lock on " + db.describeItem(l.item)
	}
	return "a shared lock on " + db.describeItem(l.item)
}

func (db *database) describeItem(item int) string {
	switch {
	case item == 0:
		return "the stock row"
	case db.runtime.params.HasSeveralItems():
		return fmt.Sprintf("item %d", item)
	}
	return fmt.Sprintf("seat %d", item)
}
