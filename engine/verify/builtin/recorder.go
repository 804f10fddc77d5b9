package builtin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"lockscope/engine/result"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// recorder collects the trace of a replay, and the facts that its explanation rests on.
type recorder struct {
	steps []result.TraceStep
	// readings holds the audit after each step.
	readings     []workload.Reading
	initialStock int
	// isListing is set if the steps are for ListStatements.
	isListing bool
	// hasExternalLock is set once a client holds a lock outside the rows. Holders then shows only such locks.
	hasExternalLock bool
	// cause is the first event that breaks an assumption, as a clause.
	cause string
	// pendingWrites are those of open transactions; committedWrites are in the order of their commits.
	pendingWrites, committedWrites []clientWrite
}

// clientWrite is a write of a value that was computed from read.
type clientWrite struct {
	client int
	read   strategies.Row
}

// recordStep adds a step to the trace. Outside a replay it only counts it.
func (x *execution) recordStep(c *client, kind result.StepKind, text, reply string) {
	r := x.recorder
	if x.traceLength++; r == nil {
		return
	}
	reading, _ := x.harness.Audit() // auditStore has reported any error during the search
	step := result.TraceStep{
		Client: c.index, Kind: kind, Statement: cmp.Or(text, "wait for admission"), Result: reply, Holders: x.listHolders(), Lease: x.computeLeaseShare(),
		Values: []result.NamedValue{
			{Name: "stock", Value: strconv.Itoa(reading.Remaining)}, {Name: "orders", Value: strconv.FormatInt(reading.Findings[workload.Orders], 10)},
		},
	}
	for _, other := range x.clients {
		if other.isBlocked && x.explorer.stepper.IsWaiting(other.task) {
			step.Waiters = append(step.Waiters, other.index)
		}
	}
	r.steps, r.readings, r.initialStock = append(r.steps, step), append(r.readings, reading), x.initialStock
}

// recordFault takes the cause as a clause with %s for the client's name.
func (x *execution) recordFault(c *client, event, cause string) {
	x.recordCause(c, cause)
	x.recordStep(c, result.FaultStep, event, "")
}

// recordEvent is recordFault for what happens by itself. cause may be empty.
func (x *execution) recordEvent(c *client, event, cause string) {
	x.recordCause(c, cause)
	x.recordStep(c, result.StatementStep, event, "")
}

func (x *execution) recordCause(c *client, cause string) {
	if r := x.recorder; r != nil && r.cause == "" && cause != "" {
		r.cause = fmt.Sprintf(cause, result.GetClientName(c.index))
	}
}

func (x *execution) recordUnlock(c *client) {
	if c.inTransaction {
		x.recordCause(c, "%s released the lock before its commit")
	}
}

func (x *execution) recordWrite(c *client, write strategies.Write) {
	if params := &x.explorer.laneParams; x.recorder != nil && params.Mistake == strategies.IgnoreLockResult && x.explorer.Strategy.CanMake(params.Mistake) {
		lockCount := c.lockCount
		for _, next := range c.claims {
			if next.isGranted {
				lockCount++
			}
		}
		if lockCount < params.CartSize {
			x.recordCause(c, "%s went on without the lock after its wait had timed out")
		}
	}
	if r := x.recorder; r != nil && write.Read.Remaining > 0 {
		next := clientWrite{c.index, write.Read}
		r.pendingWrites = slices.DeleteFunc(r.pendingWrites, func(old clientWrite) bool { return old.client == c.index && old.read.Item == write.Read.Item })
		r.pendingWrites = append(r.pendingWrites, next)
	}
}

func (x *execution) recordCommit(c *client) {
	if r := x.recorder; r != nil {
		for _, write := range r.pendingWrites {
			if write.client == c.index {
				r.committedWrites = append(r.committedWrites, write)
			}
		}
	}
}

func (x *execution) listHolders() (holders []int) {
	for _, c := range x.clients {
		if c.lockCount > 0 || c.findHeldClaim() != nil {
			holders, x.recorder.hasExternalLock = append(holders, c.index), true
		}
	}
	if x.recorder.hasExternalLock {
		return holders
	}
	for _, c := range x.clients {
		if slices.ContainsFunc(x.harness.ListConns(c.index), x.explorer.stepper.HoldsRowLock) {
			holders = append(holders, c.index)
		}
	}
	return holders
}

// computeLeaseShare returns the share of the holder's lease that is left, and 0 if a client has lost its lease and nobody holds one.
func (x *execution) computeLeaseShare() (share *float64) {
	for _, c := range x.clients {
		if held := c.findHeldClaim(); held != nil {
			return new(float64(held.remaining) / float64(held.request.Lease))
		}
		if slices.ContainsFunc(c.claims, func(lost claim) bool { return lost.isGranted }) {
			share = new(0.0)
		}
	}
	return share
}
