package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

func (m *model) handleInput(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.beginInput()
		m.handleKey(msg)
		m.syncState()
	case tea.MouseMsg:
		if click, isClick := msg.(tea.MouseClickMsg); isClick && click.Button == tea.MouseLeft {
			m.beginInput()
		} else if _, isRelease := msg.(tea.MouseReleaseMsg); isRelease {
			m.endDrag()
		}
		m.routeMessage(m.state.Regions.HandleMouse(msg))
		m.syncState()
	case tea.PasteMsg:
		m.routeMessage(msg)
	case tea.WindowSizeMsg:
		m.state.Width, m.state.Height = msg.Width, msg.Height
	default:
		m.theme.AdaptToTerminal(msg)
	}
}

// beginInput dismisses what lasts only until the next key or click.
func (m *model) beginInput() {
	m.state.TourHintUntil = time.Time{}
	m.controller.ClearNotice()
	m.endDrag()
}

func (m *model) endDrag() {
	m.state.Regions.EndDrag()
	m.controller.Editor.EndDrag()
}

func (m *model) handleKey(msg tea.KeyPressMsg) {
	switch name := msg.String(); {
	case name == "ctrl+c" || name == "q" && isTooSmall(&m.state):
		m.quitting = true
	case isTooSmall(&m.state): // no action runs whose effect the user cannot see
	case m.dialog != nil:
		m.routeMessage(msg)
	default:
		for _, action := range m.getActiveActions() {
			if keyIndex := slices.Index(action.Keys(), name); keyIndex >= 0 {
				m.routeMessage(actionMsg{action, keyIndex})
				return
			}
		}
	}
}

// routeMessage passes msg to the open dialog, or else runs the command that it stands for.
func (m *model) routeMessage(msg tea.Msg) {
	if dialog := m.dialog; dialog != nil {
		// Update may open another dialog, which must stay open.
		if _, outside := msg.(widget.ClickOutsideMsg); outside || dialog.Update(msg) && m.dialog == dialog {
			m.dialog = nil
		}
		return
	}
	switch c := m.controller; msg := msg.(type) {
	case actionMsg:
		if !msg.action.needsSession || c.RequireSession() {
			msg.action.run(msg.keyIndex)
		}
	case panel.FocusLaneMsg:
		m.focusLane(int(msg))
	case panel.CycleLaneMsg:
		m.cycleLane(int(msg))
	case panel.ToggleLaneMsg:
		if c.RequireSession() {
			m.toggleLane(int(msg))
		}
	case panel.FocusSliderMsg:
		m.focusSlider(int(msg))
	case panel.EditSliderMsg:
		if m.focusSlider(int(msg)); c.RequireSession() {
			m.dialog = newValuePrompt(m)
		}
	case panel.MoveSliderMsg:
		if m.focusSlider(msg.Index); c.RequireSession() {
			m.moveSlider(msg.Delta)
		}
	case panel.DragSliderMsg:
		if m.focusSlider(msg.Index); c.RequireSession() {
			c.Editor.DragParam(msg.Param, msg.Value)
		}
	case panel.ToggleMoreMsg:
		m.toggleMore()
	case panel.ShowViewMsg:
		m.views.ShowView(msg.View)
	case widget.ScrollMsg:
		m.views.ScrollView(int(msg))
	case panel.SeekMsg:
		if c.Replay != nil { // a drag can outlast the replay
			c.Replay.SeekTo(time.Duration(msg))
		}
	}
}
