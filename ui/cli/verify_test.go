package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

func TestVerifyExitCodes(t *testing.T) {
	for arguments, expected := range map[string]int{
		"--strategies pessimistic --fault none":                                          exitDone,
		"--strategies none --fault none":                                                 exitUnmet,
		"--strategies redis-counter":                                                     exitDone,
		"--strategies redis-counter --fault crash":                                       exitUnmet,
		"--strategies pessimistic --fault none --budget 1ns":                             exitUnmet,
		"--strategies optimistic --mistake insert-before-update --fault none":            exitDone,
		"--strategies optimistic:mistake=insert-before-update --require 'Deadlocks = 0'": exitUnmet,
		"--strategies none --database postgres --isolation repeatable-read --fault none": exitDone,
		"--clients 0": exitBadInput, "--values 99": exitBadInput, "--budget 0s": exitBadInput, "--budget 5": exitBadInput,
		"--fault slow": exitBadInput, "--require p95<1s": exitBadInput, "--workload import": exitBadInput,
	} {
		if r := runCommandLine(t, "verify "+arguments); r.code != expected {
			t.Errorf("%s: exit %d, expected %d: %s", arguments, r.code, expected, r.stderr)
		}
	}
}

func TestVerifyPrintsTheAdviceAndTheCounterexample(t *testing.T) {
	output := runCommandLine(t, "verify --strategies redis-counter --fault crash").stdout
	for _, expected := range []string{"Bounds: 2 clients", "a crash strands tickets", "Counterexample: redis-counter (crash)", "take-ticket"} {
		if !strings.Contains(output, expected) {
			t.Errorf("the output lacks %q:\n%s", expected, output)
		}
	}
}

func TestVerifyCoversTheLanesOfEveryStep(t *testing.T) {
	var verification result.Verification
	if err := json.Unmarshal([]byte(runCommandLine(t, "verify tour --fault none --format json").stdout), &verification); err != nil {
		t.Fatal(err)
	}
	var verdicts []string
	for _, cell := range verification.Results {
		verdicts = append(verdicts, cell.Label+" "+string(cell.Verdict))
	}
	if !slices.Contains(verdicts, "mutex holds") || !slices.Contains(verdicts, "mutex (step 3) violated") {
		t.Errorf("the verdicts are %q; expected mutex to hold on one server only", verdicts)
	}
}

func TestAnInterruptedVerifyPrintsWhatItKnows(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stdout, stderr bytes.Buffer
	code := Execute(ctx, []string{"verify", "--strategies", "pessimistic"}, &stdout, &stderr)
	if output := stdout.String(); code != exitFailed || !strings.Contains(output, "cut short") || strings.Contains(output, "✓") {
		t.Errorf("exit %d: %s", code, output)
	}
}

func TestARecordedScriptHasConsistentTraces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "wallet.rec")
	address := servertest.GetSharedAddress(t, servertest.Either).MySQL
	runForReport(t, "run wallet --strategies unguarded --users 4 -D accounts=3 --duration 2s --record '"+path+"' --mysql '"+address+"'")
	recorded, err := recording.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = recorded.Close() })
	snapshot, _ := recorded.GetSnapshotAt(recorded.GetDuration())
	checkedCount := 0
	for _, lazy := range snapshot.Lanes[0].Traces {
		if lazy == nil {
			continue
		}
		balances := map[int]string{} // that each client last read
		for _, step := range lazy.Load().Steps {
			if strings.HasPrefix(step.Statement, "SELECT balance") {
				balances[step.Client] = step.Result
			} else if strings.Contains(step.Statement, " - 10 ") {
				if checkedCount++; !strings.Contains(step.Statement, "= "+balances[step.Client]+" - 10") {
					t.Errorf("the client read %s, but line %d is %s", balances[step.Client], step.Line, step.Statement)
				}
			}
		}
	}
	if checkedCount == 0 {
		t.Error("no trace has a debit")
	}
}

func TestAllLanesExcludesStrategiesThatCannotRunWithCarts(t *testing.T) {
	const carts = " --items 5 --cart 2 --lock-order unsorted --users 1 --requests 1 --format json"
	for _, command := range []string{"run --strategies all", "tune --vary retries=1 --require 'throughput>=1'"} {
		r := runCommandLine(t, command+carts)
		if r.code != exitDone || strings.Count(r.stderr, "a lane is left out") != 2 || !strings.Contains(r.stdout, `"pessimistic"`) {
			t.Errorf("%s: exit %d, expected %d without skip-locked and mutex: %s", command, r.code, exitDone, r.stderr)
		}
	}
	for _, command := range []string{"run --strategies pessimistic,skip-locked --items 5", "run --strategies all --cart 2"} {
		if r := runCommandLine(t, command); r.code != exitBadInput {
			t.Errorf("%s: exit %d, expected %d", command, r.code, exitBadInput)
		}
	}
}
