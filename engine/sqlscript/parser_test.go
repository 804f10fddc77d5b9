package sqlscript

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lockscope/engine/sqlscript/expr"
)

// describeProgram summarises what the parser reports about each lane.
func describeProgram(program *Program) string {
	var lanes []string
	for _, lane := range program.Lanes {
		var lines []int
		for index, statement := range lane.Statements {
			lines = append(lines, statement.Line)
			if statement.Index != index {
				return "wrong index"
			}
		}
		lanes = append(lanes, fmt.Sprint(lane.Name, lines, lane.SetupParams, lane.LockStrategies, lane.UsesRetry, lane.IsSingleTransaction))
	}
	return strings.Join(lanes, "; ")
}

func TestCasesCompileForBothDatabases(t *testing.T) {
	expected := []string{
		"check-first[11 12 14 16] [] [] false true; unique-index[22] [] [] false true",
		"lock-range[14 15 17 19] [] [] false true; update-parent[22 23 24 26 28] [] [] false true",
		"check-first[11 13] [] [] false false; conditional[17] [] [] false true",
		"unguarded[16 17 19 20 21 23] [accounts] [] false true; versioned[29 30 32 36 37 39] [accounts] [] true true; " +
			"sorted[45 46 47 49 50 52] [accounts] [] false true; payer-lock[60 61 63 64 65 67] [accounts] [redis-pubsub] false true",
		"count-first[13 14 16 18] [] [] false true; lock-parent[21 22 23 25 27] [] [] false true; lock-chairs[30 31 33 35] [] [] false true",
	}
	for index, name := range caseFileNames {
		for _, database := range databases {
			checkEqual(t, name, describeProgram(mustCompile(t, readTestFile(t, name), database)), expected[index])
		}
	}
}

func TestHeader(t *testing.T) {
	script, err := Parse("a/tpc b.SQL", strings.NewReader("--@TITLE  Two\twords \n-- @Database PostgreSQL\n-- @version 1\n-- @param n -1 -5 .. 5\nSELECT :n"))
	if err != nil {
		t.Fatal(err)
	}
	param := script.Params[0]
	checkEqual(t, "header", fmt.Sprintln(script.Title, script.Database, script.LaneNames, param.Name, param.Default, param.Min, param.Max),
		"Two words postgres [tpc b] n -1 -5 5\n")
}

func TestEncodingsGiveTheSameProgram(t *testing.T) {
	clean := readTestFile(t, "wallet.sql")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	runLanes := func(text string) string {
		program, host := mustCompile(t, text, MySQL), &recordingHost{}
		for _, lane := range program.Lanes {
			program.NewClient(lane, host, Options{}).RunRequest()
		}
		return strings.Join(strings.Fields(strings.ToLower(describeProgram(program)+host.takeCalls())), " ")
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16": utf16, "upper case": strings.ToUpper(clean), "lower case": strings.ToLower(clean),
		"tabs": strings.ReplaceAll(clean, " ", "\t"), "indentation": strings.ReplaceAll(clean, "\n", " \n\t "),
		"no last semicolons": strings.NewReplacer(";\n\n", "\n\n", ";\n\\", "\n\\").Replace(clean),
	} {
		checkEqual(t, name, runLanes(text), runLanes(clean))
	}
}

