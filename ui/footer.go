package ui

import (
	"slices"

	"lockscope/ui/canvas"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// footerOrder lists the footer's hints by priority: those that do not fit are dropped from the end.
var footerOrder = []string{
	"next", "auto", "end", "choose", "move", "set", "view", "lane", "pause", "presets",
	"step", "verify", "add", "fault", "type", "tune", "log", "pin", "about", "backend", "report", "save",
}

func (m *model) drawFooter(s *panel.State, area canvas.Canvas) {
	area = area.Inset(1, 0)
	if m.dialog != nil {
		widget.DrawHints(area, s.Regions, m.dialog.GetHints())
		return
	}
	actions := m.getUsableActions()
	fixed := selectHints(actions, "help", "quit")
	left, right := area.CutLeft(area.GetWidth() - fixed[0].GetWidth() - widget.HintGap - fixed[1].GetWidth())
	widget.DrawHints(right, s.Regions, fixed)
	left, _ = left.CutLeft(left.GetWidth() - widget.HintGap)
	if s.Replaying {
		_, rest := left.CutLeft(widget.DrawHints(left, s.Regions, selectHints(actions, "play", "seek", "go live")))
		panel.SeekBar{}.Draw(s, rest)
		return
	}
	widget.DrawHints(left, s.Regions, selectHints(actions, footerOrder...))
}

// getUsableActions returns the active actions, without those that lack a session.
func (m *model) getUsableActions() []action {
	return slices.DeleteFunc(m.getActiveActions(), func(a action) bool { return a.needsSession && !m.state.Live })
}

func selectHints(actions []action, labels ...string) (hints []widget.Hint) {
	for _, label := range labels {
		if index := slices.IndexFunc(actions, func(a action) bool { return a.hint == label }); index >= 0 {
			action := actions[index]
			hints = append(hints, widget.Hint{Key: action.Help().Key, Label: label, Click: actionMsg{action, min(1, len(action.Keys())-1)}})
		}
	}
	return hints
}
