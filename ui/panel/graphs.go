package panel

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/chart"
	"lockscope/ui/widget"
)

// graphSpans holds the minimum time span of the graphs at each zoom level.
var graphSpans = []time.Duration{4 * time.Second, 15 * time.Second, time.Minute, 3 * time.Minute, result.HistoryLength}

const defaultGraphZoom = 1

// Graphs is the view that plots each lane's metrics over time.
type Graphs struct {
	// Logarithmic keeps one slow lane from flattening the others' latency.
	Logarithmic bool
	zoom        int
	// axisMaxima persist between frames, so that the axes are stable.
	axisMaxima [metricCount]float64
	// columns is the width of a plot in the last frame.
	columns int
}

// GetSpan returns the time that the graphs show once they are full.
func (g *Graphs) GetSpan() time.Duration {
	const standardColumns = 16 // at 80×24, until the graphs have been drawn
	columns := cmp.Or(g.columns, standardColumns)
	return computeAxisStep(graphSpans[g.zoom], columns) * time.Duration(columns+1)
}

// GetTitle implements View.
func (*Graphs) GetTitle() string { return "Graphs" }

// Draw implements View.
func (g *Graphs) Draw(s *State, area canvas.Canvas, _ *int) {
	for i, frame := range drawChartFrames(area) {
		metric := metrics[i]
		columns := chart.GetPlotArea(frame.inside).GetWidth()
		if i == 0 {
			g.columns = columns
		}
		axis := newTimeAxis(s.Now, graphSpans[g.zoom], measureHistory(s), columns)
		marks := getVisibleMarks(s, axis)
		var series []chart.Series
		for index := range s.Lanes {
			series = append(series, styleSeries(s, index, chart.Series{Values: axis.downsampleHistory(s.Lanes[index].History, metric)}))
		}
		g.axisMaxima[i] = chart.FitAxis(g.axisMaxima[i], chart.FindPeak(series))
		c, title := newChart(s, metric, frame, series, g.axisMaxima[i], g.Logarithmic)
		for _, mark := range marks {
			c.Rules = append(c.Rules, chart.Rule{Point: mark.point, Style: widget.Border})
		}
		c.Draw(frame.inside)

		end := widget.WriteOnBorder(frame.area, 0, title)
		if i == 0 && frame.stacked {
			drawLegend(s, frame.area, end)
		}
		if frame.hasAxis {
			drawTimeAxis(frame, axis, marks)
		}
	}
}

// timeAxis maps session time to a graph's points. Each point is a fixed time bucket, so lines scroll without changing shape.
type timeAxis struct {
	step   time.Duration
	last   int64 // the bucket of the last point
	points int
}

// measureHistory returns the time since the oldest point of any lane.
func measureHistory(s *State) (length time.Duration) {
	for i := range s.Lanes {
		if history := s.Lanes[i].History; len(history) > 0 {
			length = max(length, s.Now-history[0].At)
		}
	}
	return length
}

// computeAxisStep returns the smallest bucket with which columns cover span.
func computeAxisStep(span time.Duration, columns int) time.Duration {
	step := result.SamplePeriod
	for step*time.Duration(max(columns, 1)) < span {
		step *= 2
	}
	return step
}

// newTimeAxis returns an axis that covers span. While the history is shorter, the axis is too, and doubles whenever it is full.
func newTimeAxis(now, span, history time.Duration, columns int) timeAxis {
	const minSpan, minStep = 2 * time.Second, result.SamplePeriod / 16
	step := computeAxisStep(span, columns)
	for step > minStep && step/2*time.Duration(columns) >= max(history, minSpan) {
		step /= 2
	}
	axis := timeAxis{step: step, points: columns + 1}
	axis.last = axis.getBucket(now.Truncate(result.SamplePeriod))
	return axis
}

func (a timeAxis) getBucket(t time.Duration) int64 { return int64((t + a.step - 1) / a.step) }

// getPointIndex returns a negative index for a time before the start of the axis.
func (a timeAxis) getPointIndex(t time.Duration) int {
	return int(min(a.getBucket(t)-a.last, 0)) + a.points - 1
}

// downsampleHistory gives each point the worst sample of its bucket, so that no spike or gap is lost.
func (a timeAxis) downsampleHistory(history []result.Point, metric metric) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, a.points)
	previous := -1
	first, _ := slices.BinarySearchFunc(history, 0, func(p result.Point, _ int) int { return cmp.Compare(a.getPointIndex(p.At), 0) })
	for _, sample := range history[first:] {
		point, value := a.getPointIndex(sample.At), metric.getValue(sample)
		if point == previous {
			value = metric.pickWorse(values[point], value)
		}
		// A sample covers its whole period, which may be several points.
		for covered := max(a.getPointIndex(sample.At-result.SamplePeriod)+1, previous+1, 0); covered < point; covered++ {
			values[covered] = value
		}
		values[point], previous = value, point
	}
	return values
}

// drawLegend names the lanes in a panel's top border, if they fit.
func drawLegend(s *State, area canvas.Canvas, from int) {
	var legend canvas.Line
	for i, lane := range s.Scenario.Lanes {
		if lane.Off {
			continue
		}
		if legend != nil {
			legend = legend.Add(widget.Plain, "  ")
		}
		legend = append(legend, formatLaneName(s, i)...)
	}
	widget.WriteOnBorderRight(area, 0, from, legend)
}

type visibleMark struct {
	result.Mark
	point int
}

func getVisibleMarks(s *State, axis timeAxis) (marks []visibleMark) {
	for _, mark := range s.Marks {
		// A change first shows in the sample after it.
		switch point, last := axis.getPointIndex(mark.At+1), len(marks)-1; {
		case point <= 0:
		case last >= 0 && marks[last].point == point && mark.Kind == result.FaultMark && marks[last].Kind == mark.Kind:
			marks[last].Text += "+" + mark.Text
		default:
			marks = append(marks, visibleMark{mark, point})
		}
	}
	return marks
}

// drawTimeAxis puts the marks and the span in a chart's bottom border.
func drawTimeAxis(frame chartFrame, axis timeAxis, marks []visibleMark) {
	row := frame.getAxisRow()
	span := axis.step * time.Duration(axis.points-1)
	label := "-" + format.Duration(span.Round(time.Second))
	if span >= 100*time.Second {
		label = "-" + formatClock(span)
	}
	origin := frame.getPlotColumn()
	row.WriteRight(origin, 0, canvas.StyleText(widget.Muted, label))
	// The newest mark is labelled first. An older one keeps only its glyph if its text does not fit.
	limit := row.GetWidth() - 1
	for _, mark := range slices.Backward(marks) {
		x := origin + mark.point - 1
		if x >= limit {
			continue
		}
		glyph, style := getMarkStyle(mark.Kind)
		row.Set(x, 0, glyph, style)
		text := canvas.StyleText(style, mark.Text)
		switch width, isNewest := text.GetWidth(), limit == row.GetWidth()-1; { // a text touches no glyph or label but its own
		case x+1+width < limit || x+1+width == limit && isNewest:
			row.Write(x+1, 0, text)
		case x-width > origin && isNewest:
			x = row.WriteRight(x, 0, text)
		}
		limit = x
	}
}

func getMarkStyle(kind result.MarkKind) (glyph string, style canvas.Style) {
	switch kind {
	case result.FaultMark:
		return "◆", widget.Warning
	case result.LanesMark:
		return "▲", widget.Muted
	}
	return "▲", widget.Plain
}
