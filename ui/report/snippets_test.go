package report

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// allFeatures enables every parameter that depends on another.
const allFeatures = "retries=3 admit=8 timeout=2s readers=5 read-pool=3 stock=seats"

func newMeasuredLane(t *testing.T, strategy *strategies.Strategy, settings string) measuredLane {
	t.Helper()
	laneResult := &result.Result{Params: config.NewDefaultParams(strategy.Workload)}
	for field := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(field, "=")
		setting, err := config.ParseSetting(name, value)
		if err != nil {
			t.Fatal(err)
		}
		if setting.Param.BelongsTo(strategy.Workload) {
			laneResult.Params.Apply(setting)
		}
	}
	laneResult.Lock.WaitInForce = format.Millis(laneResult.Params.WaitTime.Milliseconds())
	return measuredLane{strategy, laneResult, backend.Info{Simulated: true}}
}

// stackLanguages are the languages of the snippets that a user of each stack pastes.
var stackLanguages = map[string][]string{"Spring": {"java", "properties", "sql", "text"}, "Go": {"go"}}

func joinSnippets(lane measuredLane, languages ...string) string {
	var code strings.Builder
	for _, s := range buildSnippets(lane) {
		if slices.Contains(languages, s.language) {
			code.WriteString(s.code + "\n")
		}
	}
	return code.String()
}

func TestSettingsContainEveryEffectiveParameter(t *testing.T) {
	comments := regexp.MustCompile(`(?m)(//|#|--).*$`)
	for _, strategy := range strategies.ListAll() {
		for _, settings := range []string{allFeatures, allFeatures + " load=open jitter=uniform lease-time=0", allFeatures + " database=postgres isolation=serializable"} {
			lane := newMeasuredLane(t, strategy, settings)
			for _, param := range config.ListWorkloadParams(strategy.Workload) {
				if !param.Affects(strategy, &lane.Params) {
					continue
				}
				value := param.Get(&lane.Params)
				otherValue := param.StepValue(value, 1)
				if otherValue == value {
					otherValue = param.StepValue(value, -1)
				}
				changed := newMeasuredLane(t, strategy, settings+" "+param.Name+"="+param.Format(otherValue))
				for stack, languages := range stackLanguages {
					code := joinSnippets(lane, languages...)
					setInCode := comments.ReplaceAllString(code, "") != comments.ReplaceAllString(joinSnippets(changed, languages...), "")
					if !setInCode && !strings.Contains(code, " "+param.Name+"="+param.FormatCurrent(&lane.Params)) {
						t.Errorf("%s with %s: the %s settings omit %s", strategy.Name, settings, stack, param.Name)
					}
				}
			}
		}
	}
}

