package panel

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// VerifyMatrix is a dialog that shows a verification as it runs, and opens a cell's trace in a Stepper.
type VerifyMatrix struct {
	// GetState returns the latest state of the search.
	GetState func() *controller.VerifyState
	// CloseLabel names what esc does.
	CloseLabel string

	focus   cellPosition
	scroll  int
	stepper *Stepper
	// hasMoved is whether the user has chosen a cell. Until then the focus goes to the first that has a trace.
	hasMoved bool
}

// cellPosition is also the message for a click on the cell.
type cellPosition struct{ row, column int }

func (m *VerifyMatrix) getCell(at cellPosition) *result.VerifyCell {
	state := m.GetState()
	lanes, columns := state.ListLanes(), state.ListColumns()
	if at.row >= len(lanes) || at.column >= len(columns) {
		return nil
	}
	return lanes[at.row].FindCell(columns[at.column])
}

// Update implements widget.Dialog.
func (m *VerifyMatrix) Update(msg tea.Msg) (closed bool) {
	if m.stepper != nil {
		if m.stepper.Update(msg) {
			m.stepper = nil
		}
		return false
	}
	name := getKeyName(msg)
	if clicked, isClick := msg.(cellPosition); isClick && clicked == m.focus {
		name = "enter"
	} else if isClick {
		m.focus, m.hasMoved = clicked, true
	}
	switch cell := m.getCell(m.focus); name {
	case "esc", "q":
		return true
	case "enter", "v":
		m.stepper = newCellStepper(cell, false)
	case "d":
		m.stepper = newCellStepper(cell, true)
	default:
		m.moveFocus(name)
	}
	return false
}

var focusMoves = map[string]cellPosition{
	"up": {-1, 0}, "k": {-1, 0}, "down": {1, 0}, "j": {1, 0}, "left": {0, -1}, "h": {0, -1}, "right": {0, 1}, "l": {0, 1},
	"home": {-unlimitedRows, 0}, "end": {unlimitedRows, 0},
}

func (m *VerifyMatrix) moveFocus(keyName string) {
	if move, found := focusMoves[keyName]; found {
		state := m.GetState()
		m.focus.row = max(0, min(m.focus.row+move.row, len(state.ListLanes())-1))
		m.focus.column = max(0, min(m.focus.column+move.column, len(state.ListColumns())-1))
		m.hasMoved = true
	}
}

// newCellStepper returns a stepper for the cell's counterexample or else its deadlock, or nil.
func newCellStepper(cell *result.VerifyCell, onlyDeadlock bool) *Stepper {
	switch {
	case cell == nil:
	case cell.Counterexample.HasSteps() && !onlyDeadlock:
		return NewStepper(widget.FormatHeading(cell.FormatName()), result.ViolationTrace, cell.Counterexample)
	case cell.DeadlockTrace.HasSteps():
		return NewStepper(widget.FormatHeading(cell.FormatName()), result.DeadlockTrace, cell.DeadlockTrace)
	}
	return nil
}

// GetHints implements widget.Dialog.
func (m *VerifyMatrix) GetHints() []widget.Hint {
	if m.stepper != nil {
		return m.stepper.GetHints()
	}
	hints := []widget.Hint{{Key: "↑↓←→", Label: "choose"}}
	if cell := m.getCell(m.focus); cell != nil {
		deadlockKey := "enter"
		if cell.Counterexample.HasSteps() {
			hints, deadlockKey = append(hints, widget.Hint{Key: "enter", Label: "counterexample", Click: keyNameMsg("enter")}), "d"
		}
		if cell.DeadlockTrace.HasSteps() {
			hints = append(hints, widget.Hint{Key: deadlockKey, Label: "deadlock", Click: keyNameMsg(deadlockKey)})
		}
	}
	return append(hints, widget.Hint{Key: "q", Label: m.CloseLabel, Click: keyNameMsg("q")})
}

// focusFirstTrace moves the focus to the first cell that Enter can open.
func (m *VerifyMatrix) focusFirstTrace(lanes []result.VerifyLane, columns []string) {
	for row, lane := range lanes {
		for column, heading := range columns {
			if newCellStepper(lane.FindCell(heading), false) != nil {
				m.focus = cellPosition{row, column}
				return
			}
		}
	}
}

