package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
	scriptworkload "lockscope/engine/workload/script"
)

// The limits of a trace's texts.
const (
	maxTextLength  = 400
	maxValueLength = 40
	maxColumns     = 8
)

// traceBuilder holds the steps of a schedule so far.
type traceBuilder struct{ steps []result.TraceStep }

// addStep completes a step of c with the state of the locks, and returns its index.
func (x *execution) addStep(c *client, step result.TraceStep) int {
	step.Client, step.Values = c.index, listValues(c)
	for _, other := range x.clients {
		if other.wasBlocked {
			step.Waiters = append(step.Waiters, other.index)
			for _, blocker := range x.listBlockers(other) {
				step.Holders = append(step.Holders, blocker.index)
			}
		}
	}
	for _, holder := range x.lockHolders {
		step.Holders = append(step.Holders, holder.index)
	}
	slices.Sort(step.Holders)
	step.Holders = slices.Compact(step.Holders)
	for _, earlier := range c.unrecordedSteps {
		if earlier.Values = step.Values; len(x.trace.steps) > 0 {
			previous := x.trace.steps[len(x.trace.steps)-1]
			earlier.Holders, earlier.Waiters = previous.Holders, previous.Waiters
		}
		x.trace.steps = append(x.trace.steps, earlier)
	}
	c.unrecordedSteps, x.trace.steps = nil, append(x.trace.steps, step)
	return len(x.trace.steps) - 1
}

func listValues(c *client) (values []result.NamedValue) {
	for _, variable := range c.interpreter.ListVariables() {
		values = append(values, result.NamedValue{Name: variable.Name, Value: formatValue(variable.Value)})
	}
	return values
}

func formatValue(value expr.Value) string { return format.ToSingleLine(value.String(), maxValueLength) }

func formatValues(row []expr.Value) (texts []string) {
	for _, value := range row[:min(len(row), maxColumns)] {
		texts = append(texts, formatValue(value))
	}
	return texts
}

func formatSQL(sql string) string {
	return format.ToSingleLine(sql, maxTextLength)
}

func formatLock(command string, lock sqlscript.Lock) string {
	return fmt.Sprint(command, " ", lock.Strategy, " ", lock.Key)
}

func newStatementStep(clientIndex, line int, statement *sqlscript.Statement, sql string, results []sqlscript.Result, err error) result.TraceStep {
	step := result.TraceStep{Client: clientIndex, Kind: result.StatementStep, Statement: formatSQL(sql), Line: line, Result: "ok"}
	if statementErr, isStatementErr := errors.AsType[*backend.StatementError](err); isStatementErr {
		step.Kind, step.Result = result.ErrorStep, format.ToSingleLine(statementErr.Error(), maxTextLength)
		return step
	}
	switch last := results[len(results)-1]; {
	case len(last.Rows) == 1:
		step.Result = strings.Join(formatValues(last.Rows[0]), ", ")
	case statement.Kind == sqlscript.KindQuery, statement.Kind == sqlscript.KindWrite:
		step.Result = format.Count(last.RowCount, "row")
	}
	return step
}

func newAssertionStep(assertion *sqlscript.Assertion) result.TraceStep {
	return result.TraceStep{Kind: result.ErrorStep, Statement: formatSQL(`\assert ` + assertion.Text), Line: assertion.Line, Result: "false"}
}

// newTrace marks the last step that has a line, which the release of a lock has not.
func (b *traceBuilder) newTrace(finding, explanation string) *result.Trace {
	trace := &result.Trace{Finding: format.ToSingleLine(finding, maxTextLength), Explanation: explanation, Steps: slices.Clone(b.steps)}
	for index, step := range slices.Backward(trace.Steps) {
		if step.Line > 0 {
			trace.Steps[index].IsViolation = true
			break
		}
	}
	return trace
}

func (b *traceBuilder) describeAssertion(assertion *sqlscript.Assertion, clientIndex int) *result.Trace {
	return b.newTrace(`\assert `+assertion.String()+" is false",
		fmt.Sprintf("%s read values that the assertion on line %d forbids.", result.GetClientName(clientIndex), assertion.Line))
}

func (b *traceBuilder) describeViolation(violation *sqlscript.Violation, clients []*client) *result.Trace {
	endings := make([]string, len(clients))
	for index, c := range clients {
		endings[index] = result.GetClientName(index) + " was aborted"
		if status := c.outcome.Status; status == sqlscript.Committed || status == sqlscript.Declined {
			endings[index] = result.GetClientName(index) + " " + string(status)
		}
	}
	finding, evidence := scriptworkload.NewInvariantFinding(violation), "returns "+format.Count(violation.RowCount, "row")
	if violation.Assertion != nil {
		evidence = "fails its assertion"
	}
	trace := b.newTrace(finding.Text, fmt.Sprintf("%s; the invariant on line %d then %s.", format.JoinWords(endings, "and"), finding.Line, evidence))
	trace.Columns, trace.Rows = finding.Columns, finding.Rows
	return trace
}

// describeDeadlock takes the last step as the victim's error.
func (b *traceBuilder) describeDeadlock(clients []*client) *result.Trace {
	victim := b.steps[len(b.steps)-1].Client
	var waits []string
	for _, c := range clients {
		if c.wasBlocked || c.index == victim {
			waits = append(waits, fmt.Sprintf("%s waits on line %d", result.GetClientName(c.index), c.line))
		}
	}
	return b.newTrace("deadlock", fmt.Sprintf("%s, each for a lock that another holds, so %s is rolled back.", format.JoinWords(waits, "and"), result.GetClientName(victim)))
}
