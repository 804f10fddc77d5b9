package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

type fatalReporter interface{ Fatal(...any) }

var simulatorInfo = sim.New(sim.DefaultProfile()).GetInfo()

// parseProblem takes a lane with overrides, such as mutex:servers=1, for two clients.
func parseProblem(t fatalReporter, laneText string, fault config.FaultKind) Problem {
	lane, err := config.ParseLane(nil, laneText)
	if err != nil {
		t.Fatal(err)
	}
	params := lane.ResolveParams(config.NewDefaultParams(strategies.Tickets))
	params.Stock = cmp.Or(lane.Strategy.OnlyStock, params.Stock)
	return Problem{Strategy: lane.Strategy, Params: params, Info: simulatorInfo, Fault: fault, Bounds: Bounds{Clients: 2, Values: 2}}
}

// searchWithLimit ends a search after scheduleLimit schedules. Unlike a budget, a count is the same on every machine.
func searchWithLimit(t fatalReporter, e *explorer, scheduleLimit int64) (cell result.VerifyCell, isDecided bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stats, err := e.search(ctx, schedule.Config{OnProgress: func(scheduleCount int64) {
		if scheduleCount == scheduleLimit {
			cancel()
		}
	}}, &cell)
	if err != nil && !errors.Is(err, context.Canceled) || cell.Verdict == result.VerifyUnknown {
		t.Fatal(describeProblem(e.Problem), stats, cell.Reason, err)
	}
	cell.Schedules = stats.Schedules
	return cell, stats.IsComplete || cell.Counterexample != nil
}

// searchUntilDecided fails the test unless the search decides the cell.
func searchUntilDecided(t fatalReporter, e *explorer) result.VerifyCell {
	const scheduleLimit = 200_000
	cell, isDecided := searchWithLimit(t, e, scheduleLimit)
	if !isDecided {
		t.Fatal(fmt.Sprintf("%s is undecided after %d schedules", describeProblem(e.Problem), cell.Schedules))
	}
	return cell
}

func describeProblem(problem Problem) string {
	return fmt.Sprint(problem.Strategy.Name, problem.Params.Diff(config.NewDefaultParams(strategies.Tickets)))
}

func TestPruningChangesNoResult(t *testing.T) {
	// Without pruning, the lanes that wait for a Redis lock need few retries or no wait to end quickly.
	for _, test := range []struct {
		lane  string
		fault config.FaultKind
	}{
		{"none", config.Crash}, {"none:isolation=serializable:retries=0", result.NoFault}, {"mutex:servers=1:mistake=unlock-before-commit", result.NoFault},
		{"optimistic:retries=1", result.NoFault}, {"optimistic:retries=0:mistake=insert-before-update", result.NoFault},
		{"pessimistic", config.Crash}, {"pessimistic:stock=seats:pick=random", result.NoFault}, {"pessimistic:database=postgres:isolation=serializable:retries=1", result.NoFault},
		{"named", config.Crash}, {"named:mistake=shared-lock-pool:servers=1:pool=2", result.NoFault}, {"atomic:database=postgres", config.Crash},
		{"skip-locked", result.NoFault}, {"redis-counter", config.Crash}, {"redis-counter", config.LoseKey},
		{"redis-spin:retries=0:tickets=1", config.Stall}, {"redis-pubsub", config.DropMessage}, {"redis-pubsub:wait-time=0:tickets=1", config.LoseKey},
		{"redis-fair:tickets=1", config.Crash}, {"redis-fenced:wait-time=0:tickets=1", config.Stall},
	} {
		t.Run(test.lane+"/"+string(test.fault), func(t *testing.T) {
			t.Parallel()
			summarise := func(skipsStateHash bool) (facts map[string]bool, scheduleCount int64) {
				e := newExplorer(parseProblem(t, test.lane, test.fault))
				facts = map[string]bool{}
				e.skipsStateHash, e.onAudit = skipsStateHash, func(x *execution) {
					reading, _ := x.harness.Audit()
					facts[fmt.Sprint(x.initialStock, x.traceLength, x.hasFault, reading)] = true
				}
				cell := searchUntilDecided(t, e)
				facts[fmt.Sprint(cell.Deadlock, cell.SerializationFailure, len(cmp.Or(cell.Counterexample, &result.Trace{}).Steps))] = true
				return facts, cell.Schedules
			}
			expected, fullCount := summarise(true)
			actual, prunedCount := summarise(false)
			t.Logf("%d schedules, %d with pruning", fullCount, prunedCount)
			if !maps.Equal(actual, expected) || prunedCount >= fullCount {
				t.Errorf("final states with pruning:\n%q\nwithout:\n%q", slices.Sorted(maps.Keys(actual)), slices.Sorted(maps.Keys(expected)))
			}
		})
	}
}

