package ui

import (
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
)

// updateSelection applies the controller's events, and keeps the focus within range.
func (m *model) updateSelection(events ...controller.Event) {
	s, views := &m.state, m.views
	views.AdaptToWorkload(s)
	for _, event := range events {
		switch event.Kind {
		case controller.RunReset:
			views.Timeline.ResetPosition(nil)
		case controller.PresetLoaded:
			views.ShowView(&views.Graphs)
		case controller.LessonParamChanged:
			if index := slices.Index(s.GetVisibleParams(), event.Param); index >= 0 {
				s.SliderIndex = index
			}
		case controller.StepChanged:
			m.caption, m.pendingLane = panel.Caption{}, event.Caption.Lane
			m.showLessonDialog(presets.View(event.Caption.View))
			if view := views.FindView(event.Caption.View); view == &views.Timeline && s.Replaying {
				views.ShowView(&views.Graphs) // a recording has no timeline
			} else if view != nil {
				views.ShowView(view)
			}
		}
	}
	if index := slices.IndexFunc(s.Lanes, func(l result.LaneState) bool { return l.Label == m.pendingLane }); index >= 0 {
		m.focusLane(index)
		m.pendingLane = ""
	}
	s.LaneIndex, s.SliderIndex = min(s.LaneIndex, len(s.Lanes)-1), min(s.SliderIndex, len(s.GetVisibleParams())-1)
}

// restoreSliderFocus keeps the focus on param when the set of sliders changes.
func (m *model) restoreSliderFocus(param *config.Param) {
	if m.state.SliderIndex = slices.Index(m.state.GetVisibleParams(), param); m.state.SliderIndex < 0 {
		m.state.SliderIndex = m.state.GetDefaultSliderIndex()
	}
}

// revealSlider focuses the slider of param, and opens the panel that has it.
func (m *model) revealSlider(param *config.Param) {
	s := &m.state
	if !slices.Contains(s.GetVisibleParams(), param) {
		s.ShowMore, s.Enlarged = true, false
	}
	m.focusSlider(slices.Index(s.GetVisibleParams(), param))
}

// toggleLog shows the log, or else returns to the graphs.
func (m *model) toggleLog() {
	if m.views.Current == &m.views.Log {
		m.views.ShowView(&m.views.Graphs)
	} else {
		m.views.ShowView(&m.views.Log)
	}
}

func (m *model) focusLane(index int) { m.state.LaneIndex = index }

func (m *model) cycleLane(delta int) {
	count := len(m.state.Lanes)
	m.focusLane((m.state.LaneIndex + delta + count) % count)
}

func (m *model) focusSlider(index int) {
	m.state.SliderIndex, m.state.SliderUsedAt = index, m.state.WallTime
}

func (m *model) cycleSlider(delta int) {
	count := len(m.state.GetVisibleParams())
	m.focusSlider((m.state.SliderIndex + delta + count) % count)
}

func (m *model) toggleMore() {
	s := &m.state
	if s.ShowMore, s.Enlarged = !s.ShowMore, false; s.ShowMore {
		m.focusSlider(m.moreSliders.GetFirstVisible(s))
	} else if s.SliderIndex >= len(s.GetMainParams()) {
		m.focusSlider(s.GetDefaultSliderIndex())
	}
}

// goBack closes the innermost thing that the user has opened.
func (m *model) goBack() {
	switch {
	case m.state.TuningLane != "":
		m.controller.Tuner.CancelSearch()
	case m.state.Enlarged:
		m.state.Enlarged = false
	case m.state.ShowMore:
		m.toggleMore()
	default:
		m.views.ShowView(&m.views.Graphs)
	}
}
