package lane

import (
	"time"

	"lockscope/engine/metrics"
	"lockscope/strategies"
)

// hold is the time for which an attempt holds the lock, or the row.
type hold struct {
	isActive     bool
	isExternal   bool // the lock is outside the database
	isConflicted bool // a version check failed
	since        time.Duration
	longest      time.Duration
}

func (a *attempt) beginHold(isExternal bool) {
	a.hold.isActive, a.hold.isExternal, a.hold.isConflicted = true, isExternal, false
	if a.hold.since = a.enterPhase(a.phase); a.request.Cart == nil {
		a.lane.meter.Holders.Add(a.hold.since, 1)
	}
}

func (a *attempt) endHold() {
	a.hold.isActive = false
	now := a.enterPhase(a.phase)
	if a.request.Cart == nil {
		a.lane.meter.Holders.Add(now, -1)
	} else {
		a.endHottestHold(now)
	}
	a.counts[metrics.Holds]++
	a.counts[metrics.HoldTime] += int64(now - a.hold.since)
	if a.hold.isConflicted {
		a.counts[metrics.ConflictedHolds]++
		a.counts[metrics.ConflictedHoldTime] += int64(now - a.hold.since)
	}
	a.hold.longest = max(a.hold.longest, now-a.hold.since)
}

// holderCounts counts, by key, the attempts that believe that they hold a lock.
type holderCounts struct {
	ofKeyZero int // outside the map, which would slow the simulator
	byKey     map[int64]int
}

// add returns the new count.
func (h *holderCounts) add(key int64, change int) int {
	if key == 0 {
		h.ofKeyZero += change
		return h.ofKeyZero
	}
	if h.byKey == nil {
		h.byKey = map[int64]int{}
	}
	count := h.byKey[key] + change
	if h.byKey[key] = count; count == 0 {
		delete(h.byKey, key)
	}
	return count
}

// rowLock is a row's lock, as the server granted it to a transaction that is still open.
type rowLock struct {
	owner *attempt
	item  int
}

// recordRowLock ends the hold of the row's previous owner. A server releases a row before it answers the commit, at times long before.
func (a *attempt) recordRowLock(item int) {
	if a.request.Cart != nil && item != strategies.HottestItem {
		return
	}
	if last := a.dataset.lastRowLock; last.owner != nil && last.owner != a && last.item == item {
		last.owner.recordRowRelease()
	}
	a.dataset.lastRowLock = rowLock{a, item}
}

func (a *attempt) recordRowRelease() {
	if a.dataset.lastRowLock.owner == a {
		a.dataset.lastRowLock.owner = nil
	}
	if a.hold.isActive && !a.hold.isExternal {
		a.endHold()
	}
}