// Draw implements widget.Dialog.
func (m *VerifyMatrix) Draw(body canvas.Canvas, regions *widget.HitMap) {
	if m.stepper != nil {
		m.stepper.Draw(body, regions)
		return
	}
	state := m.GetState()
	lanes, columns := state.ListLanes(), state.ListColumns()
	inside, _ := drawFullFrame(body, regions, widget.FormatHeading("Verify").Add(widget.Plain, strings.TrimRight("  "+state.Title, " ")))
	widget.WriteOnBorderRight(body, 0, 0, formatSearchStatus(state))
	if len(lanes) == 0 {
		widget.DrawPlaceholder(inside, state.DescribeEmpty())
		return
	}
	if !m.hasMoved {
		m.focusFirstTrace(lanes, columns)
	}
	m.focus = cellPosition{min(m.focus.row, len(lanes)-1), min(m.focus.column, len(columns)-1)}

	const minDetailRows, dividerRows = 2, 2
	width, height := inside.GetWidth(), inside.GetHeight()
	advice := m.formatAdvice(lanes, width, height-1-len(lanes)-minDetailRows-dividerRows)
	grid, rest := inside.CutTop(min(1+len(lanes), height-len(advice)-minDetailRows-dividerRows))
	m.drawGrid(body, grid, regions, lanes, columns)
	drawDivider(body, 1+grid.GetHeight(), canvas.StyleText(widget.Muted, "what to do"))
	_, rest = rest.CutTop(1)
	rest.WriteLines(advice)
	_, rest = rest.CutTop(len(advice) + 1)
	if cell := m.getCell(m.focus); cell != nil {
		drawDivider(body, height-rest.GetHeight(), canvas.StyleText(widget.Accent, cell.FormatName()))
		drawCellDetail(body, rest, state, cell)
	}
}

func formatSearchStatus(state *controller.VerifyState) canvas.Line {
	const barWidth = 12
	schedules := format.Count(state.CountSchedules(), "schedule")
	switch {
	case state.IsRunning:
		filled := int(state.Progress * barWidth)
		return canvas.StyleText(widget.Accent, widget.RepeatGlyph("━", filled)).Add(widget.Muted, widget.RepeatGlyph("╸", min(1, barWidth-filled))).
			Pad(barWidth).Add(widget.Plain, fmt.Sprintf(" %.0f%%", 100*state.Progress)).Add(widget.Muted, " · "+schedules)
	case len(state.Results) == 0:
		return nil
	}
	return canvas.StyleText(widget.Muted, format.Count(int64(state.Bounds.Clients), "client")+" · "+schedules+" in "+format.RoundedDuration(state.Elapsed))
}

// formatAdvice returns the sentence of every lane if that fits in maxRows, and otherwise that of the lane in focus.
func (m *VerifyMatrix) formatAdvice(lanes []result.VerifyLane, width, maxRows int) (lines widget.Page) {
	const focusedRows = 2
	labelWidth := min(measureLabels(lanes), width/3)
	formatLane := func(index int) widget.Page {
		label := canvas.StyleText(getFocusStyle(index == m.focus.row, widget.Muted), "  "+shortenLabel(lanes[index].Label, listVerifyLabels(lanes), labelWidth))
		return widget.WrapLabelled(label, labelWidth+5, lanes[index].FormatAdvice(), width)
	}
	for index := range lanes {
		lines = append(lines, formatLane(index)...)
	}
	if len(lines) <= maxRows {
		return lines
	}
	lines = limitRows(formatLane(m.focus.row), width, focusedRows)
	return append(lines, make(widget.Page, focusedRows-len(lines))...)
}

// drawCellDetail describes a cell. If there is room, it previews the cell's trace at the step that goes wrong.
func drawCellDetail(frame, area canvas.Canvas, state *controller.VerifyState, cell *result.VerifyCell) {
	const minPreviewRows = 8
	width, style := area.GetWidth(), verdictStyles[cell.Verdict]
	text := cell.Verdict.GetGlyph() + " " + cell.Describe()
	if cell.IsPending {
		style, text = widget.Muted, cell.Describe()
	}
	lines := widget.Page(canvas.Wrap(style, text, width))
	if state.Error != "" {
		lines = append(canvas.Wrap(widget.Failure, "✗ "+state.Error, width), lines...)
	}
	stepper := newCellStepper(cell, false)
	if stepper == nil {
		lines = append(lines, canvas.Wrap(widget.Muted, "Bounds: "+state.DescribeBounds()+".", width)...)
	} else {
		lines = append(lines, canvas.Wrap(widget.Plain, stepper.trace.Explanation, width)...)
	}
	area.WriteLines(limitRows(lines, width, max(1, area.GetHeight())))
	if _, preview := area.CutTop(len(lines) + 1); stepper != nil && preview.GetHeight() >= minPreviewRows {
		stepper.drawPreview(frame, preview)
	}
}
