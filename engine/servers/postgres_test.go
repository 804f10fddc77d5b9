package servers_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/enginetest"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

// createRole returns the address of a new role that owns a database of the same name. Both are dropped when the test ends.
func createRole(t *testing.T, name, options string) (servers.Address, inspector) {
	address := servertest.GetSharedAddress(t, servertest.PostgreSQL)
	admin := newInspector(t, address)
	admin.execStatements("CREATE ROLE "+name+" LOGIN "+options, "CREATE DATABASE "+name+" OWNER "+name)
	t.Cleanup(func() {
		admin.execStatements("DROP DATABASE "+name+" WITH (FORCE)", "DROP OWNED BY "+name, "DROP ROLE "+name)
	})
	address.Postgres += " password=sesame user=" + name + " dbname=" + name
	return address, admin
}

func requireConnections(database config.Database, count int) backend.ResourceRequirements {
	return backend.ResourceRequirements{Connections: map[config.Database]int{database: count}}
}

func runScenario(t *testing.T, target backend.Backend, scenario config.Scenario) ([]result.Result, error) {
	report, err := engine.Run(t.Context(), target, config.Plan{Scenario: scenario, Length: config.Length{Requests: 40}})
	return report.Results, err
}

func TestPostgresConnectionLimitsAreSeparate(t *testing.T) {
	t.Parallel()
	address, admin := createRole(t, "limited", "CONNECTION LIMIT 30")
	holdConnections(t, address, 4)
	requireError(t, servertest.Connect(t, address).CheckResources(requireConnections(config.Postgres, 26)), "25 available (the account's CONNECTION LIMIT is 30)")
	admin.execStatements("ALTER ROLE limited CONNECTION LIMIT -1", "ALTER DATABASE limited CONNECTION LIMIT 20")
	target := servertest.Connect(t, address)
	admin.requireNoError(target.CheckResources(requireConnections(config.Postgres, 14)))
	requireError(t, target.CheckResources(requireConnections(config.Postgres, 15)), "14 available (the database's CONNECTION LIMIT is 20)")
	requireError(t, target.CheckResources(requireConnections(config.Postgres, 992)), "the server's max_connections is 1000")
}

func TestDeadlockTimeoutNeedsItsGrant(t *testing.T) {
	t.Parallel()
	address, admin := createRole(t, "ordinary", "")
	admin.execStatements("ALTER ROLE ordinary SET deadlock_timeout = '2s'")
	requireTimeoutInForce := func(lane string, expected time.Duration) {
		results, err := runScenario(t, servertest.Connect(t, address), newScenario(t, lane, nil))
		if err != nil || results[0].Server.DeadlockTimeout != format.ToMillis(expected) {
			t.Fatalf("%s: got %+v, %v", lane, results, err)
		}
	}
	requireTimeoutInForce("atomic:database=postgres", 2*time.Second)
	_, err := runScenario(t, servertest.Connect(t, address), newScenario(t, "atomic:database=postgres:deadlock-timeout=1s", nil))
	requireError(t, err, `GRANT SET ON PARAMETER deadlock_timeout TO "ordinary"`)
	admin.execStatements("GRANT SET ON PARAMETER deadlock_timeout TO ordinary")
	requireTimeoutInForce("atomic:database=postgres:deadlock-timeout=10ms", 10*time.Millisecond)
}

func TestPostgresRoleDefaultsDoNotAffectARun(t *testing.T) {
	t.Parallel()
	address, admin := createRole(t, "strict", "")
	for _, setting := range []string{"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "idle_session_timeout"} {
		admin.execStatements("ALTER ROLE strict SET " + setting + " = '1s'")
	}
	admin.execStatements("ALTER ROLE strict SET default_transaction_isolation = serializable")
	results, err := runScenario(t, servertest.Connect(t, address), newScenario(t, "pessimistic:database=postgres", func(p *config.Params) {
		p.Users, p.Work = 2, 10*time.Millisecond
	}))
	if err != nil || results[0].Cost.SerializationFailures != 0 {
		t.Fatalf("got %+v, %v", results, err)
	}
	scenario := newScenario(t, "pessimistic:database=postgres", func(p *config.Params) { p.Load, p.Users, p.Work = config.Burst, 2, 1300*time.Millisecond })
	if report, err := engine.Run(t.Context(), servertest.Connect(t, address), config.Plan{Scenario: scenario, Length: config.Length{Requests: 2}}); err != nil || report.Results[0].Bought != 2 {
		t.Errorf("got %+v, %v", report.Results, err)
	}
}

func TestPostgresErrorsNameTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	valid, admin := createRole(t, "powerless", "")
	admin.execStatements("ALTER ROLE powerless SET search_path = missing")
	for options, expected := range map[string]string{
		"":                    "the account needs USAGE and CREATE",
		"user=missing":        `PostgreSQL: FATAL: role "missing" does not exist`,
		"dbname=missing":      `database "missing" does not exist`,
		"host=" + t.TempDir(): "cannot reach PostgreSQL",
	} {
		_, err := servers.Connect(t.Context(), servers.Address{Postgres: valid.Postgres + " " + options})
		requireError(t, err, expected)
	}
	socket := admin.queryColumn("SELECT trim(current_setting('unix_socket_directories'), '\"')")[0] + "/.s.PGSQL.5432"
	url := "postgres://postgres:sesame@" + listenOnLoopback(t, socket) + "/postgres"
	admin.requireNoError(runRequests(t, servers.Address{Postgres: url}, "atomic:database=postgres", nil))
	_, err := servers.Connect(t.Context(), servers.Address{Postgres: url + "?sslmode=require"})
	if requireError(t, err, "refused TLS"); strings.Contains(err.Error(), "cannot reach") {
		t.Errorf("a reachable server is reported as unreachable: %v", err)
	}
}

func TestAnAbortedTransactionCannotCommit(t *testing.T) {
	t.Parallel()
	runtime := servertest.Connect(t, servertest.GetSharedAddress(t, servertest.PostgreSQL)).NewRuntime(1)
	if err := backend.RunTask(runtime, func(backend.Task) error {
		runtime.Configure(newScenario(t, "none", selectProduct(servertest.PostgreSQL)).Params)
		conn, err := runtime.Connect()
		if err != nil {
			return err
		}
		order := strategies.Order{ID: 1}
		err = errors.Join(conn.Begin(), conn.InsertOrder(1, order))
		for i, err := range []error{conn.InsertOrder(1, order), conn.InsertOrder(1, strategies.Order{ID: 2}), conn.Commit()} {
			if !errors.Is(err, strategies.ConstraintViolation) {
				t.Errorf("statement %d from the duplicate returned %v", i, err)
			}
		}
		return errors.Join(err, conn.Begin(), conn.InsertOrder(1, order), conn.Commit())
	}); err != nil {
		t.Error(err)
	}
}

func TestALocalBackendStartsOnlyTheServersThatLanesNeed(t *testing.T) {
	t.Parallel()
	servertest.FindProgram(t, servertest.Either)
	servertest.FindProgram(t, servertest.PostgreSQL)
	target, err := servers.StartAndConnect(t.Context(), config.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	onPostgres := selectProduct(servertest.PostgreSQL)
	session := enginetest.StartSession(t, target, newScenario(t, "named", onPostgres))
	waitForServers := func(expected ...config.Database) backend.Info {
		return enginetest.WaitUntil(t, session, "purchases on each lane's server", func(s result.Snapshot) bool {
			return slices.EqualFunc(s.Lanes, expected, func(l result.LaneState, database config.Database) bool {
				server := l.Total.Server
				return l.Ready && l.Total.Bought > 0 && l.Total.Audit.Verdict == result.Exact && server.Kind == database && server.Database != ""
			})
		}).Backend
	}
	if info := waitForServers(config.Postgres); len(info.Databases) != 1 || info.Redis != "" {
		t.Errorf("for one PostgreSQL lane: %+v", info)
	}
	if err := session.SetScenario(newScenario(t, "named,redis-pubsub:database=mysql", onPostgres)); err != nil {
		t.Fatal(err)
	}
	if info := waitForServers(config.Postgres, config.MySQL); len(info.Databases) != 2 || info.Redis == "" {
		t.Errorf("after a lane was added: %+v", info)
	}
	if err := session.SetScenario(newScenario(t, "named", nil)); err != nil {
		t.Fatal(err)
	}
	waitForServers(config.MySQL)
}

func TestStepsMoveALaneBetweenDatabases(t *testing.T) {
	t.Parallel()
	address := servertest.GetSharedAddress(t, servertest.MySQL)
	address.Postgres = servertest.GetSharedAddress(t, servertest.PostgreSQL).Postgres
	plan := config.Plan{Scenario: newScenario(t, "none:isolation=repeatable-read", func(p *config.Params) { p.Backoff = 10 * time.Millisecond })}
	for _, database := range []config.Database{config.MySQL, config.Postgres, config.MySQL} {
		plan.Steps = append(plan.Steps, config.Step{Set: []config.Setting{config.NewDatabaseSetting(database)}, Length: config.Length{Requests: 30}})
	}
	report, err := engine.Run(t.Context(), servertest.Connect(t, address), plan)
	var actual []string
	for _, r := range report.Results {
		actual = append(actual, strings.Split(r.Server.Database, " ")[0], string(r.Audit.Verdict))
	}
	if err != nil || strings.Join(actual, " ") != "MySQL violated PostgreSQL exact MySQL violated" {
		t.Errorf("got %v, %v", actual, err)
	}
}

func TestADatabaseThatNoLaneUsesIsNotContacted(t *testing.T) {
	t.Parallel()
	address := servertest.GetSharedAddress(t, servertest.PostgreSQL)
	requireError(t, servertest.Connect(t, address).CheckResources(requireConnections(config.MySQL, 1)), "name one with --mysql")
	address.MySQL = "root@unix(" + t.TempDir() + "/none)/db"
	target, err := servers.Connect(t.Context(), address, config.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	requireError(t, target.CheckResources(requireConnections(config.MySQL, 1)), "cannot reach MySQL")
	if err := errors.Join(target.CheckResources(requireConnections(config.Postgres, 1)), target.Close()); err != nil {
		t.Error(err)
	}
}
