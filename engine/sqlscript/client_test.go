package sqlscript

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"lockscope/engine/sqlscript/expr"
)

func TestOutcomes(t *testing.T) {
	results := map[string]Result{
		"SELECT none": newResult("none"),
		"SELECT two":  newResult("Two", expr.NewInt(1), expr.NewInt(2)),
		"SELECT many": {RowCount: MaxRows + 1},

		"SELECT row_count": newResult("row_count", expr.NewInt(5)),
		"SELECT price":     newResult("price", expr.ParseNumber("-12345678901234567.80")),
		"SELECT nothing":   newResult("nothing", expr.NewNull()),
	}
	for _, test := range []struct {
		text, calls string
		status      Status
		detail      string
	}{
		{"BEGIN; ROLLBACK; SELECT 1", "BEGIN|ROLLBACK|SELECT 1", Declined, ""},
		{"BEGIN; ROLLBACK; BEGIN; COMMIT", "BEGIN|ROLLBACK|BEGIN|COMMIT", Committed, ""},
		{"BEGIN; ROLLBACK TO a; COMMIT", "BEGIN|ROLLBACK TO a|COMMIT", Committed, ""},
		{"\\lock mutex 1\nBEGIN;\n\\retry", "<lock {mutex 1}>|BEGIN|<rollback>|<unlock {mutex 1}>", RetryRequested, "3"},
		{"BEGIN;\n\\assert :scale  > :client_id + :scale\nEND", "BEGIN|<rollback>", AssertionFailed, "2 :scale > :client_id + :scale (scale = 1, client_id = 0)"},
		{"\\assert null", "", AssertionFailed, "1 null"},
		{"BEGIN;\n FAIL; COMMIT", "BEGIN|FAIL|<rollback>", Failed, "2 dir/test.sql:2:2: injected error"},
		{"FAIL", "FAIL", Failed, "1 dir/test.sql:1:1: injected error"},
		{"\\set a 1 / :client_id", "", Failed, "1 dir/test.sql:1:10: division by zero"},
		{"SELECT none \\gset", "SELECT none", Failed, `1 dir/test.sql:1:1: \gset expected one row, found 0; \aset`},
		{"SELECT two \\gset", "SELECT two", Failed, `1 dir/test.sql:1:1: \gset expected one row, found 2`},
		{"SELECT many", "SELECT many", Failed, "1 dir/test.sql:1:1: the statement exceeds the limit of 100000"},
		{"SELECT none \\aset\nSELECT :none", "SELECT none", Failed, "2 dir/test.sql:2:8: variable :none has no value"},
		{"\\set none 4\nSELECT none \\aset\nSELECT :none, :ROW_COUNT", "SELECT none|SELECT 4, 0", Committed, ""},
		{"SELECT two; \\aset p_\nSELECT :p_two, :row_count", "SELECT two|SELECT 2, 2", Committed, ""},
		{"SELECT row_count \\gset\nSELECT two;SELECT :row_count, :ROW_COUNT", "SELECT row_count|SELECT two|SELECT 5, 2", Committed, ""},
		{"SELECT price \\gset\nSELECT 1-:price", "SELECT price|SELECT 1- -12345678901234567.80", Committed, ""},
		{"SELECT nothing \\gset\n\\set a 1e308 * 10\nSELECT :nothing, :a", "SELECT nothing|SELECT NULL, 'Infinity'", Committed, ""},
		{"\\lock named 1\n\\lock named 2\n\\lock named 1\n\\unlock\n\\unlock\n\\work",
			"<lock {named 1}>|<lock {named 2}>|<unlock {named 2}>|<work>|<unlock {named 1}>", Committed, ""},
	} {
		host := &recordingHost{results: results, failingCall: "FAIL"}
		outcome := newTestClient(t, test.text, Postgres, host).RunRequest()
		checkEqual(t, test.text, host.takeCalls(), test.calls)
		checkEqual(t, test.text, outcome.Status, test.status)
		detail := fmt.Sprint(outcome.Line, " ", outcome.Err)
		if outcome.Assertion != nil {
			detail = fmt.Sprint(outcome.Line, " ", outcome.Assertion)
		}
		if !strings.HasPrefix(detail, test.detail) {
			t.Errorf("%q: found %s, expected %s", test.text, detail, test.detail)
		}
	}
}

