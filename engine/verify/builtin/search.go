// Package builtin explores the schedules of a built-in strategy: its unchanged code, on a lane's own pools, mutexes and
// subscriptions, over the simulator's database and Redis. It knows no strategy by name.
package builtin

import (
	"context"
	"fmt"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/engine/statement"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

const (
	// maxPolls is how often a waiter's timer may expire before its whole wait counts as over.
	maxPolls = 2
	// maxDrawsPerStep ends a loop that draws until it gets a suitable value. maxInputDraws does so in each request's input.
	maxDrawsPerStep, maxInputDraws = 2, 4
	// maxItems is enough for two carts to lock in opposite orders.
	maxItems = 2
	// maxSteps ends a schedule that no other bound does. The verdict is then unknown.
	maxSteps = 1000
)

// Bounds limit the schedules of a search.
type Bounds struct{ Clients, Values int }

// ListLimits describes the bounds that follow from these, for result.VerifyBounds.
func (b Bounds) ListLimits() []string {
	return []string{
		"one purchase for each client",
		fmt.Sprintf("a stock of 1 to %d, of at most %d items", b.Clients, maxItems),
		fmt.Sprintf("at most %d retries, %d timed wake-ups and %d random draws in a row", b.Clients, maxPolls, maxDrawsPerStep),
		"at most one fault",
	}
}

// Problem is one lane under one kind of fault.
type Problem struct {
	Strategy *strategies.Strategy
	Params   config.Params
	// Info supplies the settings that the servers decide, such as MariaDB's snapshot isolation.
	Info backend.Info
	// Fault may occur once in a schedule. Any other value than the four of verify is no fault.
	Fault config.FaultKind
	Bounds
}

// explorer holds what the schedules of one search share.
type explorer struct {
	Problem
	stepper *sim.Stepper
	hasher  *stateHasher
	display *statement.Display
	// laneParams are Params within the bounds, with instant statements.
	laneParams config.Params

	violation, deadlock     schedule.Shortest
	hasSerializationFailure bool
	hasOfferedFault         bool
	auditedCount            int64
	// loadDelay is the wait for a connection and the servers, behind requests that the search does not run.
	loadDelay time.Duration
	// undecidedReason is why a schedule could not be judged.
	undecidedReason string

	// skipsStateHash and onAudit serve the test that pruning loses no final state.
	skipsStateHash bool
	onAudit        func(*execution)
}

func newExplorer(problem Problem) *explorer {
	params := problem.Params
	params.Users, params.Servers, params.Retries = problem.Clients, min(params.Servers, problem.Clients), min(params.Retries, problem.Clients)
	params.RTT, params.Commit, params.Readers = 0, 0, 0
	params.Items, params.CartSize, params.Skew = min(params.Items, maxItems), min(params.CartSize, maxItems), 0
	return &explorer{
		Problem: problem, stepper: sim.NewStepper(), hasher: newStateHasher(), display: statement.NewDisplay(&params), laneParams: params,
		loadDelay: problem.Params.ComputeLoadDelay(),
	}
}

// Search runs the problem's schedules, and sets the cell's traces and flags. If the search proves nothing although it
// is complete, it also sets the verdict unknown.
func Search(ctx context.Context, problem Problem, limits schedule.Config, cell *result.VerifyCell) (schedule.Stats, error) {
	return newExplorer(problem).search(ctx, limits, cell)
}

func (e *explorer) search(ctx context.Context, limits schedule.Config, cell *result.VerifyCell) (schedule.Stats, error) {
	defer func() { e.stepper.Close() }() // Restart replaces the runtime, so it is evaluated late
	stats, searchErr := schedule.Search(ctx, limits, func(run *schedule.Run) error { return e.runSchedule(run, nil) })
	cell.Deadlock, cell.SerializationFailure = e.deadlock.IsFound(), e.hasSerializationFailure
	if stats.IsComplete && e.auditedCount == 0 && e.undecidedReason == "" {
		e.undecidedReason = "no schedule ends within the bounds"
	}
	switch {
	case e.violation.IsFound():
	case e.undecidedReason != "":
		cell.Verdict, cell.Reason = result.VerifyUnknown, fmt.Sprintf("%s; %d schedules ran", e.undecidedReason, stats.Schedules)
	case stats.IsComplete && !e.hasOfferedFault && e.Fault != result.NoFault:
		cell.Reason = describeHarmlessFault(e.Fault)
	}
	var err error
	if cell.Counterexample, err = e.replayTrace(&e.violation, (*recorder).buildCounterexample); err != nil {
		return stats, err
	}
	if cell.DeadlockTrace, err = e.replayTrace(&e.deadlock, (*recorder).buildDeadlockTrace); err != nil {
		return stats, err
	}
	return stats, searchErr
}

func describeHarmlessFault(fault config.FaultKind) string {
	if fault == config.Stall {
		return "the lane has no lease, so a stall is only one more order of the statements"
	}
	return fmt.Sprintf("the fault %s cannot affect this lane", fault)
}

// replayTrace runs a kept schedule again, this time with its text. It returns nil if none was kept.
func (e *explorer) replayTrace(shortest *schedule.Shortest, build func(*recorder) (*result.Trace, error)) (*result.Trace, error) {
	if !shortest.IsFound() {
		return nil, nil
	}
	r := &recorder{}
	if err := e.runSchedule(shortest.NewReplay(), r); err != nil {
		return nil, err
	}
	return build(r)
}
