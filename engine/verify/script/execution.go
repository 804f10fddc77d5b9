package script

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
	"lockscope/engine/verify/schedule"
)

var hashSeed = maphash.MakeSeed()

// execution is one schedule.
type execution struct {
	*searcher
	ctx     context.Context
	run     *schedule.Run
	clients []*client
	// answers receives a client when its statement has returned.
	answers     chan *client
	lockHolders map[sqlscript.Lock]*client
	trace       traceBuilder
	stopWatch   func() bool

	// fatalErr is a fault of the script or of the server, which ends the search.
	fatalErr              error
	hasDiverged, isClosed bool
}

func newExecution(ctx context.Context, s *searcher, run *schedule.Run) *execution {
	x := &execution{searcher: s, ctx: ctx, run: run, answers: make(chan *client, s.ClientCount), lockHolders: map[sqlscript.Lock]*client{}}
	for index := range s.ClientCount {
		x.clients = append(x.clients, newClient(x, index))
	}
	x.stopWatch = context.AfterFunc(ctx, func() {
		for _, c := range x.clients {
			c.session.Close()
		}
	})
	return x
}

// close drops the session of a client that has not finished, which also ends its statement on the server.
func (x *execution) close() {
	x.isClosed = true
	x.stopWatch()
	for _, c := range x.clients {
		if c.state != finished && c.state != notStarted {
			c.session.Close()
			x.sessions[c.index] = nil
		}
	}
	for range x.selectClients(inFlight) {
		<-x.answers
	}
	for _, c := range x.clients {
		c.stop()
	}
}

func (x *execution) selectClients(states ...clientState) []*client {
	return slices.DeleteFunc(slices.Clone(x.clients), func(c *client) bool { return !slices.Contains(states, c.state) })
}

func (x *execution) chooseValue(count int) int {
	value, ok := x.run.ChooseValue(count)
	x.hasDiverged = x.hasDiverged || !ok
	return value
}

// listSteps lets symmetric clients start only in order.
func (x *execution) listSteps() (steps []schedule.Step) {
	for index, c := range x.clients {
		if c.state == readyToSend || c.state == readyToLock && x.lockHolders[c.lock] == nil ||
			c.state == notStarted && (index == 0 || !x.areClientsSymmetric || x.clients[index-1].state != notStarted) {
			steps = append(steps, schedule.Step{Client: index})
		}
	}
	return steps
}

func (x *execution) runSteps() (err error) {
	for err == nil && !x.hasDiverged && len(x.selectClients(finished)) < len(x.clients) {
		if steps := x.listSteps(); len(steps) == 0 {
			err = x.resolveStall()
		} else if index, ok := x.run.ChooseStep(steps); ok {
			err = x.takeStep(x.clients[steps[index].Client])
		} else {
			x.hasDiverged = true
		}
		err = cmp.Or(x.fatalErr, err)
	}
	return err
}

// takeStep sends the client's next statement. Taking a free \lock is part of that step: an earlier acquisition would
// only remove schedules, except one that deadlocks, for which a second \lock is a step of its own.
func (x *execution) takeStep(c *client) error {
	if c.state == notStarted {
		c.resume()
	}
	if c.state == readyToLock {
		if x.lockHolders[c.lock] != nil {
			x.recordLockWait(c)
			return nil
		}
		x.lockHolders[c.lock] = c
		x.finishLock(c)
	}
	if c.state != readyToSend || x.hasDiverged {
		return x.settle(nil)
	}
	c.state = inFlight
	go func() {
		c.results, c.err = c.session.Execute(c.statement, c.sql)
		x.answers <- c
	}()
	return x.settle(c)
}

func (x *execution) recordLockWait(c *client) {
	if !c.wasBlocked {
		c.wasBlocked = true
		x.addStep(c, result.TraceStep{Kind: result.BlockedStep, Statement: formatLock(`\lock`, c.lock), Line: c.line})
	}
}

func (x *execution) finishLock(c *client) {
	step := result.TraceStep{Kind: result.StatementStep, Statement: formatLock(`\lock`, c.lock), Result: "ok", Line: c.line}
	if c.err != nil {
		step.Kind, step.Result = result.ErrorStep, c.err.Error()
	}
	x.finishStep(c, step)
}

// finishStep records an answer, and lets the interpreter run to its next pause.
func (x *execution) finishStep(c *client, step result.TraceStep) {
	if c.wasBlocked && step.Kind == result.StatementStep {
		step.Kind = result.ResumedStep
	}
	c.wait, c.wasBlocked = nil, false
	index := x.addStep(c, step)
	switch backend.GetErrorKind(c.err) {
	case backend.DeadlockError:
		x.cell.Deadlock = true
		keepShorter(&x.cell.DeadlockTrace, x.trace.describeDeadlock(x.clients))
	case backend.SerializationFailure:
		x.cell.SerializationFailure = true
	case backend.ConstraintViolation:
		x.cell.ConstraintViolation = true
	}
	c.resume()
	x.trace.steps[index].Values = listValues(c)
}

