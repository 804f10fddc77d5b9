package panel

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// Stepper is a dialog that shows a trace, statement by statement.
type Stepper struct {
	title canvas.Line
	kind  result.TraceKind
	trace *result.Trace

	index int // of the current step
	// isExpanded replaces the table with the current step's whole text.
	isExpanded bool
	pageScroll int
	layout     stepLayout
}

// selectStepMsg is a click on the step with this index.
type selectStepMsg int

// keyNameMsg is a click that stands for the key with this name.
type keyNameMsg string

// NewStepper returns a stepper at the first step of trace, which must have one.
func NewStepper(title canvas.Line, kind result.TraceKind, trace *result.Trace) *Stepper {
	return &Stepper{title: title, kind: kind, trace: trace}
}

// getKeyName returns the name of the key that msg is or stands for, or an empty string.
func getKeyName(msg tea.Msg) string {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return msg.String()
	case keyNameMsg:
		return string(msg)
	case widget.ScrollMsg:
		if msg < 0 {
			return "up"
		}
		return "down"
	}
	return ""
}

// Update implements widget.Dialog.
func (s *Stepper) Update(msg tea.Msg) (closed bool) {
	const stepsPerPage = 5
	if index, isClick := msg.(selectStepMsg); isClick {
		s.selectStep(int(index))
	}
	switch getKeyName(msg) {
	case "left", "h":
		s.selectStep(s.index - 1)
	case "right", "l", "space":
		s.selectStep(s.index + 1)
	case "up", "k":
		s.scrollBy(-1)
	case "down", "j":
		s.scrollBy(1)
	case "pgup", "K":
		s.scrollBy(-stepsPerPage)
	case "pgdown", "J":
		s.scrollBy(stepsPerPage)
	case "home":
		s.selectStep(0)
	case "end":
		s.selectStep(len(s.trace.Steps) - 1)
	case "v":
		s.selectStep(s.findViolation())
	case "enter":
		s.isExpanded = !s.isExpanded
	case "esc", "q":
		closed, s.isExpanded = !s.isExpanded, false
	}
	return closed
}

func (s *Stepper) selectStep(index int) {
	s.index, s.pageScroll = max(0, min(index, len(s.trace.Steps)-1)), 0
}

func (s *Stepper) scrollBy(delta int) {
	if s.isExpanded {
		s.pageScroll += delta
	} else {
		s.selectStep(s.index + delta)
	}
}

// findViolation returns the index of the step that causes the finding, or else of the last one.
func (s *Stepper) findViolation() int {
	if index := slices.IndexFunc(s.trace.Steps, func(step result.TraceStep) bool { return step.IsViolation }); index >= 0 {
		return index
	}
	return len(s.trace.Steps) - 1
}

// GetHints implements widget.Dialog.
func (s *Stepper) GetHints() []widget.Hint {
	hints := []widget.Hint{{Key: "←→", Label: "step", Click: keyNameMsg("right")}}
	if s.isExpanded {
		return append(hints, widget.Hint{Key: "↑↓", Label: "scroll"}, widget.Hint{Key: "esc", Label: "back", Click: keyNameMsg("esc")})
	}
	if s.kind != result.SampleTrace {
		hints = append(hints, widget.Hint{Key: "v", Label: "finding", Click: keyNameMsg("v")})
	}
	return append(hints, widget.Hint{Key: "enter", Label: "whole text", Click: keyNameMsg("enter")}, widget.Hint{Key: "esc", Label: "back", Click: keyNameMsg("esc")})
}

func (s *Stepper) getMark() (glyph string, style canvas.Style) {
	switch s.kind {
	case result.ViolationTrace:
		return "✗", widget.Failure
	case result.DeadlockTrace:
		return "!", widget.Warning
	}
	return "▸", widget.Accent
}

// Draw implements widget.Dialog.
func (s *Stepper) Draw(body canvas.Canvas, regions *widget.HitMap) {
	inside, titleEnd := drawFullFrame(body, regions, s.title)
	position := canvas.StyleText(widget.Muted, "step ").Add(widget.Strong, fmt.Sprint(s.index+1)).Add(widget.Muted, fmt.Sprintf(" of %d", len(s.trace.Steps)))
	widget.WriteOnBorderRight(body, 0, min(titleEnd, body.GetWidth()/2), position)
	if s.isExpanded {
		s.formatWholeStep(inside.GetWidth()).Draw(body, inside, &s.pageScroll)
		return
	}
	const tallHeight = 26
	width, textRows := inside.GetWidth(), 2
	summary := s.formatSummary(width, textRows)
	if inside.GetHeight() >= tallHeight {
		textRows++
		summary = append(s.formatSummary(width, textRows), nil)
	}
	inside.WriteLines(summary)
	_, rest := inside.CutTop(len(summary))
	detailRows := 1 + s.countTextRows(width, textRows)
	table, rest := rest.CutTop(rest.GetHeight() - detailRows - 1)
	s.drawTable(body, table, regions)
	drawDivider(body, inside.GetHeight()-detailRows, s.formatStepSource())
	_, detail := rest.CutTop(1)
	s.drawDetail(detail, textRows)
}

