package sim

import (
	"slices"
	"sort"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// database models the parts of InnoDB and PostgreSQL that a purchase observes: versioned rows, row locks and group commit.
type database struct {
	runtime     *simRuntime
	tables      map[strategies.SaleID]*table
	cachedTable *table // saves a map look-up in nearly every statement
	conns       []*conn
	// commitCount is the latest commit's sequence number; a snapshot is such a number.
	commitCount uint64
	// purgeHorizon is no newer than any open snapshot. It was computed at the commit horizonCommit.
	purgeHorizon, horizonCommit uint64
	log                         commitLog
	monitor                     lockMonitor
	serializable                serializableMonitor
	// waitingHolders counts the waiters that hold a row. Without one, no waiter blocks another.
	waitingHolders int

	transactionCount int64
	transactionTime  time.Duration
	deadlock         *backend.Deadlock
	searchID         uint64
}

// table is one sale's rows and orders.
type table struct {
	id              strategies.SaleID
	initialStock    int    // each row's stock
	rows            []*row // indexed by item; allocated on first access
	namedLock       lock   // of key 0
	keyedNamedLocks map[int64]*lock
	advisoryLocks   map[int64]*postgresLock

	remaining, orderCount, orderedItemCount int
	// itemCounts has the written rows of a sale with several items, so that an audit scans no others. It is otherwise nil.
	itemCounts []backend.ItemCount
}

type row struct {
	lock
	version                 // the latest committed
	olderVersions []version // for open snapshots, oldest first
	orderCount    int
	countIndex    int               // in itemCounts, plus 1
	postgres      *postgresRowState // allocated on first use
}

type version struct {
	commit    uint64
	remaining int
	number    int64
	token     int64
}

func (db *database) getTable(id strategies.SaleID) *table {
	if db.cachedTable == nil || db.cachedTable.id != id {
		db.cachedTable = db.tables[id]
	}
	return db.cachedTable
}

func (t *table) getRow(item int) *row {
	if t.rows[item] == nil {
		t.rows[item] = &row{lock: lock{item: item}, version: version{remaining: t.initialStock}}
	}
	return t.rows[item]
}

// updateItemCount follows a commit that has changed the row or its orders.
func (t *table) updateItemCount(r *row) {
	if t.itemCounts == nil {
		return
	}
	if r.countIndex == 0 {
		t.itemCounts = append(t.itemCounts, backend.ItemCount{})
		r.countIndex = len(t.itemCounts)
	}
	t.itemCounts[r.countIndex-1] = backend.ItemCount{Item: r.item, Remaining: r.remaining, Orders: r.orderCount}
}

func (r *row) readAsOf(snapshot uint64) version {
	if r.commit <= snapshot {
		return r.version
	}
	return r.olderVersions[r.findFirstNewerThan(snapshot)-1]
}

func (r *row) findFirstNewerThan(snapshot uint64) int {
	return sort.Search(len(r.olderVersions), func(i int) bool { return r.olderVersions[i].commit > snapshot })
}

// publishVersion makes a write visible, and purges the versions that no open snapshot can read.
func (db *database) publishVersion(t *table, r *row, next version) {
	if len(r.olderVersions) == cap(r.olderVersions) && len(r.olderVersions) > 0 {
		if horizon := db.getPurgeHorizon(); r.commit <= horizon {
			r.olderVersions = r.olderVersions[:0]
		} else {
			r.olderVersions = slices.Delete(r.olderVersions, 0, max(0, r.findFirstNewerThan(horizon)-1))
		}
	}
	r.olderVersions = append(r.olderVersions, r.version)
	t.remaining += next.remaining - r.remaining
	next.commit = db.commitCount
	r.version = next
	t.updateItemCount(r)
}

// getPurgeHorizon scans the sessions so rarely that a commit pays a constant share.
func (db *database) getPurgeHorizon() uint64 {
	const shortestPeriod = 32
	if db.commitCount-db.horizonCommit >= uint64(max(shortestPeriod, len(db.conns))) {
		db.purgeHorizon, db.horizonCommit = db.commitCount-1, db.commitCount // the current commit is still being published
		for _, c := range db.conns {
			if c.hasSnapshot {
				db.purgeHorizon = min(db.purgeHorizon, c.snapshot)
			}
		}
	}
	return db.purgeHorizon
}

// commitLog implements group commit: the commits that arrive during one flush share the next.
type commitLog struct {
	start, end   time.Duration // of the latest flush
	groupSize    int
	pendingStall time.Duration // added to the next flush
}

// scheduleFlush returns when a commit that is ready now becomes durable.
func (l *commitLog) scheduleFlush(rt *simRuntime) time.Duration {
	if rt.now < l.end {
		l.pendingStall += rt.sampleLogStall()
	}
	if rt.now > l.start {
		length := rt.params.Commit + l.pendingStall
		if rt.now < l.end { // the server first completes the previous group's commits, serially
			length += time.Duration(l.groupSize) * rt.flushStep
		}
		l.start, l.groupSize, l.pendingStall = max(rt.now, l.end), 0, 0
		if l.end = l.start; length > 0 {
			l.end += rt.sampleCPUWait() + time.Duration(float64(length)*rt.getLatencyFactor()*rt.backend.commitNoise.sample(&rt.random))
		}
	}
	l.groupSize++
	return l.end
}

// sampleLogStall samples the log stall caused by a commit that arrives during a flush. It is usually 0.
func (rt *simRuntime) sampleLogStall() time.Duration {
	p := &rt.backend.profile
	switch randomFactor := rt.sampleUniform(); {
	case randomFactor < p.LongStallProbability:
		return rt.longStall
	case randomFactor < p.LongStallProbability+p.ShortStallProbability:
		return rt.shortStall
	}
	return 0
}