// newFirstViolationExplorer stops at any counterexample, instead of searching for the shortest.
func newFirstViolationExplorer(problem Problem) *explorer {
	e := newExplorer(problem)
	e.onAudit = func(x *execution) {
		if e.violation.IsFound() && x.recorder == nil {
			x.run.StopSearch()
		}
	}
	return e
}

func checkSafetyMatchesCounterexample(t fatalReporter, problem Problem, counterexample *result.Trace) {
	problem.Info.ApplyServerSettings(&problem.Params)
	safety, reason := result.AssessSafety(problem.Strategy, &problem.Params)
	if safety == result.SafetyUnknown || (safety == result.Unsafe) != (counterexample != nil) {
		t.Fatal(fmt.Sprintf("%s is %s (%s), and its counterexample is %+v", describeProblem(problem), safety, reason, counterexample))
	}
}

func checkSafetyMatchesVerdict(t fatalReporter, problem Problem) {
	checkSafetyMatchesCounterexample(t, problem, searchUntilDecided(t, newFirstViolationExplorer(problem)).Counterexample)
}

// checkSafetyMatchesPartialSearch is for settings that can have millions of schedules. An unsafe lane must show its
// counterexample among the first ones, and a safe lane none.
func checkSafetyMatchesPartialSearch(t fatalReporter, problem Problem) {
	const scheduleLimit = 20_000
	cell, _ := searchWithLimit(t, newFirstViolationExplorer(problem), scheduleLimit)
	checkSafetyMatchesCounterexample(t, problem, cell.Counterexample)
}

func listMistakes(strategy *strategies.Strategy) []strategies.Mistake {
	return append([]strategies.Mistake{strategies.NoMistake}, strategy.Mistakes...)
}

func TestSafetyMatchesTheVerdictAtEveryIsolationLevel(t *testing.T) {
	t.Parallel()
	for _, strategy := range strategies.ListByWorkload(strategies.Tickets) {
		for _, mistake := range listMistakes(strategy) {
			for _, database := range config.ListDatabases() {
				for _, level := range config.ListIsolationLevels() {
					checkSafetyMatchesVerdict(t, parseProblem(t, fmt.Sprintf("%s:mistake=%s:database=%s:isolation=%s", strategy.Name, mistake, database, level), result.NoFault))
				}
			}
		}
	}
}

func TestSafetyMatchesTheVerdictWhereAHolderWaitsForAConnection(t *testing.T) {
	t.Parallel()
	for _, lease := range []string{"100ms", "700ms"} {
		checkSafetyMatchesVerdict(t, parseProblem(t, "redis-pubsub:items=100:work=60ms:lease-time="+lease, result.NoFault))
	}
}

