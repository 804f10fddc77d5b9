package verify

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

func parseScenario(t testing.TB, laneText string) config.Scenario {
	t.Helper()
	lanes, err := config.ParseLanes(laneText, strategies.Tickets)
	if err != nil {
		t.Fatal(err)
	}
	return config.Scenario{Params: config.NewDefaultParams(strategies.Tickets), Lanes: lanes}
}

// runDecided fails the test if a cell is unknown. Its budget allows for a machine under heavy load.
func runDecided(t testing.TB, laneText string, options Options) []result.VerifyCell {
	t.Helper()
	options.Budget = time.Hour
	verification, err := Run(t.Context(), nil, parseScenario(t, laneText), options)
	if err != nil || slices.ContainsFunc(verification.Results, func(cell result.VerifyCell) bool { return cell.Verdict == result.VerifyUnknown }) {
		t.Fatalf("%+v, %v", verification, err)
	}
	return verification.Results
}

func TestTheMatrixOfBuiltInStrategies(t *testing.T) {
	t.Parallel()
	leaseFaults := []string{"stall", "lose-key"}
	violatedUnder := map[string][]string{
		"none": ListFaults(), "mutex": ListFaults(), "redis-spin": leaseFaults, "redis-pubsub": leaseFaults, "redis-fair": leaseFaults,
		"redis-counter": {"crash", "lose-key"},
	}
	cells := runDecided(t, "all", Options{})
	if expected := len(strategies.ListByWorkload(strategies.Tickets)) * len(ListFaults()); len(cells) != expected {
		t.Fatalf("%d cells, expected %d", len(cells), expected)
	}
	for _, cell := range cells {
		isViolated := slices.Contains(violatedUnder[cell.Strategy], cell.Fault)
		if isViolated != (cell.Verdict == result.VerifyViolated) || isViolated != (cell.Counterexample != nil) ||
			cell.IsRequired != (cell.Fault == result.NoFault) || cell.Deadlock || cell.Schedules == 0 {
			t.Errorf("%+v", cell)
		}
		// A fault that was never injected would hold trivially.
		if lane := parseScenario(t, cell.Label).Lanes[0]; cell.Fault != "stall" && cell.Fault != result.NoFault && !isViolated {
			params := config.NewDefaultParams(strategies.Tickets)
			if canAffect := (config.Fault{Kind: config.FaultKind(cell.Fault)}).CanAffect(lane.Strategy, &params); canAffect != (cell.Reason == "") {
				t.Errorf("%s under %s has the reason %q", cell.Label, cell.Fault, cell.Reason)
			}
		}
	}
}

func TestOptionsSelectTheColumnsAndTheIsolationLevel(t *testing.T) {
	var actual []string
	for _, cell := range runDecided(t, "none,none:isolation=read-committed", Options{Isolation: config.Serializable, Faults: []string{"Crash"}}) {
		actual = append(actual, fmt.Sprintf("%s %s %s deadlock=%t required=%t", cell.Isolation, cell.Fault, cell.Verdict, cell.Deadlock, cell.IsRequired))
	}
	if expected := []string{
		"serializable none holds deadlock=true required=true", "serializable crash holds deadlock=true required=true",
		"read-committed none violated deadlock=false required=true", "read-committed crash violated deadlock=false required=true",
	}; !slices.Equal(actual, expected) {
		t.Errorf("%q, expected %q", actual, expected)
	}
}

