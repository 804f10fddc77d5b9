package verify_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/sqlscript"
	"lockscope/engine/verify"
)

// counterSetup has six lines. Its invariant is false once row 1 exceeds 2.
const counterSetup = `-- @setup
CREATE TABLE counter (id INT PRIMARY KEY, total INT NOT NULL);
INSERT INTO counter VALUES (1, 0), (2, 0);
-- @invariant the total is at most 2
SELECT id, total FROM counter WHERE id = 1 AND total > 2;
-- @lane test
`

const increment = "UPDATE counter SET total = total + 1 WHERE id = 1;\n"

func verifyCell(ctx context.Context, t testing.TB, target backend.Backend, product servertest.Product, text string, options verify.Options) (*result.VerifyCell, error) {
	if options.Isolation = config.ReadCommitted; options.Budget == 0 {
		options.Budget = time.Hour
	}
	verification, err := verify.Run(ctx, target, newScriptScenario(t, product, text), options)
	if len(verification.Results) != 1 {
		t.Fatalf("got %d cells: %v", len(verification.Results), err)
	}
	return &verification.Results[0], err
}

func TestScriptSearch(t *testing.T) {
	t.Parallel()
	const ifPostgres = "\\if :postgres\n%s\n\\else\n%s\n\\endif\n"
	cases := []struct {
		name, lane string
		options    verify.Options
		// expected is a prefix of the summary. A scheduleCount of 0 is not checked.
		expected      string
		scheduleCount int64
	}{
		{name: "every order of distinct clients", lane: "SELECT :client_id; SELECT 2; SELECT 3;\n\\sleep 1000 s\n\\work", expected: "-", scheduleCount: 20},
		{name: "half the orders of identical clients", lane: "SELECT 1; SELECT 2; SELECT 3;", expected: "-", scheduleCount: 10},
		{name: "a slow statement is not blocked", lane: "SELECT :client_id;\n" + fmt.Sprintf(ifPostgres, "SELECT pg_sleep(0.05);", "SELECT SLEEP(0.05);"), expected: "-", scheduleCount: 6},
		{name: "the ends of a draw", lane: "\\set n random(1, 9)\n\\assert :n <> 5\nSELECT 1;", expected: "-", scheduleCount: 4},
		{name: "the middle of a draw", lane: "\\set n random(1, 9)\n\\assert :n <> 5\nSELECT 1;", options: verify.Options{Values: 3}, expected: "v"},
		{name: "kinds of transaction", lane: "-- @transaction read 99\nSELECT 1;\n-- @transaction write\n" + increment + increment, expected: "v"},
		{name: "three clients", lane: "BEGIN;\n" + increment + "COMMIT;", options: verify.Options{Clients: 3}, expected: "v"},
		{name: "three clients that race for a row", lane: "BEGIN; UPDATE counter SET total = total + 1 WHERE id = 2; COMMIT;", options: verify.Options{Clients: 3}, expected: "-"},
		{name: "three clients, two of which deadlock", options: verify.Options{Clients: 3}, expected: "d",
			lane: "\\if :client_id < 2\nBEGIN; DELETE FROM counter WHERE id = 1 + :client_id; DELETE FROM counter WHERE id = 2 - :client_id; COMMIT;\n\\else\nSELECT 1;\n\\endif"},
		{name: "no retry", lane: increment + "\\if :client_id = 0\n\\retry\n\\endif", expected: "-"},
		{name: "a retry repeats an autocommit statement", lane: increment + "\\if :client_id = 0\n\\retry\n\\endif", options: verify.Options{MaxRetries: 1}, expected: "v"},
		{name: "two locks in opposite orders", lane: "\\lock mutex :client_id\n\\lock mutex 1 - :client_id\n" + increment, expected: "d"},
		{name: "a lock and a row in opposite orders", expected: "d",
			lane: "BEGIN;\n\\if :client_id = 0\n\\lock mutex 1\n\\endif\n" + increment + "\\lock mutex 1\nCOMMIT;"},
		{name: "a timestamp that decides nothing", lane: "SELECT CURRENT_TIMESTAMP(6) AS moment \\gset\n" + increment, expected: "-"},
		{name: "a number that differs on a replay", expected: "?(a replayed schedule gave another result at line 8",
			lane: fmt.Sprintf(ifPostgres, "SELECT txid_current() AS n \\gset", "") + "SELECT 1;\n" + increment},
		{name: "a random number from the server", lane: fmt.Sprintf(ifPostgres, "SELECT random();", "SELECT RAND();"), expected: "?(line "},
		{name: "a random number from a view", expected: "?(line 15 draws",
			lane: "-- @setup\n" + fmt.Sprintf(ifPostgres, "CREATE VIEW draw AS SELECT random() AS n;", "CREATE VIEW draw AS SELECT RAND() AS n;") +
				"CREATE VIEW pick AS SELECT 1 AS n FROM draw;\n-- @transaction read\nSELECT n FROM pick;"},
		{name: "a random order", lane: fmt.Sprintf(ifPostgres, "SELECT 1 FROM counter ORDER BY gen_random_uuid();", "SELECT 1 FROM counter ORDER BY UUID();"), expected: "?(line "},
		{name: "an autocommit statement that writes what it reads", expected: "v",
			lane: "INSERT INTO counter SELECT 3 + :client_id, 0 FROM counter WHERE id = 1 AND NOT EXISTS (SELECT 1 FROM counter WHERE id > 2);\n" +
				"SELECT COUNT(*) AS row_count FROM counter \\gset\n\\assert :row_count = 3"},
		{name: "an autocommit statement that fails or returns rows", expected: "-",
			lane: fmt.Sprintf(ifPostgres, "INSERT INTO counter SELECT 3, 7 RETURNING total \\gset\n\\assert :total = 7", "INSERT INTO counter SELECT 3, 7;") + "\\assert :ROW_COUNT = 1"},
		{name: "a script that cannot continue", lane: "SELECT id FROM counter WHERE id = 3 \\gset", expected: `?(line 7: \gset expected one row`},
		{name: "a request that always fails", lane: "INSERT INTO counter VALUES (1, 0);", expected: "?(every request failed: line 7"},
		{name: "session state and DDL are undone", lane: "CREATE TEMPORARY TABLE draft (id INT);\n" + increment, expected: "-", scheduleCount: 3},
		{name: "a lock that is never released", expected: "?(line ",
			lane: fmt.Sprintf(ifPostgres, "SELECT pg_advisory_lock(1);", "SELECT GET_LOCK('leaked', 1000);")},
	}
	for _, product := range servertest.ListProducts() {
		t.Run(string(product), func(t *testing.T) {
			t.Parallel()
			target := connectNonDurable(t, product)
			for _, c := range cases {
				if strings.Contains(c.lane, "txid_current") && product != servertest.PostgreSQL {
					c.lane = "\nSELECT UUID_SHORT() AS n \\gset\nSELECT 1;\n" + increment
				}
				cell, err := verifyCell(t.Context(), t, target, product, counterSetup+c.lane, c.options)
				if summary := summarizeCell(cell); err != nil || summary != c.expected && (len(c.expected) < 3 || !strings.HasPrefix(summary, c.expected)) ||
					c.scheduleCount > 0 && cell.Schedules != c.scheduleCount {
					t.Errorf("%s: got %s after %d schedules, %v; expected %s after %d", c.name, summary, cell.Schedules, err, c.expected, c.scheduleCount)
				}
			}
			for lane, expected := range map[string]string{
				"SELECT total FROM absent;": "test.sql:7:", "-- @setup\nUPDATE counter SET total = 3;\n-- @transaction read\nSELECT 1;": "already false",
			} {
				_, err := verifyCell(t.Context(), t, target, product, counterSetup+lane, verify.Options{})
				if _, isLocated := errors.AsType[*sqlscript.Error](err); !isLocated || !strings.Contains(err.Error(), expected) {
					t.Errorf("got %v, expected %q", err, expected)
				}
			}
		})
	}
}

