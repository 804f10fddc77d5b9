// Package script searches the interleavings of one lane of a SQL script on a real server. Each client has a connection,
// one statement is sent at a time, and the server is asked which statements wait.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/verify/schedule"
)

const (
	// StatementTimeout is the longest time for one step.
	StatementTimeout = 10 * time.Second
	// budgetGrace lets the schedule that runs at the end of the budget finish.
	budgetGrace = 3 * time.Second
	// maxRestarts is how often a search starts again after it has recorded a race's outcome that no replay reproduces.
	maxRestarts = 3
)

// These patterns are matched against SQL text. A false match costs time or a verdict of unknown, never a wrong verdict.
var (
	transactionTimePattern = regexp.MustCompile(`(?i)\b(now|current_time(stamp)?|localtime(stamp)?|transaction_timestamp)\b`)
	errorHandlerPattern    = regexp.MustCompile(`(?i)\bwhen\s+others\b|\b(deadlock_detected|transaction_rollback|40P01)\b`)
	plainBeginPattern      = regexp.MustCompile(`(?i)^((begin|start|set|session|work|transaction|isolation|level|read|(un)?committed|repeatable|serializable|only|write)\b[\s,]*)+$`)
)

// Config describes one cell.
type Config struct {
	Program *sqlscript.Program
	Lane    *sqlscript.Lane
	// Dump is the set-up file, and SourceTexts are the texts of the script and of that file.
	Dump        []*sqlscript.Statement
	SourceTexts [][]byte
	Params      []int64
	Isolation   config.Isolation

	ClientCount, ValueCount int
	// MaxRetries is how often an aborted request runs again.
	MaxRetries int
}

// inconclusiveError ends a search with the verdict unknown.
type inconclusiveError struct{ reason string }

func (e inconclusiveError) Error() string { return e.reason }

// searcher runs the schedules of one cell.
type searcher struct {
	Config
	*database
	cell     *result.VerifyCell
	deadline time.Time

	// areClientsSymmetric is true if exchanging two clients gives an equivalent schedule.
	areClientsSymmetric bool
	// isBeginObservable is true if another client could tell when a plain BEGIN was sent.
	isBeginObservable bool
	// usesTableLocks is true for MySQL's LOCK TABLES, whose locks a BEGIN releases.
	usesTableLocks bool
	// hasErrorHandler is true if the server's code may catch a deadlock error, which must then be a real one.
	hasErrorHandler bool

	// usualLatency is a moving average of the time of statements that were not blocked.
	usualLatency time.Duration

	// doubt is the first reason why a complete search would not prove that the lane holds.
	doubt string
	// firstAbort describes the first request that was aborted; hasCompletedRequest is true once any was not.
	firstAbort          string
	hasCompletedRequest bool
}

// Search runs the schedules of a cell in a sandbox of its own. It sets the cell's traces and flags and, where it cannot
// conclude, the verdict unknown with a reason. A fault of the script is a *sqlscript.Error.
func Search(ctx context.Context, opener backend.SandboxOpener, c Config, limits schedule.Config, cell *result.VerifyCell) (stats schedule.Stats, err error) {
	s := &searcher{Config: c, cell: cell, deadline: time.Now().Add(cmp.Or(limits.Budget, backend.Forever))}
	s.inspectText()
	sandbox, err := opener.OpenSandbox(ctx, c.Program.Database)
	if err != nil {
		return stats, s.absorbError(ctx, err)
	}
	s.database = &database{Sandbox: sandbox, config: &s.Config}
	if err = s.prepare(ctx, s.deadline.Add(budgetGrace)); err == nil {
		stats, err = s.searchSchedules(ctx, limits)
	}
	if err == nil && stats.Divergence == nil {
		s.qualifyVerdict(stats.IsComplete)
	}
	// After the loss of the server, the backend makes another attempt when it closes.
	if closeErr := sandbox.Close(); err == nil {
		err = closeErr
	}
	return stats, s.absorbError(ctx, err)
}

