// Package chart draws line charts with asciigraph, on stable axes.
package chart

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/guptarohit/asciigraph"

	"lockscope/ui/canvas"
)

const (
	// labelWidth is the width for the value axis's labels.
	labelWidth = 5
	// keyPeriod is the number of columns between two keys on one line.
	keyPeriod = 16
	// flagPeriod is the minimum number between two crosses, so that they do not hide the lines.
	flagPeriod = 4
	// minStepsToRound is the height from which a label may lie on the row nearest to its value.
	minStepsToRound = 10
	// solidGlyph is asciigraph's level line, and dottedGlyph replaces it where a value needs qualifying.
	solidGlyph, dottedGlyph = "─", "┄"
)

// Series is one line. It has a value for each of the chart's points; NaN is a gap.
type Series struct {
	Values []float64
	Style  canvas.Style
	// Key is one character that names the line.
	Key      string
	KeyStyle canvas.Style
	// Flagged, if set, says which points get a cross.
	Flagged []bool
	// Faint, if set, says which points are dotted and in the axis's style.
	Faint []bool
	// Marker, if set, is drawn at every other point in place of a line.
	Marker string
}

// Rule is a vertical line behind the series, where they reach a point.
type Rule struct {
	Point int
	Style canvas.Style
}

// Chart is series on one scale, from 0 to Top.
type Chart struct {
	Series []Series
	Rules  []Rule
	Top    float64
	Label  func(float64) string
	// Every value lies on the nearest row. With ExactTop a line on the top row is dotted unless it equals Top,
	// so that 97% does not look like 100%. ExactBottom does the same for 0, so that a slow lane does not look stopped.
	ExactTop, ExactBottom bool
	// AxisStyle is for the labels, FlagStyle for the crosses.
	AxisStyle, FlagStyle canvas.Style
	// KeysOnLines repeats each key along its line, for when there is no colour.
	KeysOnLines bool

	// wholeLabels labels only rows that stand for a whole number.
	wholeLabels bool
}

// GetPlotArea is the part of a chart's area that has the lines. A series needs one value more than the plot has columns.
func GetPlotArea(area canvas.Canvas) canvas.Canvas {
	return area.CropArea(labelWidth+1, 0, area.GetWidth()-labelWidth-1-getKeyWidth(area), area.GetHeight())
}

// getKeyWidth is the width on the right for the keys of the lines that end there.
func getKeyWidth(area canvas.Canvas) int { return min(max(area.GetWidth()/12, 1), 4) }

// Draw draws the chart.
func (c Chart) Draw(area canvas.Canvas) {
	plot := GetPlotArea(area)
	if plot.GetWidth() < 1 || plot.GetHeight() < 2 {
		return
	}
	c.drawAxis(area)
	for _, rule := range c.Rules {
		plot.CropArea(max(rule.Point-1, 0), 0, 1, plot.GetHeight()).Fill("┊", rule.Style)
	}
	c.drawLines(plot)
	c.drawMarkers(plot)
	c.drawFlags(plot)
	c.drawKeys(area)
}

// drawAxis labels round values, each on the row where a line of that value would lie.
func (c Chart) drawAxis(area canvas.Canvas) {
	steps := area.GetHeight() - 1
	area.CropArea(labelWidth, 0, 1, area.GetHeight()).Fill("│", c.AxisStyle)
	parts := c.countAxisParts(steps)
	for part := range parts + 1 {
		y := steps - int(math.Round(float64(part*steps)/float64(parts)))
		area.WriteRight(labelWidth, y, canvas.StyleText(c.AxisStyle, c.Label(c.Top*float64(part)/float64(parts))))
		area.Set(labelWidth, y, "┤", c.AxisStyle)
	}
}

// countAxisParts is the most parts that the axis divides into with round labels, well apart.
func (c Chart) countAxisParts(steps int) int {
	for parts := 6; parts > 1; parts-- {
		apart := steps/parts >= 3 || steps == 2*parts || c.wholeLabels && steps > 2*parts
		if isOnRows := steps%parts == 0 || steps >= minStepsToRound; isOnRows && apart && isRound(c.Top/float64(parts)) && (!c.wholeLabels || int(c.Top)%parts == 0) {
			return parts
		}
	}
	return 1
}

// getLevel is the row of a value, counted from the bottom.
func (c Chart) getLevel(value float64, steps int) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return math.NaN()
	}
	return math.Round(min(max(value/c.Top, 0), 1) * float64(steps))
}

// isNearEdge reports whether value lies on an exact row without having that row's value.
func (c Chart) isNearEdge(value float64, steps int) bool {
	level := c.getLevel(value, steps)
	return c.ExactTop && level == float64(steps) && value < c.Top || c.ExactBottom && level == 0 && value > 0
}

type stroke struct {
	glyph        string
	series, cell int
}