func TestASearchThatIsCutShortNeverHolds(t *testing.T) {
	scenario := parseScenario(t, "pessimistic,redis-fenced")
	verification, err := Run(t.Context(), nil, scenario, Options{Clients: MaxClients, Budget: 50 * time.Millisecond})
	for _, cell := range verification.Results {
		if err != nil || cell.Verdict != result.VerifyUnknown || cell.Reason != fmt.Sprintf("the budget ran out after %d schedules", cell.Schedules) {
			t.Errorf("%+v, %v", cell, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	verification, err = Run(ctx, nil, scenario, Options{Clients: MaxClients, OnProgress: func(Progress) { cancel() }})
	if cancel(); !errors.Is(err, context.Canceled) || len(verification.Results) != 2*len(ListFaults()) {
		t.Fatalf("%+v, %v", verification, err)
	}
	for _, cell := range verification.Results {
		if cell.Verdict != result.VerifyUnknown || cell.IsPending || !strings.Contains(cell.Reason, "stopped") {
			t.Errorf("%+v", cell)
		}
	}
}

func TestProgressEndsWithTheWholeMatrix(t *testing.T) {
	var last Progress
	cells := runDecided(t, "none,atomic", Options{OnProgress: func(progress Progress) {
		if progress.Share < last.Share || progress.Verification.CountSchedules() < last.Verification.CountSchedules() {
			t.Errorf("progress went back from %+v to %+v", last, progress)
		}
		last = progress
	}})
	if last.Share != 1 || !slices.Equal(last.Verification.Results, cells) {
		t.Errorf("%+v", last)
	}
}

func TestProgressFollowsTheBudgetWhileNoCellFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shares []float64
		options := Options{Budget: 4 * time.Second, OnProgress: func(progress Progress) { shares = append(shares, progress.Share) }}
		m := newMatrix("sim", options, nil, 1)
		for range 2 {
			m.addCell(result.VerifyCell{}, func(_ context.Context, limits schedule.Config, _ *result.VerifyCell) (stats schedule.Stats, _ error) {
				for ; stats.Elapsed < limits.Budget; stats.Elapsed += time.Second {
					time.Sleep(time.Second)
					limits.OnProgress(1)
				}
				return stats, nil
			})
		}
		_, err := m.searchCells(t.Context(), options)
		if expected := []float64{0.25, 0.5, 0.75, 1}; err != nil || !slices.Equal(slices.Compact(shares), expected) {
			t.Errorf("shares = %v, %v; expected %v", shares, err, expected)
		}
	})
}

func TestACellThatExhaustsItsShareGetsTheRemainingBudget(t *testing.T) {
	options := Options{Budget: time.Hour}
	m := newMatrix("sim", options, nil, 1)
	for range 4 {
		m.addCell(result.VerifyCell{}, func(_ context.Context, limits schedule.Config, _ *result.VerifyCell) (schedule.Stats, error) {
			return schedule.Stats{IsComplete: limits.Budget > 50*time.Minute}, nil
		})
	}
	verification, err := m.searchCells(t.Context(), options)
	if err != nil || slices.ContainsFunc(verification.Results, func(cell result.VerifyCell) bool { return cell.Verdict != result.VerifyHolds }) {
		t.Errorf("%+v, %v", verification, err)
	}
}

func TestInvalidInputIsRefused(t *testing.T) {
	for expected, options := range map[string]Options{
		"clients": {Clients: MaxClients + 1}, "values": {Values: -1}, "budget": {Budget: -1}, "slow": {Faults: []string{"slow"}}, "snapshot": {Isolation: "snapshot"},
	} {
		if _, err := Run(t.Context(), nil, parseScenario(t, "none"), options); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v; expected an error that names %s", err, expected)
		}
	}
	if _, err := Run(t.Context(), nil, config.NewDefaultScenario(strategies.Import), Options{}); err == nil || !strings.Contains(err.Error(), "workload import") {
		t.Errorf("the import workload gave %v", err)
	}
}

func BenchmarkWholeMatrix(b *testing.B) {
	for b.Loop() {
		runDecided(b, "all", Options{})
	}
}

func BenchmarkThreeClientsWithNoFault(b *testing.B) {
	for b.Loop() {
		runDecided(b, "all", Options{Clients: 3, Faults: []string{result.NoFault}})
	}
}

// BenchmarkMemory runs two searches that cannot end, and reports the memory that the process took from the system.
func BenchmarkMemory(b *testing.B) {
	for b.Loop() {
		options := Options{Clients: MaxClients, Faults: []string{result.NoFault}, Budget: 30 * time.Second}
		if _, err := Run(b.Context(), nil, parseScenario(b, "optimistic,redis-fair"), options); err != nil {
			b.Fatal(err)
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.Sys)/1e6, "MB")
}
