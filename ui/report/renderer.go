package report

import (
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"lockscope/ui/chart"
)

// renderer is a human-readable output format. The reportBuilder supplies the content, and the renderer lays it out
// and escapes all text. An empty paragraph, list or table produces no output.
type renderer interface {
	writeTitle(text, subtitle string)
	writeHeading(text string)
	writeSubheading(text string)
	writeParagraph(span)
	writeList([]span)
	// writeDecision sets a verdict and its supporting facts apart from the rest.
	writeDecision(verdict span, facts []fact)
	// writeTables may lay the tables out side by side.
	writeTables(...table)
	writeCharts(...lineChart)
	writeCode(language, text string)
	writeTo(io.Writer) error
}

// textStyle is the semantic role of a piece of text. styleError always comes with a word or a glyph too.
type textStyle uint8

const (
	stylePlain textStyle = iota
	styleStrong
	styleMuted
	styleSuccess
	styleWarning
	styleError

	styleCount = iota
)

// span is text in one style.
type span struct {
	text  string
	style textStyle
	// heat is 0 outside a heat map; in one it runs from 1, the best, to heatLevels, the worst.
	heat int
}

const heatLevels = 5

var heatGlyphs = [heatLevels + 1]string{"", " ·", " ░", " ▒", " ▓", " █"}

func newSpan(style textStyle, text string) span { return span{text: text, style: style} }

// appendHeatGlyph returns the text with its heat level as a glyph, for formats without background colours.
func (s span) appendHeatGlyph() string { return s.text + heatGlyphs[s.heat] }

type table struct {
	caption string
	// class selects a style sheet's rules, in HTML.
	class   string
	columns []column
	rows    [][]span
}

type column struct {
	title string
	// isText columns are left-aligned, and may wrap. Other columns hold numbers.
	isText bool
	// isCode columns are text columns that hold statements.
	isCode bool
	// dropPriority above 0 lets a narrow terminal omit the column, the highest first.
	dropPriority int
}

// field is a column, and the function that formats its cell for a row.
type field[T any] struct {
	column
	formatCell func(T) span
}

// buildTable returns a table with a row for each item. It omits the columns that are blank in every row.
func buildTable[T any](items []T, fields ...field[T]) table {
	t := table{rows: make([][]span, len(items))}
	for _, field := range fields {
		cells := make([]span, len(items))
		for i, item := range items {
			cells[i] = field.formatCell(item)
		}
		if slices.ContainsFunc(cells, func(s span) bool { return s.text != "" }) {
			t.columns = append(t.columns, field.column)
			for i, cell := range cells {
				t.rows[i] = append(t.rows[i], cell)
			}
		}
	}
	return t
}

// lineChart is lines on one scale.
type lineChart struct {
	title, xLabel string
	lines         []line
	// ticks label the horizontal axis.
	ticks []tick
	// rules are vertical lines.
	rules []tick
	// numberedRules is set if a table explains the rules by number.
	numberedRules bool
	formatValue   func(float64) string
	// upperBound, if set, is the fixed end of the scale, such as 100%.
	upperBound  float64
	logarithmic bool
}

type tick struct {
	at   float64
	text string
}

type line struct {
	name string
	// slot picks the colour, and the key where there is no colour.
	slot   int
	points []point // by ascending x
	// model marks a line that was calculated, not measured.
	model bool
}

// point has NaN for y where the line has a gap.
type point struct {
	x, y         float64
	disqualified bool
}

func (l line) isDisqualified() bool {
	return slices.ContainsFunc(l.points, func(p point) bool { return p.disqualified })
}

// formatLegend returns the line's name, marked if the lane is disqualified.
func (l line) formatLegend() string {
	if l.isDisqualified() {
		return l.name + " (✗ unsafe or violated)"
	}
	return l.name
}

// sanitiseLine replaces control characters, bidirectional controls and line separators with spaces.
func sanitiseLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// sanitiseLines splits text into lines, and sanitises each.
func sanitiseLines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i := range lines {
		lines[i] = sanitiseLine(lines[i])
	}
	return lines
}

// buildRoundTicks returns ticks at round numbers between from and to.
func buildRoundTicks(from, to float64) (ticks []tick) {
	step := chart.RoundUp((to - from) / 8)
	for n := math.Ceil(from / step); n*step <= to; n++ {
		ticks = append(ticks, tick{n * step, formatNumber(n * step)})
	}
	return ticks
}
