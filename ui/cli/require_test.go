package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockscope/engine/format"
)

type exitCase struct {
	line     string
	exitCode int
	output   string
}

func checkExitCases(t *testing.T, cases []exitCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			r := runCommandLine(t, c.line)
			if output := strings.Join(strings.Fields(r.stdout+r.stderr), " "); r.code != c.exitCode || !strings.Contains(output, c.output) {
				t.Errorf("exit %d, expected %d with %q:\n%s%s", r.code, c.exitCode, c.output, r.stdout, r.stderr)
			}
		})
	}
}

func TestAnUnsafeLanePassesAtNoLoad(t *testing.T) {
	const light = " --load open --rate 0.5 --require 'success>=99%'"
	checkExitCases(t, []exitCase{
		{"run --duration 10s --strategies none" + light, exitUnmet, "the lane is unsafe"},
		{"run --strategies mutex --work 0" + light, exitUnmet, "each server has its own mutex"},
		{"run --strategies redis-fair --work 200ms --work-shape exponential" + light, exitUnmet, "the work can outlast the 3s lease"},
		{"sweep --strategies none --vary work=0,10us" + light, exitUnmet, "at work=0, none: the lane is unsafe"},
		{"tune --strategies redis-pubsub --mistake unlock-before-commit --work 2ms" + light, exitUnmet, "✗ unsafe"},
		{"tune --strategies none,pessimistic" + light, exitDone, "✓ pessimistic meets"},
		{"tune --strategies redis-pubsub --work 200ms --work-shape exponential" + light, exitDone, "lease-time=5s"},
		{"tune --strategies none --maximize users --require 'p95<1s'", exitUnmet, "every lane is unsafe"},
		{"run --strategies redis-pubsub --lease-time 100ms --work 60ms --pool 1 --items 100" + light, exitUnmet, "for a connection and the servers, and so outlast the 100ms lease"},
		{"tune --strategies redis-pubsub --work 800ms --items 200" + light, exitDone, "lease-time=0"},
		{"tune --strategies redis-pubsub --work 800ms --items 200 --lease-time 9s" + light, exitDone, "pool=19"},
		{"run --strategies mutex --servers 1" + light, exitDone, "✓ exact safe"},
		{"run --strategies redis-fenced --mistake unlock-before-commit --lease-time 5ms" + light, exitDone, "✓ exact safe"},
	})
}

func TestLimitsCountEveryRequest(t *testing.T) {
	checkExitCases(t, []exitCase{
		{"run --strategies mutex --servers 1 --work 100ms --users 2000 --require 'success>=99%'", exitUnmet, "it is 38.8%"},
		{"run --strategies atomic --load burst --users 10000 --servers 4 --require 'p99<1s,success>=99%'", exitUnmet, "for all answers, sold out included"},
		{"run --strategies redis-spin --users 17 --work 6ms --retries 0 --duration 300ms --require 'p95<1ms'", exitUnmet, "for purchases alone"},
		{"tune --strategies named,redis-pubsub --users 17 --work 6ms --duration 1s --require 'p95<1ms'", exitUnmet, "Nothing meets"},
		{"tune --strategies named --users 17 --work 6ms --duration 1s --require 'p95<1ms'", exitUnmet, "the work alone takes 6ms"},
		{"tune --strategies pessimistic --users 5000 --pool 10 --require 'success>=99%'", exitUnmet, "success>=99% is not met"},
		{"run --strategies pessimistic --require 'success>=99%,p95<1s'", exitDone, "✓ exact"},
	})
}

func TestAGrowingQueueMeetsNoLimit(t *testing.T) {
	checkExitCases(t, []exitCase{
		{"run --strategies pessimistic --load open --rate 95 --require 'success>=99%,p99<1s'", exitUnmet, "grows without bound"},
		{"sweep --strategies pessimistic --vary rate=60,95 --require 'success>=99%'", exitUnmet, "lockscope: at rate=95, pessimistic"},
		// The hand-over between two holds, not the hold, is the limit here.
		{"run --strategies named --work 0 --rtt 1ms --wait-time 60s --rate 150 --duration 60s --require 'success>=99%'", exitUnmet, "grows without bound"},
		{"run --strategies pessimistic --load open --rate 80 --require 'success>=99%,p99<1s'", exitDone, "✓ exact"},
		{"run --strategies atomic --rate 10 --work 8s --pool 100 --require 'success>=95%'", exitDone, "✓ exact"},
	})
}

func TestAQueueThatSettlesSlowlyGetsALongerRun(t *testing.T) {
	const longTail = "--strategies pessimistic --work-shape lognormal --work 80ms --work-p99 2s --rate 3 --require 'success>=99%,p99<5s'"
	checkExitCases(t, []exitCase{
		{"run " + longTail, exitUnmet, "p99<5s is not met"},
		{"tune " + longTail, exitUnmet, "p99<5s is not met"},
		{"run --strategies pessimistic --rate 88 --require 'p99<1s'", exitUnmet, "p99<1s is not met"},
		{"run --strategies redis-pubsub --rate 500 --require 'p99<2s'", exitDone, "✓ exact"}, // wait-time bounds the queue
	})
}

func TestAMissIsNotRoundedToItsLimit(t *testing.T) {
	checkExitCases(t, []exitCase{
		{"run --strategies mutex --servers 1 --work 100ms --users 2000 --require 'success>=32.749%'", exitUnmet, "it is just under 32.7%"},
	})
}

