package lane

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/statement"
	"lockscope/strategies"
)

// traceBuilder merges ended logs into one trace. It shares nothing mutable with the lane, so any goroutine may use it.
type traceBuilder struct {
	selection
	params   config.Params
	strategy *strategies.Strategy
	// waitThreshold is the duration from which a locking statement has evidently waited.
	waitThreshold time.Duration
}

// entry is an event at its position in the trace. An event that waits has two.
type entry struct {
	*event
	log    *eventLog
	client int
	kind   result.StepKind
	moment
}

func newTraceBuilder(l *Lane, s selection) *traceBuilder {
	return &traceBuilder{s, l.params, l.strategy, 5*l.plainStatementTime + 2*max(l.database.Commit, l.params.Commit)}
}

func (b *traceBuilder) buildTrace() *result.Trace {
	logs := slices.DeleteFunc([]*eventLog{b.first, b.second}, func(log *eventLog) bool { return log == nil })
	var entries []entry
	for client, log := range logs {
		if log.previous != nil && b.finding == consecutiveRequests {
			entries = appendEntries(entries, client, log.previous)
		}
		entries = appendEntries(entries, client, log)
	}
	entries = b.orderEntries(entries)
	if entries[0].client == 1 { // the client that starts is A
		slices.Reverse(logs)
		for i := range entries {
			entries[i].client = 1 - entries[i].client
		}
	}
	trace := &result.Trace{Steps: b.buildSteps(entries)}
	for _, log := range logs {
		trace.Clients = append(trace.Clients, describeClient(log))
	}
	b.explainFinding(trace, entries)
	return trace
}

func describeClient(log *eventLog) string {
	text := fmt.Sprintf("user %d, server %d", log.client+1, log.instance+1)
	if log.tryNumber > 1 {
		text += fmt.Sprintf(", try %d", log.tryNumber)
	}
	return text
}

func appendEntries(entries []entry, client int, log *eventLog) []entry {
	addEntry := func(e *event, kind result.StepKind) {
		entries = append(entries, entry{e, log, client, kind, e.answered})
	}
	from, to, omittedCount := log.findOmittedEvents()
	for i := range log.events {
		e := &log.events[i]
		if i == from && omittedCount > 0 {
			at := log.events[i-1].answered
			addEntry(&event{sent: at, answered: at, describe: describeAs(fmt.Sprintf("(%d more steps)", omittedCount), "")}, result.StatementStep)
		}
		if i >= from && i < to {
			continue
		}
		switch {
		case e.role == faultEvent:
			addEntry(e, result.FaultStep)
		case e.err != nil:
			addEntry(e, result.ErrorStep)
		default:
			addEntry(e, result.StatementStep)
		}
		if expiry := findExpiry(log.events[i:]); expiry != nil {
			addEntry(expiry, result.FaultStep)
		}
	}
	return entries
}

// findExpiry returns an event for the end of the lease that events[0] took, if that came before its release or renewal.
func findExpiry(events []event) *event {
	taken := &events[0]
	if taken.role != leaseEvent || !taken.isSuccess {
		return nil
	}
	at := moment{at: taken.sent.at + taken.lease}
	for _, next := range events[1:] {
		if next.sent.at > at.at || next.answered.at > at.at && next.role != unlockEvent {
			return &event{role: faultEvent, resource: taken.resource, lease: taken.lease, sent: at, answered: at, describe: describeAs("the lease runs out", "")}
		}
		if next.fault == config.LoseKey || next.resource == taken.resource && (next.role == unlockEvent || next.role == leaseEvent) {
			break
		}
	}
	return nil
}

// canRelease reports whether e ends the kind of lock that other takes or waits for.
func (e *event) canRelease(other *event) bool {
	if other.role == rowLockEvent || other.role == readEvent {
		return e.role == transactionEnd
	}
	return e.role == unlockEvent
}

func (e *event) canWait() bool {
	return e.role == rowLockEvent || e.role == lockEvent || e.role == waitEvent
}

