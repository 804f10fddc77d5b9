package panel

import (
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

var verdictStyles = map[result.VerifyVerdict]canvas.Style{
	result.VerifyHolds: widget.Success, result.VerifyViolated: widget.Failure, result.VerifyUnknown: widget.Warning,
}

// gridStyle is how much the cells of the matrix spell out.
type gridStyle struct {
	hasWord      bool
	deadlockMark string
	gap          int // between columns
}

// gridStyles are tried in order, until the lanes' labels fit.
var gridStyles = []gridStyle{{true, " ! deadlock", 4}, {true, " ! deadlock", 2}, {true, " !", 2}, {true, " !", 1}, {false, " !", 3}, {false, " !", 1}}

func (g gridStyle) formatCell(cell *result.VerifyCell) canvas.Line {
	switch {
	case cell == nil:
		return nil
	case cell.IsPending:
		return canvas.StyleText(widget.Muted, "· · ·")
	}
	text := cell.Verdict.GetGlyph()
	if g.hasWord {
		text += " " + string(cell.Verdict)
	}
	line := canvas.StyleText(verdictStyles[cell.Verdict], text)
	if cell.Deadlock {
		return line.Add(widget.Warning, g.deadlockMark)
	}
	return line
}

// measureColumns returns each column's width, and their sum. A verdict that arrives later does not change them; a deadlock may.
func (g gridStyle) measureColumns(lanes []result.VerifyLane, headings []string) (widths []int, total int) {
	for _, heading := range headings {
		width := max(canvas.MeasureWidth(heading), g.formatCell(&result.VerifyCell{Verdict: result.VerifyViolated}).GetWidth())
		for _, lane := range lanes {
			width = max(width, g.formatCell(lane.FindCell(heading)).GetWidth())
		}
		widths, total = append(widths, width+g.gap), total+width+g.gap
	}
	return widths, total
}

func (m *VerifyMatrix) drawGrid(frame, area canvas.Canvas, regions *widget.HitMap, lanes []result.VerifyLane, headings []string) {
	const cursorWidth, minLabelWidth = 2, 8
	var style gridStyle
	var widths []int
	labelWidth, total := cursorWidth+measureLabels(lanes), 0
	for _, style = range gridStyles {
		if widths, total = style.measureColumns(lanes, headings); labelWidth+total < area.GetWidth() {
			break
		}
	}
	labelWidth = max(minLabelWidth, min(labelWidth, area.GetWidth()-total-1))
	// A cell's area has a blank on each side of its text, for the highlight.
	getCellArea := func(y, column int) canvas.Canvas {
		x := labelWidth + style.gap - 1
		for _, width := range widths[:column] {
			x += width
		}
		return area.CropArea(x, y, widths[column]-style.gap+2, 1)
	}
	for column, heading := range headings {
		getCellArea(0, column).Write(1, 0, canvas.StyleText(getFocusStyle(column == m.focus.column, widget.Muted), heading))
	}
	rowCount := area.GetHeight() - 1
	m.scroll = widget.ScrollIntoView(m.scroll, m.focus.row, rowCount, len(lanes))
	for i, lane := range lanes[m.scroll:min(len(lanes), m.scroll+rowCount)] {
		y, row := i+1, m.scroll+i
		area.Write(cursorWidth, y, canvas.StyleText(getFocusStyle(row == m.focus.row, widget.Plain), shortenLabel(lane.Label, listVerifyLabels(lanes), labelWidth-cursorWidth)))
		for column, heading := range headings {
			getCellArea(y, column).Write(1, 0, style.formatCell(lane.FindCell(heading)))
			regions.AddButton(getCellArea(y, column), cellPosition{row, column})
		}
		if row == m.focus.row {
			area.Set(0, y, "▸", widget.Accent)
			line := widget.PadLabel(style.formatCell(lane.FindCell(headings[m.focus.column])))
			getCellArea(y, m.focus.column).Write(0, 0, restyleLine(line, widget.Selected))
		}
	}
	widget.DrawScrollMarks(frame.CropArea(0, 1, frame.GetWidth(), rowCount+2), m.scroll, rowCount, len(lanes))
}

func getFocusStyle(isFocused bool, otherwise canvas.Style) canvas.Style {
	if isFocused {
		return widget.Accent
	}
	return otherwise
}

func measureLabels(lanes []result.VerifyLane) (width int) {
	for _, lane := range lanes {
		width = max(width, canvas.MeasureWidth(lane.Label))
	}
	return width
}

func listVerifyLabels(lanes []result.VerifyLane) (labels []string) {
	for _, lane := range lanes {
		labels = append(labels, lane.Label)
	}
	return labels
}
