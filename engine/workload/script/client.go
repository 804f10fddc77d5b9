package script

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sqlscript"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// clientPool implements strategies.Script. It keeps each client's variables from one request to the next.
type clientPool struct {
	dataset *dataset
	all     []*client
	// idle holds the clients that are not serving a request, by user. Open load has the one user -1.
	idle            map[int][]*client
	openClientCount int
	// takesSessionLocks is set if the script can hold a lock that a rollback does not release.
	takesSessionLocks bool
}

var sessionLockPattern = regexp.MustCompile(`(?i)\bget_lock\b|\bpg_(try_)?advisory_lock|^lock\s+tables?\b`)

// take adds a client if the user's is busy, as it is when its caller has timed out and sends again.
func (p *clientPool) take(user int) *client {
	if idle := p.idle[user]; len(idle) > 0 {
		p.idle[user] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	d := p.dataset
	if p.idle == nil {
		p.idle = map[int][]*client{}
		p.takesSessionLocks = slices.ContainsFunc(d.lane.Statements, func(s *sqlscript.Statement) bool { return sessionLockPattern.MatchString(s.Text) })
	}
	options := d.getOptions()
	if options.ClientID = user; user < 0 {
		options.ClientID = p.openClientCount
		p.openClientCount++
	}
	if _, isSecond := p.idle[user]; isSecond {
		options.Random = sqlscript.NewRandom(rand.New(rand.NewPCG(uint64(len(p.all)), uint64(d.seed))))
	} else {
		p.idle[user] = nil
	}
	c := &client{dataset: d, values: d.params.ScriptValues}
	c.interpreter, p.all = d.program.NewClient(d.lane, c, options), append(p.all, c)
	return c
}

// Serve implements strategies.Script.
func (p *clientPool) Serve(request *strategies.Request) error {
	c := p.take(request.Client)
	c.request, c.app, c.isRetry = request, request.App.(workload.SessionApp), false
	if c.values != request.ScriptValues {
		c.values = request.ScriptValues
		c.interpreter.SetParams(p.dataset.getOptions().Params)
	}
	err := request.RunWithRetries(c.runAttempt)
	p.idle[request.Client] = append(p.idle[request.Client], c)
	return err
}

// client implements sqlscript.Host for the request that it serves.
type client struct {
	dataset     *dataset
	interpreter *sqlscript.Client
	values      [strategies.MaxScriptValues]int64 // of the lane's parameters, when the interpreter last got them
	history     statementHistory

	request *strategies.Request
	app     workload.SessionApp
	// session is borrowed from the first statement until the attempt ends, since a session has state of its own.
	session workload.PooledSession
	isRetry bool
	// hostErr is what one of the client's methods returned to end the attempt.
	hostErr error
}

func (c *client) runAttempt() error {
	var outcome sqlscript.Outcome
	if c.hostErr = nil; c.isRetry {
		outcome = c.interpreter.RetryRequest()
	} else {
		outcome, c.isRetry = c.interpreter.RunRequest(), true
	}
	if c.session != nil {
		hasEndedEarly := outcome.Status != sqlscript.Committed && outcome.Status != sqlscript.Declined
		c.session.Return(hasEndedEarly && c.dataset.clients.takesSessionLocks)
		c.session = nil
	}
	switch outcome.Status {
	case sqlscript.Committed:
		return nil
	case sqlscript.Declined:
		return strategies.ErrSoldOut
	case sqlscript.RetryRequested:
		c.request.Record(strategies.Conflicted)
		return strategies.ErrConflict
	case sqlscript.AssertionFailed:
		c.dataset.failedAssertions++
		finding := newAssertionFinding(outcome.Assertion)
		c.dataset.addFinding(finding)
		c.app.RecordAssertion(finding)
		return strategies.ServerError
	}
	if c.hostErr == nil || backend.GetErrorKind(c.hostErr) == backend.InvalidStatement {
		c.app.ReportError(outcome.Err)
		return outcome.Err
	}
	return c.hostErr
}

func (c *client) setError(err error) error {
	c.hostErr = err
	return err
}

func (c *client) Execute(statement *sqlscript.Statement, sql string) (results []sqlscript.Result, err error) {
	if c.session == nil {
		if c.session, err = c.app.BorrowSession(); err != nil {
			return nil, c.setError(err)
		}
	}
	c.history.add(sentStatement{c.session.GetID(), statement.Line, sql})
	if results, err = c.session.Execute(statement, sql); err != nil && errors.Is(err, strategies.Deadlock) {
		c.dataset.deadlocks.record(c, c.dataset.clients.all)
	}
	return results, c.setError(err)
}

func (c *client) Rollback() error {
	if c.session == nil {
		return nil
	}
	return c.session.Rollback()
}

func (c *client) Sleep(duration time.Duration) error {
	return c.setError(c.request.Sleep(strategies.Working, duration))
}

func (c *client) Work() error {
	start := c.request.Now()
	return c.endCommand(`\work`, start, c.request.Work())
}

func (c *client) Lock(lock sqlscript.Lock) error {
	start := c.request.Now()
	return c.endCommand(`\lock `+lock.Strategy, start, c.request.AcquireLock(strategies.FindLock(lock.Strategy), lock.Key))
}

func (c *client) endCommand(text string, start time.Duration, err error) error {
	c.app.RecordCommand(c.interpreter.GetLine(), text, c.request.Now()-start, err)
	return c.setError(err)
}

func (c *client) Unlock(sqlscript.Lock) error {
	c.request.ReleaseLock()
	return nil
}
