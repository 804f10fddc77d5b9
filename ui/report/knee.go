package report

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/search"
)

// maxKneeCharts allows one chart for each lane of a single-axis sweep.
const maxKneeCharts = config.MaxLanes

func (b sweepBuilder) writeKnees() {
	knees := b.Sweep.Knees
	if len(knees) == 0 {
		return
	}
	b.renderer.writeHeading("The knee")
	b.renderer.writeParagraph(newSpan(styleMuted, fmt.Sprintf("The last rate before mean latency passes %d times that of a request that never waits, or success "+
		"falls under %s. The model is the lane's smallest limit as an M/M/c queue; steady work waits about half as long as it says.",
		search.KneeLatencyFactor, formatPercent(float64(search.KneeSuccessRate)))))
	b.renderer.writeTables(buildTable(knees,
		field[search.Knee]{laneField.column, func(k search.Knee) span {
			if k.Violated || k.Unsafe {
				return newSpan(styleError, k.Label+" ✗")
			}
			return newSpan(stylePlain, k.Label)
		}},
		newTextField("where", func(k search.Knee) string { return k.OtherSettings }),
		newNumberField("knee", 0, formatKneeRate),
		newNumberField("model", 0, formatModelName),
		newNumberField("service", 0, func(k search.Knee) string { return k.Service.String() }),
		newNumberField("full at", 0, func(k search.Knee) string { return k.Capacity.String() + "/s" }),
	))
	var charts []lineChart
	lanes := listLabels(toPointers(b.Sweep.Cells[0].Results))
	for _, knee := range knees[:min(len(knees), maxKneeCharts)] {
		charts = append(charts, buildKneeChart(knee, max(0, slices.Index(lanes, knee.Label))))
	}
	b.renderer.writeCharts(charts...)
}

func formatModelName(k search.Knee) string { return fmt.Sprint("M/M/", k.Servers) }

func formatKneeRate(k search.Knee) string {
	switch {
	case k.Rate.IsKnown():
		return formatNumber(float64(k.Rate)) + "/s"
	case k.Passed:
		return "under " + formatNumber(float64(k.Points[0].Rate)) + "/s"
	}
	return "over " + formatNumber(float64(k.Points[len(k.Points)-1].Rate)) + "/s"
}

func buildKneeChart(k search.Knee, slot int) lineChart {
	measured, model := line{name: k.Label, slot: slot}, line{name: formatModelName(k), model: true}
	for _, p := range k.Points {
		measured.points = append(measured.points, point{float64(p.Rate), float64(p.Measured), p.Violated})
		model.points = append(model.points, point{x: float64(p.Rate), y: float64(p.Model)})
	}
	title := joinNonEmpty(", ", "Mean latency of "+k.Label, k.OtherSettings)
	c := chartMetric{title: title, formatValue: formatMillis}.buildChart("rate", []line{measured, model})
	if c.ticks = buildRoundTicks(c.computeXRange()); k.Rate.IsKnown() {
		c.rules = []tick{{float64(k.Rate), "knee at " + formatKneeRate(k)}}
	}
	return c
}