// orderEntries sorts the entries as the servers saw them, as far as the clients can tell, and splits those that waited.
func (b *traceBuilder) orderEntries(entries []entry) []entry {
	for i := range entries {
		e := entries[i]
		var release *entry // by the other client, sent while e was under way
		for j := range entries {
			if other := &entries[j]; other.client != e.client && other.canRelease(e.event) && other.sent.sequence < e.answered.sequence && other.answered.sequence > e.sent.sequence {
				release = other
			}
		}
		isStaleRead := e.role == readEvent && (release == nil || e.log.read.remaining >= release.log.read.remaining)
		if isStaleRead {
			entries[i].moment = e.sent
		} else if release != nil && release.sequence > e.sequence && (e.role == readEvent || e.canWait() && e.err == nil || e.role == leaseEvent && e.isSuccess) {
			// A server releases a lock before it answers the release.
			release.at, release.sequence = e.at, e.sequence-1
		}
		hasWaited := e.answered.at-e.sent.at > b.waitThreshold || e.role == waitEvent || release != nil && release.sent.sequence > e.sent.sequence && release.log.hasTaken(e.event)
		if e.role == rowLockEvent && e.line > 0 { // a script's statement may be slow by itself
			hasWaited = e.isSlow && (release != nil || e.err != nil)
		}
		if e.canWait() && hasWaited {
			if e.err == nil {
				entries[i].kind = result.ResumedStep
			}
			entries = append(entries, entry{e.event, e.log, e.client, result.BlockedStep, e.sent})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.sequence, b.sequence)) })
	return entries
}

// hasTaken reports whether the log had taken the lock of requested before that was answered.
func (g *eventLog) hasTaken(requested *event) bool {
	return slices.ContainsFunc(g.events, func(e event) bool {
		return e.role == requested.role && e.isSuccess && e.resource == requested.resource && e.answered.sequence < requested.answered.sequence
	})
}

func (b *traceBuilder) buildSteps(entries []entry) (steps []result.TraceStep) {
	display, latest := statement.NewDisplay(&b.params), entries[0].moment
	locks := lockState{showsRows: !slices.ContainsFunc(entries, func(e entry) bool { return e.role == lockEvent || e.role == leaseEvent })}
	for _, e := range entries {
		step := result.TraceStep{Client: e.client, Kind: e.kind, Line: e.line, At: new(format.ToMillis(e.at - entries[0].at))}
		step.Statement, step.Result = e.describe(display)
		seen := e.answered
		if e.kind == result.BlockedStep {
			step.Result, seen = "", e.sent
		} else if e.err != nil {
			step.Result = describeError(e.err)
		}
		if seen.sequence > latest.sequence && e.role != readEvent {
			latest = seen
		}
		locks.applyEntry(&e, &step)
		step.Values = b.listValues(latest.store)
		steps = append(steps, step)
	}
	return steps
}

// describeError omits the text of a server's error, which can name an address or an account.
func describeError(err error) string {
	if isFailure(err) || errors.Is(err, errStopped) {
		return statement.DescribeError(err)
	}
	return "server error"
}

func (b *traceBuilder) listValues(store storeState) []result.NamedValue {
	if b.params.Workload != strategies.Tickets {
		return nil
	}
	values := []result.NamedValue{{Name: "stock", Value: strconv.Itoa(store.stock)}, {Name: "orders", Value: strconv.Itoa(store.orderCount)}}
	if b.params.Stock != strategies.Counter || b.params.HasSeveralItems() || b.strategy.Has(strategies.StockInRedis) {
		return values[1:]
	}
	return values
}

