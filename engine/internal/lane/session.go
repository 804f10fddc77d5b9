package lane

import (
	"errors"
	"regexp"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// pooledSession is a conn to a dataset's sandbox. It implements workload.PooledSession.
type pooledSession conn

var failuresByKind = map[backend.ErrorKind]strategies.Failure{
	backend.DeadlockError: strategies.Deadlock, backend.SerializationFailure: strategies.SerializationFailure,
	backend.LockTimeoutError: strategies.LockTimeout, backend.ConstraintViolation: strategies.ConstraintViolation,
	backend.Cancelled: strategies.ServerError, backend.OtherError: strategies.ServerError,
}

// BorrowSession implements workload.SessionApp.
func (a *attempt) BorrowSession() (workload.PooledSession, error) {
	borrowed, err := a.Borrow(strategies.MainPool)
	if err != nil {
		return nil, err
	}
	return (*pooledSession)(borrowed.(*conn)), nil
}

// RecordCommand implements workload.SessionApp.
func (a *attempt) RecordCommand(line int, text string, elapsed time.Duration, err error) {
	a.recordCall(metrics.StatementID{Line: line, Index: -1}, text, elapsed, err, "")
}

// RecordAssertion implements workload.SessionApp. Only a trace needs it.
func (*attempt) RecordAssertion(result.Finding) {}

// ReportError implements workload.SessionApp.
func (a *attempt) ReportError(err error) { a.lane.recordServerError(err) }

func (a *attempt) recordCall(id metrics.StatementID, text string, elapsed time.Duration, err error, message string) {
	if a.period == nil {
		return
	}
	stats := a.period.GetStatement(id, text)
	if stats.RecordCall(elapsed); err == nil {
		return
	}
	if cause, isFailure := errors.AsType[strategies.Failure](err); isFailure {
		stats.RecordError(cause, message)
	}
}

func (s *pooledSession) GetID() int64 { return s.session.GetID() }

func (s *pooledSession) Return(mustClose bool) {
	s.isBroken = s.isBroken || mustClose
	s.attempt.Return((*conn)(s))
}

func (s *pooledSession) Execute(statement *sqlscript.Statement, sql string) (results []sqlscript.Result, err error) {
	a, phase := s.attempt, strategies.OnNetwork
	timing := a.lane.getStatementTiming(statement)
	if timing.takesLocks || statement.Kind == sqlscript.KindQuery && a.lane.params.LocksPlainReads() {
		phase = strategies.WaitingForLock
	}
	start := a.enterPhase(phase)
	serverErr := s.callServer(func() (err error) {
		results, err = s.session.Execute(statement, sql)
		return err
	})
	elapsed := a.enterPhase(strategies.OnNetwork) - start
	if phase == strategies.WaitingForLock {
		a.countAsNetworkTime(timing.estimateOwnTime(elapsed))
	}
	err, message := s.convertError(serverErr), ""
	if errors.Is(err, strategies.ServerError) || errors.Is(err, strategies.ConstraintViolation) {
		message = serverErr.Error()
	}
	a.recordCall(metrics.StatementID{Line: statement.Line, Index: statement.Index}, statement.Text, elapsed, err, message)
	return results, err
}

func (s *pooledSession) Rollback() error {
	err := s.convertError(s.callServer(s.session.Rollback))
	s.isBroken = s.isBroken || err != nil
	return err
}

func (s *pooledSession) callServer(call func() error) error {
	a := s.attempt
	if a.cancelReason != nil {
		return a.cancelReason
	}
	a.counts[metrics.SQLCalls]++
	return a.lane.scriptRuntime.RunBlocking(call)
}

// convertError counts a session's error, and returns the error that the script should get.
func (s *pooledSession) convertError(err error) error {
	a := s.attempt
	if err == nil || a.cancelReason != nil {
		return a.cancelReason
	}
	kind := backend.GetErrorKind(err)
	if cause, isFailure := failuresByKind[kind]; isFailure {
		a.countAbort(cause)
		return cause
	}
	if s.isBroken = true; kind != backend.InvalidStatement { // the script reports that with its line
		a.lane.recordServerError(err)
	}
	return err
}

// statementTiming tells a script statement's own time from its wait for locks, which a client cannot see.
type statementTiming struct {
	takesLocks bool
	shortest   time.Duration
}

var lockingReadPattern = regexp.MustCompile(`(?i)\bfor\s+(update|share|no\s+key|key\s+share)\b|\block\s+in\s+share\b|\bget_lock\b|\bpg_advisory`)

func (l *Lane) getStatementTiming(statement *sqlscript.Statement) *statementTiming {
	timing := l.statementTimings[statement]
	if timing == nil {
		kind := statement.Kind
		timing = &statementTiming{
			shortest:   config.MaxDuration,
			takesLocks: kind == sqlscript.KindWrite || kind == sqlscript.KindCall || kind == sqlscript.KindTableLock || lockingReadPattern.MatchString(statement.Text),
		}
		l.statementTimings[statement] = timing
	}
	return timing
}

// estimateOwnTime allows a few times the shortest call, which had warm caches. The rest counts as waiting.
func (t *statementTiming) estimateOwnTime(elapsed time.Duration) time.Duration {
	const usualSlowdown = 3
	t.shortest = min(t.shortest, elapsed)
	return min(elapsed, usualSlowdown*t.shortest)
}

// auditGracePeriod is how long an audit of a user's SQL may go on in a lane that has been aborted.
const auditGracePeriod = 5 * time.Second

// runInterruptibly runs a set-up or an audit. A user's SQL may never end, so that is interrupted once the lane stops.
func (m *datasetManager) runInterruptibly(d *dataset, gracePeriod time.Duration, operation func() error) error {
	if d.sandbox == nil {
		return operation()
	}
	isDone := false
	m.Runtime.Go(func(task backend.Task) {
		m.WaitUntil(task, backend.Forever, func() bool { return isDone || m.abortReason != nil || m.isClosed })
		if !m.WaitUntil(task, gracePeriod, func() bool { return isDone }) {
			d.sandbox.Interrupt()
		}
	})
	err := operation()
	isDone = true
	m.Notify()
	return err
}
