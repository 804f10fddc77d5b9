package widget

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lockscope/ui/canvas"
)

// ValueWidth is the number of columns for the value beside a gauge or a slider.
const ValueWidth = 6

const columnGap = 3

// Page is lines of text that may be longer than the panel that shows them.
type Page []canvas.Line

func (p Page) getWidth() (width int) {
	for _, line := range p {
		width = max(width, line.GetWidth())
	}
	return width
}

// Draw draws the page from row *scroll, which it clamps, with scroll marks on frame. It reports whether the page overflows.
func (p Page) Draw(frame, inside canvas.Canvas, scroll *int) bool {
	*scroll = max(0, min(*scroll, len(p)-inside.GetHeight()))
	inside.WriteLines(p[*scroll:])
	DrawScrollMarks(frame, *scroll, inside.GetHeight(), len(p))
	return len(p) > inside.GetHeight()
}

// JoinPages joins pages with a blank line between them.
func JoinPages(pages ...Page) (all Page) {
	for _, p := range pages {
		if len(all) > 0 && len(p) > 0 {
			all = append(all, nil)
		}
		all = append(all, p...)
	}
	return all
}

// LayOutColumns lays blocks out in as many columns of at least minWidth as fit, and wraps the rest to further rows.
func LayOutColumns(width, minWidth int, blocks ...func(width int) Page) Page {
	count := min(max((width+columnGap)/(minWidth+columnGap), 1), max(len(blocks), 1))
	columnWidth := (width+columnGap)/count - columnGap
	var rows []Page
	for row := range slices.Chunk(blocks, count) {
		var joined Page
		for i, block := range row {
			for y, line := range block(columnWidth) {
				if y == len(joined) {
					joined = append(joined, nil)
				}
				joined[y] = append(joined[y].Pad(i*(columnWidth+columnGap)), line...)
			}
		}
		rows = append(rows, joined)
	}
	return JoinPages(rows...)
}

// WrapParagraphs returns a function that wraps texts to a width.
func WrapParagraphs(texts ...string) func(width int) Page {
	return func(width int) Page {
		pages := make([]Page, len(texts))
		for i, text := range texts {
			pages[i] = canvas.Wrap(Plain, text, width)
		}
		return JoinPages(pages...)
	}
}

// WrapLabelled wraps text beside a label of the given width.
func WrapLabelled(label canvas.Line, labelWidth int, text string, width int) (lines Page) {
	for _, line := range canvas.Wrap(Plain, text, width-labelWidth) {
		lines, label = append(lines, append(label.Pad(labelWidth), line...)), nil
	}
	return lines
}

// FormatField aligns name to the left and value to the right.
func FormatField(name, value string, width int) canvas.Line {
	nameWidth := width - canvas.MeasureWidth(value)
	// A truncated number would read as another number, so the name is shortened instead.
	return canvas.StyleText(Muted, ansi.Truncate(name, nameWidth-1, canvas.Ellipsis)).Pad(nameWidth).Add(Plain, value)
}

// FormatGauge is FormatField with a bar between name and value.
func FormatGauge(name string, nameWidth int, fraction float64, style canvas.Style, value string, width int) canvas.Line {
	line := canvas.StyleText(Muted, name).Pad(nameWidth).Add(style, formatBar(fraction, width-nameWidth-ValueWidth-1))
	return line.Pad(width-canvas.MeasureWidth(value)).Add(Plain, value)
}

// formatBar fills a fraction of width, to half a cell. Any fraction above 0 is visible.
func formatBar(fraction float64, width int) string {
	if !(fraction > 0) || width <= 0 {
		return ""
	}
	halves := max(1, int(math.Round(min(fraction, 1)*float64(width)*2)))
	return RepeatGlyph("━", halves/2) + RepeatGlyph("╸", halves%2)
}

// FormatHeading styles text as a heading.
func FormatHeading(text string) canvas.Line { return canvas.StyleText(Strong, text) }

// RepeatGlyph is strings.Repeat, with a negative count treated as 0.
func RepeatGlyph(glyph string, count int) string { return strings.Repeat(glyph, max(count, 0)) }

// FormatKeyHint styles a key and the label of its action.
func FormatKeyHint(key, label string) canvas.Line {
	return canvas.StyleText(Accent, key).Add(Muted, " "+label)
}
