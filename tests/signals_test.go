//go:build unix

package tests

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", description)
		}
	}
}

func startProcess(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
}

func stopProcess(t *testing.T, cmd *exec.Cmd, signal syscall.Signal) {
	t.Helper()
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil {
		t.Errorf("exit 0 after %s", signal)
	}
}

// isRunning returns false for a zombie process.
func isRunning(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // absent outside Linux
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func TestNoLocalServerOutlivesTheProgram(t *testing.T) {
	servertest.FindProgram(t, servertest.Either)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(strings.Fields(signal.String())[0], func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			cmd := newProgramCommand(t, "run", "--backend", "local", "--duration", "1m")
			cmd.Env = append(cmd.Env, "TMPDIR="+directory)
			startProcess(t, cmd)
			var pid int
			waitUntil(t, "the run's tables", func() bool {
				tables, _ := filepath.Glob(directory + "/*/data/lockscope/*_stock.ibd") // the pattern is valid
				if len(tables) > 0 {
					text, _ := os.ReadFile(filepath.Join(tables[0], "../../../mysql.pid")) // without it, pid stays 0
					pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
				}
				return pid > 0
			})
			stopProcess(t, cmd, signal)
			waitUntil(t, "the server to exit and its directory to be removed", func() bool {
				left, err := os.ReadDir(directory)
				return err == nil && len(left) == 0 && !isRunning(pid)
			})
		})
	}
}

func TestNoLocalPostgresOutlivesTheProgram(t *testing.T) {
	servertest.FindProgram(t, servertest.PostgreSQL)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(strings.Fields(signal.String())[0], func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			if err := errors.Join(os.Chmod(directory, 0o755), os.Chmod(filepath.Dir(directory), 0o755)); err != nil { // root's server runs as nobody
				t.Fatal(err)
			}
			cmd := newProgramCommand(t, "run", "--backend", "local", "--database", "postgres", "--strategies", "atomic", "--duration", "1m")
			cmd.Env = append(cmd.Env, "TMPDIR="+directory)
			startProcess(t, cmd)
			var lines []string // of postmaster.pid: the process ID is first, the shared memory's key and ID seventh, and the status eighth
			waitUntil(t, "the server", func() bool {
				paths, _ := filepath.Glob(directory + "/*/data/postmaster.pid") // the pattern is valid
				text, _ := os.ReadFile(strings.Join(paths, ""))                 // without it, there is one empty line
				lines = strings.Split(string(text), "\n")
				return len(lines) > 7 && strings.HasPrefix(lines[7], "ready")
			})
			if started, err := os.ReadDir(directory); err != nil || len(started) != 1 {
				t.Errorf("the servers' directories are %v: %v", started, err)
			}
			stopProcess(t, cmd, signal)
			pid, segment := int(parseNumber(t, []byte(lines[0]))), regexp.MustCompile(`(?m)^\s*`+strings.Join(strings.Fields(lines[6]), `\s+`)+`\s`)
			waitUntil(t, "the server, its directory and its shared memory to be removed", func() bool {
				left, err := os.ReadDir(directory)
				segments, _ := os.ReadFile("/proc/sysvipc/shm") // absent outside Linux
				return err == nil && len(left) == 0 && !isRunning(pid) && !segment.Match(segments)
			})
		})
	}
}

func TestRemoteServersAreLeftClean(t *testing.T) {
	address := servertest.StartDedicated(t, servertest.Either).Address
	db := servertest.OpenDatabase(t, address)
	startRun := func() (cmd *exec.Cmd, stdout *bytes.Buffer) {
		cmd, stdout = newProgramCommand(t, appendAddressFlags(address, "run", "--strategies", "redis-counter", "--tickets", "1000000", "--duration", "1m", "--format", "json")...), new(bytes.Buffer)
		cmd.Stdout = stdout
		startProcess(t, cmd)
		waitUntil(t, "an order", func() bool {
			var table string
			return db.QueryRow("SHOW TABLES LIKE '%_orders'").Scan(&table) == nil && db.QueryRow("SELECT id FROM "+table+" LIMIT 100, 1").Scan(new(int64)) == nil
		})
		return cmd, stdout
	}
	runClean := func() string {
		out, _ := runForOutput(t, newProgramCommand(t, appendAddressFlags(address, "clean")...))
		return string(out)
	}

	cmd, stdout := startRun()
	stopProcess(t, cmd, syscall.SIGINT)
	var report result.Report
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil || report.Results[0].Bought == 0 || report.Results[0].Audit.Verdict != result.Exact {
		t.Errorf("after Ctrl-C: %v, %s", err, stdout)
	}
	if cleanOutput := runClean(); !strings.Contains(cleanOutput, "tables removed: 0") || !strings.Contains(cleanOutput, "keys removed: 0") {
		t.Errorf("Ctrl-C left something: %s", cleanOutput)
	}

	cmd, _ = startRun()
	stopProcess(t, cmd, syscall.SIGKILL)
	var cleanOutput string
	waitUntil(t, "the servers to notice the kill", func() bool {
		cleanOutput += runClean()
		return strings.Contains(cleanOutput, "tables removed: 3") && strings.Contains(cleanOutput, ":stock\n")
	})
}
