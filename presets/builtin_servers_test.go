package presets

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

// defaultStepLimit caps a step's duration in this test, unless stepLimits has an entry for the preset.
const defaultStepLimit = 4 * time.Second

var stepLimits = map[string]time.Duration{
	"lockbench": 7 * time.Second, "knee": 8 * time.Second, "retry-storm": 7 * time.Second, "head-of-line": 12 * time.Second,
	"lease-expiry": 5 * time.Second, "which-lock": 5 * time.Second, "flash-sale": time.Minute,
}

// Presets in one group run concurrently. A CPU-bound preset has a group of its own.
var serverGroups = [][]string{
	{"knee", "head-of-line", "retry-storm", "lease-expiry"},
	{"littles-law", "jitter"},
	{"lockbench", "tiketeer", "crossover"},
	{Tour, "which-lock"},
	{"classic-bugs"},
	{"isolation-levels"},
	{"cart-deadlock", "hot-items"},
	{"flash-sale"},
	{"import-deadlock"},
}

func TestServerGroupsCoverAllBuiltinPresets(t *testing.T) {
	if grouped := slices.Sorted(slices.Values(slices.Concat(serverGroups...))); !slices.Equal(grouped, slices.Sorted(slices.Values(builtinNames))) {
		t.Errorf("the groups have %v", grouped)
	}
}

// The expectations compare speeds, and take minutes. A short run on a shared machine can fail a comparison through noise, so
// that preset is rerun alone at full length. An unmet expectation of an exact verdict is never retried.
func BenchmarkBuiltinPresetsOnRealServers(b *testing.B) {
	address := servertest.GetSharedAddress(b, servertest.Either)
	address.Postgres = servertest.GetSharedAddress(b, servertest.PostgreSQL).Postgres
	backend := servertest.Connect(b, address)
	for _, group := range serverGroups {
		presets, reports := make([]*Preset, len(group)), make([]result.Report, len(group))
		var running errgroup.Group
		for i, name := range group {
			presets[i] = mustLoad(b, name)
			running.Go(func() (err error) {
				reports[i], err = runLanesConcurrently(b.Context(), backend, presets[i], cmp.Or(stepLimits[name], defaultStepLimit))
				return err
			})
		}
		if err := running.Wait(); err != nil {
			b.Fatal(err)
		}
		for i, preset := range presets {
			assertLessonWithRerun(b, backend, preset, reports[i])
		}
	}
}

func assertLessonWithRerun(t testing.TB, backend backend.Backend, preset *Preset, report result.Report) {
	unmet := preset.ListUnmet(report)
	inexact := slices.ContainsFunc(unmet, func(f CheckResult) bool { return f.Expectation.expectedText == string(result.Exact) })
	if len(unmet) > 0 && !inexact {
		t.Logf("measuring again, alone and at full length, after: %v", unmet)
		var err error
		if report, err = runLanesConcurrently(t.Context(), backend, preset, config.MaxDuration); err != nil {
			t.Fatal(err)
		}
	}
	assertLesson(t, preset, report)
}

// runLanesConcurrently is engine.Run with concurrent lanes, and with each step capped at stepLimit.
func runLanesConcurrently(ctx context.Context, backend backend.Backend, preset *Preset, limit time.Duration) (result.Report, error) {
	var lanes []config.Lane
	for stepNumber := range preset.Steps {
		for _, lane := range preset.applySteps(stepNumber+1, preset.BuildScenario(Layers{})).Lanes {
			if !slices.ContainsFunc(lanes, lane.Equal) {
				lanes = append(lanes, lane)
			}
		}
	}
	results := make([][]result.Result, len(lanes))
	var group errgroup.Group
	for i, lane := range lanes {
		group.Go(func() error {
			plan, stepNumbers := buildLanePlan(preset, lane, limit)
			report, err := engine.Run(ctx, backend, plan)
			for _, result := range report.Results {
				result.Step = stepNumbers[result.Step-1]
				results[i] = append(results[i], result)
			}
			return err
		})
	}
	err := group.Wait()
	return result.Report{Scenario: preset.BuildScenario(Layers{}).Params, Results: slices.Concat(results...)}, err
}

// buildLanePlan keeps only the steps that contain lane. It also returns their numbers in the preset.
func buildLanePlan(preset *Preset, lane config.Lane, limit time.Duration) (plan config.Plan, stepNumbers []int) {
	plan = preset.BuildPlan(Layers{})
	plan.Steps = nil
	var settings []config.Setting
	for i, step := range preset.Steps {
		settings = slices.Concat(settings, step.Set)
		if slices.ContainsFunc(preset.applySteps(i+1, plan.Scenario).Lanes, lane.Equal) {
			step.Set, step.Lanes, step.Duration = settings, []config.Lane{lane}, min(step.Duration, limit)
			plan.Steps, stepNumbers = append(plan.Steps, step.Step), append(stepNumbers, i+1)
		}
	}
	return plan, stepNumbers
}
