package engine_test

import (
	"slices"
	"strings"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// runOnDatabase runs a contract test of one database's rules on the simulator, and on each real product that has them.
func runOnDatabase(t *testing.T, database config.Database, test func(*testing.T, backend.Backend)) {
	t.Run("sim", func(t *testing.T) { test(t, newSimulator()) })
	for _, product := range servertest.ListProducts() {
		if product.GetDatabase() == database {
			t.Run(string(product), func(t *testing.T) {
				t.Parallel()
				test(t, servertest.Connect(t, servertest.GetSharedAddress(t, product)))
			})
		}
	}
}

func runRulesScript(t *testing.T, database config.Database, settings string, script func(*runtimeFixture)) {
	runOnDatabase(t, database, func(t *testing.T, target backend.Backend) {
		runScript(t, target, "database="+string(database)+" "+settings, script)
	})
}

type isolationCase struct {
	lane       string
	verdict    result.Verdict
	safety     result.Safety
	conditions string
}

const (
	noRetries   = "amplification=1,failed=0"
	someRetries = "amplification>1,serialization_failures>0,deadlocks=0,retry_budget>0ms"
)

func assertIsolationCases(t *testing.T, target backend.Backend, settings string, cases []isolationCase) {
	t.Helper()
	for _, c := range cases {
		laneResult := runLane(t, target, c.lane, "users=10 work=5ms tickets=100000 wait-time=60s "+settings, limitRequests(60))
		if assertResult(t, laneResult, c.verdict, c.conditions); laneResult.Safety != c.safety {
			t.Errorf("%s: the safety is %s (%s), expected %s", c.lane, laneResult.Safety, laneResult.SafetyReason, c.safety)
		}
	}
}

func TestVerdictsAndRetriesOnPostgres(t *testing.T) {
	runOnDatabase(t, config.Postgres, func(t *testing.T, target backend.Backend) {
		assertIsolationCases(t, target, "database=postgres", []isolationCase{
			{"none", result.Violated, result.Unsafe, noRetries},
			{"none:isolation=repeatable-read", result.Exact, result.Safe, someRetries},
			{"none:isolation=serializable", result.Exact, result.Safe, someRetries},
			{"pessimistic", result.Exact, result.Safe, noRetries},
			{"named", result.Exact, result.Safe, noRetries},
			{"atomic", result.Exact, result.Safe, noRetries},
			{"pessimistic:isolation=repeatable-read", result.Exact, result.Safe, someRetries},
			{"pessimistic:isolation=repeatable-read:retries=0", result.Exact, result.Safe, "failed_serialization_failure>0,amplification=1"},
			{"mutex:isolation=repeatable-read", result.Exact, result.Safe, someRetries},
			{"redis-pubsub:isolation=repeatable-read:lease-time=1ms", result.Exact, result.Safe, someRetries + ",leases_lost>0"},
			{"skip-locked:stock=seats:isolation=serializable", result.Exact, result.Safe, someRetries},
			{"pessimistic:lock-timeout=0", result.Exact, result.Safe, "failed_lock_timeout>0,amplification=1"},
		})
	})
}

func TestVerdictsAndRetriesOnMySQL(t *testing.T) {
	runOnDatabase(t, config.MySQL, func(t *testing.T, target backend.Backend) {
		assertIsolationCases(t, target, "isolation=serializable", []isolationCase{
			{"none:isolation=read-committed", result.Violated, result.Unsafe, noRetries},
			{"none", result.Exact, result.Safe, "amplification>1,deadlocks>0,retry_budget>0ms"},
			{"pessimistic:isolation=repeatable-read", result.Exact, result.Safe, noRetries},
			{"pessimistic:lock-timeout=0", result.Exact, result.Safe, "failed_lock_timeout>0"},
		})
	})
}

func TestMariaDBSnapshotIsolation(t *testing.T) {
	cases := []isolationCase{
		{"none", result.Exact, result.Safe, someRetries},
		{"none:isolation=read-committed", result.Violated, result.Unsafe, noRetries},
		{"pessimistic", result.Exact, result.Safe, noRetries},
		{"atomic", result.Exact, result.Safe, noRetries},
		{"pessimistic:isolation=serializable", result.Exact, result.Safe, someRetries},
	}
	t.Run("sim", func(t *testing.T) {
		profile := sim.DefaultProfile()
		profile.SnapshotIsolation = true
		assertIsolationCases(t, sim.New(profile), "", cases)
	})
	t.Run("MariaDB", func(t *testing.T) {
		t.Parallel()
		address := servertest.StartDedicated(t, servertest.MariaDB).Address
		if _, err := servertest.OpenDatabase(t, address).ExecContext(t.Context(), "SET GLOBAL innodb_snapshot_isolation = ON"); err != nil {
			t.Fatal(err)
		}
		assertIsolationCases(t, servertest.Connect(t, address), "", cases)
	})
}

func TestMistakesThatPostgresChanges(t *testing.T) {
	runOnDatabase(t, config.Postgres, func(t *testing.T, target backend.Backend) {
		for _, c := range []struct{ lane, conditions, note string }{
			{"optimistic:mistake=insert-before-update", "deadlocks=0,failed=0", "is harmless on PostgreSQL"},
			{"optimistic:mistake=retry-in-transaction", "failed=0", "rereads no stale snapshot"},
			{"optimistic:mistake=retry-in-transaction:isolation=repeatable-read", "failed_serialization_failure>0,failed_error=0,amplification=1", "cannot retry"},
			{"mutex:servers=1:mistake=unlock-before-commit:isolation=repeatable-read", "failed=0", "loses no update"},
		} {
			laneResult := runLane(t, target, c.lane, longTimeouts+"database=postgres users=5 work=5ms", limitRequests(30))
			assertResult(t, laneResult, result.Exact, c.conditions)
			if !slices.ContainsFunc(laneResult.Notes, func(note string) bool { return strings.Contains(note, c.note) }) {
				t.Errorf("%s: the notes are %q, expected %q", c.lane, laneResult.Notes, c.note)
			}
		}
	})
}

// A FIFO queue under closed load gives every request the same wait. A random winner gives a geometric number of holds.
func TestPostgresRowQueueLosesItsOrderWhenTheRowChanges(t *testing.T) {
	runOnDatabase(t, config.Postgres, func(t *testing.T, target backend.Backend) {
		latency := runLane(t, target, "pessimistic", "database=postgres users=20 work=1ms", limitRequests(1000)).Latency
		if latency.P90 < 4*latency.P10 {
			t.Errorf("the latency is %+v, expected p90 above 4 times p10", latency)
		}
	})
}

func TestIsolationFollowsEachLanesDatabaseUntilItIsSet(t *testing.T) {
	for settings, expected := range map[string][2]config.Isolation{
		"":                          {config.RepeatableRead, config.ReadCommitted},
		"database=postgres":         {config.RepeatableRead, config.ReadCommitted},
		"isolation=repeatable-read": {config.RepeatableRead, config.RepeatableRead},
		"isolation=serializable database=postgres": {config.Serializable, config.Serializable},
	} {
		scenario := parseScenario(t, "none:database=mysql,none:database=postgres", settings)
		for i, lane := range scenario.Lanes {
			params, rebuilt := lane.ResolveParams(scenario.Params), config.NewDefaultParams(strategies.Tickets)
			if rebuilt.Apply(params.Diff(rebuilt)...); params.Isolation != expected[i] || !rebuilt.Equal(params) {
				t.Errorf("%s with %q: the level is %s, and %s through Diff; expected %s", lane, settings, params.Isolation, rebuilt.Isolation, expected[i])
			}
		}
	}
}

func TestLockTimeoutTakesFractionsOnlyOnPostgres(t *testing.T) {
	param := config.MustFindParam("lock-timeout")
	for lanes, expectedStop := range map[string]string{"none:database=postgres": "700ms", "none,none:database=postgres": "0"} {
		scenario := parseScenario(t, lanes, "lock-timeout=250ms")
		if err := scenario.Validate(); (err != nil) != (expectedStop == "0") {
			t.Errorf("%s: lock-timeout=250ms gives the error %v", lanes, err)
		}
		if stop := param.Format(scenario.StepValue(param, 1e9, -1)); stop != expectedStop {
			t.Errorf("%s: the stop below 1s is %s, expected %s", lanes, stop, expectedStop)
		}
	}
}