func (s *searcher) searchSchedules(ctx context.Context, limits schedule.Config) (schedule.Stats, error) {
	for restartCount := 0; ; restartCount++ {
		if limits.Budget > 0 {
			limits.Budget = max(1, time.Until(s.deadline))
		}
		stats, err := schedule.Search(ctx, limits, func(run *schedule.Run) error { return s.runSchedule(ctx, run) })
		if err != nil || stats.Divergence == nil || !stats.Divergence.FollowsRace || restartCount == maxRestarts {
			return stats, err
		}
	}
}

func (s *searcher) inspectText() {
	isMentioned := func(pattern *regexp.Regexp) bool { return slices.ContainsFunc(s.SourceTexts, pattern.Match) }
	isPostgres := s.Program.Database == sqlscript.Postgres
	s.areClientsSymmetric = !s.Program.UsesClientID
	s.usesTableLocks = !isPostgres && slices.ContainsFunc(s.Lane.Statements, func(statement *sqlscript.Statement) bool { return statement.Kind == sqlscript.KindTableLock })
	s.isBeginObservable, s.hasErrorHandler = s.usesTableLocks || isPostgres && isMentioned(transactionTimePattern), isPostgres && isMentioned(errorHandlerPattern)
	s.addDoubt(describeServerRandomness(s.Lane.Statements, slices.Concat(s.Dump, s.Lane.ListSetupStatements())))
}

func (s *searcher) addDoubt(reason string) { s.doubt = cmp.Or(s.doubt, reason) }

// qualifyVerdict keeps a search that found no violation from claiming more than it showed.
func (s *searcher) qualifyVerdict(isComplete bool) {
	if isComplete && !s.hasCompletedRequest {
		s.addDoubt("every request failed: " + s.firstAbort)
	}
	switch {
	case s.cell.Counterexample != nil:
	case s.doubt != "":
		s.cell.Verdict, s.cell.Reason = result.VerifyUnknown, s.doubt
	case len(s.Program.Invariants) == 0 && !s.Lane.UsesAssert:
		s.cell.Reason = result.NothingCheckedReason
	case slices.ContainsFunc(s.Lane.Statements, func(statement *sqlscript.Statement) bool { return statement.SetsIsolation }):
		s.cell.Reason = "the script sets its own isolation level"
	}
}

// absorbError turns an error that concerns only this cell into the verdict unknown.
func (s *searcher) absorbError(ctx context.Context, err error) error {
	inconclusive, isInconclusive := errors.AsType[inconclusiveError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case backend.GetErrorKind(err) == backend.ConnectionLost:
		lost, _ := errors.AsType[*backend.StatementError](err)
		inconclusive.reason = "the server was lost: " + format.ToSingleLine(lost.Error(), maxTextLength)
	case !isInconclusive:
		return err
	}
	if s.cell.Counterexample == nil {
		s.cell.Verdict, s.cell.Reason = result.VerifyUnknown, inconclusive.reason
	}
	return nil
}

// getStepTimeout returns how long a step that starts now may take.
func (s *searcher) getStepTimeout() time.Duration {
	return min(StatementTimeout, max(0, time.Until(s.deadline))+budgetGrace)
}

func (s *searcher) runSchedule(ctx context.Context, run *schedule.Run) error {
	if err := s.reset(ctx, s.deadline.Add(budgetGrace)); err != nil {
		return err
	}
	x := newExecution(ctx, s, run)
	defer x.close()
	if err := x.runSteps(); err != nil || x.hasDiverged {
		return err
	}
	violation, err := s.checkInvariants(ctx, time.Now().Add(s.getStepTimeout()))
	if violation != nil {
		keepShorter(&s.cell.Counterexample, x.trace.describeViolation(violation, x.clients))
	}
	return err
}

// keepShorter prefers the first among equals, which has the fewest switches.
func keepShorter(kept **result.Trace, candidate *result.Trace) {
	if *kept == nil || len(candidate.Steps) < len((*kept).Steps) {
		*kept = candidate
	}
}

// describeError names the line of a script's error.
func describeError(err error) string {
	if located, isLocated := errors.AsType[*sqlscript.Error](err); isLocated {
		return fmt.Sprintf("line %d: %s", located.Line, format.ToSingleLine(located.Err.Error(), maxTextLength))
	}
	return format.ToSingleLine(err.Error(), maxTextLength)
}
