package ui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// newVerifyMatrix verifies the active lanes. The search goes on in the background if the matrix is closed.
func newVerifyMatrix(m *model) widget.Dialog {
	m.controller.Verifier.VerifyLanes()
	return &panel.VerifyMatrix{GetState: func() *controller.VerifyState { return m.controller.GetState().Verify }, CloseLabel: "back"}
}

// showStepper opens the focused lane's violation or deadlock, or else another lane's, or else two of the focused lane's requests.
func (m *model) showStepper() {
	s := &m.state
	for offset := range s.Lanes {
		index := (s.LaneIndex + offset) % len(s.Lanes)
		if lane := &s.Lanes[index]; lane.Ready && (lane.Traces[result.ViolationTrace] != nil || lane.Traces[result.DeadlockTrace] != nil) {
			m.focusLane(index)
			break
		} else if lane.Ready && lane.Recent.Audit.Verdict == result.Violated {
			m.focusLane(index)
			m.dialog = newLaneNotes(m) // the audit's finding has no trace
			return
		}
	}
	m.dialog = &panel.LaneStepper{State: s, OnCycleLane: m.cycleLane}
	if lane := s.GetLane(); s.IsCurrent(lane) && lane.Recent.Safety == result.Unsafe && lane.Recent.Audit.Verdict != result.Violated && lane.Traces[result.ViolationTrace] == nil {
		m.controller.ShowNotice(controller.Warning, fmt.Sprintf("! No violation yet, but lane %s is unsafe: %s.", controller.GetLaneKey(s.LaneIndex), lane.Recent.SafetyReason))
	}
}

// lessonDialog is the stepper or the matrix that a lesson's step has opened. The caption and the lesson's keys stay available.
type lessonDialog struct {
	widget.Dialog
	model *model
}

// showLessonDialog replaces the previous step's dialog with the one that view names, if any. One that the user has opened stays.
func (m *model) showLessonDialog(view presets.View) {
	if _, isLessons := m.dialog.(*lessonDialog); !isLessons && m.dialog != nil {
		return
	}
	switch m.dialog = nil; view {
	case presets.Stepper:
		m.dialog = &lessonDialog{&panel.LaneStepper{State: &m.state, OnCycleLane: m.cycleLane, StartsAtFinding: true}, m}
	case presets.Verify:
		m.dialog = &lessonDialog{newVerifyMatrix(m), m}
	}
}

func (d *lessonDialog) listLessonActions() []action {
	return slices.DeleteFunc(d.model.getActiveActions(), func(a action) bool { return a.group != "Lesson" })
}

// Update implements widget.Dialog.
func (d *lessonDialog) Update(msg tea.Msg) (closed bool) {
	if key, isKey := msg.(tea.KeyPressMsg); isKey {
		for _, action := range d.listLessonActions() {
			if keyIndex := slices.Index(action.Keys(), key.String()); keyIndex >= 0 {
				msg = actionMsg{action, keyIndex}
			}
		}
	}
	if selected, isAction := msg.(actionMsg); isAction {
		selected.action.run(selected.keyIndex)
		return false
	}
	return d.Dialog.Update(msg)
}

// Draw implements widget.Dialog.
func (d *lessonDialog) Draw(body canvas.Canvas, regions *widget.HitMap) {
	const minDialogRows = 12
	body.Fill("", widget.Plain)
	if rest := d.model.caption.Draw(&d.model.state, body, new(int), false); rest.GetHeight() >= minDialogRows {
		body = rest
	}
	d.Dialog.Draw(body, regions)
}

// GetHints implements widget.Dialog.
func (d *lessonDialog) GetHints() []widget.Hint {
	return append(selectHints(d.listLessonActions(), "next"), d.Dialog.GetHints()...)
}
