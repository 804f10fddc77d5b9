package panel

import (
	"fmt"
	"math"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/redact"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/ui/canvas"
	"lockscope/ui/chart"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

const soldOutMarker, minDrawnSoldOutShare = "○", 0.05

// Forecast is the view that plots each lane's simulated metrics over the range of the focused slider.
type Forecast struct{}

// GetTitle implements View.
func (*Forecast) GetTitle() string { return "Forecast" }

// Draw implements View.
func (*Forecast) Draw(s *State, area canvas.Canvas, _ *int) {
	f, placeholder := s.Forecast, ""
	if err := s.CheckForecast(s.GetParam()); err != nil {
		placeholder = controller.FormatSentence(err.Error())
	} else if f != nil && f.Err != nil {
		placeholder = "The forecast failed: " + redact.Passwords(f.Err.Error())
	}
	if placeholder != "" || f == nil {
		widget.DrawPlaceholder(widget.DrawFrame(area, widget.FormatHeading("Forecast")), placeholder)
		return
	}
	title, area := area.CutTop(1)
	title.Write(1, 0, formatForecastTitle(s, f))
	for i, frame := range drawChartFrames(area) {
		drawForecastChart(s, frame, metrics[i], f)
	}
}

func formatForecastTitle(s *State, f *controller.Forecast) canvas.Line {
	title := canvas.StyleText(widget.Selected, " FORECAST ").Add(widget.Plain, " across ").Add(widget.Accent, f.Param.Label).Add(widget.Plain, ", simulated")
	if !s.Backend.Simulated {
		title = title.Add(widget.Plain, " for these servers")
	}
	if !f.Done {
		title = title.Add(widget.Warning, " · refining…")
	}
	hasPoint := func(matches func(search.Point) bool) bool {
		return slices.ContainsFunc(f.Curves, func(curve search.Curve) bool { return slices.ContainsFunc(curve.Points, matches) })
	}
	if hasPoint(func(p search.Point) bool { return p.Violated }) {
		title = title.Add(widget.Muted, " · ").Add(widget.Failure, "✗ unsafe") // a forecast injects no fault, so a violation implies it
	}
	if hasPoint(func(p search.Point) bool { return p.SoldOutShare >= minDrawnSoldOutShare }) {
		title = title.Add(widget.Muted, " · ").Add(widget.Plain, soldOutMarker+" sold out")
	}
	if hasPoint(func(p search.Point) bool { return p.SoldOutShare > result.HighSoldOutShare }) {
		title = title.Add(widget.Muted, fmt.Sprintf(", ┄ if over %.0f%%", 100*result.HighSoldOutShare))
	}
	return title
}

// buildForecastSeries returns a lane's line, which is faint where many requests are told sold out: the
// metrics leave those out, so they improve there although fewer buy. On a chart of shares it adds the sold-out share.
func buildForecastSeries(s *State, laneIndex int, curve search.Curve, param *config.Param, metric metric, columns int) []chart.Series {
	line := styleSeries(s, laneIndex, interpolateCurve(curve, param, columns, func(p search.Point) float64 {
		return metric.getValue(result.Point{Success: p.Success, P95: p.P95, Throughput: p.Throughput})
	}))
	shares := interpolateCurve(curve, param, columns, func(p search.Point) float64 { return float64(p.SoldOutShare) }).Values
	line.Faint = make([]bool, len(shares))
	for x, share := range shares {
		if line.Faint[x] = share > result.HighSoldOutShare; share < minDrawnSoldOutShare {
			shares[x] = math.NaN()
		}
	}
	if !metric.isFraction {
		return []chart.Series{line}
	}
	return []chart.Series{line, {Values: shares, Style: line.Style, Marker: soldOutMarker}}
}

func drawForecastChart(s *State, frame chartFrame, metric metric, f *controller.Forecast) {
	columns := max(chart.GetPlotArea(frame.inside).GetWidth(), 1)
	var series []chart.Series
	for _, curve := range f.Curves {
		if index := slices.IndexFunc(s.Scenario.Lanes, curve.Lane.Equal); index >= 0 {
			series = append(series, buildForecastSeries(s, index, curve, f.Param, metric, columns)...)
		}
	}
	c, title := newChart(s, metric, frame, series, chart.FitAxis(0, chart.FindPeak(series)), true)
	now := max(1, int(math.Round(getSliderPosition(f.Param, s.GetValue(f.Param))*float64(columns))))
	c.Rules = []chart.Rule{{Point: now, Style: widget.Muted}}
	c.Draw(frame.inside)
	widget.WriteOnBorder(frame.area, 0, title)
	if frame.hasAxis {
		drawRangeAxis(s, frame, f.Param, columns, now)
	}
}

// interpolateCurve maps curve to the columns on the slider's scale, with linear interpolation between its points.
func interpolateCurve(curve search.Curve, param *config.Param, columns int, getValue func(search.Point) float64) chart.Series {
	series := chart.Series{Values: slices.Repeat([]float64{math.NaN()}, columns+1), Flagged: make([]bool, columns+1)}
	from, fromValue := -1, math.NaN()
	for _, p := range curve.Points {
		to := int(math.Round(getSliderPosition(param, p.Value) * float64(columns)))
		value := getValue(p)
		for x := from + 1; x < to && from >= 0; x++ {
			fraction := float64(x-from) / float64(to-from)
			if param.Kind == config.ChoiceKind { // nothing lies between two choices
				fraction = math.Round(fraction)
			}
			series.Values[x] = fromValue + (value-fromValue)*fraction
		}
		series.Values[to], series.Flagged[to] = value, series.Flagged[to] || p.Violated
		from, fromValue = to, value
	}
	return series
}

// drawRangeAxis labels a chart's bottom border with the current value of param, and as many of its stops as fit.
func drawRangeAxis(s *State, frame chartFrame, param *config.Param, columns, now int) {
	row, origin := frame.getAxisRow().Inset(1, 0), frame.getPlotColumn()-1
	var used [][2]int
	placeLabel := func(x int, label canvas.Line) {
		x = max(0, min(x, row.GetWidth()-label.GetWidth()))
		end := x + label.GetWidth()
		if !slices.ContainsFunc(used, func(span [2]int) bool { return x <= span[1]+1 && end+1 >= span[0] }) {
			row.Write(x, 0, label)
			used = append(used, [2]int{x, end})
		}
	}
	value, x := param.FormatForDisplay(s.GetValue(param)), origin+now-1
	if x+1+len(value) <= row.GetWidth() {
		placeLabel(x, canvas.StyleText(widget.Accent, "▲"+value))
	} else {
		placeLabel(x-len(value), canvas.StyleText(widget.Accent, value+"▲"))
	}
	stops := getStops(param)
	for _, stop := range slices.Concat(stops[:1], stops[len(stops)-1:], stops) {
		text := param.FormatForDisplay(stop)
		if stop == param.Min || stop == param.Max || param.Kind == config.ChoiceKind || chart.IsPowerOfTen(stop) {
			placeLabel(origin+int(math.Round(getSliderPosition(param, stop)*float64(columns)))-1-len(text)/2, canvas.StyleText(widget.Muted, text))
		}
	}
}
