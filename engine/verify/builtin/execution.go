package builtin

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/internal/lane"
	"lockscope/engine/verify/schedule"
	"lockscope/engine/workload/tickets"
)

// execution is one schedule. Everything that it refers to is part of the state hash, except the unobservable types.
type execution struct {
	explorer *explorer
	run      *schedule.Run
	recorder *recorder // nil unless a trace is replayed
	harness  *lane.Harness
	clients  []*client

	initialStock int
	// traceLength is part of the state, so that pruning never hides a shorter counterexample.
	traceLength int
	hasFault    bool
	// lastDecrementer is the client whose decrement is the latest write to the stock in Redis, or -1.
	lastDecrementer     int
	lastDecrementedItem int
	hasNewDeadlock      bool
	remainingDraws      int
	// isAbandoned is set when the schedule is redundant or outside the bounds.
	isAbandoned bool
}

// The values of schedule.Step.Action.
const (
	continueAction = iota
	timeoutAction
	expireAction // what a crashed client has left in Redis
	stallAction
	pauseAction
	crashAction
	loseKeyAction
	dropMessageAction
)

func (e *explorer) runSchedule(run *schedule.Run, r *recorder) error {
	x := &execution{explorer: e, run: run, recorder: r, lastDecrementer: -1, remainingDraws: maxInputDraws * e.Clients}
	if err := x.setUp(); err != nil {
		return err
	}
	defer x.tearDown()
	var steps []schedule.Step
	for stepCount := 0; !x.isAbandoned; stepCount++ {
		if !slices.ContainsFunc(x.clients, func(c *client) bool { return c.status != ended }) {
			return x.auditStore()
		}
		if steps = x.appendSteps(steps[:0]); len(steps) == 0 { // every remaining client waits without a timeout
			x.offerSchedule(&e.deadlock)
			return x.auditStore()
		}
		if stepCount == maxSteps {
			e.undecidedReason = fmt.Sprintf("a schedule did not end within %d steps", maxSteps)
			return nil
		}
		// A state with one step leads to a state that is hashed, and hashing costs more than a step.
		if steps = x.appendFaultSteps(steps); len(steps) > 1 && !e.skipsStateHash && !run.VisitState(x.hashState) {
			return nil
		}
		index, ok := run.ChooseStep(steps)
		if !ok {
			return nil
		}
		if x.takeStep(steps[index]); x.hasNewDeadlock && !x.isAbandoned {
			x.offerSchedule(&e.deadlock)
		}
	}
	return nil
}

func (x *execution) setUp() (err error) {
	e, params := x.explorer, x.explorer.laneParams
	// The largest stock comes first, so that among equally short counterexamples it is the one shown.
	largestStock := min(params.Tickets, e.Clients)
	params.Tickets = largestStock - x.chooseValue(largestStock)
	x.initialStock = params.Tickets * max(1, params.Items)
	e.stepper.Restart()
	if x.harness, err = lane.NewHarness(e.stepper, e.Info, tickets.Workload{}, e.Strategy, params, rand.New(drawSource{x})); err != nil {
		return err
	}
	for index := range e.Clients {
		x.clients = append(x.clients, &client{App: x.harness.GetApp(index), execution: x, index: index})
	}
	return nil
}

// tearDown unwinds the requests that have not ended, so that their coroutines can be reused.
func (x *execution) tearDown() {
	x.isAbandoned, x.recorder = true, nil
	for _, c := range x.clients {
		c.crash()
	}
	x.explorer.stepper.RunReadyTasks()
}

func (x *execution) hashState() uint64 { return x.explorer.hasher.hashState(x) }

// appendSteps lists what can happen without a new fault.
func (x *execution) appendSteps(steps []schedule.Step) []schedule.Step {
	for _, c := range x.clients {
		switch {
		case c.status == notStarted || c.status == ready:
			steps = append(steps, schedule.Step{Client: c.index, Action: continueAction})
		case c.status == running && x.explorer.stepper.CanTimeOut(c.task):
			steps = append(steps, schedule.Step{Client: c.index, Action: timeoutAction})
		case c.isCrashed && c.hasExpirableClaim():
			steps = append(steps, schedule.Step{Client: c.index, Action: expireAction})
		}
	}
	return steps
}

// takeStep returns when every client has ended, is blocked, or has reached its next call.
func (x *execution) takeStep(step schedule.Step) {
	c, stepper := x.clients[step.Client], x.explorer.stepper
	x.remainingDraws, x.hasNewDeadlock = maxDrawsPerStep, false
	switch step.Action {
	case continueAction:
		x.continueClient(c)
	case timeoutAction:
		c.hasTimedOut = true
		stepper.TimeOut(c.task)
	case expireAction:
		c.expireClaims()
		x.recordEvent(c, "what it left in Redis expires", "")
	default:
		x.injectFault(c, step.Action)
	}
	stepper.RunReadyTasks()
	x.harness.SetDropsMessages(false)
	for _, c := range x.clients {
		c.endStep()
	}
}

func (x *execution) continueClient(c *client) {
	if c.status == ready {
		c.task.Wake()
		return
	}
	c.status, c.hasTurn = running, true
	x.explorer.stepper.Go(func(task backend.Task) {
		c.task = task
		x.harness.Serve(task, c.index, c)
		c.end()
	})
}

func (x *execution) auditStore() error {
	e := x.explorer
	reading, err := x.harness.Audit()
	switch e.auditedCount++; {
	case err != nil:
		return err
	case reading.IsViolated():
		x.offerSchedule(&e.violation)
	case !reading.IsConclusive:
		e.undecidedReason = "the audit of a schedule was inconclusive"
	}
	if e.onAudit != nil {
		e.onAudit(x)
	}
	return nil
}

func (x *execution) offerSchedule(shortest *schedule.Shortest) {
	if x.recorder == nil {
		shortest.Offer(x.run, x.traceLength)
	}
}

func (x *execution) chooseValue(count int) int {
	if x.isAbandoned {
		return 0
	}
	value, ok := x.run.ChooseValue(count)
	x.isAbandoned = !ok
	return value
}
