package widget

import (
	"lockscope/ui/canvas"
)

// DrawFrame draws a border with a title, and returns the area inside.
func DrawFrame(area canvas.Canvas, title canvas.Line) canvas.Canvas {
	inside := area.DrawBorder(Border)
	WriteOnBorder(area, 0, title)
	return inside
}

// WriteOnBorder writes label at the left of a frame's row y, and returns the column after it.
func WriteOnBorder(area canvas.Canvas, y int, label canvas.Line) int {
	if len(label) == 0 {
		return 1
	}
	return 1 + area.Inset(1, 0).Write(0, y, PadLabel(label))
}

// WriteOnBorderRight writes label at the right of a frame's row y if it fits after column from, and returns its area.
func WriteOnBorderRight(area canvas.Canvas, y, from int, label canvas.Line) canvas.Canvas {
	x := area.GetWidth() - 1 - PadLabel(label).GetWidth()
	if len(label) == 0 || x < from {
		return area.CropArea(0, 0, 0, 0)
	}
	return area.CropArea(x, y, area.Write(x, y, PadLabel(label))-x, 1)
}

// PadLabel adds a space on each side of label.
func PadLabel(label canvas.Line) canvas.Line {
	return append(canvas.StyleText(Plain, " "), label.Add(Plain, " ")...)
}

// centreArea returns an area of at most width by height in the middle of area.
func centreArea(area canvas.Canvas, width, height int) canvas.Canvas {
	width, height = min(width, area.GetWidth()), min(height, area.GetHeight())
	return area.CropArea((area.GetWidth()-width)/2, (area.GetHeight()-height)/2, width, height)
}

// DrawPlaceholder centres text in an area that has no data to show.
func DrawPlaceholder(area canvas.Canvas, text string) {
	const readableWidth = 60
	lines := canvas.Wrap(Muted, text, min(area.GetWidth()-2, readableWidth))
	area = centreArea(area, area.GetWidth(), len(lines))
	for y, line := range lines {
		area.Write((area.GetWidth()-line.GetWidth())/2, y, line)
	}
}

// ScrollIntoView returns the scroll offset nearest to first at which row focus is visible.
func ScrollIntoView(first, focus, rows, total int) int {
	return max(0, min(max(min(first, focus), focus-rows+1), total-rows))
}

// DrawScrollMarks marks a frame's right border where rows are hidden above or below.
func DrawScrollMarks(area canvas.Canvas, first, rows, total int) {
	if first > 0 {
		area.Set(area.GetWidth()-1, 1, "▲", Accent)
	}
	if first+rows < total {
		area.Set(area.GetWidth()-1, area.GetHeight()-2, "▼", Accent)
	}
}

const maxToastRows = 6

// GetToastWidth returns the maximum width of a toast's text.
func GetToastWidth(body canvas.Canvas) int { return min(body.GetWidth(), dialogWidth) - 6 }

// DrawToast draws lines in a box at the bottom left, over the oldest part of the graphs, and returns the box.
func DrawToast(body canvas.Canvas, style canvas.Style, lines Page) canvas.Canvas {
	lines = lines[:min(len(lines), maxToastRows)]
	box := body.CropArea(1, body.GetHeight()-len(lines)-2, min(lines.getWidth(), GetToastWidth(body))+4, len(lines)+2)
	box.Fill("", Plain)
	box.DrawBorder(style).Inset(1, 0).WriteLines(lines)
	return box
}
