package canvas

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Ellipsis stands for text that was cut.
const Ellipsis = "…"

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Line is a row of text.
type Line []Span

// StyleText is a line in one style.
func StyleText(style Style, text string) Line { return Line{{text, style}} }

// Add is the line with more text.
func (l Line) Add(style Style, text string) Line { return append(slices.Clip(l), Span{text, style}) }

// GetWidth is the number of cells that the line takes.
func (l Line) GetWidth() (width int) {
	for _, span := range l {
		width += MeasureWidth(span.Text)
	}
	return width
}

// GetText returns the line without styles or control characters.
func (l Line) GetText() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(StripControls(span.Text))
	}
	return text.String()
}

// Pad is the line with blanks added up to a width.
func (l Line) Pad(width int) Line { return l.Add(0, strings.Repeat(" ", max(0, width-l.GetWidth()))) }

// MeasureWidth is the number of cells that text takes.
func MeasureWidth(text string) (total int) {
	for _, width := range splitGlyphs(text) {
		total += width
	}
	return total
}

// Wrap breaks text into lines of at most the given width.
func Wrap(style Style, text string, width int) (lines []Line) {
	// Lip Gloss breaks after a hyphen, which would split names such as redis-spin.
	const nonBreakingHyphen = "\u2011"
	for paragraph := range strings.Lines(strings.ReplaceAll(text, "-", nonBreakingHyphen)) {
		for line := range strings.SplitSeq(lipgloss.Wrap(strings.TrimSpace(StripControls(paragraph)), max(width, 2), ""), "\n") {
			lines = append(lines, StyleText(style, strings.ReplaceAll(line, nonBreakingHyphen, "-")))
		}
	}
	return lines
}

// StripControls replaces control characters with spaces.
func StripControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// splitGlyphs yields the visible characters of text, each with its width of one or two cells.
func splitGlyphs(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for rest := StripControls(text); rest != ""; {
			glyph, width := rest[:1], 1
			if rest[0] >= utf8.RuneSelf || len(rest) > 1 && rest[1] >= utf8.RuneSelf {
				glyph, width = ansi.FirstGraphemeCluster(rest, ansi.WcWidth)
			}
			rest = rest[len(glyph):]
			if width > 2 { // a joined emoji, on whose width terminals disagree
				glyph, width = string(utf8.RuneError), 1
			}
			if width > 0 && !yield(glyph, width) {
				return
			}
		}
	}
}
