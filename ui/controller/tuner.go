package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// DefaultGoal is the tuning goal unless the user or a preset sets one.
const DefaultGoal = "success>=99%,p95<1s"

// Tuner searches the simulator for the settings with which one lane meets State.Goal.
type Tuner struct {
	c      *Controller
	cancel context.CancelFunc
}

// SetGoal replaces State.Goal.
func (t *Tuner) SetGoal(goal result.Requirement) { t.c.state.Goal = goal }

// CancelSearch stops the search that State.TuningLane names.
func (t *Tuner) CancelSearch() { t.cancel() }

// TuneLane starts a search for the lane at index, and applies its answer when it ends.
func (t *Tuner) TuneLane(index int) {
	switch c, lane := t.c, t.c.state.Scenario.Lanes[index]; {
	case c.state.TuningLane != "":
		c.ShowError(fmt.Errorf("%s is still being tuned; esc stops that", c.state.TuningLane))
	case lane.Pinned:
		c.ShowError(errors.New("a pinned lane keeps its settings; choose another with [ and ]"))
	case lane.Off:
		c.ShowError(errors.New("this lane is off; choose another with [ and ]"))
	default:
		c.EnsureSimulator(func() { t.startSearch(lane) })
	}
}

func (t *Tuner) startSearch(lane config.Lane) {
	c, run, params, lanes := t.c, t.c.live, t.c.state.Scenario.Params, t.c.state.Scenario.ListActiveLanes()
	options := search.TuneOptions{
		Simulator: run.simulator, Require: c.state.Goal, IdleCores: 1,
		Plan: config.Plan{Scenario: c.applyCalibration(config.Scenario{Params: params, Lanes: []config.Lane{lane}}), Seed: c.options.Seed},
	}
	c.state.TuningLane = lane.FormatLabel(params)
	t.cancel = c.jobs.startJob(func(ctx context.Context) {
		var comparison tuningComparison
		tuning, err := search.Tune(ctx, options)
		if err == nil {
			comparison, err = compareTuning(ctx, options, lanes, &tuning.Solutions[0])
		}
		c.jobs.postCallback(func() {
			c.state.TuningLane = ""
			switch {
			case errors.Is(err, context.Canceled):
				c.ShowNotice(Info, "Tuning stopped.")
			case err != nil:
				c.ShowError(fmt.Errorf("tuning failed: %w", err))
			case c.live != run || !c.state.Scenario.Params.Equal(params):
				c.ShowError(errors.New("the settings changed during the search, so its answer no longer holds; t tunes again"))
			default:
				t.applyAnswer(&tuning.Solutions[0], options.Require, &comparison)
			}
		})
	})
}

// applyAnswer sets the parameters of answer, and shows and logs whether it meets goal.
func (t *Tuner) applyAnswer(answer *search.Solution, goal result.Requirement, comparison *tuningComparison) {
	c, r := t.c, answer.GetResult()
	switch answer.Status {
	case search.Unsafe:
		c.showResult(Error, fmt.Sprintf("✗ %s is unsafe with every setting tried: %s", r.Strategy, r.SafetyReason))
		return
	case search.Violated:
		c.showResult(Error, fmt.Sprintf("✗ %s violates the audit with every setting tried: %s", r.Strategy, r.ExplainViolation()))
		return
	}
	next, details := c.state.Scenario, comparison.formatDetails(answer, goal, c.state.Scenario.Params)
	next.Params.Apply(answer.Settings...)
	outcome := "No slider needs to move."
	if !answer.IsMet() {
		outcome = "No slider brings it closer."
	}
	if changes := next.Params.Diff(c.state.Scenario.Params); len(changes) > 0 {
		if err := c.Editor.setScenario(next); err != nil {
			c.ShowError(err)
			return
		}
		outcome = "Set " + FormatSettings(changes) + "; u undoes that."
	}
	level, headline, footer := Success, fmt.Sprintf("✓ %s meets %s.", r.Strategy, goal), "Simulated: "+formatTuningMetrics(r)+"."
	switch answer.Status {
	case search.GoalMet:
	case search.Starved:
		level, headline = Warning, fmt.Sprintf("! %s meets %s only by starving some buyers.", r.Strategy, goal)
	default:
		reasons := strings.TrimSpace(strings.Join(answer.Unmet, "; ") + ". " + capitaliseFirst(answer.FailureReason))
		level, headline, footer = Warning, fmt.Sprintf("! %s cannot meet %s. At its closest, %s", r.Strategy, goal, reasons), "ctrl+t changes the goal."
	}
	c.ShowNotice(level, fmt.Sprintf("%s %s\n%s g shows the log.", headline, outcome, footer))
	c.AddLogEntry(level, headline+" Tuned in the simulator:\n"+details)
}
