package search

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/enginetest"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var simulator = sim.New(sim.DefaultProfile())

// mustSucceed panics on an error. It is for literals in the tests.
func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func buildTestPlan(lanes, settings string, requests int64) config.Plan {
	plan := config.Plan{Scenario: config.NewDefaultScenario(strategies.Tickets), Seed: 1, Length: config.Length{Requests: requests}}
	plan.Lanes = mustSucceed(config.ParseLanes(lanes, strategies.Tickets))
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		plan.Params.Apply(mustSucceed(config.ParseSetting(name, value)))
	}
	return plan
}

func mustParseAxes(text string) []Axis { return mustSucceed(ParseAxes(strings.Fields(text))) }

func buildTuneOptions(plan config.Plan, require string) TuneOptions {
	return TuneOptions{Simulator: simulator, Plan: plan, Require: mustSucceed(result.ParseRequirement(require))}
}

var axisSamples = map[string]string{
	"users=10, 30,10":            "users=10,30",
	"rate=0.1..0.3:0.1":          "rate=0.1,0.2,0.3",
	"waitTime=1s..2s:500ms,0":    "wait-time=1s,1.5s,2s,0",
	"users=12..40":               "users=12,15,20,30,40",
	"users":                      "has no values",
	"users=9..1":                 "runs backwards",
	"users=1..9:0":               "step of users",
	"users=1..9:0.5":             "step of users",
	"users=1...5":                "two dots",
	"rate=1..100000:0.000000001": "the limit is",
	"jitter=fixed..full":         "takes a list",
	"work=1..5:1":                "needs a unit",
	"workload=import":            "cannot be varied",
}

func TestParseAxis(t *testing.T) {
	for text, expected := range axisSamples {
		if axis, err := parseAxis(nil, text); err != nil && !strings.Contains(err.Error(), expected) || err == nil && axis.String() != expected {
			t.Errorf("%s: got %v, %v; expected %s", text, axis.Values, err, expected)
		}
	}
}

func FuzzParseAxis(f *testing.F) {
	for text := range axisSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := parseAxis(nil, text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error is not one printable line: %q", err)
			}
			return
		}
		if formatted := axis.String(); len(formatted) <= maxAxisBytes && !slices.Equal(mustSucceed(parseAxis(nil, formatted)).Values, axis.Values) {
			t.Fatalf("%q does not round-trip through %q", text, formatted)
		}
	})
}

func TestEveryCellEqualsAStandaloneRun(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		strategy := rapid.SampledFrom([]string{"optimistic", "pessimistic", "named", "redis-spin", "redis-fair"}).Draw(t, "strategy")
		axis := rapid.SampledFrom([]string{"retries=1,5", "wait-time=20ms,1s", "lease-time=0,5ms", "users=2,6", "pick=first,random"}).Draw(t, "axis")
		plan := buildTestPlan(strategy, "users=4", 12)
		plan.Seed = rapid.Uint64().Draw(t, "seed")
		cell := mustSucceed(Sweep(t.Context(), simulator, plan, mustParseAxes(axis))).Cells[1]
		plan.Params.Apply(cell.Settings...)
		standalone := mustSucceed(engine.Run(t.Context(), simulator, plan)).Results
		if actual, expected := mustSucceed(json.Marshal(cell.Results)), mustSucceed(json.Marshal(standalone)); string(actual) != string(expected) {
			t.Fatalf("the cell is\n%s\nbut the run is\n%s", actual, expected)
		}
	})
}

func TestSweepSharesRunsAndIgnoresTheCoreCount(t *testing.T) {
	sweep := func(cores int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		grid := mustSucceed(Sweep(t.Context(), simulator, buildTestPlan("optimistic,pessimistic", "", 100), mustParseAxes("users=5,20 retries=1,3,9")))
		if len(grid.Cells) != 6 || grid.Runs != 6+2 {
			t.Errorf("%d cells took %d runs", len(grid.Cells), grid.Runs)
		}
		return string(mustSucceed(json.Marshal(grid.ListResults())))
	}
	if sweep(1) != sweep(4) {
		t.Error("the results depend on the number of cores")
	}
}

