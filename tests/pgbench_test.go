//go:build linux

package tests

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"lockscope/engine/servers/servertest"
)

var pgbenchCount = regexp.MustCompile(`actually processed: (\d+)`)

// BenchmarkScriptAgainstPgbench subtracts a run of 1 s from a longer one, which leaves out each tool's start-up, set-up and clean-up.
func BenchmarkScriptAgainstPgbench(b *testing.B) {
	if _, err := exec.LookPath("pgbench"); err != nil {
		b.Skip("put pgbench on PATH")
	}
	const seconds, scriptPath, setupPath = 5, "testdata/transfer.sql", "testdata/transfer_setup.sql"
	address := servertest.StartDedicated(b, servertest.PostgreSQL).Address
	setup, err := os.ReadFile(setupPath)
	if err != nil {
		b.Fatal(err)
	}
	db := servertest.OpenDatabase(b, address)
	runPgbench := func(runSeconds int) (transactionCount, cpuSeconds float64) {
		if _, err := db.Exec(string(setup)); err != nil {
			b.Fatal(err)
		}
		out, cpu := runForOutput(b, exec.Command("pgbench", "--no-vacuum", "--client=16", "--jobs=2", fmt.Sprint("--time=", runSeconds), "--file="+scriptPath, address.Postgres))
		return parseNumber(b, pgbenchCount.FindSubmatch(out)[1]), cpu.Seconds()
	}
	runLockscope := func(runSeconds int) (transactionCount, cpuSeconds float64) {
		flags := fmt.Sprintf("run %s --setup %s --users 16 --pool 16 --servers 1 --duration %ds", scriptPath, setupPath, runSeconds)
		results, cpu := runForResults(b, newProgramCommand(b, append(strings.Fields(flags), "--postgres", address.Postgres)...))
		return float64(results[0].Bought), cpu.Seconds()
	}
	addSteadyState := func(runTool func(int) (float64, float64), transactionCount, cpuSeconds *float64) {
		shortCount, shortCPU := runTool(1)
		longCount, longCPU := runTool(1 + seconds)
		*transactionCount, *cpuSeconds = *transactionCount+longCount-shortCount, *cpuSeconds+longCPU-shortCPU
	}
	var actual, reference, actualCPU, referenceCPU float64
	for b.Loop() {
		addSteadyState(runPgbench, &reference, &referenceCPU)
		addSteadyState(runLockscope, &actual, &actualCPU)
	}
	reportLoadRatios(b, seconds, actual, actualCPU, reference, referenceCPU)
}
