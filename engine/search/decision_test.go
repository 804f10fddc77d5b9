package search

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/tests/proptest"
)

func tuneLanes(t *testing.T, lanes, settings, require string, fixed ...*config.Param) Tuning {
	t.Helper()
	options := buildTuneOptions(buildTestPlan(lanes, settings, 0), require)
	options.FixedParams, options.ExplainsWinner = fixed, true
	return mustSucceed(Tune(t.Context(), options))
}

func TestTuneSizesThePoolAndFindsTheHeadroom(t *testing.T) {
	const require = "success>=99%,p99<1s"
	tuning := tuneLanes(t, "redis-counter,pessimistic", "load=open rate=200 work=150ms", require)
	winner, headroom := tuning.Solutions[0], tuning.Headroom
	if pool := winner.GetResult().Params.Pool; !winner.HasMargin || pool < 20 || pool > 22 { // 200/s × 151 ms, at 75%, over 2 instances
		t.Fatalf("%v %s", winner.Settings, winner.Status)
	}
	for factor, isExpected := range map[float64]bool{0.95: true, 1.15: false} {
		plan := buildLanePlan(buildTestPlan("redis-counter", "load=open work=150ms", 0), winner.Lane, winner.Settings...)
		plan.Params.Rate, plan.Repeat, plan.Seed = factor*headroom.MaxLoad, 3, 7
		if misses := tuning.Require.Check(&mustSucceed(engine.Run(t.Context(), simulator, plan)).Results[0]); (len(misses) == 0) != isExpected {
			t.Errorf("the headroom is %+v, but at rate=%v the misses are %v", headroom, plan.Params.Rate, misses)
		}
	}
	if reason := tuning.ExplainRunnerUp(); headroom.Bottleneck != result.PoolLimit || !strings.Contains(reason, "its lock passes at most 6.") {
		t.Errorf("the bottleneck is %q, and the runner-up %s", headroom.Bottleneck, reason)
	}
	if lane, _ := tuning.FindVerifyLane(&winner); !strings.Contains(lane.FormatAdvice(), "a crash strands tickets") {
		t.Errorf("verify says %q", lane.FormatAdvice())
	}
}

func TestThePoolStaysWithinTheConnectionLimit(t *testing.T) {
	for database, expected := range map[string]int{"mysql": 75, "postgres": 48} {
		solution := tuneLanes(t, "redis-counter", "load=open rate=100 work=2s database="+database, "success>=99%,p95<5s").Solutions[0]
		if pool := solution.GetResult().Params.Pool; pool != expected || solution.IsMet() || !strings.Contains(solution.FailureReason, "connection limit") {
			t.Errorf("%s: pool=%d %s: %s", database, pool, solution.Status, solution.FailureReason)
		}
	}
}

func TestAdmitIsSetOnlyWhereItHelps(t *testing.T) {
	const lanes, settings, require = "optimistic:retries=0:backoff=5ms,pessimistic", "users=8", "success>=99%,p95<300ms"
	tuning := tuneLanes(t, lanes, settings, require)
	if first, second := tuning.Solutions[0], tuning.Solutions[1]; first.needsAdmission() || !second.IsMet() || second.GetResult().Params.Admit != 1 {
		t.Errorf("%s: %v; %s: %v %s", first.Lane, first.Settings, second.Lane, second.Settings, second.Status)
	}
	for _, solution := range tuneLanes(t, lanes, settings, require, poolParam, admitParam).Solutions {
		if len(solution.Settings) > 0 {
			t.Errorf("%s: %v, although pool and admit are fixed", solution.Lane, solution.Settings)
		}
	}
}

