package cli

import (
	"strings"
	"testing"
)

func TestTuneNamesTheLimitWhenNothingMeetsTheGoal(t *testing.T) {
	r := runCommandLine(t, "tune --strategies none,pessimistic --requests 200 --require 'p95<100ms' --format csv")
	if r.code != exitUnmet || !strings.Contains(r.stderr, "closest is pessimistic") || !strings.Contains(r.stderr, "smallest limit") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
}

func TestTuneKeepsFlagValues(t *testing.T) {
	report := runForReport(t, "tune --strategies optimistic --users 3 --retries 44 --requests 100 --require 'success>=99%'")
	if params := report.Results[0].Params; params.Retries != 44 {
		t.Errorf("retries became %d", params.Retries)
	}
}

func TestTuneEndsWithSettingsToPaste(t *testing.T) {
	for jitter, expected := range map[string]string{
		"fixed": "@Backoff(delay = 80)", "uniform": "@Backoff(delay = 10, maxDelay = 80)",
		"exponential": "maxDelay = 80, multiplier = 2)", "full": "cannot express full jitter",
	} {
		out := runCommandLine(t, "tune --strategies optimistic --users 1 --retries 4 --backoff 80ms --requests 20 --require 'p95<1s' --jitter "+jitter).stdout
		if !strings.Contains(out, expected) || !strings.Contains(out, "maxAttempts = 5") && !strings.Contains(out, "maxAttempts(5)") {
			t.Errorf("%s:\n%s", jitter, out)
		}
	}
}

func TestTuneOpensWithTheDecision(t *testing.T) {
	const line = "tune --strategies redis-counter,pessimistic --rate 50 --work 100ms --require 'success>=99%,p99<500ms' --format "
	for _, format := range []string{"table", "markdown", "html", "json"} {
		r := runCommandLine(t, line+format)
		text := strings.Join(strings.Fields(r.stdout), " ")
		for _, part := range []string{"redis-counter", "pool=4", "headroom", "runner", "its lock passes at most", "a crash strands tickets", "INSERT INTO orders", "DECR"} {
			var isFound bool
			if _, text, isFound = strings.Cut(text, part); !isFound {
				t.Fatalf("%s: %q is missing or out of order:\n%s%s", format, part, r.stdout, r.stderr)
			}
		}
	}
}

func TestAFailureIsSaidOnce(t *testing.T) {
	for line, failure := range map[string]string{
		"run --strategies pessimistic --requests 100 --require p50=1ms":                  "is not met",
		"sweep --strategies pessimistic --vary users=5 --requests 100 --require p50=1ms": "is not met",
		"tune --strategies pessimistic --requests 100 --require p50=1ms":                 "is not met",
		"verify --strategies none --fault none":                                          "none, no fault: violated",
	} {
		for _, format := range []string{"table", "csv", "markdown", "html"} {
			r := runCommandLine(t, line+" --format "+format)
			if count := strings.Count(strings.Join(strings.Fields(r.stdout+r.stderr), " "), failure); r.code != exitUnmet || count != 1 {
				t.Errorf("%s, %s: exit %d, and %q occurs %d times:\n%s%s", line, format, r.code, failure, count, r.stdout, r.stderr)
			}
		}
	}
}
