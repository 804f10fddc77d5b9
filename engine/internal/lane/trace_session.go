package lane

import (
	"slices"
	"strings"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/statement"
	"lockscope/engine/workload"
)

// The limits of a script's text in a trace, which a recording must hold.
const maxStatementLength, maxResultLength = 600, 80

// tracedSession logs a script's statements. Which rows they lock is not known.
type tracedSession struct {
	workload.PooledSession
	app    *tracedApp
	isOpen bool // a transaction
}

// BorrowSession implements workload.SessionApp.
func (t *tracedApp) BorrowSession() (workload.PooledSession, error) {
	session, err := t.attempt.BorrowSession()
	if err != nil {
		return nil, err
	}
	t.log.sessionID = session.GetID()
	return &tracedSession{PooledSession: session, app: t}, nil
}

// RecordCommand implements workload.SessionApp. It gives the command's events their line.
func (t *tracedApp) RecordCommand(line int, text string, elapsed time.Duration, err error) {
	t.attempt.RecordCommand(line, text, elapsed, err)
	for i := len(t.log.events) - 1; i >= 0 && t.log.events[i].line == 0 && t.log.events[i].sent.at >= t.Now()-elapsed; i-- {
		t.log.events[i].line = line
	}
}

// RecordAssertion implements workload.SessionApp.
func (t *tracedApp) RecordAssertion(finding result.Finding) {
	e := t.startEvent(plainEvent, 0)
	e.line, t.log.assertion = finding.Line, &finding
	_ = t.endEvent(e, false, nil, describeAs(`\assert `+finding.Text, "false")) // there is no error
}

func (s *tracedSession) Execute(sent *sqlscript.Statement, sql string) ([]sqlscript.Result, error) {
	t, role := s.app, plainEvent
	timing := t.lane.getStatementTiming(sent)
	switch {
	case sent.Kind == sqlscript.KindCommit || sent.Kind == sqlscript.KindRollback:
		role, s.isOpen = transactionEnd, false
	case sent.Kind == sqlscript.KindBegin:
		s.isOpen = true
	case timing.takesLocks || sent.Kind == sqlscript.KindQuery && t.lane.params.LocksPlainReads():
		role = rowLockEvent
	}
	e := t.startEvent(role, 0)
	e.line, t.log.pending.line = sent.Line, sent.Line
	results, err := s.PooledSession.Execute(sent, sql)
	elapsed := t.Now() - e.sent.at
	e.isSlow = elapsed > timing.estimateOwnTime(elapsed)
	if err == nil && !s.isOpen && sent.Kind != sqlscript.KindRollback {
		t.log.committedAt = t.takeMoment().sequence
	}
	var last sqlscript.Result
	if len(results) > 0 {
		last = results[len(results)-1]
	}
	outcome := describeScriptResult(sent.Kind, last) // now, because the session reuses its rows
	return results, t.endEvent(e, s.isOpen && last.RowCount > 0, err, func(*statement.Display) (string, string) {
		return format.ToSingleLine(sql, maxStatementLength), outcome
	})
}

func (s *tracedSession) Rollback() error {
	e := s.app.startEvent(transactionEnd, 0)
	s.isOpen = false
	return s.app.endEvent(e, false, s.PooledSession.Rollback(), describeRollback)
}

func describeScriptResult(kind sqlscript.Kind, last sqlscript.Result) string {
	if last.RowCount == 1 && len(last.Rows) == 1 {
		values := make([]string, len(last.Rows[0]))
		for i, value := range last.Rows[0] {
			values[i] = value.String()
		}
		return format.ToSingleLine(strings.Join(values, ", "), maxResultLength)
	}
	if kind == sqlscript.KindQuery || kind == sqlscript.KindWrite {
		return format.Count(last.RowCount, "row")
	}
	return ""
}

// deadlockSuspects are the tries of a script that were waiting when one of them was rolled back.
type deadlockSuspects struct {
	victim *eventLog
	others []*eventLog
}

// recordSuspects keeps the latest deadlocks, until the server's report says which sessions were in one.
func (t *tracer) recordSuspects(victim *eventLog, failed *event) {
	const maxDeadlocks, maxSuspects = 16, 200
	suspects := deadlockSuspects{victim: victim}
	for a := range t.lane.attempts.all {
		if a.traced != nil && a.traced.log != victim && a.traced.log.findAwaitedEvent(failed) != nil && len(suspects.others) < maxSuspects {
			suspects.others = append(suspects.others, a.traced.log)
		}
	}
	t.suspects = slices.Insert(t.suspects[:min(len(t.suspects), maxDeadlocks-1)], 0, suspects)
}

// matchReport selects the suspects that the server's report names. report may be nil.
func (t *tracer) matchReport(report *backend.Deadlock) {
	if report == nil || len(report.Transactions) != 2 {
		return
	}
	isReported := func(log *eventLog, isRolledBack bool) bool {
		return log.hasEnded && slices.ContainsFunc(report.Transactions, func(party backend.DeadlockTransaction) bool {
			return party.SessionID == log.sessionID && party.RolledBack == isRolledBack && slices.ContainsFunc(log.events, func(e event) bool { return e.line == party.Line })
		})
	}
	for i, suspects := range t.suspects {
		if index := slices.IndexFunc(suspects.others, func(log *eventLog) bool { return isReported(log, false) }); index >= 0 && isReported(suspects.victim, true) {
			t.selectLogs(result.DeadlockTrace, selection{suspects.victim, suspects.others[index], deadlock})
			t.suspects = t.suspects[:i]
			return
		}
	}
}
