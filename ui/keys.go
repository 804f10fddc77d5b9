package ui

import (
	"math"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// action is a row of the table that defines the keys, the footer and the help.
type action struct {
	key.Binding
	group string
	// hint is the action's label in the footer.
	hint string
	// isActive, if set, reports whether the action applies in a state.
	isActive func(*panel.State) bool
	// needsSession rejects the action during a replay and before the backend has started.
	needsSession bool
	// run receives the index of the pressed key among the binding's keys.
	run func(keyIndex int)
}

// actionMsg runs an action as if one of its keys was pressed.
type actionMsg struct {
	action   action
	keyIndex int
}

func bindKeys(keys, label, help string) key.Binding {
	return key.NewBinding(key.WithKeys(strings.Fields(keys)...), key.WithHelp(label, help))
}

// ignoreKey runs the same command for all of a binding's keys.
func ignoreKey(command func()) func(int) { return func(int) { command() } }

// passDelta calls command with -1 for a binding's first, third, … key and with 1 for the others.
func passDelta(command func(delta int)) func(int) {
	return func(keyIndex int) { command(2*(keyIndex%2) - 1) }
}

// groupActions sets the group of actions, and the condition of those that have none.
func groupActions(group string, isActive func(*panel.State) bool, actions []action) []action {
	for i := range actions {
		if actions[i].group = group; actions[i].isActive == nil {
			actions[i].isActive = isActive
		}
	}
	return actions
}

func (m *model) getActiveActions() []action {
	return slices.DeleteFunc(slices.Clone(m.actions), func(a action) bool { return a.isActive != nil && !a.isActive(&m.state) })
}

// listActions returns the key table. Where active actions share a key, the first one has it.
func (m *model) listActions() []action {
	c, s, views := m.controller, &m.state, m.views
	openDialog := func(newDialog func(*model) widget.Dialog) func(int) { return func(int) { m.dialog = newDialog(m) } }
	passLane := func(command func(index int)) func(int) { return func(int) { command(s.LaneIndex) } }
	seekBy := func(step time.Duration) func(int) {
		return passDelta(func(delta int) { c.Replay.SeekTo(s.ReplayPosition + time.Duration(delta)*step) })
	}
	scaleSpeed := passDelta(func(delta int) { c.ScaleSpeed(math.Exp2(float64(delta))) })
	return slices.Concat(
		groupActions("Replay", func(s *panel.State) bool { return s.Replaying }, []action{
			{Binding: bindKeys("space", "space", "play or pause"), hint: "play", run: func(int) { c.Replay.TogglePause() }},
			{Binding: bindKeys("left right h l", "←→", "back or on by 5 seconds"), hint: "seek", run: seekBy(5 * time.Second)},
			{Binding: bindKeys("shift+left shift+right H L", "H L", "by a minute"), run: seekBy(time.Minute)},
			{Binding: bindKeys(", .", ", .", "by one sample"), run: seekBy(result.SamplePeriod)},
			{Binding: bindKeys("home end", "home", "to the start; end: to the end"), run: seekBy(backend.Forever / 2)},
			{Binding: bindKeys("- + _ =", "- +", "slower or faster"), run: scaleSpeed},
			{Binding: bindKeys("c", "c", "carry on live from here"), hint: "go live", run: ignoreKey(m.goLive)},
			{Binding: bindKeys("b", "b", "the same, on another backend"), run: openDialog(newBackendPicker)},
		}),
		groupActions("Lesson", func(s *panel.State) bool { return s.InLesson }, []action{
			{Binding: bindKeys("N n", "n", "next step; N goes back"), hint: "next", run: passDelta(c.Lesson.ChangeStep)},
			{Binding: bindKeys("P", "P", "play by itself, or wait"), hint: "auto", run: ignoreKey(c.Lesson.ToggleAutoplay)},
			{Binding: bindKeys("X", "X", "end the lesson, keep its settings"), hint: "end", run: ignoreKey(c.Lesson.End)},
		}),
		groupActions("Sliders", nil, []action{
			{Binding: bindKeys("up down k j", "↑↓", "choose a slider (or k j)"), hint: "choose", run: passDelta(m.cycleSlider)},
			{Binding: bindKeys("left right h l", "←→", "move it (or h l)"), hint: "move", needsSession: true, run: passDelta(m.moveSlider)},
			{Binding: bindKeys("shift+left shift+right H L", "H L", "move it tenfold"), needsSession: true, run: passDelta(m.scaleSlider)},
			{Binding: bindKeys(":", ":", "set any by name, as :pool 27"), hint: "set", needsSession: true, run: openDialog(newParamPrompt)},
			{Binding: bindKeys("enter", "enter", "type a value"), hint: "type", needsSession: true, run: openDialog(newValuePrompt)},
			{Binding: bindKeys("d", "d", "back to its default"), needsSession: true, run: ignoreKey(m.restoreDefault)},
			{Binding: bindKeys("m", "m", "more parameters"), run: ignoreKey(m.toggleMore)},
			{Binding: bindKeys("u", "u", "undo the last change"), needsSession: true, run: ignoreKey(c.Editor.UndoChange)},
		}),
		groupActions("Lanes", nil, []action{
			{Binding: bindKeys("[ ]", "[ ]", "choose a lane"), hint: "lane", run: passDelta(m.cycleLane)},
			{Binding: bindKeys(strings.Join(strings.Split(controller.LaneKeys, ""), " "), "1-9", "switch a lane on or off"), needsSession: true, run: m.toggleLane},
			{Binding: bindKeys("a", "a", "add a lane"), hint: "add", needsSession: true, run: openDialog(newStrategyPicker)},
			{Binding: bindKeys("O", "O", "edit its overrides"), needsSession: true, run: openDialog(newOverridesPrompt)},
			{Binding: bindKeys("x", "x", "remove it"), needsSession: true, run: passLane(c.Editor.RemoveLane)},
			{Binding: bindKeys("s", "s", "solo it, and back"), needsSession: true, run: passLane(c.Editor.ToggleSolo)},
			{Binding: bindKeys("p", "p", "pin a copy at today's settings"), hint: "pin", needsSession: true, run: passLane(c.Editor.PinLane)},
			{Binding: bindKeys("i", "i", "its strategy, audit and safety"), hint: "about", run: openDialog(newLaneNotes)},
		}),
		groupActions("Views", nil, []action{
			{Binding: bindKeys("shift+tab tab", "tab", "next view"), hint: "view", run: passDelta(func(delta int) { views.ShowView(views.GetAdjacentView(delta)) })},
			{Binding: bindKeys("z", "z", "enlarge the view"), run: func(int) { s.Enlarged = !s.Enlarged }},
			{Binding: bindKeys("< >", "< >", "show less or more time"), run: passDelta(views.ZoomView)},
			{Binding: bindKeys("y", "y", "p95 on a log scale"), run: func(int) { views.Graphs.Logarithmic = !views.Graphs.Logarithmic }},
			{Binding: bindKeys("pgup pgdown K J", "K J", "scroll (or page keys)"), run: passDelta(views.ScrollView)},
			{Binding: bindKeys("v", "v", "step through a violation, or the SQL"), hint: "step", run: ignoreKey(m.showStepper)},
		}),
		groupActions("Run", nil, []action{
			{Binding: bindKeys("space", "space", "pause"), hint: "pause", needsSession: true, run: ignoreKey(m.togglePause)},
			{Binding: bindKeys(", .", ", .", "step back or on"), needsSession: true, run: passDelta(m.stepTime)},
			{Binding: bindKeys("- + _ =", "- +", "slower or faster"), needsSession: true, run: scaleSpeed},
			{Binding: bindKeys("f", "f", "inject a fault"), hint: "fault", needsSession: true, run: openDialog(newFaultPicker)},
			{Binding: bindKeys("r", "r", "reset lanes and graphs"), needsSession: true, run: ignoreKey(c.ResetRun)},
			{Binding: bindKeys("b", "b", "change the backend"), hint: "backend", needsSession: true, run: openDialog(newBackendPicker)},
		}),
		groupActions("Answers", nil, []action{
			{Binding: bindKeys("V", "V", "verify: try every interleaving"), hint: "verify", run: openDialog(newVerifyMatrix)},
			{Binding: bindKeys("t", "t", "tune the lane to the goal"), hint: "tune", needsSession: true, run: passLane(c.Tuner.TuneLane)},
			{Binding: bindKeys("ctrl+t", "^t", "set the goal, and tune"), needsSession: true, run: openDialog(newGoalPrompt)},
			{
				Binding: bindKeys("c", "c", "calibrate, for forecasts"), isActive: func(s *panel.State) bool { return s.Live && !s.HasSimulator },
				run: func(int) { c.EnsureSimulator(func() { views.ShowView(&views.Forecast) }) },
			},
			{Binding: bindKeys("g", "g", "the log of results"), hint: "log", run: ignoreKey(m.toggleLog)},
			{Binding: bindKeys("e", "e", "export a report"), hint: "report", run: ignoreKey(c.ExportReport)},
		}),
		groupActions("Program", nil, []action{
			{Binding: bindKeys("o", "o", "open a preset or a lesson"), hint: "presets", run: openDialog(newPresetPicker)},
			{Binding: bindKeys("w", "w", "save these settings as a preset"), hint: "save", run: openDialog(newSavePrompt)},
			{Binding: bindKeys("T", "T", "take the tour"), run: ignoreKey(c.StartTour)},
			{Binding: bindKeys("esc", "esc", "back"), run: ignoreKey(m.goBack)},
			{Binding: bindKeys("?", "?", "help"), hint: "help", run: openDialog(newHelp)},
			{Binding: bindKeys("q", "q", "quit"), hint: "quit", run: func(int) { m.quitting = true }},
		}),
	)
}