func TestTransientSlowdownDoesNotChangeCellRanking(t *testing.T) {
	plan := buildTestPlan("pessimistic,pessimistic:pool=11,redis-spin", "users=10", 90)
	plan.Repeat = 7
	grid := mustSucceed(Sweep(t.Context(), enginetest.NewInitiallySlowBackend(700*time.Microsecond), plan, mustParseAxes("retries=0,1")))
	if grid.Runs != 4 || len(grid.Cells) != 2 {
		t.Fatalf("%d runs for %d cells", grid.Runs, len(grid.Cells))
	}
	for i, laneResult := range grid.ListResults() {
		if expected := []int{1, 1, 3}[i%3]; laneResult.Rank != expected || laneResult.Confidence.Runs != 7 || laneResult.Attempts > laneResult.Requests != (i == 5) {
			t.Errorf("%s has rank %d after %d runs, with %d attempts for %d requests", laneResult.Label, laneResult.Rank, laneResult.Confidence.Runs, laneResult.Attempts, laneResult.Requests)
		}
	}
}

func TestAnInterruptedSweepKeepsOnlyWholeCells(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	plan := buildTestPlan("pessimistic,named", "", 300)
	plan.Progress = func(done float64) {
		if done > 0.4 {
			cancel()
		}
	}
	grid, err := Sweep(ctx, simulator, plan, mustParseAxes("users=1..10:1"))
	if !errors.Is(err, context.Canceled) || len(grid.Cells) == 0 || len(grid.Cells) == grid.Planned {
		t.Fatalf("%d of %d cells, %v", len(grid.Cells), grid.Planned, err)
	}
	for _, r := range grid.ListResults() {
		if r.Requests != 300 {
			t.Errorf("a run that was cut off at %d requests was kept", r.Requests)
		}
	}
}

func TestKneeOfExponentialWorkMatchesTheModel(t *testing.T) {
	plan := buildTestPlan("mutex", "servers=1 load=open work-shape=exponential rtt=0 commit=0 tickets=1000000", 8000)
	knee := mustSucceed(Sweep(t.Context(), simulator, plan, mustParseAxes("rate=20,40,60,80"))).Knees[0]
	if ratio := knee.Points[1].Measured / knee.Points[1].Model; knee.Rate != 60 || ratio < 0.9 || ratio > 1.1 {
		t.Errorf("got %+v", knee)
	}
}

func TestForecastIsRefinedAndIncludesTheCurrentValue(t *testing.T) {
	var emitted [][]Curve
	scenario := buildTestPlan("optimistic", "users=4 retries=4", 0).Scenario
	if err := Forecast(t.Context(), simulator, scenario, config.MustFindParam("retries"), 1, func(c []Curve) { emitted = append(emitted, c) }); err != nil {
		t.Fatal(err)
	}
	first, last := emitted[0][0], emitted[len(emitted)-1][0]
	points := last.Points
	if first.Final || !last.Final || len(points) <= len(first.Points) || points[0].Success >= points[len(points)-1].Success {
		t.Errorf("first %+v, last %+v", first, last)
	}
	if !slices.ContainsFunc(points, func(p Point) bool { return p.Value == 4 }) {
		t.Error("the current value has no point")
	}
}

func TestTuneTakesTheSmallestBudgetAndNoViolatedLane(t *testing.T) {
	options := buildTuneOptions(buildTestPlan("none,named", "users=10", 300), "success>=99%,p95<500ms")
	options.Axes = mustParseAxes("wait-time=10ms,1s,5s")
	tuning := mustSucceed(Tune(t.Context(), options))
	if best, worst := tuning.Solutions[0], tuning.Solutions[1]; FormatSettings(best.Settings) != "wait-time=1s" || !best.IsMet() || worst.Status != Violated || worst.Rank != 0 {
		t.Errorf("best: %v %s; worst: %s", best.Settings, best.Status, worst.Status)
	}
}

