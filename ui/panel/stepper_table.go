package panel

import (
	"fmt"
	"image"
	"slices"
	"strconv"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

const (
	// minClientWidth is the width below which the clients' columns take the space of the state columns.
	minClientWidth = 27
	maxClientWidth = 72
	// railWidth is a client's vertical line, and a space on each side of its text.
	railWidth = 3
	// A step is cut to minStepRows before the table scrolls.
	minStepRows, maxStepRows = 3, 6
	maxValueWidth            = 14
)

// stepLayout is the part of the table that depends only on the trace and the size.
type stepLayout struct {
	size                     image.Point
	numberWidth, clientWidth int
	stateColumns             []stateColumn
	texts                    []widget.Page // of each step
	offendingRows            widget.Page
}

// stateColumn is a column to the right of the clients.
type stateColumn struct {
	title string
	width int
	cells []canvas.Line // of each step
}

func (s *Stepper) computeLayout(size image.Point) stepLayout {
	steps, tableRows := s.trace.Steps, size.Y-1
	l := stepLayout{size: size, numberWidth: len(strconv.Itoa(len(steps))) + 3, offendingRows: formatOffendingRows(s.trace, tableRows-minStepRows)}
	available, clientCount := size.X-l.numberWidth, s.trace.CountClients()
	for _, column := range s.listStateColumns() {
		if (available-column.width)/clientCount >= minClientWidth {
			l.stateColumns, available = append(l.stateColumns, column), available-column.width
		}
	}
	l.clientWidth = min(available/clientCount, maxClientWidth)
	for stepRows := maxStepRows; stepRows >= minStepRows; stepRows-- {
		if stepRows > minStepRows && len(steps) > tableRows {
			continue
		}
		l.texts = l.texts[:0]
		for i := range steps {
			l.texts = append(l.texts, formatStepText(&steps[i], l.clientWidth-railWidth, stepRows))
		}
		if l.findRow(len(steps))+len(l.offendingRows) <= tableRows {
			break
		}
	}
	return l
}

// findRow returns the first row of the step at index.
func (l *stepLayout) findRow(index int) (row int) {
	for _, text := range l.texts[:index] {
		row += len(text)
	}
	return row
}

// listStateColumns returns the columns that have content, the most useful first.
func (s *Stepper) listStateColumns() (columns []stateColumn) {
	addColumn := func(title string, formatCell func(index int, step *result.TraceStep) canvas.Line) {
		column := stateColumn{title: title}
		for i := range s.trace.Steps {
			column.cells = append(column.cells, formatCell(i, &s.trace.Steps[i]))
			column.width = max(column.width, column.cells[i].GetWidth())
		}
		if column.width > 0 {
			column.width = min(max(column.width, canvas.MeasureWidth(title)), maxValueWidth) + 2
			columns = append(columns, column)
		}
	}
	addColumn("line", func(_ int, step *result.TraceStep) canvas.Line {
		if step.Line == 0 {
			return nil
		}
		return canvas.StyleText(widget.Muted, strconv.Itoa(step.Line))
	})
	addColumn("lock", func(_ int, step *result.TraceStep) canvas.Line { return formatLockCell(step) })
	for _, name := range s.trace.ListChangingValues() {
		addColumn(name, func(index int, step *result.TraceStep) canvas.Line {
			return canvas.StyleText(s.getValueStyle(index, name), step.GetValue(name))
		})
	}
	return columns
}

// getValueStyle highlights a value that the step at index has changed.
func (s *Stepper) getValueStyle(index int, name string) canvas.Style {
	steps := s.trace.Steps
	if index == 0 || s.trace.IsScript() || steps[index].GetValue(name) == steps[index-1].GetValue(name) {
		return widget.Plain
	}
	return widget.Accent
}

// drawPreview draws the table alone, at the step that goes wrong.
func (s *Stepper) drawPreview(frame, area canvas.Canvas) {
	s.selectStep(s.findViolation())
	s.drawTable(frame, area, &widget.HitMap{})
}

// drawTable draws the headings and the steps, scrolled so that the current one is in the middle.
func (s *Stepper) drawTable(frame, area canvas.Canvas, regions *widget.HitMap) {
	if size := area.GetBounds().Size(); s.layout.size != size {
		s.layout = s.computeLayout(size)
	}
	l, stepCount := &s.layout, len(s.trace.Steps)
	headings, area := area.CutTop(1)
	s.drawColumns(headings,
		func(client int, cell canvas.Canvas) {
			cell.Write(0, 0, canvas.StyleText(getClientStyle(client)+1, " "+s.trace.FormatClient(client)).Add(getClientStyle(client)+1, " "))
		},
		func(column *stateColumn) canvas.Line { return canvas.StyleText(widget.Muted, column.title) })

	height, totalRows := area.GetHeight(), l.findRow(stepCount)+len(l.offendingRows)
	firstRow := max(0, min(l.findRow(s.index)+(len(l.texts[s.index])-height)/2, totalRows-height))
	if s.index == stepCount-1 {
		firstRow = max(0, totalRows-height)
	}
	y := -firstRow
	for index, text := range l.texts {
		for textRow := range text {
			if y >= 0 && y < height {
				s.drawStepRow(area.GetRow(y), index, textRow)
				regions.AddButton(area.GetRow(y), selectStepMsg(index))
			}
			y++
		}
	}
	for i, line := range l.offendingRows {
		area.Write(l.numberWidth, y+i, line)
	}
	top := area.GetBounds().Min.Y - frame.GetBounds().Min.Y
	widget.DrawScrollMarks(frame.CropArea(0, top-1, frame.GetWidth(), height+2), firstRow, height, totalRows)
}

// drawColumns lays out one row of the table, to the right of the step's number.
func (s *Stepper) drawColumns(row canvas.Canvas, drawClient func(client int, cell canvas.Canvas), formatState func(*stateColumn) canvas.Line) {
	var cell canvas.Canvas
	_, row = row.CutLeft(s.layout.numberWidth)
	for client := range s.trace.CountClients() {
		cell, row = row.CutLeft(s.layout.clientWidth)
		drawClient(client, cell.CropArea(0, 0, cell.GetWidth()-1, 1))
	}
	for i := range s.layout.stateColumns {
		column := &s.layout.stateColumns[i]
		cell, row = row.CutLeft(column.width)
		cell.Write(2, 0, formatState(column))
	}
}

// drawStepRow draws one row of the step at index. The steps after the current one are dimmed.
func (s *Stepper) drawStepRow(row canvas.Canvas, index, textRow int) {
	step := &s.trace.Steps[index]
	dimIfLater := func(line canvas.Line) canvas.Line {
		if index > s.index {
			return restyleLine(line, widget.Muted)
		}
		return line
	}
	if textRow == 0 {
		row.Write(0, 0, s.formatStepNumber(index))
	}
	s.drawColumns(row,
		func(client int, cell canvas.Canvas) {
			rail := formatRail(step, client)
			if index > s.index {
				rail = restyleLine(rail, widget.Border)
			}
			if cell.Write(0, 0, rail); client == step.Client {
				cell.Write(2, 0, dimIfLater(s.layout.texts[index][textRow]))
			}
		},
		func(column *stateColumn) canvas.Line {
			if textRow > 0 {
				return nil
			}
			return dimIfLater(column.cells[index])
		})
}

func (s *Stepper) formatStepNumber(index int) canvas.Line {
	cursor, style := " ", widget.Muted
	if index == s.index {
		cursor, style = "▸", widget.Selected
	}
	number := canvas.StyleText(style, fmt.Sprintf("%s%*d", cursor, s.layout.numberWidth-3, index+1))
	if s.trace.Steps[index].IsViolation {
		glyph, markStyle := s.getMark()
		return number.Add(markStyle, glyph)
	}
	return number.Add(style, " ")
}

// formatRail returns a client's vertical line: thick while it holds a lock, dotted while it waits for one.
func formatRail(step *result.TraceStep, client int) canvas.Line {
	switch {
	case slices.Contains(step.Waiters, client):
		return canvas.StyleText(widget.Warning, "┊")
	case slices.Contains(step.Holders, client):
		return canvas.StyleText(getClientStyle(client), "┃")
	}
	return canvas.StyleText(widget.Border, "│")
}
