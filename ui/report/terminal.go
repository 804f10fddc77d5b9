package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	defaultWidth = 80
	minWidth     = 40
	// maxParagraphWidth keeps sentences readable on a wide terminal.
	maxParagraphWidth = 100
)

// These colours are legible on light and dark backgrounds, so the terminal need not be queried.
var (
	ansiStyles = [styleCount]ansi.Style{
		styleStrong: ansi.Style{}.Bold(), styleMuted: ansi.Style{}.Faint(), styleSuccess: ansi.Style{}.ForegroundColor(ansi.Green),
		styleWarning: ansi.Style{}.ForegroundColor(ansi.Yellow), styleError: ansi.Style{}.Bold().ForegroundColor(ansi.Red),
	}
	laneANSIColours = []ansi.IndexedColor{32, 172, 35, 169, 142, 98, 37, 137}
)

// terminalRenderer produces plain text that fits a width.
type terminalRenderer struct {
	out    strings.Builder
	width  int
	colour bool
	// skipBlankLine is set after a heading, to suppress the blank line before the next block.
	skipBlankLine bool
}

func newTerminalRenderer(width int, colour bool) *terminalRenderer {
	return &terminalRenderer{width: max(minWidth, cmp.Or(width, defaultWidth)), colour: colour}
}

func (t *terminalRenderer) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, t.out.String())
	return err
}

func (t *terminalRenderer) writeBlock(lines ...string) {
	if len(lines) == 0 {
		return
	}
	if t.out.Len() > 0 && !t.skipBlankLine {
		t.out.WriteByte('\n')
	}
	t.skipBlankLine = false
	for _, line := range lines {
		t.out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func (t *terminalRenderer) applyStyle(style textStyle, text string) string {
	if !t.colour || style == stylePlain || text == "" {
		return text
	}
	return ansiStyles[style].Styled(text)
}

// wrapText breaks text at spaces, and within a word only if that exceeds width.
// It does not break at hyphens, which many names contain.
func wrapText(text string, width int) []string {
	const hyphen, nonBreakingHyphen = "-", "\u2011"
	text = ansi.Wrap(strings.ReplaceAll(sanitiseLine(text), hyphen, nonBreakingHyphen), width, "")
	return strings.Split(strings.ReplaceAll(text, nonBreakingHyphen, hyphen), "\n")
}

func (t *terminalRenderer) wrapSpan(s span, hangingIndent int) []string {
	lines := wrapText(s.text, min(t.width, maxParagraphWidth)-hangingIndent)
	for i, line := range lines {
		lines[i] = strings.Repeat(" ", min(i, 1)*hangingIndent) + t.applyStyle(s.style, line)
	}
	return lines
}

func (t *terminalRenderer) writeTitle(text, subtitle string) {
	t.writeBlock(append(t.wrapSpan(newSpan(styleStrong, text), 0), t.wrapSpan(newSpan(stylePlain, subtitle), 0)...)...)
	t.skipBlankLine = true
}

func (t *terminalRenderer) writeHeading(text string) {
	t.skipBlankLine = false
	lines := t.wrapSpan(newSpan(styleStrong, text), 0)
	t.writeBlock(append(lines, t.applyStyle(styleMuted, strings.Repeat("═", ansi.StringWidth(lines[0]))))...)
	t.skipBlankLine = true
}

func (t *terminalRenderer) writeSubheading(text string) {
	t.writeBlock(t.wrapSpan(newSpan(styleStrong, text), 0)...)
	t.skipBlankLine = true
}

func (t *terminalRenderer) writeParagraph(s span) {
	if s.text != "" {
		t.writeBlock(t.wrapSpan(s, 0)...)
	}
}

func (t *terminalRenderer) writeList(items []span) {
	var lines []string
	for _, item := range items {
		lines = append(lines, t.wrapSpan(item, 2)...)
	}
	t.writeBlock(lines...)
}

func (t *terminalRenderer) writeDecision(verdict span, facts []fact) {
	const nameWidth = len("  runner-up  ")
	t.skipBlankLine = false
	t.writeBlock(t.wrapSpan(verdict, 2)...)
	var lines []string
	for _, f := range facts {
		wrapped := t.wrapSpan(f.span, nameWidth)
		wrapped[0] = t.applyStyle(styleMuted, padRight("  "+f.name, nameWidth)) + wrapped[0]
		lines = append(lines, wrapped...)
	}
	t.writeBlock(lines...)
}

// writeCode never wraps, so that the code can be pasted.
func (t *terminalRenderer) writeCode(_, text string) {
	lines := sanitiseLines(text)
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	t.writeBlock(lines...)
}

// writeBoxes lays boxes out side by side, wrapping at the terminal's width.
func (t *terminalRenderer) writeBoxes(boxes [][]string) {
	const gutter = 4
	var row []string
	used := 0
	for _, box := range boxes {
		width := measureMaxWidth(box)
		if used > 0 && used+width > t.width {
			t.writeBlock(row...)
			row, used = nil, 0
		}
		for y, line := range box {
			if y == len(row) {
				row = append(row, "")
			}
			row[y] = padRight(row[y], used) + line
		}
		used += width + gutter
	}
	t.writeBlock(row...)
}

func measureMaxWidth(lines []string) (width int) {
	for _, line := range lines {
		width = max(width, ansi.StringWidth(line))
	}
	return width
}

func buildPadding(text string, width int) string {
	return strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

func padRight(text string, width int) string { return text + buildPadding(text, width) }
