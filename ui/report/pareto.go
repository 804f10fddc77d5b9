package report

import (
	"math"
	"slices"

	"lockscope/engine/search"
)

// paretoRowCount is how many points of each lane's Pareto front the table shows.
const paretoRowCount = 5

// tradeoff is a point on one lane's Pareto front.
type tradeoff struct {
	search.Tradeoff
	lane string
}

func (b tuneBuilder) writeParetoFronts(solutions []*search.Solution) {
	var (
		rows  []tradeoff
		lines []line
	)
	for _, solution := range solutions {
		front, label := solution.ParetoFront, solution.Simulated.Label
		if len(front) < 2 {
			continue
		}
		lines = append(lines, buildParetoLine(label, len(lines), front))
		for _, point := range search.SampleEvenly(front, paretoRowCount) {
			rows = append(rows, tradeoff{point, label})
		}
	}
	if len(rows) == 0 {
		return
	}
	b.renderer.writeHeading("Success against latency, simulated")
	b.renderer.writeParagraph(newSpan(styleMuted, "Settings that no other beats on both counts, from the search's single runs."))
	if b.detailed {
		b.renderer.writeCharts(b.buildParetoChart(lines))
	}
	b.renderer.writeTables(buildTable(rows,
		newTextField("lane", func(t tradeoff) string { return t.lane }),
		newTextField("settings", func(t tradeoff) string { return t.Settings }),
		newNumberField("success", 0, func(t tradeoff) string { return t.Success.FormatPercent() }),
		newNumberField(b.Tuning.Latency.Name, 0, func(t tradeoff) string { return t.Latency.String() }),
		field[tradeoff]{column{isText: true}, func(t tradeoff) span {
			if t.Starved {
				return newSpan(styleWarning, "! starved")
			}
			return span{}
		}},
	))
}

// buildParetoLine omits starved settings, which would look best on these two axes.
func buildParetoLine(label string, slot int, front []search.Tradeoff) line {
	const minLatency = 0.01 // ms; the logarithm of 0 is undefined
	l := line{name: label, slot: slot}
	for _, p := range front {
		if !p.Starved {
			l.points = append(l.points, point{x: math.Log10(max(float64(p.Latency), minLatency)), y: float64(p.Success)})
		}
	}
	return l
}

func (b tuneBuilder) buildParetoChart(lines []line) lineChart {
	c := lineChart{title: "Success rate, without starved settings", xLabel: b.Tuning.Latency.Name + " (log scale)", lines: lines, formatValue: formatPercent, upperBound: 1}
	low, high := c.computeXRange()
	for power := math.Floor(low); power <= high; power++ {
		for _, digit := range []float64{1, 3} {
			if at := power + math.Log10(digit); at >= low && at <= high {
				c.ticks = append(c.ticks, tick{at, formatMillis(digit * math.Pow(10, power))})
			}
		}
	}
	if len(c.ticks) == 0 && low <= high {
		for _, at := range slices.Compact([]float64{low, high}) {
			c.ticks = append(c.ticks, tick{at, formatMillis(math.Pow(10, at))})
		}
	}
	for _, goal := range b.Tuning.Require {
		if at := math.Log10(float64(goal.Limit)); goal.Metric == b.Tuning.Latency && at >= low && at <= high {
			c.rules = append(c.rules, tick{at, goal.String()})
		}
	}
	return c
}
