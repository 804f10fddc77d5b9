package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/enginetest"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

func marshalResults(t *testing.T, results []result.Result) string {
	text, err := json.Marshal(results)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestASeedReproducesARunWithSampling(t *testing.T) {
	plan := buildPlan(t, "all", "", limitDuration(2*time.Second), "stall@1s")
	first, samples := marshalResults(t, runPlan(t, newSimulator(), plan)), 0
	report, err := engine.RunWithSamples(t.Context(), newSimulator(), plan, func(result.RunSample) { samples++ })
	if second := marshalResults(t, report.Results); err != nil || second != first || samples < 8*len(plan.Lanes) {
		t.Errorf("%d samples, and the results differ: %t", samples, second != first)
	}
	if plan.Seed++; marshalResults(t, runPlan(t, newSimulator(), plan)) == first {
		t.Error("another seed gave the same results")
	}
}

func TestResultsRoundTripThroughJSON(t *testing.T) {
	written := marshalResults(t, runPlan(t, newSimulator(), buildPlan(t, "all", "readers=5 load=burst", config.Length{})))
	var read []result.Result
	if err := json.Unmarshal([]byte(written), &read); err != nil || marshalResults(t, read) != written {
		t.Errorf("the results do not round-trip: %v", err)
	}
}

func TestEachOfTheSixSlidersChangesADefaultLane(t *testing.T) {
	base := config.Plan{Scenario: config.NewDefaultScenario(strategies.Tickets), Length: limitDuration(3 * time.Second), Drain: time.Second}
	for _, param := range config.ListMainParams(strategies.Tickets) {
		measureP95 := func(lane config.Lane, value float64) format.Millis {
			plan := base
			plan.Lanes = []config.Lane{lane}
			param.Set(&plan.Params, value)
			return runPlan(t, newSimulator(), plan)[0].Latency.P95
		}
		if !slices.ContainsFunc(base.ListActiveLanes(), func(lane config.Lane) bool {
			ratio := measureP95(lane, max(param.Min, param.MinNonZero)) / measureP95(lane, param.Max)
			return ratio > 1.25 || ratio < 0.8
		}) {
			t.Errorf("%s moves no lane's p95", param.Name)
		}
	}
}

func TestAVerdictBelongsToItsStep(t *testing.T) {
	plan := buildPlan(t, "mutex", "servers=1", config.Length{})
	for _, servers := range []float64{1, 2, 1} {
		plan.Steps = append(plan.Steps, config.Step{Length: limitDuration(2 * time.Second), Set: []config.Setting{{Param: config.MustFindParam("servers"), Value: servers}}})
	}
	results := runPlan(t, newSimulator(), plan)
	for i, verdict := range []result.Verdict{result.Exact, result.Violated, result.Exact} {
		assertResult(t, &results[i], verdict, "bought>100")
	}
}

func TestAWarmUpIsNotCounted(t *testing.T) {
	plan := buildPlan(t, "pessimistic", "", limitRequests(100))
	plan.Warmup = time.Second
	laneResult := runPlan(t, newSimulator(), plan)[0]
	assertResult(t, &laneResult, result.Exact, "requests=100")
	if laneResult.Latency.P10 < 400 {
		t.Errorf("the quick first requests were counted: p10 is %s", laneResult.Latency.P10)
	}
}

func TestRequestsPastTheDrainTimeoutAreCounted(t *testing.T) {
	plan := buildPlan(t, "pessimistic", "work=1s users=10", limitDuration(500*time.Millisecond))
	plan.Drain = 2 * time.Second
	assertResult(t, &runPlan(t, newSimulator(), plan)[0], result.Exact, "requests=10,bought=2,unfinished=8,p95>=2.5s,throughput=0")
}

func TestABacklogIsBounded(t *testing.T) {
	plan := buildPlan(t, "mutex", "servers=1 work=10s load=open rate=100000", limitRequests(21_000))
	plan.Drain = time.Second
	if laneResult := runPlan(t, newSimulator(), plan)[0]; laneResult.Overflow != 1000 || laneResult.Unfinished != 20_000 {
		t.Errorf("%d overflowed and %d are unfinished", laneResult.Overflow, laneResult.Unfinished)
	}
}

func TestAnInterruptedRunReturnsPartialResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	plan := buildPlan(t, "pessimistic", "", limitDuration(time.Hour))
	plan.Progress = func(done float64) {
		if done > 0.01 {
			cancel()
		}
	}
	report, err := engine.Run(ctx, newSimulator(), plan)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	assertResult(t, &report.Results[0], result.Exact, "bought>1000,bought<10000,unfinished=50")
}