func TestLexing(t *testing.T) {
	const both Database = ""
	for _, test := range []struct {
		database       Database
		text, expected string
	}{
		{both, `SELECT ':n;''', ":n;" /* :n; */, :n;;SELECT 2`, `SELECT ':n;''', ":n;" /* :n; */, 7|SELECT 2`},
		{both, "SELECT 1 -- it's :n;\n+ :n -- last;", "SELECT 1 -- it's :n;\n+ 7"},
		{both, "SELECT '\n-- @lane x\n\\if' /*\n-- @lane y\n*/ -- @ann wrote this", "SELECT '\n-- @lane x\n\\if'"},
		{both, "SELECT 1-:minus, (:minus), t_:n, t_:other, :N", "SELECT 1- -3, (-3), t_7, t_:other, 7"},
		{both, "/*+ hint */ SELECT 1", "/*+ hint */ SELECT 1"},
		{both, "\\set a 1 + \\\n 2 -- three\n\\set b 1 --1\n\\set c 4;\nSELECT :a, :b, :c", "SELECT 3, 2, 4"},
		{both, "\\sleep 2\n\\sleep 3ms\n\\SLEEP :n US -- short\n\\sleep :minus", "<sleep 2s>|<sleep 3ms>|<sleep 7µs>|<sleep 0s>"},
		{Postgres, `SELECT :n::text, n::n, a[1:n], a[n :n], a[:n], a[:other], a[:n:n], a[1: :n], ARRAY[1,:n], f(a:=:n)`,
			`SELECT 7::text, n::n, a[1:n], a[n :n], a[7], a[:other], a[7:n], a[1: 7], ARRAY[1,7], f(a:=7)`},
		{Postgres, `SELECT '\', E'\';:n', $$;:n'$$, $a$ $$; $a$, a$b$, $1, 1 # :n; SELECT 2`, `SELECT '\', E'\';:n', $$;:n'$$, $a$ $$; $a$, a$b$, $1, 1 # 7|SELECT 2`},
		{Postgres, "SELECT /* /* ; */ ; */ 1--1;\n", "SELECT /* /* ; */ ; */ 1"},
		{Postgres, `SELECT :n \; SELECT 2 \;; SELECT 3`, `SELECT 7  ; SELECT 2|SELECT 3`},
		{MySQL, `SELECT :n \; SELECT 2`, `SELECT 7|SELECT 2`},
		{MySQL, "SELECT '\\';:n', \"\\\";\", `;:n\\`, @a:=:n # it's;\n; SELECT 1--:n", "SELECT '\\';:n', \"\\\";\", `;:n\\`, @a:=7|SELECT 1--7"},
		{MySQL, "SELECT /* /* */ 1; /*!50000 SELECT :n */; --comment\n", "SELECT /* /* */ 1|/*!50000 SELECT 7 */"},
		{MySQL, "DELIMITER $$\nSELECT 1; SELECT a$$\ndelimiter ;\nSELECT 3;", "SELECT 1; SELECT a|SELECT 3"},
	} {
		for _, database := range databases {
			if test.database == both || test.database == database {
				host := &recordingHost{}
				outcome := newTestClient(t, "\\set n 7\n\\set minus -3\n"+test.text, database, host).RunRequest()
				checkEqual(t, test.text, outcome.Err, nil)
				checkEqual(t, string(database), host.takeCalls(), test.expected)
			}
		}
	}
}

func TestEachBranchIsLexedForItsDatabase(t *testing.T) {
	const branches = "\\if :mysql AND :client_id = 0\nSELECT 'it\\'s' # it's\n\\elif :postgres\nSELECT '\\', $$'$$ # 1;\n\\endif\n"
	for database, expected := range map[Database]string{MySQL: `SELECT 'it\'s'`, Postgres: `SELECT '\', $$'$$ # 1`} {
		program := mustCompile(t, "-- @setup\n"+branches+"-- @invariant x\n"+branches+"-- @lane a\n"+branches, database)
		host := &recordingHost{results: map[string]Result{expected: {}}}
		checkEqual(t, "set-up", program.RunSetup(program.Lanes[0], host, Options{}), nil)
		violation, err := program.CheckInvariant(program.Invariants[0], host, Options{})
		checkEqual(t, "invariant holds", violation == nil && err == nil, true)
		program.NewClient(program.Lanes[0], host, Options{}).RunRequest()
		checkEqual(t, "calls", host.takeCalls(), expected+"|"+expected+"|"+expected)
		checkEqual(t, "statement count", len(program.Lanes[0].Statements), 1)
	}
}

