package report

import (
	"math"

	"lockscope/engine/result"
	"lockscope/engine/search"
)

// writeHeatMaps writes a sweep of two axes: the winner of each cell, and each metric of each lane.
func (b sweepBuilder) writeHeatMaps(rowAxis, columnAxis int) {
	if axes := b.Sweep.Axes; len(axes[columnAxis].Values) > len(axes[rowAxis].Values) {
		rowAxis, columnAxis = columnAxis, rowAxis // rows are cheaper than columns
	}
	lanes := b.Sweep.Cells[0].Results
	if len(lanes) > 1 {
		b.renderer.writeHeading("Who wins where")
		b.renderer.writeTables(b.buildGridTable(rowAxis, columnAxis, formatWinners))
	}
	for _, m := range b.listChartMetrics() {
		best, worst := m.findExtremes(b.listResults())
		b.renderer.writeHeading(m.title)
		b.renderer.writeParagraph(newSpan(styleMuted, "A heavier shade is worse: from "+m.formatValue(best)+" to "+m.formatValue(worst)+"."))
		var maps []table
		for lane := range lanes {
			t := b.buildGridTable(rowAxis, columnAxis, func(cell *search.Cell) span { return m.buildHeatCell(&cell.Results[lane], best, worst) })
			t.caption = lanes[lane].Label
			maps = append(maps, t)
		}
		b.renderer.writeTables(maps...)
	}
}

// buildGridTable arranges the cells by two axes. An unfinished cell is blank.
func (b sweepBuilder) buildGridTable(rowAxis, columnAxis int, get func(*search.Cell) span) table {
	rows, columns := b.Sweep.Axes[rowAxis], b.Sweep.Axes[columnAxis]
	cells := map[[2]float64]*search.Cell{}
	for _, cell := range toPointers(b.Sweep.Cells) {
		cells[[2]float64{cell.Settings[rowAxis].Value, cell.Settings[columnAxis].Value}] = cell
	}
	fields := []field[float64]{newTextField(rows.Param.Name+" \\ "+columns.Param.Name, rows.Param.FormatForDisplay)}
	for _, x := range columns.Values {
		fields = append(fields, field[float64]{column{title: columns.Param.FormatForDisplay(x)}, func(y float64) span {
			if cell := cells[[2]float64{y, x}]; cell != nil {
				return get(cell)
			}
			return span{}
		}})
	}
	return buildTable(rows.Values, fields...)
}

// findExtremes returns the best and worst value among the results that are not disqualified, or NaN if there are none.
func (m chartMetric) findExtremes(results []*result.Result) (best, worst float64) {
	low, high := math.NaN(), math.NaN()
	for _, r := range results {
		if value := m.getResultValue(r); !r.IsDisqualified() && !math.IsNaN(value) {
			if math.IsNaN(low) {
				low, high = value, value
			}
			low, high = min(low, value), max(high, value)
		}
	}
	if m.lowerIsBetter {
		return low, high
	}
	return max(high, m.upperBound), low
}

// buildHeatCell scales a fraction by difference, and other metrics by ratio.
// A range below minFractionRange or minRatio does not use every heat level.
func (m chartMetric) buildHeatCell(r *result.Result, best, worst float64) span {
	const minFractionRange, minRatio = 0.05, 1.5
	value := m.getResultValue(r)
	switch {
	case r.IsDisqualified():
		return newSpan(styleError, m.formatValue(value)+" ✗")
	case math.IsNaN(value):
		return newSpan(styleMuted, m.formatValue(value))
	}
	severity := (best - value) / max(best-worst, minFractionRange)
	if m.upperBound == 0 {
		distance := func(v float64) float64 { return math.Abs(math.Log1p(v) - math.Log1p(best)) }
		severity = distance(value) / max(distance(worst), math.Log(minRatio))
	}
	return span{text: m.formatValue(value), heat: 1 + int(math.Round(severity*(heatLevels-1)))}
}
