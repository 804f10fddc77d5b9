package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/redact"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

func newValuePrompt(m *model) widget.Dialog {
	param := m.state.GetParam()
	prompt := newPrompt(param.Label, "", describeValues(param, m.state.GetValue(param)), func(text string) error { return m.setParam(param, text) })
	if param.Kind == config.ChoiceKind {
		prompt.Complete = func(text string) widget.Completion { return completeWord("", text, param.Choices, "") }
	}
	return prompt
}

func describeValues(param *config.Param, current float64) string {
	return fmt.Sprintf("now %s; %s", param.FormatForDisplay(current), param.DescribeRange())
}

func (m *model) setParam(param *config.Param, text string) error {
	value, err := param.Parse(text)
	if err != nil {
		return err
	}
	return m.controller.Editor.SetParam(param, value)
}

// newParamPrompt reads "name value" and sets that parameter. A name alone focuses its slider.
func newParamPrompt(m *model) widget.Dialog {
	prompt := newPrompt("", "", "a parameter and its value, such as pool 27; or its name alone, to go to its slider", func(text string) error {
		name, value := splitSetting(text)
		param, err := findParamByPrefix(m.state.ListAllParams(), name)
		if err != nil {
			return err
		}
		if value = strings.TrimSpace(value); value == "" {
			m.revealSlider(param)
			return nil
		}
		if choices := listByPrefix(param.Choices, value); len(choices) == 1 {
			value = choices[0]
		}
		if err := m.setParam(param, value); err != nil {
			return err
		}
		if index := slices.Index(m.state.GetVisibleParams(), param); index >= 0 {
			m.focusSlider(index)
		} else {
			state := m.controller.GetState()
			m.controller.ShowNotice(controller.Info, fmt.Sprintf("%s is now %s; u undoes that.", param.Label, param.FormatForDisplay(state.GetValue(param))))
		}
		return nil
	})
	prompt.Complete = func(text string) widget.Completion { return completeSetting(&m.state, "", text, " ") }
	return prompt
}

func newLanePrompt(m *model) widget.Dialog {
	return newLaneTextPrompt(m, "lane", m.state.GetLane().Lane.Strategy.Name+":", m.addLane)
}

// newOverridesPrompt edits the focused lane in place.
func newOverridesPrompt(m *model) widget.Dialog {
	index, lane := m.state.LaneIndex, m.state.GetLane().Lane
	text := lane
	if shared := m.state.Scenario.Params; lane.Pinned { // it overrides every parameter
		text.Overrides = lane.ResolveParams(shared).Diff(shared)
	}
	return newLaneTextPrompt(m, "lane "+controller.GetLaneKey(index), text.String()+":", func(edited config.Lane) error {
		index := slices.IndexFunc(m.state.Scenario.Lanes, lane.Equal)
		if index < 0 { // a lesson has moved on
			return errors.New("that lane has been removed")
		}
		return m.controller.Editor.ReplaceLane(index, edited)
	})
}

func newLaneTextPrompt(m *model, label, text string, onSubmit func(config.Lane) error) widget.Dialog {
	prompt := newPrompt(label, text, "a strategy, then :name=value for each override", func(text string) error {
		lane, err := config.ParseLane(m.state.Scenario.Params.Workload, text)
		if err != nil {
			return err
		}
		return onSubmit(lane)
	})
	prompt.Complete = func(text string) widget.Completion { return completeLane(&m.state, text) }
	return prompt
}

func newGoalPrompt(m *model) widget.Dialog {
	return newPrompt("goal", m.state.Goal.String(), "conditions such as success>=99%,p95<500ms; enter tunes the lane in focus", func(text string) error {
		goal, err := result.ParseRequirement(text)
		if err == nil {
			m.controller.Tuner.SetGoal(goal)
			m.controller.Tuner.TuneLane(m.state.LaneIndex)
		}
		return err
	})
}

func newSavePrompt(m *model) widget.Dialog {
	return newPrompt("save as", "", "a name for your presets directory, or a path such as ./mine.toml", func(name string) error {
		m.controller.SavePreset(name, func(path string, replace func()) { m.dialog = newReplacePicker(m, path, replace) })
		return nil
	})
}

// newPrompt is widget.NewPrompt, with passwords removed from the errors that it shows.
func newPrompt(label, text, help string, onSubmit func(text string) error) *widget.Prompt {
	return widget.NewPrompt(label, text, help, func(text string) error {
		if err := onSubmit(text); err != nil {
			return errors.New(redact.Passwords(err.Error()))
		}
		return nil
	})
}