func TestIneffectiveFlagsAreImpliedOrReported(t *testing.T) {
	checkExitCases(t, []exitCase{
		{"run --strategies pessimistic --rate 500 --require 'p95<1s'", exitUnmet, "this uses --load open"},
		{"run --strategies pessimistic:rate=500 --require 'p95<1s'", exitUnmet, "pessimistic:rate=500:load=open"},
		{"run --strategies pessimistic --load closed --rate 500", exitDone, "--rate changes none of these lanes"},
		{"run --strategies pessimistic:pool=3:wait-time=1s --pool 4", exitDone, "--pool changes none of these lanes: they ignore it or override it ! wait-time=1s does not"},
		{"sweep --strategies pessimistic --vary users=2,3 --lease-time 1s", exitDone, "--lease-time changes none"},
		{"tune --strategies pessimistic --users 2 --backoff 1s --require 'p95<1s'", exitDone, "--backoff changes none"},
	})
	if r := runCommandLine(t, "sweep --strategies atomic --requests 9 --tickets 9 --pick random --vary stock=counter,seats"); strings.Contains(r.stdout, "changes none") {
		t.Errorf("pick acts in one cell, but is named:\n%s", r.stdout)
	}
}

func TestARunCoversItsFaults(t *testing.T) {
	const lease = "run --strategies redis-pubsub --lease-time 200ms --require 'lost_updates=0' --fault "
	checkExitCases(t, []exitCase{
		{lease + "stall:500ms@20s", exitUnmet, "the audit is violated"},
		{lease + "stall:500ms@3s --load burst", exitUnmet, "the audit is violated"},
		{lease + "stall:500ms@20s --duration 20s", exitBadInput, "ends before it is due"},
		{lease + "stall:500ms@20s --requests 100", exitBadInput, "the run ended before the fault stall:500ms@20s was due"},
		{lease + "drop-message@1s --users 1", exitUnmet, "was due but never happened"},
		{lease + "drop-message@1s", exitDone, "✓ exact"},
		{"run --strategies pessimistic --fault lose-key@1s --require 'lost_updates=0'", exitDone, "cannot affect this lane"},
		{"tune --strategies redis-pubsub --lease-time 200ms --wait-time 1s --fault stall:500ms@20s --require 'p95<5s'", exitUnmet, "✗ violated"},
	})
}

func TestALimitNeedsEnoughRequests(t *testing.T) {
	const light = " --strategies pessimistic --rate 0.5 --require 'success>=99%'"
	checkExitCases(t, []exitCase{
		{"run --duration 10s" + light, exitUnmet, "it needs 300 requests"},
		{"tune --duration 10s" + light, exitUnmet, "it needs 300 requests"},
		{"tune --strategies redis-pubsub --load open --rate 0.2 --work 80ms --require 'success>=99%,p99<1s'", exitDone, "with wait-time=100ms meets"},
	})
	for flags, expected := range map[string]int64{"": 300, " --repeat 3": 300, " --load burst --users 70": 350} {
		if count := runForReport(t, "run"+light+flags).Results[0].Requests; count < expected || count > expected+10 {
			t.Errorf("%q: %d requests, expected %d", flags, count, expected)
		}
	}
	r := runForReport(t, "tune --strategies redis-spin --load open --rate 0.1 --work 80ms --require 'success>=90%'").Results[0]
	if r.Cost.MeanRetryBudget < r.Lock.MeanHold {
		t.Errorf("a hold of %s outlasts the retry budget of %s", r.Lock.MeanHold, r.Cost.MeanRetryBudget)
	}
}

func TestTheDefaultStockFollowsTheLoad(t *testing.T) {
	preset := filepath.Join(t.TempDir(), "mine.toml")
	if err := os.WriteFile(preset, []byte("version = 1\n[params]\ntickets = 1000\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, expected := range map[string]int{
		"run": 100_000, "run --rate 5": 100_000, "run --load burst": 1000, "run --strategies atomic:load=burst": 1000,
		"sweep --vary load=burst,closed": 1000, "run --load burst --tickets 100000": 100_000, "run " + preset: 1000,
		"tune --strategies atomic --require 'p95<1s' --maximize users":                     100_000,
		"tune --strategies atomic --require 'p95<1s' --maximize users --vary tickets=1000": 1000,
	} {
		if actual := runForReport(t, line+" --requests 100").Results[0].Params.Tickets; actual != expected {
			t.Errorf("%s: %d tickets, expected %d", line, actual, expected)
		}
	}
	var previous format.NullFloat = 1
	for _, r := range runForReport(t, "sweep --strategies optimistic --duration 3s --vary users=50,1000").Results {
		if r.SuccessRate > previous || r.SoldOut > 0 {
			t.Errorf("%d users: success rose to %s, with %d sold out", r.Params.Users, r.SuccessRate.FormatPercent(), r.SoldOut)
		}
		previous = r.SuccessRate
	}
}

func TestTheSuggestedPoolIsThatOfTheLoadOffered(t *testing.T) {
	for flags, expected := range map[string]int{
		"--rate 100 --pool 15": 27, "--rate 100 --pool 40": 27, "--rate 100 --pool 15 --pool-timeout 1s": 27, "--rate 100 --admit 5": 27,
		"--users 30 --pool 5": 30, "--users 30 --think 400ms --pool 5": 14,
	} {
		if actual := runForReport(t, "run --strategies atomic --work 200ms --servers 1 "+flags).Results[0].Queueing.SuggestedPool; actual != expected {
			t.Errorf("%s: the suggested pool is %d, expected %d", flags, actual, expected)
		}
	}
}