func TestErrorsHavePositions(t *testing.T) {
	for _, test := range [][2]string{
		{"", "1:1: the script has no request"},
		{"SELECT 1;\n-- @lame x", "2:4: unknown directive @lame; did you mean @lane?"},
		{"SELECT 1; -- @lane x", "1:14: @lane must be on a line of its own"},
		{"-- @future\n-- @version 2", "2:4: the script has version 2"},
		{"-- @version 0", "1:4: expected @version NUMBER"},
		{"-- @database oracle", "1:4: expected @database"},
		{"-- @title a\n-- @title b", "2:4: @title is already on line 1"},
		{"-- @param n 1 2..3", "1:4: the default 1 is outside the range 2..3"},
		{"-- @param n 1.5 1..3", "1:4: expected @param NAME"},
		{"-- @param n 1 1..99999999999999999999", "1:4: 99999999999999999999 is out of range"},
		{"-- @param client_id 1 1..3", "1:4: :client_id is an automatic variable"},
		{"-- @lane a\nSELECT 1;\n-- @lane A", "3:4: @lane A is already on line 1"},
		{"-- @lane a,b", "1:4: expected @lane NAME"},
		{"-- @lane a\n-- @setup\nSELECT 1;", `1:4: lane "a" has no request`},
		{"CREATE TABLE t (a INT);\n-- @lane a", "1:1: this precedes the first @lane"},
		{"SELECT 1;\n-- @transaction a", "1:1: this precedes the lane's first @transaction"},
		{"-- @transaction a 0", "1:4: the weight must be"},
		{"-- @transaction a\n-- @transaction b", "1:4: the transaction has no statement"},
		{"-- @invariant x\n-- @lane a", "1:4: the invariant cannot fail"},
		{"-- @invariant x\nSELECT 1 AS a \\gset\n-- @lane a", "1:4: the invariant cannot fail"},
		{"-- @invariant x\nSELECT 1;\nBEGIN;", "3:1: an invariant holds only queries"},
		{"-- @setup\n\\work", `2:1: \work belongs in a lane's request`},
		{"-- @setup\nBEGIN;\n-- @lane a\nSELECT 1", "2:1: the transaction is left open"},
		{"-- @setup\n\\set a 1\n-- @lane a\nSELECT :a", "4:8: unknown variable :a"},
		{"\\if true\nSELECT 1;", `1:1: \if has no \endif`},
		{"\\if true\n-- @lane b\n\\endif", `1:1: \if has no \endif before the @lane on line 2`},
		{"\\endif", `1:1: \endif has no \if`},
		{"\\if true\n\\else\n\\elif true", `3:1: \elif follows the \else`},
		{"\\if true\n\\else if false", `2:7: unexpected "if" after \else`},
		{strings.Repeat("\\if true\n", 33), `33:1: \if exceeds the limit of 32`},
		{strings.Repeat("a;\n", MaxInstructions+1), "20001:1: the script exceeds the limit of 20000 statements"},
		{"\\shell ls", `1:1: \shell is not supported`},
		{"\\setshell a ls", `1:1: \setshell is not supported`},
		{"\\startpipeline", `1:1: \startpipeline is not supported`},
		{"\\i other.sql", `1:1: \i is not supported: a script reads no file`},
		{"SELECT 1 \\gste", `1:10: unknown command \gste; did you mean \gset?`},
		{"\\set a 1\n\\gset", `2:1: \gset must follow an SQL statement`},
		{"UPDATE t SET a = 1 \\gset", `1:20: \gset follows a statement that returns no rows`},
		{"\\set a 1 + \\\n  * 2", "2:3: expected a value"},
		{"\\set mysql 1", "1:6: :mysql is read-only"},
		{"\\set a 1\n\\set A 2", "2:6: a and A differ only in letter case"},
		{"\\sleep 1.5 s", `1:8: expected \sleep AMOUNT`},
		{"\\sleep", `1:7: expected \sleep AMOUNT`},
		{"\\lock redis-counter 1", `1:7: expected \lock STRATEGY KEY`},
		{"\\lock mutex", "1:12: expected a value"},
		{"\\unlock", `1:1: \unlock has no \lock`},
		{"\\set payer 1\nSELECT 'é', :payr", "2:13: unknown variable :payr; did you mean :payer?"},
		{"SELECT a, b + 1 AS c FROM t \\gset\n\\if :b\n\\endif", "2:5: unknown variable :b"},
		{"SELECT * FROM t \\gset p_\nSELECT :p_a, :a", "2:14: unknown variable :a"},
		{"\\set n :n + 1", "1:8: variable :n has no value in a client's first request"},
		{"SELECT 'a;", "1:8: the quoted text has no closing '"},
		{"SELECT 1 /* a", "1:10: the comment has no closing */"},
		{"SELECT (1;\nSELECT 2);", `1:8: "(" is not closed`},
		{"SELECT 1);", `1:9: ")" has no matching`},
		{"BEGIN;\n\\if :client_id = 0\nCOMMIT;\n\\endif", "1:1: the transaction is left open when the condition on line 2 is false"},
		{"BEGIN;\nCOMMIT AND CHAIN;", "2:1: the transaction is left open"},
		{"START TRANSACTION;\nROLLBACK TO SAVEPOINT a;", "1:1: the transaction is left open"},
		{"\\if :scale\nBEGIN;\n\\endif\n\\set scale 0\n\\if :scale\nCOMMIT;\n\\endif", "2:1: the transaction is left open"},
		{"XA START 'a'", "1:1: two-phase commit is not supported"},
		{"SELECT '\xe9'", "1:9: byte 0xE9 is not valid UTF-8"},
		{"S\x00E\x00", "1:2: found a NUL byte"},
	} {
		for _, database := range databases {
			_, err := compileText(test[0], database, nil)
			if positioned, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(positioned.FormatSummary(), "dir/test.sql:"+test[1]) {
				t.Errorf("%.200q on %s:\n   found %v\nexpected %s", test[0], database, err, test[1])
			}
		}
	}
}

