package builtin

import (
	"testing"

	"lockscope/engine/result"
)

func TestOnlyUnsortedCartsCanDeadlock(t *testing.T) {
	for _, lane := range []string{"atomic", "atomic:database=postgres", "pessimistic", "optimistic", "named", "named:database=postgres:wait-time=5s"} {
		for order, canDeadlock := range map[string]bool{"sorted": false, "unsorted": true} {
			t.Run(lane+"/"+order, func(t *testing.T) {
				t.Parallel()
				cell := searchUntilDecided(t, newExplorer(parseProblem(t, lane+":items=100:cart=3:retries=0:tickets=1:lock-order="+order, result.NoFault)))
				if cell.Deadlock != canDeadlock || cell.Counterexample != nil || canDeadlock && cell.DeadlockTrace == nil {
					t.Errorf("deadlock: %t; counterexample: %+v", cell.Deadlock, cell.Counterexample)
				}
			})
		}
	}
}

func TestSafetyMatchesTheVerdictWithCarts(t *testing.T) {
	for _, lane := range []string{
		"none", "mutex:servers=1", "mutex:servers=1:mistake=unlock-before-commit", "redis-counter", "atomic:precheck=on", "named:mistake=ignore-lock-result",
		"redis-spin:lease-time=500ms", "redis-pubsub", "redis-pubsub:lease-time=500ms:lock-order=unsorted",
	} {
		t.Run(lane, func(t *testing.T) {
			t.Parallel()
			checkSafetyMatchesVerdict(t, parseProblem(t, lane+":items=2:cart=2:retries=0:tickets=1", result.NoFault))
		})
	}
}
