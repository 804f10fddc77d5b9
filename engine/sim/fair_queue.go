package sim

import (
	"slices"
	"time"

	"lockscope/strategies"
)

// fairQueue models the list and the deadlines of Redisson's fair lock. Its scripts update every deadline in a loop; here
// one offset shifts them all, and the iterations are only counted.
type fairQueue struct {
	entries []*queueEntry
	byOwner map[int64]*queueEntry
	offset  time.Duration
}

type queueEntry struct {
	owner    int64
	deadline time.Duration // plus the queue's offset
}

// getHead removes expired waiters and returns the first remaining entry, or nil.
func (q *fairQueue) getHead(now time.Duration) *queueEntry {
	for len(q.entries) > 0 && q.entries[0].deadline+q.offset <= now {
		q.popHead()
	}
	if len(q.entries) == 0 {
		return nil
	}
	return q.entries[0]
}

func (q *fairQueue) popHead() {
	delete(q.byOwner, q.entries[0].owner)
	q.entries = q.entries[1:]
}

// acquire converts an unfair lock's result into the fair lock's result.
func (q *fairQueue) acquire(request strategies.LockRequest, unfair strategies.AcquireResult, now time.Duration) (result strategies.AcquireResult, steps int) {
	head := q.getHead(now)
	if unfair.Held && (head == nil || head.owner == request.Owner) {
		if head != nil {
			q.popHead()
		}
		q.offset -= request.Wait
		return unfair, len(q.entries)
	}
	if q.byOwner[request.Owner] != nil {
		return strategies.AcquireResult{TTL: max(0, unfair.TTL)}, 0
	}
	ttl := unfair.TTL
	if head != nil {
		ttl = q.entries[len(q.entries)-1].deadline + q.offset - now
	}
	if q.byOwner == nil {
		q.byOwner = map[int64]*queueEntry{}
	}
	last := &queueEntry{request.Owner, now + ttl + request.Wait - q.offset}
	q.entries, q.byOwner[request.Owner] = append(q.entries, last), last
	return strategies.AcquireResult{TTL: ttl}, 0
}

// removeWaiter removes the owner's entry, and moves later entries' deadlines forward by its wait time.
func (q *fairQueue) removeWaiter(request strategies.LockRequest) (steps int) {
	removed := q.byOwner[request.Owner]
	if removed == nil {
		return 0
	}
	index := slices.Index(q.entries, removed)
	q.offset -= request.Wait
	for _, ahead := range q.entries[:index] {
		ahead.deadline += request.Wait
	}
	copy(q.entries[1:], q.entries[:index])
	q.entries[0] = removed
	q.popHead()
	return len(q.entries) - index
}
