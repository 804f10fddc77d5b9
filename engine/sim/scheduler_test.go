package sim

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"lockscope/engine/backend"
	"lockscope/tests/proptest"
)

// For any mix of short waits, long waits and wake-ups, a wait ends at its deadline unless it is woken, and the clock is monotonic.
func TestWaitEndsAtDeadlineUnlessWoken(t *testing.T) {
	wait := rapid.Map(rapid.Int64Range(1, 3000), func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond })
	proptest.Check(t, func(t *rapid.T) {
		scripts := rapid.SliceOfN(rapid.SliceOfN(wait, 1, 20), 1, 8).Draw(t, "waits")
		advanceStep := wait.Draw(t, "stride")
		s := &scheduler{}
		defer s.Close()
		tasks, wokenAt := make([]backend.Task, len(scripts)), make([]time.Duration, len(scripts))
		var latest time.Duration
		running := len(scripts)
		for i, script := range scripts {
			s.Go(func(task backend.Task) {
				tasks[i] = task
				for n, d := range script {
					expected := s.Now() + d
					if task.Wait(d) {
						expected = wokenAt[i]
					}
					if s.Now() != expected || s.Now() < latest {
						t.Errorf("task %d woke at %s, expected %s; the clock had reached %s", i, s.Now(), expected, latest)
					}
					latest = s.Now()
					if other := (i + n) % len(tasks); d%3 == 0 && tasks[other] != nil {
						wokenAt[other] = s.Now()
						tasks[other].Wake()
					}
				}
				tasks[i] = nil
				running--
			})
		}
		for s.Now() < 2*time.Minute {
			if err := s.Advance(s.Now() + advanceStep); err != nil {
				t.Fatal(err)
			}
		}
		if running > 0 {
			t.Errorf("%d tasks never woke", running)
		}
	})
}

func TestPanicReturnsErrorAndLeaksNoCoroutine(t *testing.T) {
	defer goleak.VerifyNone(t)
	runtime := New(DefaultProfile()).NewRuntime(1)
	err := backend.RunTask(runtime, func(task backend.Task) error {
		runtime.Go(func(backend.Task) { panic("boom") })
		task.Wait(backend.Forever)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("got %v", err)
	}
}