func TestMaximisedLoadIsSustainable(t *testing.T) {
	options := buildTuneOptions(buildTestPlan("pessimistic,none", "load=open tickets=100000", 2000), "success>=99%,p95<20s")
	options.Maximize = config.MustFindParam("rate")
	solutions := mustSucceed(Tune(t.Context(), options)).Solutions
	r := solutions[0].GetResult()
	if capacity := float64(r.Queueing.Lock.Capacity); !solutions[0].IsMet() || r.Params.Rate > 1.02*capacity || r.Params.Rate < 0.9*capacity {
		t.Errorf("%s a rate of %v through a lock that passes %v", solutions[0].Status, r.Params.Rate, capacity)
	}
	if solutions[1].Status != Violated {
		t.Errorf("with no lock, a rate of %v %s", solutions[1].GetResult().Params.Rate, solutions[1].Status)
	}
}

func TestTuneExtendsAShortLease(t *testing.T) {
	solution := mustSucceed(Tune(t.Context(), buildTuneOptions(buildTestPlan("redis-fair", "users=4 lease-time=5ms", 100), "success>=99%"))).Solutions[0]
	if r := solution.GetResult(); !solution.IsMet() || r.Params.LeaseTime < 2*r.Params.Work {
		t.Errorf("%v %s", solution.Settings, solution.Status)
	}
}

func TestTunePrefersTheWatchdogToALongerLeaseAndFencingInATie(t *testing.T) {
	plan := buildTestPlan("redis-pubsub,redis-fenced", "users=1 work-shape=lognormal work=300ms work-p99=3s", 300)
	solutions := mustSucceed(Tune(t.Context(), buildTuneOptions(plan, "success>=99%"))).Solutions
	for index, expected := range []string{"redis-fenced", "redis-pubsub"} {
		if r := solutions[index].GetResult(); r.Strategy != expected || r.Rank != 1 || r.Params.LeaseTime != 0 {
			t.Errorf("solution %d is %s at rank %d with lease-time=%s; expected %s at rank 1 with the watchdog", index, r.Strategy, r.Rank, r.Params.LeaseTime, expected)
		}
	}
}

func TestTunePicksTheWatchdogWhenNoLeaseOutlastsTheTail(t *testing.T) {
	options := buildTuneOptions(buildTestPlan("redis-pubsub", "users=1 work-shape=lognormal work=80ms work-p99=2s lease-time=5s", 300), "success>=99%")
	if solution := mustSucceed(Tune(t.Context(), options)).Solutions[0]; !solution.IsMet() || solution.GetResult().Params.LeaseTime != 0 {
		t.Errorf("%v %s", solution.Settings, solution.Status)
	}
	options.FixedParams = []*config.Param{leaseParam}
	if solution := mustSucceed(Tune(t.Context(), options)).Solutions[0]; solution.Status != Unsafe {
		t.Errorf("with a fixed lease: %v %s", solution.Settings, solution.Status)
	}
}

func buildLockBenchOptions() TuneOptions {
	plan := buildTestPlan("redis-spin:retries=30:backoff=1s", "tickets=1000000 servers=1 rtt=600us work=4.5ms lease-time=8s", 1000)
	options := buildTuneOptions(plan, "success>=99%,p95<500ms")
	options.Maximize = usersParam
	return options
}

func TestLockBenchSustainsItsPublishedUsersButStarves(t *testing.T) {
	solution := mustSucceed(Tune(t.Context(), buildLockBenchOptions())).Solutions[0]
	if users := solution.GetResult().Params.Users; users < 15 || users > 30 || solution.Status != Starved {
		t.Errorf("%d users, %s", users, solution.Status)
	}
}
