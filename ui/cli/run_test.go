package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

// commandResult is the output and exit code of a command line.
type commandResult struct {
	stdout, stderr string
	code           int
}

func runCommandLine(t testing.TB, line string) commandResult {
	t.Helper()
	args, err := shellquote.Split(line)
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	code := Execute(t.Context(), args, &stdout, &stderr)
	return commandResult{stdout.String(), stderr.String(), code}
}

// runForReport runs a command line that must succeed, with JSON output.
func runForReport(t *testing.T, line string) (report result.Report) {
	t.Helper()
	r := runCommandLine(t, line+" --format json")
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || r.code != exitDone {
		t.Fatalf("%s: exit %d, %v: %s", line, r.code, err, r.stderr)
	}
	return report
}

func TestBadInputGetsOneLineAndExitsTwo(t *testing.T) {
	existing := filepath.Join(t.TempDir(), "taken")
	if err := os.WriteFile(existing, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for line, expected := range map[string]string{
		"run --users 10001":                       "1 to 10000",
		"--waitTime 5":                            "needs a unit",
		"run --usrs 3":                            "did you mean --users?",
		"run --strategies optimistc":              "did you mean optimistic?",
		"run --strategies ,":                      "name at least one",
		"run --strategies skip-locked":            "needs stock=seats",
		"run --mistake shared-lock-pool":          "applies only to named",
		"run --page-size 3":                       "belongs to --workload import",
		"run --workload import":                   "needs a real server",
		"run --format xml":                        "json",
		"run --backend cloud":                     "sim, local, remote",
		"run --backend sim --mysql a:sesame@/db":  "does not use",
		"run -mysql=a:sesame@/db":                 "did you mean --mysql?",
		"run a:sesame@/db":                        "give it with --mysql",
		"run --mysql sesame":                      "cannot be read",
		"run --require p96<1s":                    "did you mean p9",
		"run --duration 5":                        "needs a unit",
		"run --requests 0":                        "1 to",
		"run --repeat many":                       "a whole number",
		"run --fault boom":                        "stall, crash",
		"run --record " + existing:                "exists already",
		"run one two":                             "at most 1",
		"swep":                                    "did you mean sweep?",
		"calibrate":                               "measures real servers",
		"calibrate --backend local --duration 1h": "use 2s to 10m",
		"calibrate --backend local --duration 5":  "needs a unit",
		"calibrate --backend local --duration 5s --check --profile p.toml": "give one of them",
		"strategies nope": "use one of none",
	} {
		r := runCommandLine(t, line)
		if r.code != exitBadInput || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, expected) || strings.Contains(r.stderr, "sesame") {
			t.Errorf("%s: got %+v, expected %q", line, r, expected)
		}
	}
}

func TestWithNoTerminalTheExplorerNamesRun(t *testing.T) {
	if r := runCommandLine(t, ""); r.code != exitFailed || !strings.Contains(r.stderr, "`lockscope run`") {
		t.Errorf("got %+v", r)
	}
}

func TestTheSameSeedGivesTheSameBytes(t *testing.T) {
	const line = "run --strategies all --duration 2s --format json --seed "
	if first := runCommandLine(t, line+"7"); first != runCommandLine(t, line+"7") || first == runCommandLine(t, line+"8") {
		t.Error("the output does not follow the seed")
	}
}

func TestResultParamsRoundTripThroughFlags(t *testing.T) {
	first := runForReport(t, "run --requests 200 --leaseTime 0 --strategies redis-spin:retries=3:work=1500us").Results[0]
	var line strings.Builder
	line.WriteString("run --requests 200 --strategies redis-spin")
	for _, param := range config.ListWorkloadParams(strategies.Tickets) {
		line.WriteString(" --" + param.Name + " " + param.FormatCurrent(&first.Params))
	}
	if second := runForReport(t, line.String()).Results[0]; second.Params != first.Params || second.Latency != first.Latency || first.Params.Retries != 3 {
		t.Errorf("%+v became %+v", first.Params, second.Params)
	}
}

func TestRequireDecidesTheExitCode(t *testing.T) {
	for lane, expected := range map[string]int{"pessimistic": exitDone, "redis-spin": exitUnmet, "none": exitUnmet} {
		if r := runCommandLine(t, "run --duration 3s --require success>=99% --strategies "+lane); r.code != expected || !strings.Contains(r.stdout, lane) {
			t.Errorf("%s: got %+v, expected exit %d", lane, r, expected)
		}
	}
}

