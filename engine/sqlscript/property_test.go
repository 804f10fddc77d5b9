package sqlscript

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/engine/sqlscript/expr"
	"lockscope/tests/proptest"
)

func TestValuesCannotChangeTheStatement(t *testing.T) {
	values := rapid.OneOf(
		rapid.Map(rapid.StringOf(rapid.SampledFrom([]rune("'\"\\`;:-/*$#\n\x00é a"))), expr.NewText),
		rapid.Map(rapid.Int64(), expr.NewInt),
		rapid.Map(rapid.Float64(), expr.NewDouble),
	)
	proptest.Check(t, func(t *rapid.T) {
		database, value := rapid.SampledFrom(databases[:]).Draw(t, "database"), values.Draw(t, "value")
		prefix := rapid.SampledFrom([]string{"", "1-", "E", "'a'", "(1)/"}).Draw(t, "prefix")
		program, err := compileText("SELECT "+prefix+":v; SELECT 2", database, map[string]expr.Value{"v": value})
		checkEqual(t, "error", err, nil)
		host := &recordingHost{}
		program.NewClient(program.Lanes[0], host, Options{}).RunRequest()
		statements, err := SplitDump("sent.sql", strings.NewReader(strings.Join(host.calls, ";")), database)
		if err != nil || len(statements) != 2 || statements[0].Text != host.calls[0] {
			t.Fatalf("%q does not split as it was sent: %v", host.calls, err)
		}
	})
}

// generatedCode is script text with a reference implementation, which appends the statements that run.
type generatedCode struct {
	text string
	run  func(clientID int, calls []string) []string
}

// generateCode draws nested conditionals over the two bits of :client_id and the database, which is MySQL.
func generateCode(t *rapid.T, depth int) generatedCode {
	conditions := []string{":client_id & 1", ":client_id & 2", ":mysql", ":postgres"}
	var code generatedCode
	var steps []func(int, []string) []string
	for range rapid.IntRange(0, 3).Draw(t, "length") {
		if depth == 0 || rapid.Bool().Draw(t, "isStatement") {
			sql := rapid.SampledFrom([]string{"BEGIN", "COMMIT", "ROLLBACK", "SELECT 1", "SELECT 2"}).Draw(t, "sql")
			code.text += sql + ";\n"
			steps = append(steps, func(_ int, calls []string) []string { return append(calls, sql) })
			continue
		}
		indexes := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 3).Draw(t, "conditions")
		var branches []generatedCode
		for position, index := range indexes {
			branches = append(branches, generateCode(t, depth-1))
			code.text += []string{`\if `, `\elif `}[min(position, 1)] + conditions[index] + "\n" + branches[position].text
		}
		if rapid.Bool().Draw(t, "hasElse") {
			indexes, branches = append(indexes, 2), append(branches, generateCode(t, depth-1))
			code.text += "\\else\n" + branches[len(branches)-1].text
		}
		code.text += "\\endif\n"
		steps = append(steps, func(clientID int, calls []string) []string {
			if taken := slices.IndexFunc(indexes, func(index int) bool { return (clientID|4)>>index&1 == 1 }); taken >= 0 {
				return branches[taken].run(clientID, calls)
			}
			return calls
		})
	}
	code.run = func(clientID int, calls []string) []string {
		for _, step := range steps {
			calls = step(clientID, calls)
		}
		return calls
	}
	return code
}

func TestControlFlowMatchesAReferenceImplementation(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		code := generateCode(t, 3)
		program := mustCompile(t, code.text+"COMMIT;", MySQL)
		for clientID := range 4 {
			host := &recordingHost{}
			client := program.NewClient(program.Lanes[0], host, Options{ClientID: clientID})
			client.RunRequest()
			checkEqual(t, code.text, host.takeCalls(), strings.Join(append(code.run(clientID, nil), "COMMIT"), "|"))
			checkEqual(t, "IsSingleTransaction is sound", program.Lanes[0].IsSingleTransaction && client.transaction.count > 1, false)
		}
	})
}

