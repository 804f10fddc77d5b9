package lane

import (
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/statement"
)

// A log keeps its first keptEventCount events, and the latest ones up to maxEventCount.
const keptEventCount, maxEventCount = 8, 64

// moment is a point in a lane's time, with what its finished commits have stored by then.
type moment struct {
	at time.Duration
	// sequence orders the moments that have the same time.
	sequence int64
	store    storeState
}

// storeState follows a dataset's counter from the commits that clients saw succeed, without a query.
type storeState struct{ stock, orderCount int }

// eventRole is what an event does to locks.
type eventRole uint8

const (
	plainEvent     eventRole = iota
	readEvent                // takes no lock
	rowLockEvent             // takes a row's lock if it succeeds, and may wait for it
	lockEvent                // the same for a mutex or a named lock
	leaseEvent               // takes or renews a Redis lock if it succeeds, without waiting
	waitEvent                // waits for a lock's release
	unlockEvent              // releases a lock outside the database
	transactionEnd           // releases the rows' locks
	faultEvent
)

// describeFunc returns an event's statement and result. Events are formatted only if their trace is looked at.
type describeFunc func(*statement.Display) (text, outcome string)

// event is a statement, a command or a step of the application.
type event struct {
	role           eventRole
	isSuccess      bool
	isSlow         bool // for its line of a script
	sent, answered moment
	// resource is the row's item or key, or the lock's key.
	resource int64
	lease    time.Duration
	fault    config.FaultKind
	line     int // in a script
	err      error
	describe describeFunc
}

// eventLog is the events of one try of an attempt; a retry starts a new one. It is immutable once it has ended.
type eventLog struct {
	client, instance int
	dataset          int // its number
	generation       int // of the tracer
	tryNumber        int
	startedAt        int64 // the sequence at which the first try began
	// previous is the try before this one. Earlier ones are dropped.
	previous *eventLog

	events       []event
	omittedCount int
	// pending is the locking statement that awaits its answer; its role is plainEvent if there is none.
	pending event

	// read is the stock that the try has read, or taken in Redis.
	read        stockRead
	committedAt int64 // the sequence of the successful commit's answer, or 0
	hasEnded    bool

	// Of a script: its session on the server, and the assertion that has failed.
	sessionID int64
	assertion *result.Finding
}

// stockRead identifies a ticket. Two purchases that overlap and commit with the same one prove a lost update.
type stockRead struct {
	item, remaining int
	sentAt          int64 // a sequence
}

func (g *eventLog) addEvent(e event) {
	if g.hasEnded { // a watchdog's renewal can outlast its request
		return
	}
	if len(g.events) == maxEventCount {
		const droppedCount = maxEventCount / 2
		g.events, g.omittedCount = slices.Delete(g.events, keptEventCount, keptEventCount+droppedCount), g.omittedCount+droppedCount
	}
	g.events = append(g.events, e)
}

// findOmittedEvents returns the range of events that a trace leaves out: the middle of a long series of
// tries for a Redis lock. count includes those that addEvent has dropped.
func (g *eventLog) findOmittedEvents() (from, to, count int) {
	const shownTailCount = 2
	acquiredIndex := slices.IndexFunc(g.events, func(e event) bool { return e.role == leaseEvent && e.isSuccess })
	if to = acquiredIndex - shownTailCount; to > 2 && g.events[0].role == leaseEvent && (g.omittedCount == 0 || to >= keptEventCount) {
		return 1, to, to - 1 + g.omittedCount
	}
	return keptEventCount, keptEventCount, g.omittedCount
}

// findAwaitedEvent returns the locking statement that was under way together with failed, or nil.
func (g *eventLog) findAwaitedEvent(failed *event) *event {
	if g.pending.role == rowLockEvent {
		return &g.pending
	}
	for i := len(g.events) - 1; i >= 0 && g.events[i].answered.sequence > failed.sent.sequence; i-- { // its answer may have overtaken the error
		if e := &g.events[i]; e.role == rowLockEvent && e.err == nil {
			return e
		}
	}
	return nil
}

// hasLocked reports whether the try has run a statement that can lock resource.
func (g *eventLog) hasLocked(resource int64) bool {
	return slices.ContainsFunc(g.events, func(e event) bool {
		return (e.role == rowLockEvent || e.role == readEvent) && e.err == nil && e.resource == resource
	})
}
