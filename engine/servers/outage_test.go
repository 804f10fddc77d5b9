//go:build unix

package servers_test

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/enginetest"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/servertest"
)

const fromRunSessions = " FROM pg_stat_activity WHERE application_name = 'lockscope'"

func TestSessionReportsOutagesAndRecovers(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		dedicated := servertest.StartDedicated(t, product)
		admin := newInspector(t, dedicated.Address)
		session := enginetest.StartSession(t, servertest.Connect(t, dedicated.Address), newScenario(t, "pessimistic,redis-fenced,redis-counter", selectProduct(product)))
		waitUntilHealthy := func(after string) {
			t.Helper()
			enginetest.WaitUntil(t, session, "health after "+after, func(s result.Snapshot) bool {
				return !slices.ContainsFunc(s.Lanes, func(l result.LaneState) bool {
					if l.Recent.Audit.Verdict == result.Violated {
						t.Fatalf("after %s, %s is violated: %+v", after, l.Label, l.Recent.Audit)
					}
					return !l.Ready || l.ServerError != "" || l.Recent.Bought == 0 || l.Recent.Audit.Verdict != result.Exact
				})
			})
		}
		waitUntilOutage := func(lane int, message string) {
			t.Helper()
			s := enginetest.WaitUntil(t, session, message, func(s result.Snapshot) bool { return strings.Contains(s.Lanes[lane].ServerError, message) })
			if history := s.Lanes[lane].History; history[len(history)-1].Throughput.IsKnown() {
				t.Errorf("%s draws no gap", message)
			}
		}
		waitUntilHealthy("the start")

		for _, server := range []struct {
			process *local.Server
			name    string
			lane    int
		}{{dedicated.Servers[string(product.GetDatabase())], string(product), 0}, {dedicated.Servers["redis"], "Redis", 2}} {
			server.process.Kill()
			waitUntilOutage(server.lane, server.name+": ")
			admin.requireNoError(server.process.Restart(t.Context()))
			waitUntilHealthy("a restart of " + server.name)

			var childIDs []string // PostgreSQL has a process for each connection
			if server.name == string(servertest.PostgreSQL) {
				childIDs = admin.queryColumn("SELECT pid" + fromRunSessions)
			}
			sendSignal := func(signal syscall.Signal) {
				admin.requireNoError(server.process.Signal(signal))
				for _, text := range childIDs {
					id, err := strconv.Atoi(text)
					admin.requireNoError(err)
					_ = syscall.Kill(id, signal) // it may have exited already
				}
			}
			sendSignal(syscall.SIGSTOP)
			waitUntilOutage(server.lane, server.name+": timed out")
			sendSignal(syscall.SIGCONT)
			waitUntilHealthy("a suspension of " + server.name)
		}

		admin.db.SetMaxOpenConns(1)
		if product == servertest.PostgreSQL {
			admin.execStatements("SELECT pg_terminate_backend(pid)" + fromRunSessions + " AND pid <> pg_backend_pid()")
			waitUntilOutage(0, string(product)+": ")
			waitUntilHealthy("terminated connections")
			return // its max_connections changes only at a restart
		}
		for _, id := range admin.queryColumn("SELECT id FROM information_schema.processlist WHERE db = 'lockscope' AND id <> CONNECTION_ID()") {
			_, _ = admin.db.Exec("KILL " + id) // it may have closed already
		}
		waitUntilOutage(0, string(product)+": ")
		waitUntilHealthy("killed connections")

		admin.execStatements("SET GLOBAL max_connections = 10")
		admin.requireNoError(session.SetScenario(newScenario(t, "pessimistic,redis-fenced,redis-counter", func(p *config.Params) { p.Isolation = config.ReadCommitted })))
		enginetest.WaitUntil(t, session, "error 1040", func(s result.Snapshot) bool {
			return slices.ContainsFunc(s.Lanes, func(l result.LaneState) bool { return strings.Contains(l.ServerError, "Too many connections") })
		})
		admin.execStatements("SET GLOBAL max_connections = 1000")
		waitUntilHealthy("too many connections")
	})
}

func TestRunReturnsPartialResultsWhenTheServerIsKilled(t *testing.T) {
	t.Parallel()
	dedicated := servertest.StartDedicated(t, servertest.Either)
	backend, err := servers.Connect(t.Context(), dedicated.Address)
	if err != nil {
		t.Fatal(err)
	}
	report, err := engine.Run(t.Context(), backend, config.Plan{
		Scenario: newScenario(t, "pessimistic,atomic", nil), Length: config.Length{Duration: time.Minute},
		Progress: func(done float64) {
			if done > 0.01 {
				dedicated.Servers["mysql"].Kill()
			}
		},
	})
	if err == nil || len(report.Results) != 1 || report.Results[0].Bought == 0 || report.Results[0].Audit.Verdict != result.Unknown {
		t.Errorf("got %v, with %+v", err, report.Results)
	}
	if err := backend.Close(); err == nil || !strings.Contains(err.Error(), "lockscope clean") {
		t.Errorf("Close does not report the remaining tables: %v", err)
	}
}
