package engine_test

import (
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/sim"
)

func newSimulator() backend.Backend { return sim.New(sim.DefaultProfile()) }

// runOnRealServers runs a test on each product, in parallel.
func runOnRealServers(t *testing.T, test func(*testing.T, backend.Backend)) {
	for _, product := range servertest.ListProducts() {
		t.Run(string(product), func(t *testing.T) {
			t.Parallel()
			test(t, servertest.Connect(t, servertest.GetSharedAddress(t, product)))
		})
	}
}

// runOnEveryBackend runs a contract test on the simulator and on real servers.
func runOnEveryBackend(t *testing.T, test func(*testing.T, backend.Backend)) {
	t.Run("sim", func(t *testing.T) { test(t, newSimulator()) })
	t.Run("sim-postgres", func(t *testing.T) {
		profile := sim.DefaultProfile()
		profile.Kind = config.Postgres
		test(t, sim.New(profile))
	})
	runOnRealServers(t, test)
}

// usesPostgres reports whether the target's first database, on which the tests run, is PostgreSQL.
func usesPostgres(target backend.Backend) bool { return target.GetInfo().Kind == config.Postgres }

// parseScenarioFor is parseScenario on the target's first database.
func parseScenarioFor(t *testing.T, target backend.Backend, lanes, settings string) config.Scenario {
	scenario := parseScenario(t, lanes, settings)
	selectDatabase(target, &scenario.Params)
	return scenario
}

func selectDatabase(target backend.Backend, params *config.Params) {
	if usesPostgres(target) {
		params.Apply(config.NewDatabaseSetting(config.Postgres))
	}
}

type fatalReporter interface{ Fatal(...any) }

// parseScenario parses lanes, and settings such as "users=10 work=5ms".
func parseScenario(t fatalReporter, lanes, settings string) config.Scenario {
	var parsed []config.Setting
	for field := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(field, "=")
		setting, err := config.ParseSetting(name, value)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, setting)
	}
	s := config.Scenario{Params: config.NewDefaultParams(config.GetWorkload(parsed))}
	s.Params.Apply(parsed...)
	var err error
	if s.Lanes, err = config.ParseLanes(lanes, s.Params.Workload); err != nil {
		t.Fatal(err)
	}
	return s
}

func buildPlan(t fatalReporter, lanes, settings string, length config.Length, faults ...string) config.Plan {
	plan := config.Plan{Scenario: parseScenario(t, lanes, settings), Length: length, Seed: 1}
	for _, text := range faults {
		fault, err := config.ParseFault(text)
		if err != nil {
			t.Fatal(err)
		}
		plan.Faults = append(plan.Faults, fault)
	}
	return plan
}

func limitRequests(n int64) config.Length         { return config.Length{Requests: n} }
func limitDuration(d time.Duration) config.Length { return config.Length{Duration: d} }

func runPlan(t *testing.T, target backend.Backend, plan config.Plan) []result.Result {
	t.Helper()
	selectDatabase(target, &plan.Params)
	report, err := engine.Run(t.Context(), target, plan)
	if err != nil {
		t.Fatal(err)
	}
	return report.Results
}

// runLane measures one lane.
func runLane(t *testing.T, target backend.Backend, lane, settings string, length config.Length, faults ...string) *result.Result {
	t.Helper()
	return &runPlan(t, target, buildPlan(t, lane, settings, length, faults...))[0]
}

// assertResult checks verdict, unless it is empty, and conditions in the syntax of --require.
func assertResult(t *testing.T, laneResult *result.Result, verdict result.Verdict, conditions string) {
	t.Helper()
	if verdict != "" && laneResult.Audit.Verdict != verdict {
		t.Errorf("%s: the verdict is %s, expected %s: %+v", laneResult.Label, laneResult.Audit.Verdict, verdict, laneResult.Audit)
	}
	requirement, err := result.ParseRequirement(conditions)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range requirement {
		if !c.Holds(laneResult) {
			t.Errorf("%s: expected %s, got %s", laneResult.Label, c, c.Metric.Format(c.Metric.GetValue(laneResult)))
		}
	}
}

func assertNear[T ~float64](t *testing.T, description string, actual, expected T, tolerance float64) {
	t.Helper()
	if difference := float64(actual/expected - 1); !(difference >= -tolerance && difference <= tolerance) {
		t.Errorf("%s is %.4g, expected %.4g within %.0f%%", description, float64(actual), float64(expected), 100*tolerance)
	}
}
