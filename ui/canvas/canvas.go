// Package canvas is a grid of terminal cells. Whatever is drawn on it is clipped to its
// area and stripped of control characters, so no text can break a layout or reach the terminal as a command.
package canvas

import (
	"image"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is an index into the palette that a canvas is rendered with. Style 0 is unstyled.
type Style uint8

// Canvas is an area of a grid. Coordinates count from the area's own corner.
type Canvas struct {
	grid *grid
	area image.Rectangle
}

type grid struct {
	cells []cell
	width int
}

type cell struct {
	glyph   string // empty for a blank
	style   Style
	covered bool // by the wide glyph to its left
}

// New is a blank canvas.
func New(width, height int) Canvas {
	width, height = max(width, 0), max(height, 0)
	return Canvas{&grid{make([]cell, width*height), width}, image.Rect(0, 0, width, height)}
}

// GetWidth is the number of columns.
func (c Canvas) GetWidth() int { return c.area.Dx() }

// GetHeight is the number of rows.
func (c Canvas) GetHeight() int { return c.area.Dy() }

// GetBounds is the canvas's rectangle in the whole grid.
func (c Canvas) GetBounds() image.Rectangle { return c.area }

// CropArea is a smaller area of the same grid.
func (c Canvas) CropArea(x, y, width, height int) Canvas {
	corner := c.area.Min.Add(image.Pt(x, y))
	c.area = image.Rectangle{Min: corner, Max: corner.Add(image.Pt(width, height))}.Intersect(c.area)
	return c
}

// GetRow is one row of the canvas.
func (c Canvas) GetRow(y int) Canvas { return c.CropArea(0, y, c.GetWidth(), 1) }

// Inset is the canvas without a margin on each side.
func (c Canvas) Inset(x, y int) Canvas { return c.CropArea(x, y, c.GetWidth()-2*x, c.GetHeight()-2*y) }

// CutTop splits the canvas below the given number of rows.
func (c Canvas) CutTop(rows int) (top, rest Canvas) {
	return c.CropArea(0, 0, c.GetWidth(), rows), c.CropArea(0, rows, c.GetWidth(), c.GetHeight()-rows)
}

// CutLeft splits the canvas after the given number of columns.
func (c Canvas) CutLeft(columns int) (left, rest Canvas) {
	return c.CropArea(0, 0, columns, c.GetHeight()), c.CropArea(columns, 0, c.GetWidth()-columns, c.GetHeight())
}

// Set draws one of the program's own glyphs, which must be one cell wide.
func (c Canvas) Set(x, y int, glyph string, style Style) {
	c.putCell(x, y, cell{glyph: glyph, style: style})
}

func (c Canvas) putCell(x, y int, next cell) {
	at := c.area.Min.Add(image.Pt(x, y))
	if !at.In(c.area) {
		return
	}
	row := c.grid.cells[at.Y*c.grid.width:][:c.grid.width]
	// Half of a wide glyph cannot be shown, so overwriting either half blanks the other.
	if row[at.X].covered {
		row[at.X-1] = cell{}
	}
	if at.X+1 < len(row) && row[at.X+1].covered {
		row[at.X+1] = cell{}
	}
	row[at.X] = next
}

// Fill sets every cell.
func (c Canvas) Fill(glyph string, style Style) {
	for y := range c.GetHeight() {
		for x := range c.GetWidth() {
			c.Set(x, y, glyph, style)
		}
	}
}

// Write draws a line from x on, ending in an ellipsis if it does not fit. It returns the column after it.
func (c Canvas) Write(x, y int, line Line) int {
	for _, span := range line {
		for glyph, width := range splitGlyphs(span.Text) {
			if x+width > c.GetWidth() {
				c.Set(c.GetWidth()-1, y, Ellipsis, span.Style)
				return c.GetWidth()
			}
			if x >= 0 {
				c.Set(x, y, glyph, span.Style)
				if width == 2 {
					c.putCell(x+1, y, cell{covered: true})
				}
			}
			x += width
		}
	}
	return x
}

// WriteRight draws a line that ends before column end, and returns the column where it starts.
func (c Canvas) WriteRight(end, y int, line Line) int {
	start := max(0, end-line.GetWidth())
	c.CropArea(0, 0, end, c.GetHeight()).Write(start, y, line)
	return start
}

// WriteLines draws a line on each row.
func (c Canvas) WriteLines(lines []Line) {
	for y, line := range lines[:min(len(lines), c.GetHeight())] {
		c.Write(0, y, line)
	}
}

// DrawBorder draws a border along the edge, and returns what is inside it.
func (c Canvas) DrawBorder(style Style) Canvas {
	right, bottom := c.GetWidth()-1, c.GetHeight()-1
	c.GetRow(0).Fill("─", style)
	c.GetRow(bottom).Fill("─", style)
	c.CropArea(0, 0, 1, bottom).Fill("│", style)
	c.CropArea(right, 0, 1, bottom).Fill("│", style)
	c.Set(0, 0, "╭", style)
	c.Set(right, 0, "╮", style)
	c.Set(0, bottom, "╰", style)
	c.Set(right, bottom, "╯", style)
	return c.Inset(1, 1)
}

// Render returns the whole grid as text. The palette has each style's escape sequence. Glyphs in substitutes are replaced.
func (c Canvas) Render(palette []string, substitutes map[string]string) string {
	var out strings.Builder
	out.Grow(3 * len(c.grid.cells))
	for start := 0; start < len(c.grid.cells); start += c.grid.width {
		if start > 0 {
			out.WriteByte('\n')
		}
		renderRow(&out, c.grid.cells[start:start+c.grid.width], palette, substitutes)
	}
	return out.String()
}

func renderRow(out *strings.Builder, row []cell, palette []string, substitutes map[string]string) {
	for len(row) > 0 && row[len(row)-1] == (cell{}) {
		row = row[:len(row)-1]
	}
	sequence := ""
	for _, cell := range row {
		if cell.covered {
			continue
		}
		if next := palette[cell.style]; next != sequence {
			if sequence != "" {
				out.WriteString(ansi.ResetStyle)
			}
			out.WriteString(next)
			sequence = next
		}
		if substitute, found := substitutes[cell.glyph]; found {
			cell.glyph = substitute
		}
		if cell.glyph == "" {
			cell.glyph = " "
		}
		out.WriteString(cell.glyph)
	}
	if sequence != "" {
		out.WriteString(ansi.ResetStyle)
	}
}
