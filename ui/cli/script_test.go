package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
	"lockscope/presets"
	"lockscope/strategies"
)

const counterSetup = "-- @setup\nCREATE TABLE counter (id INT PRIMARY KEY, n INT NOT NULL);\nINSERT INTO counter VALUES (1, 0), (2, 0);\n"

// writeTestFile returns the quoted path of a new file.
func writeTestFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return shellescape.Quote(path)
}

// runOnEveryDatabase passes the flags that name each product's shared servers.
func runOnEveryDatabase(t *testing.T, test func(t *testing.T, serverFlags string)) {
	for _, product := range servertest.ListProducts() {
		t.Run(string(product), func(t *testing.T) {
			address := servertest.GetSharedAddress(t, product)
			flags := []string{"--mysql", address.MySQL, "--redis", address.Redis}
			if product == servertest.PostgreSQL {
				flags = []string{"--postgres", address.Postgres, "--redis", address.Redis, "--deadlock-timeout", "20ms"}
			}
			test(t, " "+shellescape.QuoteCommand(flags))
		})
	}
}

func findStatement(t *testing.T, r *result.Result, line int) result.Statement {
	t.Helper()
	index := slices.IndexFunc(r.Statements, func(s result.Statement) bool { return s.Line == line })
	if index < 0 {
		t.Fatalf("%s has no statement at line %d: %+v", r.Label, line, r.Statements)
	}
	return r.Statements[index]
}

func TestScriptErrorsThatNeedNoServer(t *testing.T) {
	checkExitCases(t, []exitCase{
		{"run " + writeTestFile(t, "a.sql", "SELECT 1;\n-- @lnae x\n"), exitBadInput, "a.sql:2:"},
		{"run " + writeTestFile(t, "b.sql", "SELECT :missing;"), exitBadInput, "b.sql:1:8:"},
		{"run " + writeTestFile(t, "c.sql", "\\if 1\nSELECT 1;"), exitBadInput, "c.sql:1:"},
		{"run " + writeTestFile(t, "d.sql", "BEGIN;\nSELECT 1;"), exitBadInput, "d.sql:1:"},
		{"run " + writeTestFile(t, "e.sql", "-- @invariant x\nSELECT\u00a01;\n-- @lane a\nSELECT 1;"), exitBadInput, "no-break space"},
		{"run wallet.sql", exitBadInput, "the built-in example is named wallet"},
		{"run wallet -D accounts=1", exitBadInput, "from 2 to 1000"},
		{"run wallet -D acounts=5", exitBadInput, "accounts"},
		{"run wallet --strategies atomic", exitBadInput, "unknown lane"},
		{"run wallet --tickets 5", exitBadInput, "does not apply to a script"},
		{"run wallet --backend sim", exitBadInput, "needs a real server"},
		{"run -D a=1", exitBadInput, "need an SQL script"},
		{"sweep wallet --vary accounts=1..5", exitBadInput, "from 2 to 1000"},
		{"presets", exitDone, "bank-statement"},
	})
}

func TestScriptErrorsThatTheServerFinds(t *testing.T) {
	runOnEveryDatabase(t, func(t *testing.T, serverFlags string) {
		for text, expected := range map[string]string{
			"-- @setup\nCREATE TABEL t (id INT);\n-- @lane a\nSELECT 1;":                                "x.sql:2:",
			counterSetup + "-- @invariant no rows\nSELECT id FROM counter;\n-- @lane a\nSELECT 1;":      "x.sql:4:",
			counterSetup + "-- @lane a\n\\sleep 1000\n-- @lane b\nUPDATE counter SET n = WHERE id = 1;": "x.sql:7:",
			counterSetup + "-- @lane a\nSELECT n FROM counter WHERE id = 3 \\gset":                      `\aset`,
		} {
			r := runCommandLine(t, "run "+writeTestFile(t, "x.sql", text)+" --users 2"+serverFlags)
			if r.code != exitBadInput || !strings.Contains(r.stderr, expected) {
				t.Errorf("%q: exit %d, expected 2 with %s: %s", text, r.code, expected, r.stderr)
			}
		}
	})
}