// drawLines plots each series alone, because asciigraph lets a later line hide an earlier one.
// Lines that share a cell alternate along it, which shows as a dashed line in all their colours.
func (c Chart) drawLines(plot canvas.Canvas) {
	width := plot.GetWidth()
	counts, seen := make([]uint8, width*plot.GetHeight()), make([]uint8, width*plot.GetHeight())
	strokes := make([]stroke, 0, 2*width*len(c.Series))
	for i, series := range c.Series {
		if series.Marker != "" {
			continue
		}
		c.traceSeries(series, plot.GetHeight()-1, func(x, y int, glyph string) {
			if x < width {
				counts[y*width+x]++
				strokes = append(strokes, stroke{glyph, i, y*width + x})
			}
		})
	}
	for _, s := range strokes {
		x, y, series := s.cell%width, s.cell/width, &c.Series[s.series]
		if turn := x % int(counts[s.cell]); int(seen[s.cell]) == turn {
			glyph, style := s.glyph, series.Style
			isFaint := series.Faint != nil && series.Faint[x+1]
			if glyph == solidGlyph && (isFaint || c.isNearEdge(series.Values[min(x+1, len(series.Values)-1)], plot.GetHeight()-1)) {
				glyph = dottedGlyph
			}
			if isFaint {
				style = c.AxisStyle
			}
			plot.Set(x, y, glyph, style)
		}
		seen[s.cell]++
	}
	if c.KeysOnLines {
		c.drawKeysOnLines(plot, strokes)
	}
}

// drawKeysOnLines staggers the keys along the lines. No key touches another, since two would read as one number.
func (c Chart) drawKeysOnLines(plot canvas.Canvas, strokes []stroke) {
	width, endKeys := plot.GetWidth(), c.formatEndKeys(plot)
	hasKey := map[int]bool{}
	for _, s := range strokes {
		x, y, series := s.cell%width, s.cell/width, &c.Series[s.series]
		isClear := !hasKey[s.cell-1] && !hasKey[s.cell] && !hasKey[s.cell+1] && x > 0 && x < width-len(endKeys[y])-1
		if isClear && s.glyph == solidGlyph && x%keyPeriod == (1+3*s.series)%keyPeriod {
			hasKey[s.cell] = true
			plot.Set(x, y, series.Key, series.KeyStyle)
		}
	}
}

func (c Chart) drawMarkers(plot canvas.Canvas) {
	steps := plot.GetHeight() - 1
	for _, series := range c.Series {
		for point := len(series.Values) - 1; point > 0 && series.Marker != ""; point -= 2 {
			if level := c.getLevel(series.Values[point], steps); !math.IsNaN(level) {
				plot.Set(point-1, steps-int(level), series.Marker, series.Style)
			}
		}
	}
}

// traceSeries visits the cells of one series's line.
func (c Chart) traceSeries(series Series, steps int, visit func(x, y int, glyph string)) {
	if len(series.Values) == 0 {
		return
	}
	levels := make([]float64, len(series.Values))
	low, high := math.Inf(1), math.Inf(-1)
	for i, value := range series.Values {
		if levels[i] = c.getLevel(value, steps); !math.IsNaN(levels[i]) {
			low, high = min(low, levels[i]), max(high, levels[i])
		}
	}
	if low > high {
		return
	}
	// Plotting only the rows that the line visits saves most of asciigraph's work.
	text := asciigraph.Plot(levels, asciigraph.LowerBound(low), asciigraph.UpperBound(high), asciigraph.Height(int(high-low)),
		asciigraph.Offset(2), asciigraph.YAxisValueFormatter(func(float64) string { return "" }))
	const axisWidth = 2
	y := steps - int(high)
	for row := range strings.SplitSeq(text, "\n") {
		x := -axisWidth
		for at, r := range row {
			if x >= 0 && r != ' ' {
				visit(x, y, row[at:at+utf8.RuneLen(r)])
			}
			x++
		}
		y++
	}
}

func (c Chart) drawFlags(plot canvas.Canvas) {
	steps := plot.GetHeight() - 1
	for _, series := range c.Series {
		next := 0
		for point, flagged := range series.Flagged {
			if level := c.getLevel(series.Values[point], steps); flagged && point >= next && !math.IsNaN(level) {
				plot.Set(max(point-1, 0), steps-int(level), "✗", c.FlagStyle)
				next = point + flagPeriod
			}
		}
	}
}

// formatEndKeys returns, for each row, the keys of the lines that end there. Without colour a plus sign separates them.
func (c Chart) formatEndKeys(plot canvas.Canvas) []canvas.Line {
	steps := plot.GetHeight() - 1
	rows := make([]canvas.Line, plot.GetHeight())
	for _, series := range c.Series {
		if len(series.Values) == 0 || series.Marker != "" {
			continue
		}
		if level := c.getLevel(series.Values[len(series.Values)-1], steps); !math.IsNaN(level) {
			y := steps - int(level)
			if c.KeysOnLines && rows[y] != nil {
				rows[y] = rows[y].Add(c.AxisStyle, "+")
			}
			rows[y] = rows[y].Add(series.KeyStyle, series.Key)
		}
	}
	for y, keys := range rows {
		if maxKeys := max(plot.GetWidth()/2, 1); len(keys) > maxKeys {
			rows[y] = keys[:maxKeys-1].Add(c.AxisStyle, canvas.Ellipsis)
		}
	}
	return rows
}

// drawKeys names each line where it ends. Keys that the margin has no room for cover the end of their line.
func (c Chart) drawKeys(area canvas.Canvas) {
	for y, keys := range c.formatEndKeys(GetPlotArea(area)) {
		area.Write(area.GetWidth()-max(getKeyWidth(area), len(keys)), y, keys)
	}
}
