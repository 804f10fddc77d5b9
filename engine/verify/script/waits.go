package script

import (
	"fmt"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/sqlscript"
)

// These delays only space the probes. A statement is blocked when the server says so, however long it has run.
const (
	firstProbeDelay = 500 * time.Microsecond
	maxProbeDelay   = 20 * time.Millisecond
	// stallTimeout is how long the server has to resolve a cycle of waits. InnoDB looks for one at least every second.
	stallTimeout = 2 * time.Second
)

// collectAnswers waits up to timeout for an answer, takes all that have arrived, and reports whether there was one.
func (x *execution) collectAnswers(timeout time.Duration) (hasAnswer bool) {
	if timeout > 0 {
		select {
		case c := <-x.answers:
			c.state, hasAnswer = answered, true
		case <-time.After(timeout):
		}
	}
	for ; len(x.answers) > 0; hasAnswer = true {
		(<-x.answers).state = answered
	}
	return hasAnswer
}

// probeWaits returns the clients whose statement runs without waiting.
func (x *execution) probeWaits() (running []*client, _ error) {
	ids := make([]int64, len(x.clients))
	for index, c := range x.clients {
		ids[index] = c.session.GetID()
	}
	senders := x.selectClients(inFlight)
	waits, err := x.ListLockWaits(x.ctx, ids, len(senders))
	for _, c := range senders {
		if index := slices.IndexFunc(waits, func(wait backend.LockWait) bool { return wait.SessionID == ids[c.index] }); index >= 0 {
			c.wait = &waits[index]
		} else {
			c.wait, running = nil, append(running, c)
		}
	}
	return running, err
}

// waitUntilBlocked returns when one probe, during which no answer arrived, shows that every statement in flight is blocked.
// It returns the clients of a deadlock if the caller must choose the victim.
func (x *execution) waitUntilBlocked(hasNewStatement bool) (cycle []*client, _ error) {
	start, timeout, delay := time.Now(), x.getStepTimeout(), time.Duration(0)
	if hasNewStatement {
		if delay = x.getFirstProbeDelay(); len(x.selectClients(notStarted, finished)) == len(x.clients)-1 {
			delay = maxProbeDelay // no other request is under way
		}
	}
	var blockedSince time.Time
	for ; len(x.selectClients(inFlight)) > 0; delay = min(max(2*delay, firstProbeDelay), maxProbeDelay) {
		for x.collectAnswers(delay) {
			// The end of a transaction usually releases the waiters, whose answers make a probe unnecessary.
			if blockedSince, delay = (time.Time{}), 0; len(x.selectClients(inFlight)) > 0 && slices.ContainsFunc(x.selectClients(answered), hasEndedTransaction) {
				delay = x.getFirstProbeDelay()
			}
		}
		if len(x.selectClients(inFlight)) == 0 {
			break
		}
		running, err := x.probeWaits()
		switch {
		case err != nil:
			return nil, err
		case len(x.answers) > 0:
			continue
		case len(running) > 0 && time.Since(start) > timeout:
			return nil, inconclusiveError{fmt.Sprintf("line %d did not end within %s, and was cancelled", running[0].line, format.Duration(timeout.Round(time.Second)))}
		case len(running) > 0:
			blockedSince = time.Time{}
			continue
		case blockedSince.IsZero():
			blockedSince = time.Now()
		}
		cycle = x.findCycle()
		if time.Since(blockedSince) >= x.getConfirmationTime(cycle) {
			return cycle, nil
		}
		if len(cycle) > 0 {
			x.run.AllowRetry() // the server's choice of a victim may depend on timing
		}
	}
	if hasNewStatement && blockedSince.IsZero() {
		x.usualLatency += (time.Since(start) - x.usualLatency) / 8
	}
	return nil, nil
}

// getFirstProbeDelay grows with the server's latency, because on a busy machine an early probe only takes CPU time from the statement.
func (x *execution) getFirstProbeDelay() time.Duration {
	return min(max(2*x.usualLatency, firstProbeDelay), maxProbeDelay)
}

// hasEndedTransaction takes a client whose answer has arrived.
func hasEndedTransaction(c *client) bool {
	return c.statement.Kind == sqlscript.KindCommit || c.statement.Kind == sqlscript.KindRollback || backend.GetErrorKind(c.err) == backend.DeadlockError
}

// getConfirmationTime returns how long the waits must last before they are taken as final.
func (x *execution) getConfirmationTime(cycle []*client) time.Duration {
	waiters := x.selectClients(inFlight)
	switch {
	// PostgreSQL would find the cycle after deadlock_timeout, and abort whichever waiter looks first. Cancelling each
	// in turn takes no time and covers both. A cycle through a queue is left to the server, which may reorder the queue.
	case len(cycle) > 0 && x.Program.Database == sqlscript.Postgres && !x.hasErrorHandler && !slices.ContainsFunc(cycle, func(c *client) bool { return c.wait.IsQueued }):
		return 0
	case len(cycle) > 0:
		return stallTimeout + x.GetInfo().DeadlockTimeout.Duration()
	case slices.ContainsFunc(waiters, func(c *client) bool { return c.wait.MayBeStale || len(waiters) > 1 && len(c.wait.BlockerIDs) == 0 }):
		return maxProbeDelay
	}
	return 0
}

// listBlockers returns the clients that c waits for. Where the server names none, any client under way may be one.
func (x *execution) listBlockers(c *client) []*client {
	return slices.DeleteFunc(slices.Clone(x.clients), func(other *client) bool {
		switch {
		case c.state == readyToLock:
			return x.lockHolders[c.lock] != other
		case c.wait == nil || len(c.wait.BlockerIDs) == 0:
			return other == c || other.state == notStarted || other.state == finished
		}
		return !slices.Contains(c.wait.BlockerIDs, other.session.GetID())
	})
}

// findCycle returns the clients that wait on the server, directly or not, for themselves.
func (x *execution) findCycle() []*client {
	return slices.DeleteFunc(x.selectClients(inFlight), func(start *client) bool {
		var reached []*client
		for queue := []*client{start}; len(queue) > 0; queue = queue[1:] {
			blockers := x.listBlockers(queue[0])
			if len(queue[0].wait.BlockerIDs) == 0 && slices.ContainsFunc(blockers, func(c *client) bool { return c.state != inFlight }) {
				continue // the unnamed blocker may be the one that can still proceed
			}
			for _, blocker := range blockers {
				if blocker.state == inFlight && !slices.Contains(reached, blocker) {
					reached, queue = append(reached, blocker), append(queue, blocker)
				}
			}
		}
		return !slices.Contains(reached, start)
	})
}

// abortVictim cancels a statement of a deadlock, and gives it the error with which the server would have ended it.
func (x *execution) abortVictim(victim *client) error {
	if err := victim.session.Cancel(x.ctx); err != nil {
		return err
	}
	for victim.state == inFlight {
		if !x.collectAnswers(StatementTimeout) {
			return inconclusiveError{fmt.Sprintf("line %d is in a deadlock, and could not be cancelled", victim.line)}
		}
	}
	switch {
	case backend.GetErrorKind(victim.err) == backend.ConnectionLost:
	case x.Program.Database == sqlscript.Postgres:
		victim.err = &backend.StatementError{Kind: backend.DeadlockError, Code: "40P01", Message: "deadlock detected"}
	default:
		victim.err = errLockCycle
	}
	return nil
}
