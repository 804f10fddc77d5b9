package sim

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// The table is from Marc Brooker's "Exponential Backoff and Jitter": 100 clients each
// read and conditionally write one row until they succeed.
func TestBackoffMatchesBrookerResults(t *testing.T) {
	const runs = 40
	for _, row := range []struct {
		name           string
		settings       strategies.Settings
		writes, finish float64
	}{
		{"no backoff", strategies.Settings{Jitter: strategies.Fixed}, 2423, 2030},
		{"exponential", newBackoffSettings(strategies.Exponential, 10*time.Millisecond), 1859, 63840},
		{"equal jitter", newBackoffSettings(strategies.Equal, 10*time.Millisecond), 812, 6570},
		{"full jitter", newBackoffSettings(strategies.Full, 10*time.Millisecond), 795, 4916},
		{"decorrelated", newBackoffSettings(strategies.Decorrelated, 5*time.Millisecond), 1002, 4624},
	} {
		var writes, finish float64
		for seed := range uint64(runs) {
			count, elapsed := runContendingClients(t, &row.settings, seed)
			writes, finish = writes+float64(count)/runs, finish+elapsed.Seconds()*1000/runs
		}
		if math.Abs(writes/row.writes-1) > 0.05 || math.Abs(finish/row.finish-1) > 0.05 {
			t.Errorf("%s: %.0f writes in %.0f ms, published %.0f in %.0f ms", row.name, writes, finish, row.writes, row.finish)
		}
	}
}

func newBackoffSettings(jitter strategies.Jitter, first time.Duration) strategies.Settings {
	return strategies.Settings{Jitter: jitter, MinBackoff: first, Backoff: 2 * time.Second}
}

func runContendingClients(t *testing.T, settings *strategies.Settings, seed uint64) (writes int, finish time.Duration) {
	s, random, version := &scheduler{}, rand.New(rand.NewPCG(seed, 0)), 0
	defer s.Close()
	running := 100
	for range running {
		s.Go(func(task backend.Task) {
			sleepNetworkDelay := func() { task.Wait(time.Duration(math.Abs(10+2*random.NormFloat64()) * float64(time.Millisecond))) }
			var sleeps strategies.Backoff
			for {
				sleepNetworkDelay()
				read := version
				sleepNetworkDelay()
				sleepNetworkDelay()
				writes++
				committed := read == version
				if committed {
					version++
				}
				if sleepNetworkDelay(); committed {
					running, finish = running-1, s.Now()
					return
				}
				task.Wait(sleeps.NextDelay(settings, random.Float64()))
			}
		})
	}
	for running > 0 {
		if err := s.Advance(time.Hour); err != nil {
			t.Fatal(err)
		}
	}
	return writes, finish
}