func TestErrorsOfOneDatabase(t *testing.T) {
	for text, expected := range map[string]string{
		"SELECT '\\';":                                        "no closing ', by the rules of mysql",
		"SET autocommit = 0;":                                 "may not set autocommit",
		"SELECT '?', (tags ? 'a') FROM t;":                    "1:19: the placeholder ? has no value",
		"SELECT COUNT(*) FROM t \\gset\nSELECT :count":        "unknown variable :count",
		"-- @lane a\nSELECT '\\';\n-- @lane b\nSELECT 1 -- '": "on mysql this directive is inside a string",
	} {
		mustCompile(t, text, Postgres)
		if _, err := compileText(text, MySQL, nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: found %v, expected %s", text, err, expected)
		}
	}
}

func TestErrorShowsTheLineWithoutControlCharacters(t *testing.T) {
	_, err := compileText("SELECT\t'界\x1b', :client_di", MySQL, nil)
	checkEqual(t, "message", err.Error(), "dir/test.sql:1:14: unknown variable :client_di; did you mean :client_id?\n"+
		"    1 | SELECT '界\ufffd', :client_di\n      |               ^")
	_, err = compileText("SELECT "+strings.Repeat("1, ", 9999)+":a"+strings.Repeat(", 1", 9999), MySQL, nil)
	checkEqual(t, "a long line is truncated", len(err.Error()) < 400, true)
}

func TestOversizedScriptIsRefused(t *testing.T) {
	_, err := compileText(strings.Repeat(" ", MaxScriptBytes+1), MySQL, nil)
	checkEqual(t, "error", fmt.Sprint(err), "dir/test.sql: the file exceeds the limit of 1 MiB")
}

func TestColumnsAreInferred(t *testing.T) {
	for sql, name := range map[string]string{
		"SELECT DISTINCT t.a FROM t": "a", "SELECT f(1, 2) b, c FROM t": "b", `SELECT 1 AS "Total"`: "total",
		"WITH w AS (SELECT 1) SELECT x IS DISTINCT FROM y AS d FROM w": "d", "SELECT a FOR UPDATE": "a",
		"UPDATE t SET a = 1 RETURNING a, b": "b", "SELECT t.* FROM t": "anything", "SHOW x": "anything",
		"SELECT CASE WHEN a THEN 1 END e FROM t": "e", "SELECT value FROM t": "value", "(SELECT 1 AS a) UNION (SELECT 2)": "a",
	} {
		for _, database := range databases {
			mustCompile(t, sql+" \\gset p_\nSELECT :p_"+name, database)
		}
	}
}