func TestHostErrorsAreWrapped(t *testing.T) {
	const text = "\\lock mutex 1\n\\lock mutex 2\nBEGIN \\; SELECT 1;\nCOMMIT"
	for failingCall, expected := range map[string]string{
		"<lock {mutex 2}>":  "<lock {mutex 2}>|<unlock {mutex 1}>",
		"BEGIN  ; SELECT 1": "SELECT 1|<rollback>|<unlock {mutex 2}>|<unlock {mutex 1}>",
		"COMMIT":            "COMMIT|<rollback>|<unlock {mutex 2}>|<unlock {mutex 1}>",
	} {
		host := &recordingHost{failingCall: failingCall}
		outcome := newTestClient(t, text, Postgres, host).RunRequest()
		checkEqual(t, failingCall, errors.Is(outcome.Err, errInjected) && strings.HasSuffix(host.takeCalls(), expected), true)
	}
	outcome := newTestClient(t, text, Postgres, &recordingHost{failingCall: "<unlock {mutex 2}>"}).RunRequest()
	checkEqual(t, "a failed release leaves the request committed", outcome.Status == Committed && errors.Is(outcome.CleanupErr, errInjected), true)
}

// countingRandom returns Min, Min+1, … and alternates between transactions.
type countingRandom struct {
	draws       []expr.Draw
	choiceCount int
}

func (r *countingRandom) DrawValue(draw expr.Draw) int64 {
	r.draws = append(r.draws, draw)
	return draw.Min + int64(len(r.draws)-1)
}

func (r *countingRandom) ChooseTransaction(lane *Lane) int {
	r.choiceCount++
	return (r.choiceCount - 1) % len(lane.Transactions)
}

func TestRetryReplaysDrawsAndVariables(t *testing.T) {
	program, err := compileText(`-- @param step 1 1..9
-- @transaction first
\set total :total + :step
UPDATE t;
\if :ROW_COUNT = 0
\set skipped random(50, 59)
\endif
\set key random(100, 199)
SELECT :total, :key;
-- @transaction second
SELECT :total;`, MySQL, map[string]expr.Value{"total": expr.NewInt(0)})
	checkEqual(t, "error", err, nil)
	host, random := &recordingHost{}, &countingRandom{}
	client := program.NewClient(program.Lanes[0], host, Options{Random: random})
	client.RunRequest()
	checkEqual(t, "first attempt", host.takeCalls(), "UPDATE t|SELECT 1, 100")
	host.results = map[string]Result{"UPDATE t": {}}
	client.SetParams([]int64{5})
	client.RetryRequest()
	checkEqual(t, "retry on another branch", host.takeCalls(), "UPDATE t|SELECT 1, 100")
	checkEqual(t, "transaction", client.RunRequest().Transaction, 1)
	client.RunRequest()
	checkEqual(t, "later requests", host.takeCalls(), "SELECT 1|UPDATE t|SELECT 6, 103")
	checkEqual(t, "variable", client.GetVariable("TOTAL"), expr.NewInt(6))
	checkEqual(t, "first draw", fmt.Sprint(random.draws[0].Min, random.draws[0].Max, program.GetDrawLine(random.draws[0])), "100 199 8")
}