func TestTheListingIsThatOfTheLaneAndItsDatabase(t *testing.T) {
	for lane, expected := range map[string][]string{
		"named":                     {"GET_LOCK", "BEGIN", "UPDATE stock", "COMMIT", "RELEASE_LOCK"},
		"named:database=postgres":   {"pg_advisory_lock", "COMMIT", "pg_advisory_unlock"},
		"redis-fenced:lease-time=0": {"EVALSHA acquire-hash 2", "SET token =", "EVALSHA release-hash", "EVALSHA renew-hash", "SUBSCRIBE", "'HINCRBY'"},
		"redis-counter":             {"EVALSHA take-ticket", "INSERT INTO orders", "EVALSHA return-ticket", "'DECR'", "'INCR'"},
	} {
		listing, text := tuneLanes(t, lane, "users=2 think=1s", "p50<1s").Listing, ""
		for _, statement := range slices.Concat(listing.Purchase, listing.Others) {
			text += statement.Text + "\n"
		}
		for _, script := range listing.Scripts {
			text += script.Source + "\n"
		}
		for _, part := range expected {
			var isFound bool
			if _, text, isFound = strings.Cut(text, part); !isFound {
				t.Errorf("%s: %q is missing or out of order in %+v", lane, part, listing)
				break
			}
		}
	}
}

func TestARunThatIsCutOffMissesAtFullLength(t *testing.T) {
	cutOffCount := 0
	for _, lane := range []string{"pessimistic", "redis-spin:retries=2", "atomic"} {
		for _, settings := range []string{"load=open rate=300 work=2ms", "load=open rate=350 work=2ms tickets=50", "users=20 work=1ms"} {
			for _, text := range []string{"success>=90%", "p95<8ms"} {
				plan, require := buildTestPlan(lane, settings, 2500), mustSucceed(result.ParseRequirement(text))
				full := mustSucceed(engine.Run(t.Context(), simulator, plan)).Results[0]
				plan.Cutoff = new(require.BuildCutoff())
				short := mustSucceed(engine.Run(t.Context(), simulator, plan)).Results[0]
				if short.IsCutOff && len(require.ListUnmet(&full)) == 0 || !short.IsCutOff && short.Latency.Mean != full.Latency.Mean {
					t.Errorf("%s, %s, %s: the cutoff changed the result", lane, settings, text)
				}
				if short.Requests < full.Requests {
					cutOffCount++
				}
			}
		}
	}
	if cutOffCount < 4 {
		t.Errorf("only %d runs were cut off", cutOffCount)
	}
}

func TestALaneOverCapacityMissesWithAnySettings(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		lane := rapid.SampledFrom([]string{"optimistic", "pessimistic", "named", "redis-pubsub", "redis-spin"}).Draw(t, "lane")
		load := rapid.SampledFrom([]string{"load=open rate=12", "load=open rate=25", "load=burst users=15", "load=burst users=60", "users=60"}).Draw(t, "load")
		tickets := rapid.SampledFrom([]string{"3", "40", "100000"}).Draw(t, "tickets")
		require := rapid.SampledFrom([]string{"success>=90%", "success>=90%,p90<1s", "success>=50%,p50<300ms"}).Draw(t, "require")
		options := buildTuneOptions(buildTestPlan(lane, load+" work=100ms tickets="+tickets, 0), require)
		tuner := newTuner(newRunCache(simulator, 0), newGoal(options.Require), &options, options.Plan.Lanes[0])
		if mustSucceed(tuner.measureIfOverCapacity(t.Context())) == nil {
			return
		}
		tuner.sizing = sizing{rapid.IntRange(1, 30).Draw(t, "pool"), rapid.IntRange(0, 2).Draw(t, "admit")}
		settings := rapid.SampledFrom(listCombinations(tuner.space)).Draw(t, "settings")
		if trial := mustSucceed(tuner.measure(t.Context(), settings, tuner.buildPlan(settings))); trial.isMet() {
			t.Fatalf("the lane was skipped, but %s meets the goal", trial.description)
		}
	})
}

func TestThePoolIsMinimisedForTheBudgetThatHoldsOnValidationSeeds(t *testing.T) {
	for _, solution := range tuneLanes(t, "redis-fenced,redis-spin", "load=open rate=40", "success>=99%,p99<1s").Solutions {
		if !solution.IsMet() || solution.GetResult().Params.Pool > 2 {
			t.Errorf("%s: %v %s", solution.Lane, solution.Settings, solution.Status)
		}
	}
}