func TestSafetyMatchesTheVerdictUnderAnySettings(t *testing.T) {
	t.Parallel()
	proptest.Check(t, func(t *rapid.T) {
		strategy := rapid.SampledFrom(strategies.ListByWorkload(strategies.Tickets)).Draw(t, "strategy")
		laneText := fmt.Sprintf("%s:mistake=%s:servers=%d:work=%dms", strategy.Name,
			rapid.SampledFrom(listMistakes(strategy)).Draw(t, "mistake"), rapid.IntRange(1, 3).Draw(t, "servers"), rapid.IntRange(0, 9000).Draw(t, "work"))
		for _, name := range []string{"database", "isolation", "stock", "pick", "work-shape", "precheck"} {
			laneText += ":" + name + "=" + rapid.SampledFrom(config.MustFindParam(name).Choices).Draw(t, name)
		}
		problem := parseProblem(t, laneText, result.NoFault)
		problem.Info.SnapshotIsolation = rapid.Bool().Draw(t, "snapshotIsolation")
		shortLease := (problem.Params.ComputeSafeLease(strategy) - 1).Truncate(time.Millisecond)
		problem.Params.LeaseTime = rapid.SampledFrom([]time.Duration{0, shortLease, shortLease + time.Millisecond}).Draw(t, "lease")
		problem.Params.Retries = 1
		checkSafetyMatchesPartialSearch(t, problem)
	})
}

// mutatingApp hands a strategy connections that change its statements.
type mutatingApp struct {
	strategies.App
	mutation mutatingConn
}

type mutatingConn struct {
	strategies.Conn
	dropsRowLock bool
	// droppedCheck is the kind of write that becomes unconditional.
	droppedCheck strategies.WriteKind
	dropsStamp   bool
}

func (a mutatingApp) Borrow(pool strategies.Pool) (_ strategies.Conn, err error) {
	a.mutation.Conn, err = a.App.Borrow(pool)
	return a.mutation, err
}

func (a mutatingApp) Return(conn strategies.Conn) { a.App.Return(conn.(mutatingConn).Conn) }

func (c mutatingConn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	if c.dropsRowLock {
		lock = strategies.NoLock
	}
	return c.Conn.ReadStock(sale, from, to, lock)
}

func (c mutatingConn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	switch {
	case write.Kind == c.droppedCheck:
		write.Kind = strategies.Overwrite
	case c.dropsStamp && write.Kind == strategies.StampToken:
		return true, nil
	case c.dropsStamp && write.Kind == strategies.IfToken: // the token is checked at the write alone
		if isCurrent, err := c.Conn.WriteStock(sale, strategies.Write{Kind: strategies.StampToken, Token: write.Token}); !isCurrent {
			return false, err
		}
	}
	return c.Conn.WriteStock(sale, write)
}

// replaceServe keeps the strategy's name and traits, which therefore cannot be what the verdict rests on.
func replaceServe(problem Problem, serve func(*strategies.Request) error) Problem {
	changed := *problem.Strategy
	changed.Serve, problem.Strategy = serve, &changed
	return problem
}

func TestABrokenStrategyIsCaught(t *testing.T) {
	for _, test := range []struct {
		lane     string
		fault    config.FaultKind
		mutation mutatingConn
	}{
		{"optimistic", result.NoFault, mutatingConn{droppedCheck: strategies.IfVersion}},
		{"pessimistic", result.NoFault, mutatingConn{dropsRowLock: true}},
		{"pessimistic:database=postgres", result.NoFault, mutatingConn{dropsRowLock: true}},
		{"skip-locked", result.NoFault, mutatingConn{dropsRowLock: true}},
		{"redis-fenced", config.Stall, mutatingConn{droppedCheck: strategies.IfToken}},
		{"redis-fenced", config.LoseKey, mutatingConn{droppedCheck: strategies.IfToken}},
		{"redis-fenced", config.Stall, mutatingConn{dropsStamp: true}},
	} {
		problem := parseProblem(t, test.lane, test.fault)
		for _, mutation := range []mutatingConn{{}, test.mutation} {
			cell := searchUntilDecided(t, newExplorer(replaceServe(problem, func(r *strategies.Request) error {
				r.App = mutatingApp{r.App, mutation}
				return problem.Strategy.Serve(r)
			})))
			if isBroken := mutation == test.mutation; isBroken != (cell.Counterexample != nil) {
				t.Errorf("%s under %s with %+v: the counterexample is %+v", test.lane, test.fault, mutation, cell.Counterexample)
			}
		}
	}
}

