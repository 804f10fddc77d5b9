package presets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// stepsCausedBySettings lists the steps whose caption attributes an effect to the step's own settings.
var stepsCausedBySettings = map[string][]int{
	Tour: {3, 7}, "which-lock": {2, 3}, "tiketeer": {3}, "crossover": {4}, "lockbench": {2, 3},
	"classic-bugs": {3, 5}, "littles-law": {2}, "knee": {2, 3, 4}, "head-of-line": {2}, "hot-items": {2, 3, 4},
}

// A caption may attribute an effect to a fault or a setting only if a run without that cause lacks the effect.
func TestAStepsClaimFailsWithoutItsCause(t *testing.T) {
	for _, name := range builtinNames {
		preset := mustLoad(t, name)
		for i, step := range preset.Steps {
			hasFault := len(step.Faults) > 0
			if preset.HasRecording() || !hasFault && !slices.Contains(stepsCausedBySettings[name], i+1) {
				continue
			}
			t.Run(fmt.Sprintf("%s step %d", name, i+1), func(t *testing.T) {
				plan := preset.BuildPlan(Layers{})
				if plan.Steps = plan.Steps[:i+1]; hasFault {
					plan.Steps[i].Faults = step.Faults[1:] // any others only prepare the first
				} else {
					plan.Steps[i].Set = nil
				}
				// A count of the fault's direct victims is 0 without it whatever the caption claims.
				isEffect := func(c CheckResult) bool {
					return c.Step == i+1 && !strings.HasPrefix(c.Expectation.String(), "failed_")
				}
				if !slices.ContainsFunc(preset.ListUnmet(simulatePlan(t, plan)), isEffect) {
					t.Error("every expectation also holds without the cause")
				}
			})
		}
	}
}
