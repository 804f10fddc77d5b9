package script

import (
	"errors"
	"iter"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
)

var (
	errScheduleEnded  = errors.New("the schedule has ended")
	rollbackStatement = &sqlscript.Statement{Index: -1, Text: "ROLLBACK", Kind: sqlscript.KindRollback, PartCount: 1}
)

// clientState says what a client needs in order to continue.
type clientState int

const (
	notStarted  clientState = iota
	readyToSend             // its next statement is known
	readyToLock             // its next command is \lock
	inFlight                // the server has its statement
	answered                // the answer has arrived, and the interpreter has not seen it
	finished
)

// client runs one request as a coroutine, which pauses wherever another client may go first.
// It implements sqlscript.Host and sqlscript.Random.
type client struct {
	x           *execution
	index       int
	session     backend.Session
	interpreter *sqlscript.Client
	resume      func() (struct{}, bool)
	stop        func()
	yield       func(struct{}) bool

	state     clientState
	statement *sqlscript.Statement
	sql       string
	line      int
	lock      sqlscript.Lock
	results   []sqlscript.Result
	err       error
	outcome   sqlscript.Outcome

	// wait is the server's latest report that the statement is blocked, or nil. wasBlocked is true once the trace shows a wait.
	wait       *backend.LockWait
	wasBlocked bool
	// unrecordedSteps were sent ahead of their turn, and enter the trace with the client's next step.
	unrecordedSteps []result.TraceStep
}

func newClient(x *execution, index int) *client {
	c := &client{x: x, index: index, session: x.sessions[index]}
	options := x.getOptions()
	options.ClientID, options.Random = index, c
	c.interpreter = x.Program.NewClient(x.Lane, c, options)
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		c.runRequest()
		c.state = finished
	})
	return c
}

func (c *client) runRequest() {
	c.outcome = c.interpreter.RunRequest()
	for retryCount := 0; c.x.recordOutcome(c) && retryCount < c.x.MaxRetries; retryCount++ {
		c.outcome = c.interpreter.RetryRequest()
	}
}

// pause returns c.err once the execution has performed what state asks for.
func (c *client) pause(state clientState) error {
	if c.x.isClosed {
		return errScheduleEnded
	}
	if c.state, c.line, c.err = state, c.interpreter.GetLine(), nil; !c.yield(struct{}{}) {
		return errScheduleEnded
	}
	return c.err
}

// Execute sends a plain BEGIN at once: it takes no lock and no snapshot, so its place in a schedule changes nothing.
func (c *client) Execute(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error) {
	isFirst := statement.Kind == sqlscript.KindBegin && !c.interpreter.IsTransactionOpen()
	if (isFirst || statement.Kind == sqlscript.KindSetting) && !c.x.isBeginObservable && plainBeginPattern.MatchString(sql) {
		c.results, c.err = c.session.Execute(statement, sql)
		c.unrecordedSteps = append(c.unrecordedSteps, newStatementStep(c.index, statement.Line, statement, sql, c.results, c.err))
		return c.results, c.err
	}
	if c.needsCommitStep(statement) {
		return c.executeWithCommitStep(statement, sql)
	}
	return c.executeStep(statement, sql)
}

func (c *client) executeStep(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error) {
	c.statement, c.sql = statement, sql
	err := c.pause(readyToSend)
	return c.results, err
}

// Rollback is a step of its own, unless an error has released the transaction's locks already.
func (c *client) Rollback() error {
	if c.x.isClosed {
		return errScheduleEnded
	}
	kind := backend.GetErrorKind(c.err)
	isServerError := kind != "" && c.statement != nil
	if isServerError && (c.x.Program.Database == sqlscript.Postgres || kind == backend.DeadlockError || kind == backend.ConnectionLost) {
		return c.session.Rollback()
	}
	_, err := c.Execute(rollbackStatement, rollbackStatement.Text)
	return err
}

func (c *client) Sleep(time.Duration) error { return nil }
func (c *client) Work() error               { return nil }

func (c *client) Lock(lock sqlscript.Lock) error {
	c.lock, c.statement = lock, nil
	return c.pause(readyToLock)
}

// Unlock takes no step: a later release would only remove schedules.
func (c *client) Unlock(lock sqlscript.Lock) error {
	delete(c.x.lockHolders, lock)
	c.x.addStep(c, result.TraceStep{Kind: result.StatementStep, Statement: formatLock(`\unlock`, lock), Result: "ok"})
	return nil
}

func (c *client) DrawValue(draw expr.Draw) int64 {
	values := draw.ListSpacedValues(c.x.ValueCount)
	return values[c.x.chooseValue(len(values))]
}

func (c *client) ChooseTransaction(lane *sqlscript.Lane) int {
	var indexes []int
	for index, transaction := range lane.Transactions {
		if transaction.Weight > 0 {
			indexes = append(indexes, index)
		}
	}
	return indexes[c.x.chooseValue(len(indexes))]
}