func TestEquivalentLanesShareARank(t *testing.T) {
	plan := buildPlan(t, "none,pessimistic,pessimistic:pool=11,atomic,redis-spin", "", limitDuration(2*time.Second))
	plan.Repeat = 3
	results := runPlan(t, newSimulator(), plan)
	for i, expected := range []int{0, 2, 2, 1, 4} {
		if results[i].Rank != expected {
			t.Errorf("%s has rank %d, expected %d", results[i].Label, results[i].Rank, expected)
		}
	}
	spin := results[4]
	if c := spin.Confidence; c.Runs != 3 || c.SuccessRate.Low >= spin.SuccessRate || c.SuccessRate.High <= spin.SuccessRate {
		t.Errorf("success is %s, with %+v", spin.SuccessRate.FormatPercent(), c)
	}
}

func TestTransientSlowdownDoesNotChangeRanking(t *testing.T) {
	plan := buildPlan(t, "pessimistic,pessimistic:pool=11", "users=10", limitDuration(time.Second))
	plan.Repeat = 7
	results := runPlan(t, enginetest.NewInitiallySlowBackend(700*time.Microsecond), plan)
	for _, laneResult := range results {
		if laneResult.Rank != 1 || laneResult.Confidence.Runs != 7 || laneResult.Audit.Orders != laneResult.Bought {
			t.Errorf("%s has rank %d after %d runs, with %d orders for %d purchases",
				laneResult.Label, laneResult.Rank, laneResult.Confidence.Runs, laneResult.Audit.Orders, laneResult.Bought)
		}
	}
}

func TestOneStalledRunDoesNotBreakATie(t *testing.T) {
	plan := buildPlan(t, "atomic,atomic:pool=11", "load=open rate=100", limitDuration(4*time.Second))
	plan.Repeat = 5
	results := runPlan(t, enginetest.NewInitiallySlowBackend(40*time.Millisecond), plan)
	stalled, other := results[0], results[1]
	if stalled.Latency.P95 < 3*other.Latency.P95 {
		t.Fatalf("p95 is %s and %s: the slow run should set the first", stalled.Latency.P95, other.Latency.P95)
	}
	if stalled.Rank != 1 || other.Rank != 1 {
		t.Errorf("the ranks are %d and %d, with p95 within %+v and %+v", stalled.Rank, other.Rank, stalled.Confidence.P95, other.Confidence.P95)
	}
}

func TestRepeatArrivalsAreIndependentOfBatching(t *testing.T) {
	plan := buildPlan(t, "atomic", "load=open rate=500", limitDuration(time.Second))
	plan.Repeat = 4
	trial, err := engine.NewTrial(newSimulator(), plan)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(trial.RunUntil(t.Context(), 1), trial.RunUntil(t.Context(), 4)); err != nil {
		t.Fatal(err)
	}
	whole, split := runPlan(t, newSimulator(), plan)[0], trial.BuildReport().Results[0]
	if split.Requests != whole.Requests || whole.Confidence.Throughput.Low == whole.Confidence.Throughput.High {
		t.Errorf("%d requests in one go and %d in two, with throughputs of %+v", whole.Requests, split.Requests, whole.Confidence.Throughput)
	}
}