// countTextRows returns the rows that the longest step takes at width, so that the table keeps its height.
func (s *Stepper) countTextRows(width, maxRows int) (rows int) {
	for i := 0; i < len(s.trace.Steps) && rows < maxRows; i++ {
		rows = max(rows, len(formatStepText(&s.trace.Steps[i], width, maxRows)))
	}
	return rows
}

// drawFullFrame clears body and frames it. It returns the area inside, and the column after the title.
func drawFullFrame(body canvas.Canvas, regions *widget.HitMap, title canvas.Line) (inside canvas.Canvas, titleEnd int) {
	body.Fill("", widget.Plain)
	regions.AddButton(body, keyNameMsg("")) // a click on the background does not close the dialog
	regions.AddScrollArea(body)
	return body.DrawBorder(widget.Border).Inset(1, 0), widget.WriteOnBorder(body, 0, title)
}

// drawDivider draws a line with a label across row y of a frame.
func drawDivider(frame canvas.Canvas, y int, label canvas.Line) {
	frame.GetRow(y).Fill("─", widget.Border)
	frame.Set(0, y, "├", widget.Border)
	frame.Set(frame.GetWidth()-1, y, "┤", widget.Border)
	widget.WriteOnBorder(frame, y, label)
}

func (s *Stepper) formatStepSource() canvas.Line {
	step := &s.trace.Steps[s.index]
	label := canvas.StyleText(getClientStyle(step.Client), s.trace.FormatClient(step.Client))
	if step.Line > 0 {
		label = label.Add(widget.Muted, fmt.Sprintf(" · line %d", step.Line))
	}
	if step.At != nil {
		label = label.Add(widget.Muted, " · at "+step.At.String())
	}
	return label
}

// drawDetail draws the current statement at full width, and the state after it on the last row.
func (s *Stepper) drawDetail(area canvas.Canvas, textRows int) {
	step, lastRow := &s.trace.Steps[s.index], area.GetHeight()-1
	area.WriteLines(formatStepText(step, area.GetWidth(), textRows))
	state := formatLockState(step)
	if len(state) > 0 {
		state = state.Add(widget.Plain, "    ")
	}
	for _, value := range step.Values {
		state = state.Add(widget.Muted, value.Name+" ").Add(s.getValueStyle(s.index, value.Name), value.Value+"  ")
	}
	area.Write(0, lastRow, state)
}

// formatWholeStep returns the finding, the current step and the offending rows, with nothing cut.
func (s *Stepper) formatWholeStep(width int) widget.Page {
	step := &s.trace.Steps[s.index]
	statement := append(widget.Page{s.formatStepSource()}, wrapStatement(step, step.Statement, width)...)
	if outcome := step.GetOutcome(); outcome != "" {
		statement = append(statement, canvas.Wrap(getOutcomeStyle(step), "→ "+outcome, width)...)
	}
	state := widget.Page(canvas.Wrap(widget.Plain, step.DescribeLock(), width))
	for _, value := range step.Values {
		state = append(state, canvas.Wrap(widget.Plain, value.Name+" = "+value.Value, width)...)
	}
	return widget.JoinPages(statement, state, s.formatSummary(width, unlimitedRows), formatOffendingRows(s.trace, unlimitedRows))
}

// formatSummary returns the finding and its explanation, in at most maxRows rows each.
func (s *Stepper) formatSummary(width, maxRows int) widget.Page {
	const indent = 2
	glyph, style := s.getMark()
	lines := slices.Concat(
		limitRows(canvas.Wrap(style, s.trace.DescribeFinding(), width-indent), width-indent, maxRows),
		limitRows(canvas.Wrap(widget.Plain, s.trace.Explanation, width-indent), width-indent, maxRows),
	)
	for i := range lines {
		lines[i], glyph = append(canvas.StyleText(style, glyph).Pad(indent), lines[i]...), ""
	}
	return lines
}
