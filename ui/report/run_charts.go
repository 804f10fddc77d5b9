package report

import (
	"slices"
	"strconv"
	"time"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

// writeTimeSeries charts the lanes' history if there is one, or else their results by step.
func (b *reportBuilder) writeTimeSeries(steps [][]*result.Result) {
	switch {
	case !b.detailed:
	case slices.ContainsFunc(b.Lanes, func(lane result.LaneState) bool { return len(lane.History) > 1 }):
		b.renderer.writeHeading("Over time")
		b.writeHistory()
	case len(steps) > 1:
		b.renderer.writeHeading("From step to step")
		var names []string
		for _, results := range steps {
			names = append(names, strconv.Itoa(results[0].Step))
		}
		b.renderer.writeCharts(b.buildCurves("step", names, steps)...)
	}
}

func (b *reportBuilder) writeHistory() {
	var charts []lineChart
	changes := groupMarks(b.Marks)
	for _, m := range b.listChartMetrics() {
		var lines []line
		for _, lane := range b.Lanes {
			if len(lane.History) > 0 {
				lines = append(lines, buildHistoryLine(lane, m))
			}
		}
		c := m.buildChart("seconds", lines)
		from, to := c.computeXRange()
		c.ticks, c.numberedRules = buildRoundTicks(from, to), true
		for _, change := range changes {
			if at := change.at.Seconds(); at >= from && at <= to {
				c.rules = append(c.rules, tick{at, strconv.Itoa(change.number)})
			}
		}
		charts = append(charts, c)
	}
	b.renderer.writeCharts(charts...)
	b.renderer.writeTables(buildTable(changes,
		newNumberField("mark", 0, func(c change) string { return strconv.Itoa(c.number) }),
		newNumberField("at", 0, func(c change) string { return format.RoundedDuration(c.at) }),
		newTextField("change", func(c change) string { return c.text }),
	))
}

func buildHistoryLine(lane result.LaneState, m chartMetric) line {
	l := line{name: lane.Label, slot: lane.Slot}
	for i, p := range lane.History {
		if i > 0 && p.At-lane.History[i-1].At > 4*result.SamplePeriod { // the lane was inactive
			l.points = append(l.points, point{x: p.At.Seconds(), y: float64(format.NaN())})
		}
		l.points = append(l.points, point{x: p.At.Seconds(), y: m.getValue(p)})
	}
	l.points[len(l.points)-1].disqualified = lane.Total.IsDisqualified() // the verdict is that of the latest settings
	return l
}

// change is all the marks with one timestamp. Charts show its number, since its text would cover their lines.
type change struct {
	number int
	at     time.Duration
	text   string
}

func groupMarks(marks []result.Mark) (changes []change) {
	for _, mark := range marks {
		if mark.Kind == result.FaultMark {
			mark.Text = "fault: " + mark.Text
		}
		if last := len(changes) - 1; last >= 0 && changes[last].at == mark.At {
			changes[last].text += "; " + mark.Text
		} else {
			changes = append(changes, change{len(changes) + 1, mark.At, mark.Text})
		}
	}
	return changes
}

// buildCurves charts each metric over evenly spaced, named groups. A group need not have a result for every lane.
func (b *reportBuilder) buildCurves(xLabel string, names []string, groups [][]*result.Result) (charts []lineChart) {
	var ticks []tick
	for x, name := range names {
		ticks = append(ticks, tick{float64(x), name})
	}
	for _, m := range b.listChartMetrics() {
		var lines []line
		for slot, label := range listLabels(slices.Concat(groups...)) {
			l := line{name: label, slot: slot}
			for x, results := range groups {
				p := point{x: float64(x), y: float64(format.NaN())}
				if i := slices.IndexFunc(results, func(r *result.Result) bool { return r.Label == label }); i >= 0 {
					p.y, p.disqualified = m.getResultValue(results[i]), results[i].IsDisqualified()
				}
				l.points = append(l.points, p)
			}
			lines = append(lines, l)
		}
		c := m.buildChart(xLabel, lines)
		c.ticks = ticks
		charts = append(charts, c)
	}
	return charts
}

// listLabels returns the distinct lane labels, in order of first appearance.
func listLabels(results []*result.Result) (all []string) {
	for _, r := range results {
		if !slices.Contains(all, r.Label) {
			all = append(all, r.Label)
		}
	}
	return all
}

func buildLatencyChart(results []*result.Result) lineChart {
	var lines []line
	for slot, r := range results {
		l, t := line{name: r.Label, slot: slot}, r.Latency
		for x, latency := range []format.Millis{t.P10, t.P25, t.P50, t.P75, t.P90, t.P95, t.P99, t.Max} {
			l.points = append(l.points, point{float64(x), float64(latency), r.IsDisqualified()})
		}
		lines = append(lines, l)
	}
	c := chartMetric{title: "Latency by percentile", formatValue: formatMillis}.buildChart("percentile", lines)
	for x, name := range []string{"p10", "p25", "p50", "p75", "p90", "p95", "p99", "max"} {
		c.ticks = append(c.ticks, tick{float64(x), name})
	}
	return c
}
