package lane

import (
	"errors"
	"sync"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// recentPurchaseCount is how many purchases may overtake a stalled one before its lost update goes untraced.
const recentPurchaseCount = 2048

// tracer selects, from the logs of a lane's attempts, those that show a violation, a deadlock or two consecutive requests.
type tracer struct {
	lane     *Lane
	sequence int64
	// generation grows when the settings change. Logs of an earlier one are ignored.
	generation int
	// isFrozen keeps the selections, and leaves new attempts untraced.
	isFrozen bool

	purchases      [recentPurchaseCount]*eventLog // by their stockRead
	latestPurchase *eventLog
	// Redis last lost a decrement between these two sequences.
	lostFrom, lostUntil int64
	// sampleExpiresAt is when two requests that do not overlap may replace two that do.
	sampleExpiresAt time.Duration
	// pendingDeadlock waits for its logs to end. Finding a deadlock's other party scans every attempt, so nextDeadlockAt limits the rate.
	pendingDeadlock *selection
	nextDeadlockAt  time.Duration
	suspects        []deadlockSuspects // newest first

	selections [result.TraceKindCount]selection
	// published is nil for a selection that getTraces has not seen.
	published result.LaneTraces
}

// selection is the logs of a trace's clients; second may be nil.
type selection struct {
	first, second *eventLog
	finding       finding
}

// finding is why a selection was made.
type finding uint8

const (
	consecutiveRequests finding = iota
	lostUpdate
	strandedTicket
	failedAssertion
	deadlock
)

func (t *tracer) selectLogs(kind result.TraceKind, s selection) {
	t.selections[kind], t.published[kind] = s, nil
}

// restart drops the traces of the previous settings.
func (t *tracer) restart() {
	*t = tracer{lane: t.lane, sequence: t.sequence, generation: t.generation + 1}
}

func (t *tracer) getTraces(report *backend.Deadlock) result.LaneTraces {
	t.matchReport(report)
	for kind, selected := range t.selections {
		if selected.first != nil && t.published[kind] == nil {
			builder := newTraceBuilder(t.lane, selected)
			t.published[kind] = &result.LazyTrace{Load: sync.OnceValue(builder.buildTrace)}
		}
	}
	return t.published
}

// endLog takes the log of a try that is over.
func (t *tracer) endLog(log *eventLog) {
	log.hasEnded = true
	if d := t.pendingDeadlock; d != nil && d.first.hasEnded && (d.second == nil || d.second.hasEnded) {
		if d.second != nil || t.selections[result.DeadlockTrace].second == nil {
			t.selectLogs(result.DeadlockTrace, *d)
		}
		t.pendingDeadlock = nil
	}
	switch {
	case log.generation != t.generation:
	case log.assertion != nil:
		t.selectLogs(result.ViolationTrace, selection{first: log, finding: failedAssertion})
	case log.committedAt > 0:
		t.recordPurchase(log)
	case log.read.remaining > 0 && t.lane.strategy.Has(strategies.StockInRedis):
		// After a commit that was sent, the order may have been stored.
		if last := &log.events[len(log.events)-1]; last.role != transactionEnd && errors.Is(last.err, strategies.Crashed) {
			t.selectLogs(result.ViolationTrace, selection{first: log, finding: strandedTicket})
		}
	}
}

// recordSample prefers requests that overlap, because only they show a lock at work.
func (t *tracer) recordSample(earlier, later *eventLog) {
	const sampleLifetime = 3 * time.Second
	now := t.lane.Runtime.Now()
	if later.startedAt < earlier.committedAt {
		t.sampleExpiresAt = now + sampleLifetime
	} else if now < t.sampleExpiresAt {
		return
	}
	t.selectLogs(result.SampleTrace, selection{earlier, later, consecutiveRequests})
}

func (t *tracer) recordPurchase(log *eventLog) {
	if earlier := t.latestPurchase; earlier != nil && earlier.dataset == log.dataset {
		t.recordSample(earlier, log)
	}
	if t.latestPurchase = log; log.read.remaining == 0 {
		return
	}
	slot := &t.purchases[(log.read.item+log.read.remaining)%recentPurchaseCount]
	if earlier := *slot; earlier != nil && t.isLostUpdate(earlier, log) {
		t.selectLogs(result.ViolationTrace, selection{earlier, log, lostUpdate})
	}
	*slot = log
}

// isLostUpdate reports whether two purchases took the same ticket. A lost update can raise
// the stock, and so can a returned ticket, so the same number alone does not prove that.
func (t *tracer) isLostUpdate(a, b *eventLog) bool {
	switch {
	case a.dataset != b.dataset || a.read.item != b.read.item || a.read.remaining != b.read.remaining:
		return false
	case t.lane.strategy.Has(strategies.StockInRedis):
		return min(a.read.sentAt, b.read.sentAt) < t.lostUntil && t.lostFrom < max(a.read.sentAt, b.read.sentAt)
	}
	return a.read.sentAt < b.committedAt && b.read.sentAt < a.committedAt
}

// recordDeadlock starts the trace of the deadlock that has just ended the victim's statement.
func (t *tracer) recordDeadlock(victim *eventLog, failed *event) {
	now, isScript := t.lane.Runtime.Now(), victim.sessionID != 0
	if isScript && victim.generation == t.generation {
		t.recordSuspects(victim, failed)
	}
	if t.pendingDeadlock != nil || now < t.nextDeadlockAt || victim.generation != t.generation {
		return
	}
	t.nextDeadlockAt = now + result.SamplePeriod
	var other *eventLog
	if !isScript {
		other = t.findOtherParty(victim, failed)
	}
	t.pendingDeadlock = &selection{victim, other, deadlock}
}

// findOtherParty returns the try that had locked what the victim awaited, and awaited what the victim had locked, or nil.
func (t *tracer) findOtherParty(victim *eventLog, failed *event) *eventLog {
	for a := range t.lane.attempts.all {
		if a.traced == nil || a.traced.log == victim || a.traced.log.dataset != victim.dataset || !a.traced.log.hasLocked(failed.resource) {
			continue
		}
		if awaited := a.traced.log.findAwaitedEvent(failed); awaited != nil && victim.hasLocked(awaited.resource) {
			return a.traced.log
		}
	}
	return nil
}
