// Package enginetest drives live sessions in tests, and simulates a transient slowdown.
package enginetest

import (
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// waitTimeout is long because tests wait for a state and never assert on elapsed time.
const waitTimeout = time.Minute

// StartSession starts a session that is closed when the test ends. A simulated one runs at 32 times real time.
func StartSession(t testing.TB, target backend.Backend, scenario config.Scenario) *engine.Session {
	t.Helper()
	session, err := engine.StartSession(target, scenario, engine.SessionOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	session.SetSpeed(32)
	t.Cleanup(func() {
		if _, err := session.Close(); err != nil {
			t.Error(err)
		}
	})
	return session
}

// WaitUntil returns the first snapshot that satisfies condition.
func WaitUntil(t testing.TB, session *engine.Session, description string, condition func(result.Snapshot) bool) result.Snapshot {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(5 * time.Millisecond) {
		snapshot := session.GetSnapshot()
		if condition(snapshot) {
			return snapshot
		}
		if snapshot.Err != nil || time.Now().After(deadline) {
			for _, lane := range snapshot.Lanes {
				t.Logf("%s: error %q, %d bought, %+v", lane.Label, lane.ServerError, lane.Recent.Bought, lane.Recent.Audit)
			}
			t.Fatalf("timed out waiting for %s: %v", description, snapshot.Err)
		}
	}
}
