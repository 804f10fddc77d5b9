package strategies

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"lockscope/tests/proptest"
)

func TestEachShapeStaysWithinItsBounds(t *testing.T) {
	millis := rapid.Map(rapid.Int64Range(0, 60_000), func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond })
	proptest.Check(t, func(t *rapid.T) {
		s := Settings{Backoff: millis.Draw(t, "backoff"), MinBackoff: millis.Draw(t, "min-backoff")}
		s.Jitter = rapid.SampledFrom([]Jitter{Fixed, Uniform, Exponential, Full, Equal, Decorrelated}).Draw(t, "jitter")
		var backoff Backoff
		least := min(s.MinBackoff, s.Backoff)
		for n, previous := 0, least; n < 100; n++ {
			ceiling := min(s.Backoff, s.MinBackoff<<min(n, 20))
			bounds := map[Jitter][2]time.Duration{
				Fixed: {s.Backoff, s.Backoff}, Uniform: {least, s.Backoff}, Exponential: {ceiling, ceiling},
				Full: {0, ceiling}, Equal: {ceiling / 2, ceiling}, Decorrelated: {least, min(s.Backoff, 3*previous)},
			}[s.Jitter]
			if previous = backoff.NextDelay(&s, rapid.Float64Range(0, 1).Draw(t, "draw")); previous < bounds[0] || previous > bounds[1] {
				t.Fatalf("sleep %d is %s, outside %v", n, previous, bounds)
			}
		}
	})
}

func TestRetryBudget(t *testing.T) {
	// The ceilings are 10, 20, 40, 80, 160 and five of 200 ms.
	mean, longest := ComputeRetryBudget(&Settings{Retries: 10, MinBackoff: 10 * time.Millisecond, Backoff: 200 * time.Millisecond, Jitter: Full})
	if mean != 655*time.Millisecond || longest != 1310*time.Millisecond {
		t.Errorf("got %s and %s", mean, longest)
	}
}

func TestEveryStrategyExplainsItself(t *testing.T) {
	for _, s := range ListAll() {
		if s.Summary == "" || s.Guarantees == "" || s.Assumes == "" || s.Breaks == "" || (s.OnlyStock == "") != (s.OnlyStockReason == "") {
			t.Errorf("%s leaves something unsaid", s.Name)
		}
		for _, mistake := range s.Mistakes {
			if mistake.Explain() == "" {
				t.Errorf("%s is not explained", mistake)
			}
		}
	}
}
