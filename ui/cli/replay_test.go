package cli

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

func marshalReport(t *testing.T, report result.Report) string {
	t.Helper()
	text, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReplayGivesTheResultsOfTheOriginalRun(t *testing.T) {
	t.Chdir(t.TempDir())
	original := marshalReport(t, runForReport(t, "run lease-expiry --record run.rec"))
	if replayed := marshalReport(t, runForReport(t, "replay run.rec")); replayed != original {
		t.Errorf("replayed\n%s\nran\n%s", replayed, original)
	}
	if unrecorded := marshalReport(t, runForReport(t, "run lease-expiry")); unrecorded != original {
		t.Errorf("recording changed the run:\n%s\nwithout it\n%s", original, unrecorded)
	}
	for _, outputFormat := range []string{"table", "csv", "markdown", "html"} {
		if r := runCommandLine(t, "replay run.rec --format "+outputFormat); r.code != exitDone || !strings.Contains(r.stdout, "redis-fenced") {
			t.Errorf("%s: exit %d: %s", outputFormat, r.code, r.stderr)
		}
	}
}

func TestReplayReportsATruncatedRecording(t *testing.T) {
	t.Chdir(t.TempDir())
	whole := runForReport(t, "run --strategies mutex --duration 60s --record run.rec")
	info, err := os.Stat("run.rec")
	if err == nil {
		err = os.Truncate("run.rec", info.Size()/2)
	}
	if err != nil {
		t.Fatal(err)
	}
	if half := runForReport(t, "replay run.rec").Results[0].Bought; half < whole.Results[0].Bought/3 || half > 2*whole.Results[0].Bought/3 {
		t.Errorf("half the file has %d of %d purchases", half, whole.Results[0].Bought)
	}
	if r := runCommandLine(t, "replay run.rec --format table"); !strings.Contains(r.stdout, "cut short") {
		t.Error(r.stdout)
	}
}

func TestReplayErrorsNameTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	runForReport(t, "run --duration 1s --record run.rec")
	if err := os.WriteFile("notes.txt", []byte("version = 1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for line, expected := range map[string]commandResult{
		"replay absent.rec":           {code: exitBadInput, stderr: "absent.rec"},
		"replay notes.txt":            {code: exitBadInput, stderr: "notes.txt: not a lockscope recording"},
		"replay run.rec --format xml": {code: exitBadInput, stderr: "markdown"},
		"replay run.rec":              {code: exitFailed, stderr: "--format table"},
	} {
		if r := runCommandLine(t, line); r.code != expected.code || !strings.Contains(r.stderr, expected.stderr) {
			t.Errorf("%s: exit %d: %s", line, r.code, r.stderr)
		}
	}
}

func TestARecordingOfRealServersReplaysAndDoesNotNameThem(t *testing.T) {
	address := servertest.GetSharedAddress(t, servertest.Either)
	t.Setenv(formatAddressVariable("mysql"), address.MySQL)
	t.Setenv(formatAddressVariable("redis"), address.Redis)
	t.Chdir(t.TempDir())
	original := marshalReport(t, runForReport(t, "run --backend remote --strategies redis-pubsub --users 3 --duration 1s --record run.rec"))
	if replayed := marshalReport(t, runForReport(t, "replay run.rec")); replayed != original {
		t.Errorf("replayed\n%s\nran\n%s", replayed, original)
	}
	if text := readGzipFile(t, "run.rec"); strings.Contains(text, "@") || strings.Contains(text, "://") || strings.Contains(text, os.TempDir()) {
		t.Errorf("the file has an address:\n%s", text)
	}
}

func readGzipFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(strings.NewReader(string(data)))
	if err != nil {
		t.Fatal(err)
	}
	if data, err = io.ReadAll(reader); err != nil {
		t.Fatal(err)
	}
	return string(data)
}
