package sqlscript

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/sqlscript/expr"
)

var errInjected = errors.New("injected error")

// recordingHost logs every call. It answers a statement from results, by its SQL, and otherwise with one matched row.
type recordingHost struct {
	calls   []string
	results map[string]Result
	// failingCall is the call that returns errInjected.
	failingCall string
}

func (h *recordingHost) recordCall(call string) error {
	if h.calls = append(h.calls, call); call == h.failingCall {
		return errInjected
	}
	return nil
}

func (h *recordingHost) Execute(statement *Statement, sql string) ([]Result, error) {
	result, isListed := h.results[sql]
	if !isListed {
		result.RowCount = 1
	}
	return slices.Repeat([]Result{result}, statement.PartCount), h.recordCall(sql)
}

func (h *recordingHost) Rollback() error { return h.recordCall("<rollback>") }
func (h *recordingHost) Work() error     { return h.recordCall("<work>") }
func (h *recordingHost) Sleep(d time.Duration) error {
	return h.recordCall(fmt.Sprintf("<sleep %v>", d))
}
func (h *recordingHost) Lock(lock Lock) error { return h.recordCall(fmt.Sprintf("<lock %v>", lock)) }
func (h *recordingHost) Unlock(lock Lock) error {
	return h.recordCall(fmt.Sprintf("<unlock %v>", lock))
}

// takeCalls returns the calls since it was last called, joined by "|".
func (h *recordingHost) takeCalls() string {
	defer func() { h.calls = nil }()
	return strings.Join(h.calls, "|")
}

// newResult returns a result with one column.
func newResult(column string, values ...expr.Value) Result {
	result := Result{RowCount: int64(len(values)), Columns: []string{column}}
	for _, value := range values {
		result.Rows = append(result.Rows, []expr.Value{value})
	}
	return result
}

// failer is the part of testing.TB that rapid.T has too.
type failer interface {
	Helper()
	Fatalf(format string, arguments ...any)
}

func compileText(text string, database Database, variables map[string]expr.Value) (*Program, error) {
	script, err := Parse("dir/test.sql", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return script.Compile(database, variables)
}

func mustCompile(t failer, text string, database Database) *Program {
	t.Helper()
	program, err := compileText(text, database, nil)
	if err != nil {
		t.Fatalf("%s: %v", database, err)
	}
	return program
}

func newTestClient(t failer, text string, database Database, host Host) *Client {
	t.Helper()
	program := mustCompile(t, text, database)
	return program.NewClient(program.Lanes[0], host, Options{})
}

func readTestFile(t testing.TB, name string) string {
	if !strings.HasPrefix(name, "dumps/") {
		name = "../../../presets/builtin/" + name
	}
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkEqual[T comparable](t failer, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("%s:\n   found %v\nexpected %v", description, actual, expected)
	}
}

var caseFileNames = []string{"duplicate-insert.sql", "gap-lock.sql", "negative-stock.sql", "wallet.sql", "write-skew.sql"}
