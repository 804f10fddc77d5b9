package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lockscope/ui/canvas"
	"lockscope/ui/chart"
)

const (
	chartRows           = 11
	maxChartWidth       = 100
	minPairedChartWidth = 56
	// lineKeys name lines where there is no colour.
	lineKeys = "abcdefghijklmnop"
	modelKey = "*"
)

func (l line) getKey() string {
	if l.model {
		return modelKey
	}
	return string(lineKeys[l.slot%len(lineKeys)])
}

// getCanvasStyle returns a palette index: a textStyle, or one of the lane colours that follow them.
func (l line) getCanvasStyle() canvas.Style {
	if l.model {
		return canvas.Style(styleMuted)
	}
	return canvas.Style(styleCount + l.slot%len(laneANSIColours))
}

func (t *terminalRenderer) buildPalette() []string {
	palette := make([]string, styleCount+len(laneANSIColours))
	if t.colour {
		for style := styleStrong; style < styleCount; style++ {
			palette[style] = ansiStyles[style].String()
		}
		for i, colour := range laneANSIColours {
			palette[styleCount+i] = ansi.Style{}.ForegroundColor(colour).String()
		}
	}
	return palette
}

func (t *terminalRenderer) writeCharts(charts ...lineChart) {
	chartsPerRow := max(1, min(len(charts), t.width/minPairedChartWidth))
	width := min(maxChartWidth, (t.width+4)/chartsPerRow-4)
	var boxes [][]string
	for _, c := range charts {
		legend := c.buildLegend(width)
		surface := canvas.New(width, 1+chartRows+2+len(legend))
		surface.Write(0, 0, canvas.StyleText(canvas.Style(styleStrong), c.title))
		t.drawPlot(surface.CropArea(0, 1, width, chartRows+2), c)
		surface.CropArea(0, 1+chartRows+2, width, len(legend)).WriteLines(legend)
		boxes = append(boxes, strings.Split(surface.Render(t.buildPalette(), nil), "\n"))
	}
	t.writeBoxes(boxes)
}

func (c lineChart) buildLegend(width int) []canvas.Line {
	var entries []canvas.Line
	for _, l := range c.lines {
		entries = append(entries, canvas.StyleText(l.getCanvasStyle(), l.getKey()+" "+l.formatLegend()))
	}
	rules := c.rules
	if c.numberedRules && len(rules) > 0 {
		rules = []tick{{text: "a change"}}
	}
	for _, rule := range rules {
		entries = append(entries, canvas.StyleText(canvas.Style(styleWarning), "┊ "+rule.text))
	}
	var lines []canvas.Line
	for _, entry := range entries {
		if last := len(lines) - 1; last >= 0 && lines[last].GetWidth()+3+entry.GetWidth() <= width {
			lines[last] = append(lines[last].Add(0, "   "), entry...)
		} else {
			lines = append(lines, entry)
		}
	}
	return lines
}

// drawPlot draws the lines, and under them the horizontal axis in two rows.
func (t *terminalRenderer) drawPlot(area canvas.Canvas, c lineChart) {
	graph, axis := area.CutTop(chartRows)
	plot := chart.GetPlotArea(graph)
	left, columns := plot.GetBounds().Min.X-area.GetBounds().Min.X, plot.GetWidth()
	low, high := c.computeXRange()
	project := func(x float64) int { return int(math.Round((x - low) / (high - low) * float64(columns))) }

	drawn := chart.Chart{
		Label: c.formatValue, Top: c.upperBound, ExactTop: c.upperBound > 0, KeysOnLines: !t.colour,
		AxisStyle: canvas.Style(styleMuted), FlagStyle: canvas.Style(styleError),
	}
	for _, l := range c.lines {
		drawn.Series = append(drawn.Series, l.buildSeries(columns+1, project))
	}
	for _, rule := range c.rules {
		drawn.Rules = append(drawn.Rules, chart.Rule{Point: project(rule.at), Style: canvas.Style(styleWarning)})
	}
	if drawn.Top = cmp.Or(c.upperBound, chart.RoundUp(chart.FindPeak(drawn.Series))); c.logarithmic {
		drawn = drawn.ToLogScale()
	}
	drawn.Draw(graph)

	nextFreeX := 0
	for _, tick := range c.ticks {
		width := canvas.MeasureWidth(tick.text)
		if x := min(left+project(tick.at)-1-width/2, axis.GetWidth()-width); x >= nextFreeX {
			nextFreeX = axis.Write(x, 0, canvas.StyleText(canvas.Style(styleMuted), tick.text)) + 2
		}
	}
	axis.Write(left+(columns-canvas.MeasureWidth(c.xLabel))/2, 1, canvas.StyleText(canvas.Style(styleMuted), c.xLabel))
}

// computeXRange returns the range of the horizontal axis. It is never empty.
func (c lineChart) computeXRange() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, l := range c.lines {
		for _, p := range l.points {
			low, high = min(low, p.x), max(high, p.x)
		}
	}
	switch {
	case low > high:
		return 0, 1
	case low == high:
		return low, low + 1
	}
	return low, high
}

// buildSeries interpolates linearly between points. Of several in one column the highest is kept, so that no spike is lost.
func (l line) buildSeries(length int, project func(float64) int) chart.Series {
	s := chart.Series{Values: slices.Repeat([]float64{math.NaN()}, length), Flagged: make([]bool, length), Style: l.getCanvasStyle(), Key: l.getKey()}
	for i, p := range l.points {
		at := project(p.x)
		if s.Flagged[at] = s.Flagged[at] || p.disqualified; math.IsNaN(s.Values[at]) || p.y > s.Values[at] {
			s.Values[at] = p.y
		}
		if i > 0 {
			before := l.points[i-1]
			for from, x := project(before.x), project(before.x)+1; x < at; x++ {
				s.Values[x] = before.y + (p.y-before.y)*float64(x-from)/float64(at-from)
			}
		}
	}
	return s
}
