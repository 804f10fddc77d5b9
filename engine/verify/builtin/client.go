package builtin

import (
	"errors"
	"hash/maphash"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/engine/statement"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

type clientStatus uint8

const (
	notStarted clientStatus = iota
	ready                   // before its next call
	running                 // between steps: blocked in a call
	ended
)

// client is one request. It wraps the lane's strategies.App, and stops before each call that another client can observe.
type client struct {
	strategies.App
	execution *execution
	index     int
	task      backend.Task
	status    clientStatus
	// history is the hash of every call and reply so far. The strategy is deterministic, so it stands for its stack.
	history uint64
	// historyBeforeDraw is the history without the latest random draw.
	historyBeforeDraw uint64
	// hasTurn lets a client's first step run through its first call.
	hasTurn bool
	// isBlocked is set once the trace shows the current call as blocked, and hasTimedOut if a timer then expires.
	isBlocked, hasTimedOut bool
	isReleasing            bool // the next call releases a Redis lock
	isCrashed              bool

	// clock advances only by this client's own timeouts and stalls. Clients may start at any time, so they share none.
	clock             time.Duration
	pollCount         int
	subscriptionCount int
	// lockCount counts the mutexes and named locks that it holds.
	lockCount     int
	inTransaction bool
	sale          strategies.SaleID // of its decrement
	claims        []claim
	watchdogs     []*watchdog
	// statement is the text of the current call, in a replay.
	statement string
}

func (c *client) isActive() bool { return c.status == ready || c.status == running }

// waitForTurn is a choice point: any other client may run before this one continues.
func (c *client) waitForTurn() {
	if !c.hasTurn && !c.isCrashed {
		c.status = ready
		c.task.Wait(backend.Forever)
		c.status = running
	}
	c.hasTurn = false
}

// endStep records a call that has not returned as blocked.
func (c *client) endStep() {
	c.hasTurn, c.hasTimedOut = false, false
	if c.status == running && !c.isBlocked {
		c.isBlocked = true
		c.execution.recordStep(c, result.BlockedStep, c.statement, "waits")
	}
}

func (c *client) crash() {
	if c.isActive() {
		c.isCrashed, c.lockCount = true, 0
		c.execution.harness.Crash(c.index)
	}
}

// end forgets how the request went, which no other client can observe.
func (c *client) end() {
	if !c.isCrashed {
		c.claims = nil
	}
	*c = client{execution: c.execution, index: c.index, status: ended, isCrashed: c.isCrashed, sale: c.sale, claims: c.claims}
}

// call is one call of a client, with arguments of type A and a reply of type R. The text is computed only in a replay.
type call[A, R comparable] struct {
	arguments A
	send      func() (R, error)
	format    func() string
	// describe may be nil for a reply of "ok".
	describe func(R) string
	// isQuiet leaves the call out of the trace unless it blocks.
	isQuiet bool
}

// noValue is the arguments or the reply of a call that has none.
type noValue struct{}

var historySeed = maphash.MakeSeed()

// performCall waits for the client's turn, sends the call, and adds it to the history and the trace.
func performCall[A, R comparable](c *client, next call[A, R]) (R, error) {
	x := c.execution
	c.history, c.historyBeforeDraw = schedule.MixHash(c.history, maphash.Comparable(historySeed, next.arguments)), 0
	if x.recorder != nil {
		c.statement = next.format()
	}
	c.waitForTurn()
	reply, err := next.send()
	c.history = schedule.MixHash(c.history, maphash.Comparable(historySeed, reply))
	kind, text := result.StatementStep, "ok"
	switch {
	case c.isCrashed || next.isQuiet && !c.isBlocked:
		return reply, err
	case err != nil:
		kind, text = result.ErrorStep, statement.DescribeError(err)
		c.history = schedule.MixHash(c.history, maphash.String(historySeed, text))
		x.recordFailure(err)
	case c.isBlocked:
		kind = result.ResumedStep
	}
	if x.recorder != nil && err == nil && next.describe != nil {
		text = next.describe(reply)
	}
	c.isBlocked = false
	x.recordStep(c, kind, c.statement, text)
	return reply, err
}

// performCommand is performCall for a call whose only reply is its error.
func performCommand[A comparable](c *client, arguments A, format func() string, send func() error) error {
	_, err := performCall(c, call[A, noValue]{arguments: arguments, format: format, send: func() (noValue, error) { return noValue{}, send() }})
	return err
}

func (x *execution) recordFailure(err error) {
	if errors.Is(err, strategies.Deadlock) {
		x.hasNewDeadlock = true
	}
	if errors.Is(err, strategies.SerializationFailure) && !x.isAbandoned {
		x.explorer.hasSerializationFailure = true
	}
}

func (c *client) Now() time.Duration { return c.clock }

func (c *client) DrawUniform() float64 {
	fraction := c.execution.drawFraction()
	c.historyBeforeDraw, c.history = c.history, schedule.MixHash(c.history, fraction)
	return float64(fraction) / (1 << fractionBits)
}

// Sleep takes no time, since the order of the steps already covers every length.
func (c *client) Sleep(phase strategies.Phase, length time.Duration) error {
	if phase == strategies.BackingOff {
		// A jitter's draw decides only this length, so all its values lead to one state.
		if length = c.execution.explorer.Params.Backoff; c.historyBeforeDraw != 0 {
			c.history = c.historyBeforeDraw
		}
	}
	c.spendTime(length)
	return c.App.Sleep(phase, 0) // which reports a crash
}

func (c *client) Work() error {
	if c.execution.isListing() {
		c.listWork()
	}
	return c.Sleep(strategies.Working, c.execution.explorer.Params.ComputeLongestWork())
}

func (c *client) Lock(mutex strategies.Mutex) error {
	return performCommand(c, mutex, func() string { return "lock the instance's mutex" }, func() error {
		err := c.App.Lock(mutex)
		if err == nil {
			c.lockCount++
		}
		return err
	})
}

func (c *client) Unlock(mutex strategies.Mutex) {
	c.execution.recordUnlock(c)
	_ = performCommand(c, mutex, func() string { return "unlock the instance's mutex" }, func() error {
		c.App.Unlock(mutex)
		c.lockCount--
		return nil
	})
}

// Borrow is a choice point only if the pool can run out. A request borrows two connections at most.
func (c *client) Borrow(pool strategies.Pool) (strategies.Conn, error) {
	var borrowed strategies.Conn
	var err error
	c.spendTime(c.execution.explorer.loadDelay)
	if e := c.execution.explorer; e.Params.Pool >= 2*e.Clients {
		borrowed, err = c.App.Borrow(pool)
	} else {
		_, err = performCall(c, call[strategies.Pool, noValue]{
			arguments: pool, isQuiet: true, format: func() string { return "borrow a connection" },
			send: func() (_ noValue, err error) {
				borrowed, err = c.App.Borrow(pool)
				return noValue{}, err
			},
		})
	}
	if err != nil {
		return nil, err
	}
	return &conn{borrowed, c}, nil
}

func (c *client) Return(borrowed strategies.Conn) { c.App.Return(borrowed.(*conn).borrowed) }