func TestEveryOpenTransactionIsFound(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		code := generateCode(t, 2)
		_, err := compileText("\\work\n"+code.text, MySQL, nil)
		for clientID := range 4 {
			boundaries := slices.DeleteFunc(code.run(clientID, []string{"COMMIT"}), func(sql string) bool { return strings.HasPrefix(sql, "SELECT") })
			if boundaries[len(boundaries)-1] == "BEGIN" && !strings.Contains(fmt.Sprint(err), "left open") {
				t.Fatalf("client %d leaves a transaction open, but the error is %v:\n%s", clientID, err, code.text)
			}
		}
	})
}

// checkErrorPosition requires a position inside the source line, and a message that is safe for a terminal.
func checkErrorPosition(t *testing.T, err error) {
	t.Helper()
	positioned, ok := errors.AsType[*Error](err)
	if err != nil && (!ok || positioned.Line < 1 || positioned.Column > len(positioned.SourceLine)+1 || strings.ContainsAny(err.Error(), "\x1b\r\x00")) {
		t.Fatalf("found the error %#v", err)
	}
}

func checkScript(t *testing.T, text string) {
	for _, database := range databases {
		program, err := compileText(text, database, nil)
		if checkErrorPosition(t, err); err != nil {
			continue
		}
		host := &recordingHost{}
		for _, invariant := range program.Invariants {
			_, err := program.CheckInvariant(invariant, host, Options{})
			checkErrorPosition(t, err)
		}
		for _, lane := range program.Lanes {
			checkErrorPosition(t, program.RunSetup(lane, host, Options{}))
			host.calls = nil
			outcome := program.NewClient(lane, host, Options{}).RunRequest()
			if checkErrorPosition(t, outcome.Err); outcome.Line == 0 && slices.Contains(host.calls, "<rollback>") {
				t.Fatalf("the analysis missed an open transaction in %q", text)
			}
		}
	}
}

var fragments = []string{
	"\n", "\n", "\n", " ", ";", ";\n", "'", `"`, "`", "$$", "E'", `\`, `\;`, "(", ")", "[", "]", ",", "*", "#", "--", "/*", "*/", "/*!", "/*+", ":", "::",
	":a", ":mysql", "1", "SELECT ", "a ", "BEGIN ", "END ", "COMMIT", "WITH ", "CREATE ", "FUNCTION ", "DEFINER=", "SET ", "COPY t FROM stdin;\n", "\\.\n",
	"\nDELIMITER $$\n", "\\gset\n", "\\aset\n", "\n\\set a ", "\n\\if :mysql\n", "\n\\if :scale\n", "\n\\else\n", "\n\\endif\n", "\n\\sleep ",
	"\n\\lock mutex ", "\n\\unlock\n", "\n-- @lane a\n", "\n-- @setup\n", "\n-- @invariant x\n", "\n-- @transaction t\n", "\x1b", "é",
}

func TestFragmentsNeverPanic(t *testing.T) {
	generator := rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 12)
	for seed := range 5000 {
		text := strings.Join(generator.Example(seed), "")
		checkScript(t, text)
		checkDump(t, text)
	}
}

func FuzzScript(f *testing.F) {
	for _, name := range caseFileNames {
		f.Add(readTestFile(f, name))
	}
	for _, fragment := range fragments {
		f.Add("SELECT a " + fragment)
	}
	f.Fuzz(checkScript)
}

func checkDump(t *testing.T, text string) {
	for _, database := range databases {
		statements, err := SplitDump("dump.sql", strings.NewReader(text), database)
		checkErrorPosition(t, err)
		for index, statement := range statements {
			if statement.GetTextWithoutDefiner() == "" || index > 0 && statement.offset <= statements[index-1].offset {
				t.Fatalf("statement %d of %q is empty or out of order", index, text)
			}
		}
	}
}

func FuzzDump(f *testing.F) {
	f.Add(readTestFile(f, "dumps/schema_mysql.sql"))
	f.Add(readTestFile(f, "dumps/schema_postgres.sql"))
	f.Add("\\connect a\nCOPY t FROM stdin;\n1\n\\.\nDELIMITER ;;\n/*!50003 CREATE*/ /*!50017 DEFINER=a@b*/ /*!50003 TRIGGER t */;;")
	f.Fuzz(checkDump)
}