func TestSettingsReproduceTheMeasuredMechanisms(t *testing.T) {
	for _, test := range []struct {
		strategy, settings  string
		poolWait            format.Millis
		expected, forbidden []string
	}{
		{"optimistic", "", 0, []string{"getErrorCode() == 1213", "Number: 1213"}, []string{"ConcurrencyFailureException", "Semaphore"}},
		{"pessimistic", "pool=7", 1, []string{"new Semaphore(7, true), Duration.ofMillis(30000)", "NewWeighted(7), 30 * time.Second"}, nil},
		{"pessimistic", "pool-timeout=20ms", 0, []string{"connection-timeout=250", "new Semaphore(10, true), Duration.ofMillis(20)"}, nil},
		{"atomic", "admit=8 admit-timeout=2s", 0, []string{"new Semaphore(8, true), Duration.ofMillis(2000)", "NewWeighted(8), 2 * time.Second"}, nil},
		{"atomic", "readers=5 read-pool=3", 0, []string{"read.maximum-pool-size=3", "readDB.SetMaxOpenConns(3)"}, nil},
		{"atomic", "isolation=read-committed lock-timeout=2s", 0, []string{
			"TRANSACTION_READ_COMMITTED", "SET innodb_lock_wait_timeout=2", "transaction_isolation=%27READ-COMMITTED%27&innodb_lock_wait_timeout=2",
		}, nil},
		{"optimistic", "", 0, []string{"getErrorCode() == 1020", "Number: 1020"}, []string{"40001"}},
		{"pessimistic", "database=postgres", 0, []string{"TRANSACTION_READ_COMMITTED", "SET lock_timeout=50000\n"}, []string{"innodb", "runWithRetry", "deadlock_timeout"}},
		{"pessimistic", "database=postgres isolation=repeatable-read lock-timeout=250ms deadlock-timeout=20ms", 0, []string{
			`"40001".equals(sql.getSQLState())`, `SQLState() == "40P01"`, "SET lock_timeout=250; SET deadlock_timeout=20",
			"default_transaction_isolation=repeatable%20read", "&lock_timeout=250&deadlock_timeout=20",
		}, []string{"1213"}},
		{"pessimistic", "database=postgres lock-timeout=0", 0, []string{"NOWAIT", "SET lock_timeout=1\n"}, nil},
		{"none", "isolation=serializable", 0, []string{"runWithRetry", "TRANSACTION_SERIALIZABLE"}, nil},
		{"named", "database=postgres", 0, []string{"SET lock_timeout = 1000;", "pg_advisory_lock($1)"}, []string{"GET_LOCK"}},
		{"named", "database=postgres wait-time=0", 0, []string{"pg_try_advisory_lock($1)"}, nil},
		{"mutex", "", 0, []string{"new ReentrantLock(true)", "NewWeighted(1)"}, nil},
		{"single-writer", "", 0, []string{"new ReentrantLock(true)", "NewWeighted(1)"}, nil},
		{"named", "", 0, []string{"GET_LOCK(?, 1)", "lock.maximum-pool-size=10", "lockDB.SetMaxOpenConns(10)"}, []string{"ReentrantLock"}},
		{"redis-fenced", "", 0, []string{"lock.tryLock(1000, 3000,", "lock.getToken()", "isHeldByCurrentThread"}, []string{"tryLockAndGetToken"}},
	} {
		strategy, err := config.FindStrategy(test.strategy)
		if err != nil {
			t.Fatal(err)
		}
		lane := newMeasuredLane(t, strategy, test.settings)
		lane.Time[strategies.InPoolQueue] = test.poolWait
		code := joinSnippets(lane, append(stackLanguages["Spring"], "go")...)
		for _, text := range slices.Concat(test.expected, test.forbidden) {
			if expected := slices.Contains(test.expected, text); strings.Contains(code, text) != expected {
				t.Errorf("%s with %q: contains %q is %t:\n%s", test.strategy, test.settings, text, !expected, code)
			}
		}
	}
}

// listDistinctSources returns the code in one language for every strategy and jitter, without duplicates.
func listDistinctSources(t *testing.T, language string) (sources []string) {
	for _, strategy := range strategies.ListAll() {
		variants := []string{allFeatures, "lease-time=0 retries=0", "database=postgres isolation=serializable deadlock-timeout=5ms"}
		if strategy.Name == "optimistic" {
			variants = append(variants, "jitter=fixed", "jitter=uniform", "jitter=exponential", "jitter=equal", "jitter=decorrelated",
				"jitter=fixed backoff=0", "jitter=uniform min-backoff=100us", "pool-timeout=1500us")
		}
		for _, settings := range variants {
			sources = append(sources, joinSnippets(newMeasuredLane(t, strategy, settings), language))
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

func TestJavaSettingsCompile(t *testing.T) {
	if _, err := exec.LookPath("javac"); err != nil {
		t.Skip("javac is not installed")
	}
	source := "import java.sql.SQLException; import java.time.Duration; import java.util.concurrent.*;\n" +
		"import java.util.concurrent.locks.*; import java.util.function.LongConsumer;\n"
	for i, members := range listDistinctSources(t, "java") {
		source += fmt.Sprintf("class Settings%d {\n%s}\n", i, members)
	}
	path := filepath.Join(t.TempDir(), "Settings.java")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	javac := exec.CommandContext(t.Context(), "javac", "-J-XX:TieredStopAtLevel=1", "-d", filepath.Dir(path), "testdata/Libraries.java", path)
	if output, err := javac.CombinedOutput(); err != nil {
		t.Errorf("javac: %v\n%s", err, output)
	}
}

func TestGoSettingsTypeCheck(t *testing.T) {
	const header = `package settings
import ("context"; "database/sql"; "errors"; "math/rand/v2"; "time"; "github.com/go-sql-driver/mysql"; "golang.org/x/sync/semaphore")
`
	fileSet := token.NewFileSet()
	openExportData := func(path string) (io.ReadCloser, error) {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(output)))
	}
	checker := types.Config{Importer: importer.ForCompiler(fileSet, "gc", openExportData)}
	for _, source := range listDistinctSources(t, "go") {
		file, err := parser.ParseFile(fileSet, "settings.go", header+source, 0)
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		checker.Error = func(err error) {
			if message := err.Error(); !strings.Contains(message, "imported") || !strings.HasSuffix(message, "not used") {
				t.Errorf("%v\n%s", err, source)
			}
		}
		_, _ = checker.Check("settings", fileSet, []*ast.File{file}, nil) // config.Error has received every error
	}
}
