package panel

import (
	"fmt"
	"math"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/chart"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// metric is one of the quantities that the graphs and the forecast plot.
type metric struct {
	title    string
	getValue func(result.Point) float64
	// pickWorse returns the worse of two values, or NaN if either is NaN.
	pickWorse   func(a, b float64) float64
	formatLabel func(float64) string
	// isFraction means a range of 0 to 1; isRate, the workload's units per second; allowsLog, a range of several powers of ten.
	isFraction, isRate, allowsLog bool
}

const (
	metricCount = 3
	// stackedGraphRows is the minimum height at which the charts are stacked and share one axis.
	stackedGraphRows = 33
)

var metrics = [metricCount]metric{
	{
		title: "Success rate", getValue: func(p result.Point) float64 { return float64(p.Success) }, pickWorse: math.Min, isFraction: true,
		formatLabel: func(v float64) string { return fmt.Sprintf("%.0f%%", 100*v) },
	},
	{
		title: "p95 latency", getValue: func(p result.Point) float64 { return float64(p.P95) }, pickWorse: math.Max, allowsLog: true,
		formatLabel: func(v float64) string { return format.Millis(v).String() },
	},
	{
		title: "Throughput", getValue: func(p result.Point) float64 { return float64(p.Throughput) }, pickWorse: math.Min, isRate: true,
		formatLabel: formatAxisValue,
	},
}

func formatMetricTitle(s *State, metric metric, width int) canvas.Line {
	title := canvas.StyleText(widget.Strong, metric.title)
	if !metric.isRate {
		return title
	}
	if long := title.Add(widget.Muted, " "+s.GetTerms().Units+"/s"); long.GetWidth()+4 <= width {
		return long
	}
	return title.Add(widget.Muted, "/s")
}

// styleSeries gives series the colour and key of the lane at index.
func styleSeries(s *State, index int, series chart.Series) chart.Series {
	slot := s.Lanes[index].Slot
	series.Style, series.Key, series.KeyStyle = widget.GetLaneStyle(slot), controller.GetLaneKey(index), widget.GetKeyStyle(slot)
	return series
}

// newChart returns a metric's chart and its title.
func newChart(s *State, metric metric, frame chartFrame, series []chart.Series, top float64, logarithmic bool) (chart.Chart, canvas.Line) {
	c := chart.Chart{Series: series, Top: top, ExactBottom: !metric.allowsLog, Label: metric.formatLabel, AxisStyle: widget.Muted, FlagStyle: widget.Failure, KeysOnLines: s.Monochrome}
	title := formatMetricTitle(s, metric, frame.area.GetWidth())
	switch {
	case metric.isFraction:
		c.Top, c.ExactTop = 1, true
	case metric.allowsLog && logarithmic:
		return c.ToLogScale(), title.Add(widget.Muted, " log")
	}
	return c, title
}

// chartFrame is the border around one chart.
type chartFrame struct {
	area, inside canvas.Canvas
	// stacked charts share borders, and only the lowest has an axis.
	stacked, hasAxis bool
}

func (f chartFrame) getAxisRow() canvas.Canvas { return f.area.GetRow(f.area.GetHeight() - 1) }

// getPlotColumn returns the column of the frame at which the plot starts.
func (f chartFrame) getPlotColumn() int {
	return chart.GetPlotArea(f.inside).GetBounds().Min.X - f.area.GetBounds().Min.X
}

// drawChartFrames draws a border for each metric: stacked if area is tall enough, and otherwise side by side.
func drawChartFrames(area canvas.Canvas) (frames [metricCount]chartFrame) {
	stacked := area.GetHeight() >= stackedGraphRows
	for i := range frames {
		part := area.CropArea(i*area.GetWidth()/metricCount, 0, (i+1)*area.GetWidth()/metricCount-i*area.GetWidth()/metricCount, area.GetHeight())
		if rows := area.GetHeight() - 1; stacked {
			part = area.CropArea(0, i*rows/metricCount, area.GetWidth(), (i+1)*rows/metricCount-i*rows/metricCount+1)
		}
		frames[i] = chartFrame{part, part.DrawBorder(widget.Border), stacked, !stacked || i == metricCount-1}
		if stacked && i > 0 {
			part.Set(0, 0, "├", widget.Border)
			part.Set(part.GetWidth()-1, 0, "┤", widget.Border)
		}
	}
	return frames
}