func TestTheWalletExample(t *testing.T) {
	runOnEveryDatabase(t, func(t *testing.T, serverFlags string) {
		recordingPath := shellescape.Quote(filepath.Join(t.TempDir(), "wallet.rec"))
		report := runForReport(t, "run wallet -D accounts=5 --users 8 --requests 400 --backoff 5ms --strategies unguarded,sorted --record "+recordingPath+serverFlags)
		unguarded, sorted := &report.Results[0], &report.Results[1]
		if audit := unguarded.Audit; audit.Verdict != result.Violated || unguarded.Safety != result.Unsafe || audit.Findings[0].Text != "the total balance is constant" || len(audit.Findings[0].Rows) != 1 {
			t.Errorf("unguarded is %s: %+v", unguarded.Safety, audit)
		}
		if count := findStatement(t, unguarded, 20).Errors[strategies.Deadlock] + findStatement(t, unguarded, 19).Errors[strategies.Deadlock]; count == 0 || count != unguarded.Cost.Deadlocks {
			t.Errorf("the updates had %d of %d deadlocks", count, unguarded.Cost.Deadlocks)
		}
		if deadlock := unguarded.Deadlock; deadlock == nil || !slices.ContainsFunc(deadlock.Transactions, func(party backend.DeadlockTransaction) bool { return party.Line == 20 }) {
			t.Errorf("the deadlock does not name line 20: %+v", deadlock)
		}
		if sorted.Audit.Verdict != result.Exact || sorted.Safety != result.SafetyUnknown || sorted.Cost.Deadlocks != 0 || sorted.Bought+sorted.SoldOut != 400 {
			t.Errorf("sorted: %+v", sorted)
		}
		if replayed := runForReport(t, "replay "+recordingPath); marshalReport(t, replayed) != marshalReport(t, report) {
			t.Error("the replay's report differs from the run's")
		}
		if page := runCommandLine(t, "replay "+recordingPath+" --format markdown").stdout; !strings.Contains(page, "accounts=5") || !strings.Contains(page, "ORDER BY id FOR UPDATE") {
			t.Errorf("the replay lacks the script's parameter or statements:\n%s", page)
		}
	})
}

func TestEveryLockExcludesOnlyItsOwnKey(t *testing.T) {
	text := counterSetup + "CREATE TABLE event (id INT);\n-- @invariant every increment counts\n" +
		"SELECT id FROM counter WHERE n <> (SELECT COUNT(*) FROM event WHERE event.id = counter.id);\n"
	for _, lock := range []string{"mutex", "named", "redis-spin", "redis-pubsub", "redis-fair", "redis-fenced"} {
		for name, key := range map[string]string{lock: ":id", lock + ".wrong-key": ":client_id"} {
			text += "-- @lane " + name + "\n\\set id 1 + :client_id % 2\n\\lock " + lock + " " + key +
				"\nBEGIN;\nSELECT n FROM counter WHERE id = :id \\gset\n\\work\nUPDATE counter SET n = :n + 1 WHERE id = :id;\nINSERT INTO event VALUES (:id);\nCOMMIT;\n"
		}
	}
	address := servertest.GetSharedAddress(t, servertest.PostgreSQL)
	flags := " --servers 1 --users 4 --requests 24 --lease-time 0 --wait-time 1m --retries 1000 --backoff 10ms " + shellescape.QuoteCommand([]string{"--postgres", address.Postgres, "--redis", address.Redis})
	for _, r := range runForReport(t, "run "+writeTestFile(t, "locks.sql", text)+flags).Results {
		if isViolated := r.Audit.Verdict == result.Violated; isViolated != strings.HasSuffix(r.Label, "wrong-key") || r.Bought != 24 || r.Lock.Overlaps != 0 || r.Lock.Holds != 24 {
			t.Errorf("%s: %s, %d committed, %+v", r.Label, r.Audit.Verdict, r.Bought, r.Lock)
		}
	}
}

func TestOutcomesOfAScript(t *testing.T) {
	script := writeTestFile(t, "outcomes.sql", counterSetup+`-- @lane declined
BEGIN; ROLLBACK;
-- @lane duplicate
INSERT INTO counter VALUES (1, 0);
-- @lane retrying
\retry
-- @lane asserting
\assert :client_id < 1
`)
	runOnEveryDatabase(t, func(t *testing.T, serverFlags string) {
		results := runForReport(t, "run "+script+" --load burst --users 3 --repeat 2 --retries 2 --backoff 1ms"+serverFlags).Results
		if r := results[0]; r.SoldOut != 6 || r.Audit.Verdict != result.Unknown {
			t.Errorf("declined: %d, and %s with nothing to check", r.SoldOut, r.Audit.Verdict)
		}
		if r := &results[1]; r.Failed[strategies.ConstraintViolation] != 6 || r.Attempts != 6 || findStatement(t, r, 7).LastError == "" {
			t.Errorf("duplicate: %+v", r)
		}
		if r := results[2]; r.Failed[strategies.RetriesExhausted] != 6 || r.Attempts != 18 {
			t.Errorf("retrying: %v in %d attempts", r.Failed, r.Attempts)
		}
		if audit := results[3].Audit; audit.Verdict != result.Violated || audit.FailedAssertions != 4 {
			t.Errorf("asserting: %+v", audit)
		}
	})
}

