package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// collectTraces runs one lane with samples, as a recording does, and returns its distinct traces of one kind.
func collectTraces(t *testing.T, target backend.Backend, kind result.TraceKind, plan config.Plan) (traces []*result.Trace) {
	t.Helper()
	_, err := engine.RunWithSamples(t.Context(), target, plan, func(sample result.RunSample) {
		if lazy := sample.Traces[kind]; lazy != nil && !slices.Contains(traces, lazy.Load()) {
			traces = append(traces, lazy.Load())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return traces
}

func formatTrace(trace *result.Trace) string {
	lines := []string{trace.Finding, trace.Explanation}
	for _, step := range trace.Steps {
		lines = append(lines, fmt.Sprintf("%s %s: %s → %s [%s] %v %t", result.GetClientName(step.Client), step.Kind, step.Statement, step.Result, step.DescribeLock(), step.Values, step.IsViolation))
	}
	return strings.Join(lines, "\n")
}

func TestATraceNamesTheCauseOfItsFinding(t *testing.T) {
	for _, test := range []struct {
		lane, settings, fault string
		kind                  result.TraceKind
		expected              []string
	}{
		{"none", "users=5", "", result.ViolationTrace, []string{"Both read", "Nothing kept them apart"}},
		{"none", "users=5 stock=seats", "", result.ViolationTrace, []string{"Both saw seat"}},
		{"mutex", "users=5", "", result.ViolationTrace, []string{"not the same one", "mutex.Lock()"}},
		{"named:mistake=unlock-before-commit", "users=5", "", result.ViolationTrace, []string{"before its commit", "RELEASE_LOCK"}},
		{"redis-pubsub", "users=5 lease-time=500ms", "stall@1s", result.ViolationTrace, []string{"lease ran out", "stalls for", "lease expired"}},
		{"redis-spin", "users=5 backoff=2ms", "lose-key@1s", result.ViolationTrace, []string{"Redis lost", "loses the lock's key"}},
		{"redis-counter", "users=5 tickets=5000", "lose-key@1s", result.ViolationTrace, []string{"Both took ticket"}},
		{"redis-counter", "users=5", "crash@1s", result.ViolationTrace, []string{"stranded", "crashed"}},
		{"optimistic:mistake=insert-before-update", "users=5", "", result.DeadlockTrace, []string{"Each waited", "→ deadlock", "ROLLBACK"}},
		{"pessimistic", "users=5", "", result.SampleTrace, []string{"B waits while A holds", "resumed: SELECT"}},
		{"redis-pubsub", "users=5", "", result.SampleTrace, []string{"busy", "lease"}},
	} {
		t.Run(test.lane+" "+test.fault, func(t *testing.T) {
			traces := collectTraces(t, newSimulator(), test.kind, buildPlan(t, test.lane, test.settings, limitDuration(4*time.Second), strings.Fields(test.fault)...))
			isExpected := func(trace *result.Trace) bool {
				return !slices.ContainsFunc(test.expected, func(text string) bool { return !strings.Contains(formatTrace(trace), text) })
			}
			if !slices.ContainsFunc(traces, isExpected) {
				t.Errorf("none of %d traces has %q", len(traces), test.expected)
			}
			for _, trace := range traces[max(0, len(traces)-1):] {
				t.Log(formatTrace(trace))
			}
		})
	}
}

func TestTheTracesOfACorrectLockHaveOneHolder(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, lane := range []string{"pessimistic", "optimistic", "atomic", "named", "mutex:servers=1", "redis-spin", "redis-fair", "redis-fenced"} {
			plan := buildPlan(t, lane, "users=4 work=1ms tickets=5000 database="+string(target.GetInfo().Kind), limitDuration(600*time.Millisecond))
			traces := collectTraces(t, target, result.SampleTrace, plan)
			if len(traces) == 0 && target.GetInfo().Simulated {
				t.Errorf("%s has no trace", lane)
			}
			for _, trace := range traces {
				if slices.ContainsFunc(trace.Steps, func(s result.TraceStep) bool { return len(s.Holders) > 1 || s.IsViolation }) {
					t.Errorf("%s has two holders:\n%s", lane, formatTrace(trace))
				}
			}
		}
	})
}

func TestCorrectLanesHaveNoViolationTrace(t *testing.T) {
	plan := buildPlan(t, "pessimistic,optimistic,atomic,redis-fenced", "users=8 tickets=20 lease-time=200ms", limitDuration(4*time.Second), "stall@1s", "lose-key@2s", "crash@3s")
	for _, trace := range collectTraces(t, newSimulator(), result.ViolationTrace, plan) {
		t.Error(formatTrace(trace))
	}
}
