package result

import (
	"time"
)

// TimelineRows is how many buyers the timeline follows.
const TimelineRows = 64

// Timeline is what the first buyers of a lane did lately, in the lane's own time. Treat it as immutable.
type Timeline struct {
	Now time.Duration
	// Rows has each buyer's spans, oldest first. Under open load, requests take the rows in turn.
	Rows [][]Span
}

// Span is an interval of one activity. It lasts until the next in its row, which may begin at the same time.
type Span struct {
	Start    time.Duration
	Activity Activity
}

// Activity is what a buyer is doing.
type Activity uint8

// The activities. The last three are idleness after a request that ended in that way.
const (
	AdmissionWait Activity = iota
	PoolWait
	LockWait
	Backoff
	Busy    // working or talking to a server, without the lock
	Holding // the same, with the lock or the row
	Bought
	SoldOut
	Failed
)