func TestTheExplorersCommandRestoresItsScenario(t *testing.T) {
	read := func(line string) (*scenarioFlags, *job) {
		cmd := newRunCommand()
		cmd.ResetFlags()
		flags := addScenarioFlags(cmd)
		addBackendFlags(cmd)
		args, err := shellquote.Split(line)
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		j, jobErr := flags.buildJob(nil)
		if err != nil || jobErr != nil {
			t.Fatal(line, err, jobErr)
		}
		return flags, j
	}
	for _, line := range []string{"", "--users 7 --lease-time 0 --strategies named:pool=3,atomic --seed 9", "--workload import --duplicates 5% --retries 10"} {
		flags, j := read(line)
		command := flags.formatExploreCommand(j, "sim", j.plan.Scenario)
		if _, again := read(strings.TrimPrefix(command, "lockscope")); again.plan.Params != j.plan.Params || again.plan.Seed != j.plan.Seed ||
			!slices.EqualFunc(again.plan.Lanes, j.plan.Lanes, config.Lane.Equal) {
			t.Errorf("%q became %q", line, command)
		}
	}
}

func TestNoOutputShowsAPassword(t *testing.T) {
	address := servertest.GetSharedAddress(t, servertest.Either)
	// This Redis has no password, and so accepts any for its default user.
	servers := " --mysql '" + address.MySQL + "' --redis " + strings.Replace(address.Redis, "//", "//default:sesame@", 1)
	record := filepath.Join(t.TempDir(), "run.lsr")
	t.Setenv(formatAddressVariable("mysql"), "user:sesame@/db")
	for _, line := range []string{
		"run --requests 5 --format html" + servers, "run --requests 5 --format markdown" + servers, "run --requests 5 --format csv" + servers,
		"run --requests 5 --format json --record " + record + servers, "replay --format html " + record, "run --requests 5" + servers, "run --help",
	} {
		if r := runCommandLine(t, line); r.code != exitDone || strings.Contains(r.stdout+r.stderr, "sesame") || strings.Contains(r.stdout, address.MySQL) {
			t.Errorf("%s: %+v", line, r)
		}
	}
}

func TestPostgresImpliesItsDatabaseAndShowsNoPassword(t *testing.T) {
	address := servertest.GetSharedAddress(t, servertest.PostgreSQL).Postgres + " password=sesame"
	const run = "run --strategies atomic --requests 5 "
	requireOutput := func(line string, code int, expected string) {
		t.Helper()
		r := runCommandLine(t, line)
		if output := r.stdout + r.stderr; r.code != code || !strings.Contains(output, expected) || strings.Contains(output, "sesame") {
			t.Errorf("%s: got %+v, expected %q", line, r, expected)
		}
	}
	flag := ` --postgres "` + address + `"`
	requireOutput(run+"--format json"+flag, exitDone, `"database": "PostgreSQL 1`)
	requireOutput(run+"--format html"+flag, exitDone, "$LOCKSCOPE_POSTGRES")
	requireOutput(run+"--database mysql"+flag, exitBadInput, "name one with --mysql")
	requireOutput(run+`--profile "`+address+`"`, exitBadInput, "--postgres")
	t.Setenv(formatAddressVariable("postgres"), address)
	requireOutput(run+"--backend remote --format json", exitDone, `"database": "PostgreSQL 1`)
	requireOutput(run+"--format json", exitDone, `"backend": "sim"`)
	requireOutput("clean", exitDone, "tables removed: 0")
}

func TestAnUnreachableServerIsNamed(t *testing.T) {
	missingPath := filepath.Join(t.TempDir(), "none")
	database := " --mysql '" + servertest.GetSharedAddress(t, servertest.Either).MySQL + "'"
	for line, expected := range map[string]string{
		"run --mysql 'root@unix(" + missingPath + ")/db'": "cannot reach MySQL",
		"run --redis unix://" + missingPath + database:    "cannot reach Redis",
		"run" + database: "name one with --redis",
		"run --strategies named --pool 500" + database: "need 2001 connections",
	} {
		if r := runCommandLine(t, line); r.code != exitFailed || r.stdout != "" || !strings.Contains(r.stderr, expected) {
			t.Errorf("%s: got %+v, expected %q", line, r, expected)
		}
	}
}

func TestStrategiesListsThemAll(t *testing.T) {
	listing := runCommandLine(t, "strategies").stdout
	for _, strategy := range strategies.ListAll() {
		if !strings.Contains("\n"+listing, "\n"+strategy.Name+" ") {
			t.Errorf("%s is missing", strategy.Name)
		}
	}
}