// appWithoutWatchdog never renews a lease.
type appWithoutWatchdog struct{ strategies.App }

func (appWithoutWatchdog) RunPeriodically(time.Duration, func(strategies.Redis) bool) func() {
	return func() {}
}

func TestTheWatchdogSavesSlowWorkButNotAPausedProcess(t *testing.T) {
	slow := parseProblem(t, "redis-pubsub:lease-time=0:work=1m", result.NoFault)
	if trace := searchUntilDecided(t, newExplorer(slow)).Counterexample; trace != nil {
		t.Errorf("with the watchdog: %+v", trace)
	}
	if searchUntilDecided(t, newExplorer(replaceServe(slow, func(r *strategies.Request) error {
		r.App = appWithoutWatchdog{r.App}
		return slow.Strategy.Serve(r)
	}))).Counterexample == nil {
		t.Error("work of 1m does not outlast a lease of 30s that nothing renews")
	}
	slow.Fault = config.Stall
	if trace := searchUntilDecided(t, newExplorer(slow)).Counterexample; trace == nil || !strings.Contains(trace.Explanation, "process paused") {
		t.Errorf("under a stall: %+v", trace)
	}
}

func drawItemOrder(r *strategies.Request, isSorted bool) []int {
	if r.DrawUniform() >= 0.5 && !isSorted {
		return []int{2, 1}
	}
	return []int{1, 2}
}

func lockTwoRows(r *strategies.Request, items []int) error {
	conn, err := r.Borrow(strategies.MainPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)
	// A sale of one seat has no second row.
	err = conn.Begin()
	for _, item := range slices.DeleteFunc(items, func(item int) bool { return item > r.App.(*client).execution.initialStock }) {
		if err == nil {
			_, err = conn.ReadStock(r.Sale.ID, item, item, strategies.ForUpdate)
		}
	}
	return cmp.Or(err, conn.Rollback())
}

func lockTwoMutexes(r *strategies.Request, items []int) error {
	for _, item := range items {
		mutex := strategies.Mutex{Key: int64(item)}
		if err := r.Lock(mutex); err != nil {
			return err
		}
		defer r.Unlock(mutex)
	}
	return nil
}

func TestLocksInRandomOrderDeadlock(t *testing.T) {
	for laneText, lockItems := range map[string]func(*strategies.Request, []int) error{
		"pessimistic:stock=seats": lockTwoRows, "pessimistic:stock=seats:database=postgres": lockTwoRows, "mutex:servers=1": lockTwoMutexes,
	} {
		for _, isSorted := range []bool{false, true} {
			cell := searchUntilDecided(t, newExplorer(replaceServe(parseProblem(t, laneText, result.NoFault), func(r *strategies.Request) error {
				return lockItems(r, drawItemOrder(r, isSorted))
			})))
			if cell.Deadlock == isSorted || !isSorted && !strings.HasPrefix(cell.DeadlockTrace.Explanation, "A and B wait for each other") {
				t.Errorf("%s, sorted %t: %+v", laneText, isSorted, cell.DeadlockTrace)
			}
		}
	}
}

func TestASearchThatProvesNothingIsUnknown(t *testing.T) {
	for expected, serve := range map[string]func(*strategies.Request) error{
		"did not end within": func(r *strategies.Request) (err error) {
			for err == nil {
				err = r.GetRedis().DeleteLock(r.Sale.ID, 0)
			}
			return err
		},
		"no schedule ends within the bounds": func(r *strategies.Request) error {
			for range maxDrawsPerStep + 1 {
				r.DrawUniform()
			}
			return nil
		},
	} {
		problem := replaceServe(parseProblem(t, "atomic", result.NoFault), serve)
		problem.Clients = 1
		var cell result.VerifyCell
		if _, err := Search(t.Context(), problem, schedule.Config{}, &cell); err != nil || cell.Verdict != result.VerifyUnknown || !strings.Contains(cell.Reason, expected) {
			t.Errorf("%s: %q, %v; expected %q", cell.Verdict, cell.Reason, err, expected)
		}
	}
}