// explainFinding sets the trace's texts, and marks the step that goes wrong.
func (b *traceBuilder) explainFinding(trace *result.Trace, entries []entry) {
	markLast := func(isCause func(e entry) bool) (clientName string) {
		for i, e := range slices.Backward(entries) {
			if e.kind != result.BlockedStep && isCause(e) {
				trace.Steps[i].IsViolation = true
				return result.GetClientName(e.client)
			}
		}
		return ""
	}
	switch read := b.first.read; b.finding {
	case lostUpdate:
		markLast(func(e entry) bool { return e.role == transactionEnd })
		trace.Finding = fmt.Sprintf("Both read %d and both wrote %d: two orders, but the stock fell by one", read.remaining, read.remaining-1)
		trace.Explanation = explainOverlap(entries)
		if b.params.Mistake == strategies.IgnoreLockResult && (!b.first.hasAcquired(read.item, &b.params) || !b.second.hasAcquired(read.item, &b.params)) {
			trace.Explanation = "A wait for the lock timed out, and that client went on without it."
		}
		if b.params.Stock == strategies.Seats {
			trace.Finding = fmt.Sprintf("Both saw seat %d free and both took it: two orders for one seat", read.item)
		} else if b.strategy.Has(strategies.StockInRedis) {
			trace.Finding = fmt.Sprintf("Both took ticket %d: two orders, but the stock fell by one", read.remaining)
			trace.Explanation = "Between their two commands, Redis lost a decrement."
		}
		if b.params.HasSeveralItems() {
			trace.Finding = fmt.Sprintf("Item %d. %s", read.item, trace.Finding)
		}
	case strandedTicket:
		markLast(func(e entry) bool { return e.err != nil })
		trace.Finding, trace.Explanation = "A ticket is stranded: the stock fell by one, with no order", "A took it in Redis, and crashed before it could order it or give it back."
	case failedAssertion:
		assertion := b.first.assertion
		markLast(func(e entry) bool { return e.line == assertion.Line })
		trace.Finding = assertion.String()
		trace.Explanation = "A read " + assertion.DescribeEvidence() + ". Verify shows what another client does in between."
	case deadlock:
		victim := markLast(func(e entry) bool { return e.log == b.first && errors.Is(e.err, strategies.Deadlock) })
		trace.Finding, trace.Explanation = "Deadlock: the server rolled back "+victim, "Each waited for a lock that the other held."
		if b.second == nil {
			trace.Explanation = "The statements do not tell which other transactions were in the cycle."
		}
	default:
		trace.Finding = "Two consecutive requests"
		trace.Explanation = explainOrder(trace, entries, []*eventLog{b.first, b.second})
	}
}

// hasAcquired reports whether the try was granted the lock that guards the item.
func (g *eventLog) hasAcquired(item int, params *config.Params) bool {
	return slices.ContainsFunc(g.events, func(e event) bool {
		return (e.role == lockEvent || e.role == leaseEvent) && e.isSuccess && (!params.HasSeveralItems() || e.resource == int64(item))
	})
}

// explainOverlap says why no lock kept two purchases apart.
func explainOverlap(entries []entry) string {
	for _, e := range entries {
		switch name := result.GetClientName(e.client); {
		case e.fault == config.LoseKey:
			return fmt.Sprintf("Redis lost %s's key while %[1]s was still working.", name)
		case e.role == faultEvent && e.lease > 0:
			return fmt.Sprintf("%s's lease ran out while it was still working, and it wrote regardless.", name)
		case e.role == unlockEvent && e.sent.sequence < e.log.committedAt:
			return name + " released the lock before its commit, so the other client read the old value."
		}
	}
	switch {
	case slices.ContainsFunc(entries, func(e entry) bool { return e.role == leaseEvent }):
		return "Both held the lock: its key was deleted while one of them was still working."
	case slices.ContainsFunc(entries, func(e entry) bool { return e.role == lockEvent }):
		return "Both held a lock, but not the same one: each read before the other had committed."
	}
	return "Nothing kept them apart: each read before the other had committed."
}

// explainOrder says what, in this trace, ordered two requests.
func explainOrder(trace *result.Trace, entries []entry, logs []*eventLog) string {
	for i, e := range slices.Backward(entries) {
		name := result.GetClientName(e.client)
		if step := trace.Steps[i]; slices.Contains(step.Waiters, 1-e.client) && slices.Contains(step.Holders, e.client) {
			return fmt.Sprintf("%s waits while %s holds the lock. Other clients' statements are left out.", result.GetClientName(1-e.client), name)
		}
	}
	for _, e := range entries {
		if e.log.committedAt == 0 {
			return fmt.Sprintf("A try of %s fails, and it tries again. Other clients' statements are left out.", result.GetClientName(e.client))
		}
	}
	if logs[0].client == logs[1].client {
		return "One user sent both, so they could not overlap."
	}
	return "Neither was seen to wait for the other. Other clients' statements are left out."
}