// settle returns once every statement in flight is blocked and every answer has been processed. Answers are processed
// in a fixed order, whatever the order of their arrival. sender is the client whose statement has just been sent, or nil.
func (x *execution) settle(sender *client) error {
	for ; ; sender = nil {
		if waiterCount := len(x.selectClients(inFlight)); waiterCount > 2 || waiterCount == 2 && sender == nil {
			x.run.AllowRetry() // waiters that are released together race on the server
		}
		cycle, err := x.waitUntilBlocked(sender != nil)
		if err != nil {
			return err
		}
		// A deadlock's victim goes first, since its rollback is the cause of the other answers.
		answers := x.selectClients(answered)
		getRank := func(c *client) int {
			return slices.Index([]bool{backend.GetErrorKind(c.err) == backend.DeadlockError, c == sender, true}, true)
		}
		slices.SortStableFunc(answers, func(a, b *client) int { return getRank(a) - getRank(b) })
		if len(answers) > 0 && getRank(answers[0]) == 0 {
			x.run.AllowRetry() // between equal transactions, InnoDB's choice of a victim depends on timing
		}
		if sender != nil && (sender.state == inFlight || answers[0] != sender) {
			sender.wasBlocked = true
			x.addStep(sender, result.TraceStep{Kind: result.BlockedStep, Statement: formatSQL(sender.sql), Line: sender.line})
			x.run.Observe(fmt.Sprint("line ", sender.line), 0)
		}
		for _, c := range answers {
			x.run.Observe(fmt.Sprint("line ", c.line), hashAnswer(c))
			x.finishStep(c, newStatementStep(c.index, c.line, c.statement, c.sql, c.results, c.err))
		}
		switch {
		case x.hasDiverged || x.fatalErr != nil:
			return nil
		case len(answers) > 0: // a rollback may have released a waiter
		case len(cycle) == 0:
			return nil
		default:
			if err := x.abortVictim(cycle[x.chooseValue(len(cycle))]); err != nil {
				return err
			}
		}
	}
}

// hashAnswer leaves out text, so that a timestamp or a generated identifier may differ between replays.
// If such a value changes a branch or a row count, the next statement's hash differs.
func hashAnswer(c *client) uint64 {
	hash := maphash.Comparable(hashSeed, [2]int{c.index, c.line})
	if c.err != nil {
		return schedule.MixHash(hash, maphash.String(hashSeed, string(backend.GetErrorKind(c.err))))
	}
	for _, answer := range c.results {
		hash = schedule.MixHash(hash, uint64(answer.RowCount))
		for _, row := range answer.Rows {
			for _, value := range row {
				if value.Kind() != expr.Text {
					hash = schedule.MixHash(hash, maphash.String(hashSeed, value.String()))
				}
			}
		}
	}
	return hash
}

// recordOutcome reports whether the request was aborted in a way that an application retries.
func (x *execution) recordOutcome(c *client) (isRetryable bool) {
	outcome := c.outcome
	if x.isClosed {
		return false
	}
	kind := backend.GetErrorKind(outcome.Err)
	switch {
	case kind == backend.InvalidStatement, kind == backend.ConnectionLost:
		x.fatalErr = cmp.Or(x.fatalErr, outcome.Err)
		return false
	case outcome.CleanupErr != nil:
		x.fatalErr = cmp.Or(x.fatalErr, outcome.CleanupErr)
		return false
	case outcome.Status == sqlscript.Committed, outcome.Status == sqlscript.Declined:
		x.hasCompletedRequest = true
		return false
	case outcome.Status == sqlscript.AssertionFailed:
		x.addStep(c, newAssertionStep(outcome.Assertion))
		keepShorter(&x.cell.Counterexample, x.trace.describeAssertion(outcome.Assertion, c.index))
	case outcome.Status == sqlscript.RetryRequested:
		x.firstAbort = cmp.Or(x.firstAbort, fmt.Sprintf(`line %d: \retry`, outcome.Line))
		x.addStep(c, result.TraceStep{Kind: result.StatementStep, Statement: `\retry`, Line: outcome.Line, Result: "aborted"})
	default:
		x.firstAbort = cmp.Or(x.firstAbort, describeError(outcome.Err))
		if kind == "" { // the script could not continue, so what it would have done is not known
			x.addDoubt(describeError(outcome.Err))
		}
	}
	// An application releases its session's named locks when a request fails.
	x.fatalErr = cmp.Or(x.fatalErr, c.session.ResetState(x.ctx))
	return x.fatalErr == nil && !x.hasDiverged && (outcome.Status == sqlscript.RetryRequested ||
		slices.Contains([]backend.ErrorKind{backend.DeadlockError, backend.SerializationFailure, backend.LockTimeoutError}, kind))
}

// resolveStall handles a state in which no client can take a step.
func (x *execution) resolveStall() error {
	waiters := x.selectClients(readyToLock)
	if len(waiters) == 0 {
		// The blocker has finished, so only a timeout in the statement itself can end the wait.
		if !x.collectAnswers(stallTimeout) {
			return cmp.Or(x.ctx.Err(), error(inconclusiveError{
				fmt.Sprintf("line %d waits for a lock that a finished request still holds, and was cancelled", x.selectClients(inFlight)[0].line),
			}))
		}
		return x.settle(nil)
	}
	// No server can see a cycle that includes a \lock. It lasts until a waiter's wait-time expires.
	for _, c := range waiters {
		x.recordLockWait(c)
	}
	victim := waiters[x.chooseValue(len(waiters))]
	victim.err = errLockCycle
	x.finishLock(victim)
	return x.settle(nil)
}

var errLockCycle error = &backend.StatementError{Kind: backend.DeadlockError, Message: "deadlock: the wait times out"}