func TestEachBurstHasANewSetup(t *testing.T) {
	runOnEveryDatabase(t, func(t *testing.T, serverFlags string) {
		r := runForReport(t, "run duplicate-insert --strategies unique-index --load burst --users 4 --requests 12"+serverFlags).Results[0]
		if r.Bought != 3 || r.Audit.Verdict != result.Exact {
			t.Errorf("three bursts committed %d, and are %s", r.Bought, r.Audit.Verdict)
		}
	})
}

func TestAStatementThatNeverEndsIsUnfinished(t *testing.T) {
	script := writeTestFile(t, "slow.sql", "\\if :postgres\nSELECT pg_sleep(1000);\n\\else\nSELECT SLEEP(1000);\n\\endif")
	runOnEveryDatabase(t, func(t *testing.T, serverFlags string) {
		if r := runForReport(t, "run "+script+" --users 2 --requests 2 --drain 200ms"+serverFlags).Results[0]; r.Unfinished != 2 {
			t.Errorf("%d of 2 are unfinished", r.Unfinished)
		}
	})
}

func TestAPgbenchScriptRunsWithASetupFile(t *testing.T) {
	setup := writeTestFile(t, "schema.sql", "DROP TABLE IF EXISTS t;\r\nCREATE TABLE t (id INT PRIMARY KEY, n INT);\r\nINSERT INTO t VALUES (1, 0)")
	script := writeTestFile(t, "bench.sql", "\\set id random(1, :scale)\nBEGIN;\nUPDATE t SET n = n + :delta WHERE id = :id;\nEND;\n")
	address := servertest.GetSharedAddress(t, servertest.PostgreSQL)
	r := runForReport(t, "run "+script+" --setup "+setup+" -D delta=2 --users 2 --requests 20 --postgres "+shellescape.Quote(address.Postgres)).Results[0]
	if r.Strategy != "bench" || r.Bought != 20 || findStatement(t, &r, 3).Calls != 20 {
		t.Errorf("got %+v", r)
	}
}

func TestSweepAndTuneTakeTheScriptOfNew(t *testing.T) {
	script := shellescape.Quote(filepath.Join(t.TempDir(), "likes.sql"))
	if first, second := runCommandLine(t, "new "+script), runCommandLine(t, "new "+script); first.code != exitDone || second.code != exitBadInput {
		t.Fatalf("new exits %d, and over its own file %d", first.code, second.code)
	}
	flags := " --users 4 --postgres " + shellescape.Quote(servertest.GetSharedAddress(t, servertest.PostgreSQL).Postgres)
	results := runForReport(t, "sweep "+script+" --vary posts=1,2 --requests 40"+flags).Results
	if len(results) != 4 || results[0].Audit.Verdict != result.Violated || results[3].Audit.Verdict != result.Exact {
		t.Errorf("the sweep has %+v", results)
	}
	if best := runForReport(t, "tune "+script+" -D posts=1 --require failed=0 --budget 4s"+flags).Results[0]; best.Strategy != "for-update" {
		t.Errorf("tune chose %s", best.Strategy)
	}
}

func TestASavedPresetNamesItsScript(t *testing.T) {
	scriptPath := filepath.Join(t.TempDir(), "a.sql")
	if err := os.WriteFile(scriptPath, []byte("-- @param n 1 1..9\nSELECT :n, :m;"), 0o600); err != nil {
		t.Fatal(err)
	}
	preset, err := presets.Load(scriptPath)
	if err != nil {
		t.Fatal(err)
	}
	settings, err := preset.ConfigureScript("", []string{"n=4", "m=x"})
	if err != nil {
		t.Fatal(err)
	}
	path, err := presets.Save(filepath.Join(t.TempDir(), "saved.toml"), presets.SaveRequest{Scenario: preset.BuildScenario(presets.Layers{Flags: settings})})
	if err == nil {
		preset, err = presets.Load(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	params := preset.BuildScenario(presets.Layers{}).Params
	if values := preset.Script.GetValues(&params); values[0] != 4 || preset.Script.Source.Variables["m"] != "x" {
		t.Errorf("the preset has %v and %v", values, preset.Script.Source.Variables)
	}
}