func TestScriptCounterexampleSetsSafety(t *testing.T) {
	t.Parallel()
	scenario := newScriptScenario(t, servertest.PostgreSQL, readScript(t, "write-skew.sql"))
	verification, err := verify.Run(t.Context(), connectNonDurable(t, servertest.PostgreSQL), scenario, verify.Options{Budget: time.Hour})
	requireSuccess(t, err)
	trace := verification.ListLanes()[1].Cells[1].Counterexample
	var steps []string
	for _, step := range trace.Steps {
		steps = append(steps, fmt.Sprint(step.Client, ":", step.Line, ":", step.Kind))
	}
	if text := strings.Join(steps, " "); trace.Finding != "every club has a chair" || fmt.Sprint(trace.Columns, trace.Rows) != "[id] [[1]]" ||
		!strings.Contains(text, ":22:blocked") || !strings.Contains(text, ":22:resumed") {
		t.Errorf("got %+v", trace)
	}
	lane := scenario.Lanes[1]
	for level, expected := range map[config.Isolation]result.Safety{config.ReadCommitted: result.Safe, config.RepeatableRead: result.Unsafe} {
		params := lane.ResolveParams(scenario.Params)
		params.Isolation = level
		if safety, reason := result.AssessSafety(lane.Strategy, &params); safety != expected {
			t.Errorf("at %s got %s: %s", level, safety, reason)
		}
		params.Database = config.MySQL
		if safety, _ := result.AssessSafety(lane.Strategy, &params); safety != result.SafetyUnknown {
			t.Errorf("on the database that was not verified, got %s", safety)
		}
	}
}

