package verify_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/mysql"
	"lockscope/engine/servers/postgres"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/verify"
)

func requireSuccess(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connectNonDurable returns a backend on the shared server, which it sets up as verify does a throwaway one.
func connectNonDurable(t testing.TB, product servertest.Product) backend.Backend {
	address, statements := servertest.GetSharedAddress(t, product), mysql.SQL.SuspendDurability
	if product == servertest.PostgreSQL {
		statements = postgres.SQL.SuspendDurability
	}
	requireSuccess(t, dialect.ExecStatements(t.Context(), servertest.OpenDatabase(t, address), statements...))
	return servertest.Connect(t, address)
}

func newScriptScenario(t testing.TB, product servertest.Product, text string) config.Scenario {
	script, err := config.NewScript(config.ScriptSource{FileName: "test.sql", Text: []byte(text)})
	requireSuccess(t, err)
	scenario := config.NewDefaultScenario(script)
	scenario.Params.Apply(config.NewDatabaseSetting(product.GetDatabase()))
	return scenario
}

func readScript(t testing.TB, fileName string) string {
	text, err := os.ReadFile("testdata/" + fileName)
	if err != nil {
		text, err = os.ReadFile("../../presets/builtin/" + fileName)
	}
	requireSuccess(t, err)
	return string(text)
}

// summarizeCell uses the notation of testdata/expected.txt.
func summarizeCell(cell *result.VerifyCell) (summary string) {
	for index, isPossible := range []bool{cell.Verdict == result.VerifyViolated, cell.Deadlock, cell.SerializationFailure} {
		if isPossible {
			summary += "vds"[index : index+1]
		}
	}
	if cell.Verdict == result.VerifyUnknown {
		summary += "?(" + cell.Reason + ")"
	}
	return cmp.Or(summary, "-")
}

// readExpectations returns "lane cell cell cell" for each lane, by script. A line for mariadb replaces that for mysql.
func readExpectations(t testing.TB, product servertest.Product) map[string][]string {
	expectations := map[string][]string{}
	for line := range strings.Lines(readScript(t, "expected.txt")) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		lanes, row := expectations[fields[0]], strings.Join(fields[2:], " ")
		if fields[1] == string(product.GetDatabase()) {
			expectations[fields[0]] = append(lanes, row)
		} else if fields[1] == "mariadb" && product == servertest.MariaDB {
			lanes[slices.IndexFunc(lanes, func(other string) bool { return strings.HasPrefix(other, fields[2]+" ") })] = row
		}
	}
	return expectations
}

func checkMatrix(t testing.TB, target backend.Backend, product servertest.Product, fileName string, options verify.Options) (scheduleCount int64) {
	options.Budget = time.Hour
	verification, err := verify.Run(t.Context(), target, newScriptScenario(t, product, readScript(t, fileName)), options)
	requireSuccess(t, err)
	var rows []string
	for _, lane := range verification.ListLanes() {
		row := lane.Label
		for _, cell := range lane.Cells {
			row, scheduleCount = row+" "+summarizeCell(cell), scheduleCount+cell.Schedules
		}
		rows = append(rows, row)
	}
	if expected := readExpectations(t, product)[fileName]; !slices.Equal(rows, expected) {
		t.Errorf("%s:\n     got %q\nexpected %q", fileName, rows, expected)
	}
	return scheduleCount
}

// TestScriptCases leaves wallet.sql, which has thousands of schedules, to BenchmarkWalletMatrix.
func TestScriptCases(t *testing.T) {
	t.Parallel()
	for _, product := range servertest.ListProducts() {
		t.Run(string(product), func(t *testing.T) {
			t.Parallel()
			target := connectNonDurable(t, product)
			for fileName := range readExpectations(t, product) {
				if fileName != "wallet.sql" {
					t.Run(fileName, func(t *testing.T) {
						t.Log(checkMatrix(t, target, product, fileName, verify.Options{}), "schedules")
					})
				}
			}
		})
	}
}

func BenchmarkWalletMatrix(b *testing.B) {
	const limit = 30 * time.Second
	for _, product := range servertest.ListProducts() {
		b.Run(fmt.Sprint(product), func(b *testing.B) {
			target := connectNonDurable(b, product)
			for b.Loop() {
				start := time.Now()
				b.ReportMetric(float64(checkMatrix(b, target, product, "wallet.sql", verify.Options{})), "schedules/op")
				if elapsed := time.Since(start); elapsed > limit {
					b.Errorf("the matrix took %s, expected at most %s", elapsed, limit)
				}
			}
		})
	}
}
