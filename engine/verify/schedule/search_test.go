package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lockscope/tests/proptest"
)

// operation reads a register into the client's accumulator, or writes the accumulator plus one.
type operation struct {
	register int
	isWrite  bool
}

type machineState struct {
	registers, accumulators, counters [3]int
}

// runMachine returns the order of the clients and the final state; ok is false for a schedule that was ended early.
func runMachine(run *Run, programs [][]operation, usesStateHash bool) (order string, state machineState, ok bool) {
	for {
		var steps []Step
		for client, program := range programs {
			if counter := state.counters[client]; counter < len(program) {
				step := Step{Client: client, Reads: 1 << program[counter].register}
				if program[counter].isWrite {
					step.Writes = step.Reads
				}
				steps = append(steps, step)
			}
		}
		if len(steps) == 0 {
			return order, state, true
		}
		if usesStateHash && !run.VisitState(func() (hash uint64) {
			for _, value := range slices.Concat(state.registers[:], state.accumulators[:], state.counters[:]) {
				hash = MixHash(hash, uint64(value))
			}
			return hash
		}) {
			return order, state, false
		}
		index, ok := run.ChooseStep(steps)
		if !ok {
			return order, state, false
		}
		client := steps[index].Client
		if next := programs[client][state.counters[client]]; next.isWrite {
			state.registers[next.register] = state.accumulators[client] + 1
		} else {
			state.accumulators[client] += state.registers[next.register]
		}
		state.counters[client]++
		order += fmt.Sprint(client)
	}
}

var increment = []operation{{0, false}, {0, true}, {1, false}}

func TestEachScheduleRunsOnceWithFewPreemptionsFirst(t *testing.T) {
	for _, config := range []Config{{}, {maxQueued: 5, maxStates: 5}} {
		orders, preemptionCounts := map[string]bool{}, []int{}
		stats, err := Search(t.Context(), config, func(run *Run) error {
			order, _, _ := runMachine(run, [][]operation{increment, increment, increment}, false)
			orders[order], preemptionCounts = true, append(preemptionCounts, run.GetPreemptionCount())
			if queued := run.search.queuedCount + len(run.search.overflow); config.maxQueued > 0 && queued > config.maxQueued+2*len(order) {
				t.Fatalf("%d branches are queued", queued)
			}
			return nil
		})
		const expected = 1680 // 9! / (3! 3! 3!)
		if err != nil || !stats.IsComplete || stats.Schedules != expected || len(orders) != expected {
			t.Errorf("%+v, %d distinct orders, %v", stats, len(orders), err)
		}
		if config.maxQueued == 0 && (!slices.IsSorted(preemptionCounts) || slices.Index(preemptionCounts, 1) != 6) {
			t.Errorf("expected the 6 serial orders first, then more preemptions: %v", preemptionCounts)
		}
	}
}

func TestPruningKeepsEveryFinalState(t *testing.T) {
	operations := rapid.Custom(func(t *rapid.T) operation {
		return operation{rapid.IntRange(0, 2).Draw(t, "register"), rapid.Bool().Draw(t, "isWrite")}
	})
	proptest.Check(t, func(t *rapid.T) {
		programs := rapid.SliceOfN(rapid.SliceOfN(operations, 1, 3), 2, 3).Draw(t, "programs")
		collectStates := func(config Config, usesStateHash bool) map[machineState]bool {
			states := map[machineState]bool{}
			stats, err := Search(context.Background(), config, func(run *Run) error {
				if _, state, ok := runMachine(run, programs, usesStateHash); ok {
					states[state] = true
				}
				return nil
			})
			if err != nil || !stats.IsComplete {
				t.Fatalf("%+v, %v", stats, err)
			}
			return states
		}
		config := Config{PruneIndependent: rapid.Bool().Draw(t, "sleepSets"), maxQueued: rapid.IntRange(0, 8).Draw(t, "maxQueued"), maxStates: 16}
		if expected, actual := collectStates(Config{}, false), collectStates(config, rapid.Bool().Draw(t, "stateHash")); !maps.Equal(expected, actual) {
			t.Fatalf("%d final states with pruning, %d without", len(actual), len(expected))
		}
	})
}

func TestIndependentStepsCompleteOneSchedule(t *testing.T) {
	stats, _ := Search(t.Context(), Config{PruneIndependent: true}, func(run *Run) error {
		runMachine(run, [][]operation{{{0, true}, {0, true}}, {{1, true}, {1, true}}}, false)
		return nil
	})
	if stats.Schedules-stats.Pruned != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestDivergenceIsNamedAndNeverComplete(t *testing.T) {
	var clock uint64
	stats, _ := Search(t.Context(), Config{}, func(run *Run) error {
		clock++
		run.Observe("line 1", 7)
		run.ChooseValue(1)
		run.Observe("line 2", clock)
		run.ChooseValue(2)
		return nil
	})
	if stats.IsComplete || stats.Divergence == nil || stats.Divergence.Label != "line 2" {
		t.Errorf("%+v", stats)
	}
}

func TestInterruptedSearchIsIncomplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	errProgram := errors.New("lost server")
	for _, test := range []struct {
		budget    time.Duration
		interrupt func(*Run) error
		expected  error
	}{
		{time.Millisecond, func(*Run) error { time.Sleep(2 * time.Millisecond); return nil }, nil},
		{0, func(run *Run) error { run.StopSearch(); return nil }, nil},
		{0, func(*Run) error { return errProgram }, errProgram},
		{0, func(*Run) error { cancel(); return nil }, context.Canceled},
	} {
		stats, err := Search(ctx, Config{Budget: test.budget}, func(run *Run) error {
			run.ChooseValue(2)
			return test.interrupt(run)
		})
		if stats.IsComplete || stats.Schedules > 1 || !errors.Is(err, test.expected) {
			t.Errorf("%+v, %v; expected the error %v", stats, err, test.expected)
		}
	}
}

func TestShortestReplaysItsSchedule(t *testing.T) {
	programs := [][]operation{increment, increment}
	var shortest Shortest
	var expected string
	_, _ = Search(t.Context(), Config{PruneIndependent: true}, func(run *Run) error {
		if order, state, ok := runMachine(run, programs, false); ok && shortest.Offer(run, state.registers[0]) {
			expected = order
		}
		return nil
	})
	if order, state, ok := runMachine(shortest.NewReplay(), programs, false); !ok || order != expected || state.registers[0] != 1 {
		t.Errorf("replayed %s to %+v; expected %s and a lost update", order, state, expected)
	}
}

// BenchmarkMemoryAtItsLimits overfills the queue and the state cache, and reports the peak of the live heap.
func BenchmarkMemoryAtItsLimits(b *testing.B) {
	var peak, stateCount uint64
	for b.Loop() {
		_, _ = Search(b.Context(), Config{}, func(run *Run) error {
			for range 30 {
				run.VisitState(func() uint64 {
					if stateCount++; stateCount%(defaultMaxStates/4) == 0 {
						var stats runtime.MemStats
						runtime.GC()
						runtime.ReadMemStats(&stats)
						peak = max(peak, stats.HeapAlloc)
					}
					return stateCount
				})
				run.ChooseStep([]Step{{Client: 0}, {Client: 1}, {Client: 2}})
			}
			if stateCount > defaultMaxStates*5/4 {
				run.StopSearch()
			}
			return nil
		})
	}
	b.ReportMetric(float64(peak)/1e6, "MB")
}