func TestScriptSearchThatIsCutShortIsUnknown(t *testing.T) {
	t.Parallel()
	const product = servertest.PostgreSQL
	started := servertest.StartDedicated(t, product)
	target, err := servers.Connect(t.Context(), started.Address)
	requireSuccess(t, err)
	defer target.Close() //nolint:errcheck // the server is killed
	endlessSearch := counterSetup + strings.Repeat("SELECT :client_id;\n", 30)
	checkUnknown := func(ctx context.Context, text string, options verify.Options, expectedErr error, expectedReason string) {
		t.Helper()
		cell, err := verifyCell(ctx, t, target, product, text, options)
		if !errors.Is(err, expectedErr) || cell.Verdict != result.VerifyUnknown || !strings.Contains(cell.Reason, expectedReason) {
			t.Errorf("got %s: %s, %v; expected %q", cell.Verdict, cell.Reason, err, expectedReason)
		}
	}
	checkUnknown(t.Context(), endlessSearch, verify.Options{Budget: 5 * time.Second}, nil, "the budget ran out")
	checkUnknown(t.Context(), counterSetup+"SELECT pg_sleep(1000);", verify.Options{}, nil, "line 7 did not end within 10s, and was cancelled")
	ctx, cancel := context.WithCancel(t.Context())
	checkUnknown(ctx, endlessSearch, verify.Options{OnProgress: func(verify.Progress) { cancel() }}, context.Canceled, "stopped")

	var remainingCount int
	requireSuccess(t, servertest.OpenDatabase(t, started.Address).QueryRow(`SELECT COUNT(*) FROM pg_roles WHERE rolname LIKE 'lockscope%'`).Scan(&remainingCount))
	if remainingCount > 0 {
		t.Errorf("%d accounts remain", remainingCount)
	}
	checkUnknown(t.Context(), endlessSearch, verify.Options{OnProgress: func(verify.Progress) { started.Servers["postgres"].Kill() }}, nil, "the server was lost")
}

// BenchmarkAgainstIsolationTester runs the 14 feasible orders of two clients that read, write and commit, resets included.
func BenchmarkAgainstIsolationTester(b *testing.B) {
	const (
		setup = "CREATE TABLE item (id INT PRIMARY KEY, stock INT); INSERT INTO item VALUES (1, 10);"
		read  = "BEGIN; SELECT stock FROM item WHERE id = 1;"
	)
	orders := strings.Fields("aaabbb aababb aabbab abaabb ababab abbaba abbbaa")
	spec := "setup { " + setup + " }\nteardown { DROP TABLE item; }\n"
	for _, name := range []string{"a", "b"} {
		spec += fmt.Sprintf("session %[1]s\nstep %[1]s0 { %[2]s }\nstep %[1]s1 { UPDATE item SET stock = 9 WHERE id = 1; }\nstep %[1]s2 { COMMIT; }\n", name, read)
	}
	const repeatCount = verify.MaxValues // so that connecting and filling the server's caches hardly count, on either side
	for _, order := range orders {
		for _, order := range []string{order, strings.NewReplacer("a", "b", "b", "a").Replace(order)} {
			line := "permutation"
			for index, name := range strings.Split(order, "") {
				line += fmt.Sprint(" ", name, strings.Count(order[:index], name))
			}
			spec += strings.Repeat(line+"\n", repeatCount)
		}
	}
	script := "-- @setup\n" + setup + "\n-- @invariant the stock is not negative\nSELECT 1 FROM item WHERE stock < 0;\n-- @lane test\n" +
		fmt.Sprintf("\\if :client_id = 0\n\\set repetition random(1, %d)\n\\endif\n", repeatCount) +
		read + " UPDATE item SET stock = 9 WHERE id = 1 AND :client_id >= 0; COMMIT;"
	target := connectNonDurable(b, servertest.PostgreSQL)
	var ownTime, otherTime time.Duration
	for b.Loop() {
		command := servertest.NewPostgresCommand(b, "isolationtester", "dbname=postgres")
		command.Stdin = strings.NewReader(spec)
		start := time.Now()
		requireSuccess(b, command.Run())
		otherTime += time.Since(start)
		cell, err := verifyCell(b.Context(), b, target, servertest.PostgreSQL, script, verify.Options{Values: repeatCount})
		if requireSuccess(b, err); cell.Schedules != int64(repeatCount*2*len(orders)) {
			b.Fatalf("got %d schedules", cell.Schedules)
		}
		ownTime += cell.Elapsed.Duration()
	}
	scheduleCount := float64(b.N * repeatCount * 2 * len(orders))
	b.ReportMetric(ownTime.Seconds()*1000/scheduleCount, "ms/schedule")
	b.ReportMetric(otherTime.Seconds()*1000/scheduleCount, "isolationtester-ms/schedule")
	if ownTime > otherTime/2 {
		b.Errorf("the schedules took %s, more than half of isolationtester's %s", ownTime, otherTime)
	}
}
