package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	columnGap = 2
	// minTextWidth is the minimum width of a text column: the longest strategy name, and a mark.
	minTextWidth = 15
	// maxWordWidth is the longest word for which a text column stays wide enough.
	maxWordWidth = 24
)

// sizedColumn is a table column with its width on the terminal.
type sizedColumn struct {
	column
	// width is that of the widest cell until narrowColumns reduces it, as far as minWidth.
	index, width, minWidth int
}

func (t *terminalRenderer) writeTables(tables ...table) {
	var boxes [][]string
	for _, table := range tables {
		if len(table.rows) == 0 {
			continue
		}
		for _, columns := range splitColumns(dropOptionalColumns(measureColumns(table), t.width), t.width) {
			boxes = append(boxes, t.drawTable(table, narrowColumns(columns, t.width)))
		}
	}
	t.writeBoxes(boxes)
}

func measureColumns(table table) []sizedColumn {
	columns := make([]sizedColumn, len(table.columns))
	for i, column := range table.columns {
		columns[i] = sizedColumn{column, i, ansi.StringWidth(column.title), minTextWidth}
		for _, row := range table.rows {
			text := sanitiseLine(row[i].appendHeatGlyph())
			columns[i].width = max(columns[i].width, ansi.StringWidth(text))
			if column.isCode { // splitting a trace between its clients is worse than breaking a word
				continue
			}
			for word := range strings.FieldsSeq(separateOverrides(text)) {
				columns[i].minWidth = max(columns[i].minWidth, min(ansi.StringWidth(word), maxWordWidth))
			}
		}
		if c := &columns[i]; !c.isText || c.width < c.minWidth {
			c.minWidth = c.width
		}
	}
	return columns
}

func sumWidths(columns []sizedColumn) int {
	total := columnGap * (len(columns) - 1)
	for _, column := range columns {
		total += column.width
	}
	return total
}

func dropOptionalColumns(columns []sizedColumn, width int) []sizedColumn {
	for sumWidths(columns) > width {
		dropped := slices.MaxFunc(columns, func(a, b sizedColumn) int { return cmp.Compare(a.dropPriority, b.dropPriority) })
		if dropped.dropPriority == 0 {
			break
		}
		columns = slices.DeleteFunc(columns, func(c sizedColumn) bool { return c == dropped })
	}
	return columns
}

func narrowColumns(columns []sizedColumn, width int) []sizedColumn {
	for sumWidths(columns) > width {
		var widest *sizedColumn
		for i := range columns {
			if c := &columns[i]; c.width > c.minWidth && (widest == nil || c.width > widest.width) {
				widest = c
			}
		}
		if widest == nil {
			break
		}
		widest.width--
	}
	return columns
}

func sumMinWidths(columns []sizedColumn) int {
	total := sumWidths(columns)
	for _, column := range columns {
		total -= column.width - column.minWidth
	}
	return total
}

// splitColumns splits a table that narrowing cannot fit, repeating the row-header columns in each part.
func splitColumns(columns []sizedColumn, width int) (parts [][]sizedColumn) {
	names := columns[:max(0, slices.IndexFunc(columns[:min(2, len(columns))], func(c sizedColumn) bool { return c.isText }))+1]
	part := slices.Clone(names)
	for _, column := range columns[len(names):] {
		if len(part) > len(names) && sumMinWidths(part)+columnGap+column.minWidth > width {
			parts, part = append(parts, part), slices.Clone(names)
		}
		part = append(part, column)
	}
	return append(parts, part)
}

func (t *terminalRenderer) drawTable(table table, columns []sizedColumn) (lines []string) {
	if table.caption != "" {
		lines = t.wrapSpan(newSpan(styleStrong, table.caption), 0)
	}
	titles := make([]span, len(table.columns))
	for i, column := range table.columns {
		titles[i] = newSpan(styleMuted, column.title)
	}
	lines = append(lines, t.drawRow(titles, columns)...)
	lines = append(lines, t.applyStyle(styleMuted, strings.Repeat("─", sumWidths(columns))))
	for _, row := range table.rows {
		lines = append(lines, t.drawRow(row, columns)...)
	}
	return lines
}

func (t *terminalRenderer) drawRow(row []span, columns []sizedColumn) []string {
	var lines []string
	left := 0
	for _, column := range columns {
		cell := row[column.index]
		for y, text := range wrapCell(cell.appendHeatGlyph(), column.width) {
			if y == len(lines) {
				lines = append(lines, "")
			}
			lines[y] = padRight(lines[y], left)
			if !column.isText {
				lines[y] += buildPadding(text, column.width)
			}
			lines[y] += t.applyStyle(cell.style, text)
		}
		left += column.width + columnGap
	}
	return lines
}

// separateOverrides lets a lane's label break before each override.
func separateOverrides(text string) string { return strings.ReplaceAll(text, ":", " :") }

func wrapCell(text string, width int) []string {
	if text = sanitiseLine(text); ansi.StringWidth(text) <= width {
		return []string{text}
	}
	lines := wrapText(separateOverrides(text), width)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], " :", ":")
	}
	return lines
}