func TestTransactionsAreMixedByWeight(t *testing.T) {
	client := newTestClient(t, "-- @transaction a 7\n\\work\n-- @transaction b\n\\work\n-- @transaction c 2\n\\work", MySQL, &recordingHost{})
	checkEqual(t, "UsesWork", client.lane.UsesWork, true)
	var counts [3]int
	for range 10_000 {
		counts[client.RunRequest().Transaction]++
	}
	for index, expected := range []int{7000, 1000, 2000} {
		if counts[index] < expected-200 || counts[index] > expected+200 {
			t.Errorf("transaction %d ran %d times, expected about %d", index, counts[index], expected)
		}
	}
}

type stateHost struct {
	recordingHost
	client *Client
	states []string
}

func (h *stateHost) Execute(statement *Statement, sql string) ([]Result, error) {
	h.states = append(h.states, fmt.Sprint(h.client.GetLine(), h.client.IsTransactionOpen(), h.client.IsTransactionOpenAfter(statement)))
	return h.recordingHost.Execute(statement, sql)
}

func TestHostSeesTheTransactionState(t *testing.T) {
	host := &stateHost{}
	host.client = newTestClient(t, "SELECT 1;\nBEGIN;\nSELECT 2;\nCOMMIT;", MySQL, host)
	host.client.RunRequest()
	checkEqual(t, "states", strings.Join(host.states, "|"), "1 false false|2 false true|3 true true|4 true false")
}

func TestSetupAndInvariants(t *testing.T) {
	program := mustCompile(t, `-- @param shared 1 1..9
-- @param own 2 1..9
-- @setup
\restrict key
SELECT :shared;
COPY t FROM stdin;
1	:a 'b
\.
-- @lane a
-- @setup
SELECT :own;
-- @transaction t
\work
-- @lane b
\work
-- @invariant applies to every lane
SELECT bound \gset
SELECT id WHERE id > :bound;
-- @invariant asserted
\assert :own = 3`, Postgres)
	host := &recordingHost{results: map[string]Result{
		"SELECT bound": newResult("bound", expr.NewInt(3)), "SELECT id WHERE id > 3": newResult("id", slices.Repeat([]expr.Value{expr.NewInt(4)}, 20)...),
	}}
	checkEqual(t, "set-up", program.RunSetup(program.FindLane("A"), host, Options{Params: []int64{8, 9}}), nil)
	checkEqual(t, "calls", host.takeCalls(), "SELECT 8|COPY t FROM stdin|SELECT 9")
	checkEqual(t, "parameters", fmt.Sprint(program.Lanes[0].SetupParams, program.Lanes[1].SetupParams), "[shared own] [shared]")
	violation, _ := program.CheckInvariant(program.Invariants[0], host, Options{})
	checkEqual(t, "violation", fmt.Sprint(violation.Columns, violation.RowCount, len(violation.Rows)), "[id] 20 10")
	violation, _ = program.CheckInvariant(program.Invariants[1], host, Options{})
	checkEqual(t, "assertion", violation.Assertion.String(), ":own = 3 (own = 2)")
	host.failingCall = "SELECT bound"
	_, err := program.CheckInvariant(program.Invariants[0], host, Options{})
	checkEqual(t, "the query's error", errors.Is(err, errInjected), true)
}

// constantHost answers every statement with the same row, without allocating.
type constantHost struct {
	recordingHost
	answer []Result
}

func (h *constantHost) Execute(*Statement, string) ([]Result, error) { return h.answer, nil }

func newWalletClient(t testing.TB) *Client {
	return newTestClient(t, readTestFile(t, "wallet.sql"), Postgres, &constantHost{answer: []Result{newResult("balance", expr.NewInt(1000))}})
}

func TestRequestAllocatesOnlyItsSQL(t *testing.T) {
	client := newWalletClient(t)
	checkEqual(t, "status", client.RunRequest().Status, Committed)
	checkEqual(t, "allocations for three statements with variables", testing.AllocsPerRun(100, func() { client.RunRequest() }), 3)
}

func BenchmarkWalletRequest(b *testing.B) {
	client := newWalletClient(b)
	b.ReportAllocs()
	for b.Loop() {
		client.RunRequest()
	}
}
