// Package tests tests the whole program: its import rules, generated docs, signal handling and speed.
package tests

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/ui/cli"
)

// asProgram is the environment variable that makes the test binary act as lockscope, so that tests can start, signal and time it.
const asProgram = "LOCKSCOPE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func newProgramCommand(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

func appendAddressFlags(address servers.Address, args ...string) []string {
	if address.MySQL == "" {
		return append(args, "--postgres", address.Postgres, "--redis", address.Redis)
	}
	return append(args, "--mysql", address.MySQL, "--redis", address.Redis)
}

// runForOutput runs a command that must succeed, and returns its standard output and CPU time.
func runForOutput(t testing.TB, cmd *exec.Cmd) ([]byte, time.Duration) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return out, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// runForResults runs a command with JSON output, and returns its results and CPU time.
func runForResults(t testing.TB, cmd *exec.Cmd) ([]result.Result, time.Duration) {
	t.Helper()
	cmd.Args = append(cmd.Args, "--format", "json")
	out, cpu := runForOutput(t, cmd)
	var report result.Report
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatal(err)
	}
	return report.Results, cpu
}
