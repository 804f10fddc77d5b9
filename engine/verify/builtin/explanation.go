package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/result"
	"lockscope/engine/statement"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

var errReplayDiffers = errors.New("internal error: a replayed schedule did not repeat its violation")

func (r *recorder) buildCounterexample() (*result.Trace, error) {
	if len(r.steps) == 0 || !r.readings[len(r.steps)-1].IsViolated() {
		return nil, errReplayDiffers
	}
	final := r.readings[len(r.steps)-1]
	r.steps[r.findViolatingStep()].IsViolation = true
	var totals workload.AuditTotals
	totals.Update(workload.Findings{}, final, true)
	audit := totals.GetAudit()
	trace := &result.Trace{Steps: r.steps, Effect: "oversells", Explanation: r.explainViolation(audit)}
	switch {
	case audit.Stranded > 0:
		trace.Effect = "strands tickets"
	case audit.DoubleBooked > 0:
		trace.Effect = "books a seat twice"
	}
	orderNoun := "orders"
	if audit.Orders == 1 {
		orderNoun = "order"
	}
	change := fmt.Sprintf("fell from %d to %d", r.initialStock, final.Remaining)
	if final.Remaining >= r.initialStock {
		change = fmt.Sprintf("is still %d", final.Remaining)
	}
	trace.Finding = fmt.Sprintf("%s: %d %s, but the stock %s", audit.DescribeViolations(), audit.Orders, orderNoun, change)
	return trace, nil
}

// findViolatingStep returns the step from which the audit stays violated. A ticket that is taken before its order is
// stored is not lost until a later fault.
func (r *recorder) findViolatingStep() int {
	first := len(r.steps) - 1
	for first > 0 && r.readings[first-1].IsViolated() {
		first--
	}
	return max(first, slices.IndexFunc(r.steps, func(step result.TraceStep) bool { return step.Kind == result.FaultStep }))
}

func (r *recorder) explainViolation(audit result.Audit) string {
	if audit.Stranded > 0 {
		return cmp.Or(r.cause, "A request ended") + " between taking a ticket and committing its order, so that ticket is never sold."
	}
	cause := r.cause
	if cause == "" {
		cause = "Nothing keeps a second client out between the read and the write"
		if slices.ContainsFunc(r.steps, func(step result.TraceStep) bool { return len(step.Holders) > 1 }) && r.hasExternalLock {
			cause = "Each client holds a lock that does not exclude the other"
		}
	}
	for i, second := range r.committedWrites {
		for _, first := range r.committedWrites[:i] {
			if first.client != second.client && first.read.Item == second.read.Item && first.read.Remaining == second.read.Remaining {
				return fmt.Sprintf("%s, so %s %s.", cause, joinClientNames([]int{first.client, second.client}), describeSharedRead(first.read, audit))
			}
		}
	}
	return cause + ", so a ticket that has an order is back in the stock, to be sold again."
}

func describeSharedRead(read strategies.Row, audit result.Audit) string {
	if audit.DoubleBooked > 0 {
		return fmt.Sprintf("both found seat %d free and both ordered it", read.Item)
	}
	return fmt.Sprintf("both read a stock of %d and both wrote %d", read.Remaining, read.Remaining-1)
}

// buildDeadlockTrace ends the trace at the victim's error. Without one, the last step closed a cycle that nothing detects.
func (r *recorder) buildDeadlockTrace() (*result.Trace, error) {
	if len(r.steps) < 2 {
		return nil, errReplayDiffers
	}
	last := slices.IndexFunc(r.steps, func(step result.TraceStep) bool {
		return step.Kind == result.ErrorStep && step.Result == statement.DescribeError(strategies.Deadlock)
	})
	ending := "and nothing ends the wait"
	if last < 0 {
		last = len(r.steps) - 1
	} else {
		ending = "so the server rolls " + result.GetClientName(r.steps[last].Client) + " back"
	}
	r.steps[last].IsViolation = true
	waiters := joinClientNames(append([]int{r.steps[last].Client}, r.steps[last-1].Waiters...))
	return &result.Trace{
		Finding: "deadlock", Effect: "deadlocks", Steps: r.steps[:last+1],
		Explanation: fmt.Sprintf("%s wait for each other's locks, %s.", waiters, ending),
	}, nil
}

func joinClientNames(clients []int) string {
	slices.Sort(clients)
	var names []string
	for _, index := range slices.Compact(clients) {
		names = append(names, result.GetClientName(index))
	}
	return strings.Join(names, " and ")
}