func TestACounterexampleReplaysToTheSameViolation(t *testing.T) {
	for _, test := range []struct {
		lane        string
		fault       config.FaultKind
		stepCount   int
		explanation string
	}{
		{"none", config.Crash, 10, "Nothing keeps a second client out between the read and the write, so A and B both read a stock of 2 and both wrote 1."},
		{"none:stock=seats", result.NoFault, 10, "both found seat 1 free"},
		{"mutex", result.NoFault, 14, "a lock that does not exclude the other"},
		{"named:mistake=unlock-before-commit", result.NoFault, 14, "A released the lock before its commit"},
		{"redis-spin:lease-time=5ms", result.NoFault, 15, "A's work outlasted its lease"},
		{"redis-pubsub", config.Stall, 15, "A stalled until its lease expired"},
		{"redis-fair", config.LoseKey, 15, "Redis lost A's lock"},
		{"redis-counter", config.Crash, 3, "A's instance crashed between taking a ticket and committing its order"},
		{"redis-counter", config.LoseKey, 6, "Redis lost A's decrement"},
	} {
		problem := parseProblem(t, test.lane, test.fault)
		e := newExplorer(problem)
		trace := searchUntilDecided(t, e).Counterexample
		if trace == nil || len(trace.Steps) != test.stepCount || !strings.Contains(trace.Explanation, test.explanation) {
			t.Fatalf("%s under %s: %+v", test.lane, test.fault, trace)
		}
		other := newExplorer(problem)
		replayed, err := other.replayTrace(&e.violation, (*recorder).buildCounterexample)
		if other.stepper.Close(); err != nil || !reflect.DeepEqual(replayed, trace) {
			t.Errorf("%s under %s: replayed %+v, %v; expected %+v", test.lane, test.fault, replayed, err, trace)
		}
	}
}

func formatSteps(trace *result.Trace) string {
	var text strings.Builder
	for _, step := range trace.Steps {
		fmt.Fprintf(&text, "\n%d %s %.22s -> %s; %v %v", step.Client, step.Kind, step.Statement, step.Result, step.Holders, step.Waiters)
		if step.Lease != nil {
			fmt.Fprintf(&text, " lease %.0f", *step.Lease)
		}
		if fmt.Fprint(&text, " ", step.Values); step.IsViolation {
			text.WriteString(" !")
		}
	}
	return text.String()
}

func TestATraceShowsStatementsLocksAndValues(t *testing.T) {
	stall := searchUntilDecided(t, newExplorer(parseProblem(t, "redis-spin", config.Stall))).Counterexample
	deadlock := searchUntilDecided(t, newExplorer(parseProblem(t, "optimistic:mistake=insert-before-update", result.NoFault))).DeadlockTrace
	advisory := searchUntilDecided(t, newExplorer(parseProblem(t, "named:database=postgres:mistake=unlock-before-commit", result.NoFault))).Counterexample
	for trace, lines := range map[*result.Trace][]string{
		stall: {
			"0 statement SET lock 1 PX 3000 NX -> acquired for 3s; [0] [] lease 1 [{stock 2} {orders 0}]",
			"0 fault stalls for 4s -> ; [] [] lease 0 [{stock 2} {orders 0}]",
			"1 statement UPDATE stock SET remai -> 1 row; [1] [] lease 1 [{stock 2} {orders 0}]",
			"[{stock 1} {orders 2}] !",
			"0 statement EVALSHA release-plain  -> not the owner",
		},
		deadlock: {"blocked UPDATE stock SET remai -> waits; [0 1] [1]", "0 error UPDATE stock SET remai -> deadlock; [1] [] [{stock 2} {orders 0}] !"},
		advisory: {"0 statement SELECT pg_advisory_unl -> ok; [] []"},
	} {
		for _, line := range lines {
			if text := formatSteps(trace); !strings.Contains(text, line) {
				t.Errorf("expected %q in:%s", line, text)
			}
		}
	}
}