func TestServerColumnsRefineTheVariableCheck(t *testing.T) {
	program := mustCompile(t, "SELECT * FROM t \\gset\nSELECT :balanse", MySQL)
	err := program.CheckVariables(func(*Statement) []string { return []string{"id", "Balance"} })
	checkEqual(t, "names the column", strings.Contains(fmt.Sprint(err), "2:8: unknown variable :balanse; did you mean :balance?"), true)
}

func TestDefinedVariables(t *testing.T) {
	const text = "-- @param n 1 1..9\nSELECT :n, :label, :scale"
	variables := map[string]expr.Value{"N": expr.ParseValue("9"), "label": expr.ParseValue("a'b"), "scale": expr.ParseValue("1.50")}
	program, err := compileText(text, MySQL, variables)
	checkEqual(t, "error", err, nil)
	host := &recordingHost{}
	program.NewClient(program.Lanes[0], host, Options{}).RunRequest()
	checkEqual(t, "SQL", host.takeCalls(), "SELECT 9, 'a''b', 1.50")
	for name, expected := range map[string]string{
		"n": `-D n: expected an integer from 1 to 9, found "10"`, "mysql": "-D mysql: the variable is read-only",
		"lable": "-D lable: the script has no such variable; did you mean label?",
	} {
		_, err := compileText(text, MySQL, map[string]expr.Value{name: expr.NewInt(10)})
		checkEqual(t, name, fmt.Sprint(err), expected)
	}
}

func TestSingleTransactionAnalysis(t *testing.T) {
	for text, expected := range map[string][len(databases)]bool{
		"SET a = 1; BEGIN; SELECT 1; SELECT 2; END;":                          {true, true},
		"\\if :scale\nSELECT 1;\n\\else\nSELECT 2;\n\\endif":                  {true, true},
		"\\if :scale\nBEGIN;\n\\endif\nSELECT 1;\n\\if :scale\nEND;\n\\endif": {true, true},
		"BEGIN;\n\\if :scale\n\\retry\n\\else\nCOMMIT;\n\\endif":              {true, true},
		"SELECT 1; BEGIN; COMMIT;":                                            {false, false},
		"BEGIN; COMMIT AND CHAIN; COMMIT AND NO CHAIN;":                       {false, false},
		"CALL p();": {false, false},
		"UPDATE t SET a = 1 \\; UPDATE t SET b = 1;":                           {false, true},
		"BEGIN; TRUNCATE t; COMMIT;":                                           {false, true},
		"-- @transaction a\nSELECT 1;\n-- @transaction b\nSELECT 1; SELECT 2;": {false, false},
	} {
		for index, database := range databases {
			checkEqual(t, text, mustCompile(t, text, database).Lanes[0].IsSingleTransaction, expected[index])
		}
	}
}

func TestIsolationOverridesAreReported(t *testing.T) {
	var flags []bool
	for _, statement := range mustCompile(t, "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT isolation; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; END", Postgres).Lanes[0].Statements {
		flags = append(flags, statement.SetsIsolation)
	}
	checkEqual(t, "SetsIsolation", fmt.Sprint(flags), "[true false true false]")
}

func TestSampleKeepsPositions(t *testing.T) {
	statement := mustCompile(t, "\\work\nSELECT :client_id,\n é FORM t", Postgres).Lanes[0].Statements[0]
	sql, isValid := statement.FormatSample("1")
	checkEqual(t, "sample", fmt.Sprint(sql, isValid), "SELECT 1         ,\n é FORM ttrue")
	positioned, _ := errors.AsType[*Error](statement.WrapErrorAt(errInjected, 22))
	checkEqual(t, "error", positioned.FormatSummary(), "dir/test.sql:3:4: injected error")
}
