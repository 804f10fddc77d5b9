package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/result"
	"lockscope/engine/search"
)

// sweepBuilder writes the sections that only a sweep has.
type sweepBuilder struct{ *reportBuilder }

func (b sweepBuilder) writeSweep() {
	grid := b.Sweep
	if len(grid.Cells) < grid.Planned {
		b.renderer.writeParagraph(newSpan(styleWarning, fmt.Sprintf("! The sweep was cut short: %d of %s finished.", len(grid.Cells), formatCount(grid.Planned, "cell"))))
	}
	if len(grid.Cells) == 0 {
		return
	}
	// An axis with one value is only a setting.
	var varied []int
	for i, axis := range grid.Axes {
		if len(axis.Values) > 1 {
			varied = append(varied, i)
		}
	}
	if len(varied) <= 1 || len(grid.Cells[0].Results) == 1 {
		b.renderer.writeTables(b.buildResultTable())
		b.writeRankingLegend(toPointers(grid.Cells[0].Results))
	} else {
		b.renderer.writeTables(b.buildWinnerTable())
		b.renderer.writeParagraph(newSpan(styleMuted, "The winner is by success, then throughput, then p95; = is a tie. Latency includes failures. A violated or unsafe lane never wins."))
	}
	switch len(varied) {
	case 1:
		b.writeSweepCurves(varied[0])
	case 2:
		b.writeHeatMaps(varied[0], varied[1])
	}
	b.writeKnees()
	b.writeSweepSummary()
	if b.detailed && len(varied) > 1 && len(grid.Cells[0].Results) > 1 {
		b.renderer.writeHeading("Every result")
		b.renderer.writeTables(b.buildResultTable())
	}
	b.writeDeadlocks()
}

// cellResult is one lane in one cell.
type cellResult struct {
	cell *search.Cell
	lane int
}

func (c cellResult) getResult() *result.Result { return &c.cell.Results[c.lane] }

func (b sweepBuilder) buildResultTable() table {
	var rows []cellResult
	for _, cell := range toPointers(b.Sweep.Cells) {
		for lane := range cell.Results {
			rows = append(rows, cellResult{cell, lane})
		}
	}
	fields := listAxisFields(b.Sweep.Axes, func(c cellResult) *search.Cell { return c.cell })
	if len(b.Sweep.Cells[0].Results) > 1 {
		fields = append(fields, field[cellResult]{column{title: "rank"}, func(c cellResult) span { return formatRankAmong(c.getResult(), toPointers(c.cell.Results)) }})
	}
	return buildTable(rows, append(fields, adaptFields(cellResult.getResult, append([]resultField{laneField}, b.listSummaryFields()...)...)...)...)
}

func listAxisFields[T any](axes []search.Axis, getCell func(T) *search.Cell) (fields []field[T]) {
	for i, axis := range axes {
		fields = append(fields, newNumberField(axis.Param.Name, 0, func(item T) string { return axis.Param.FormatForDisplay(getCell(item).Settings[i].Value) }))
	}
	return fields
}

func listWinners(cell *search.Cell) []*result.Result {
	return slices.DeleteFunc(toPointers(cell.Results), func(r *result.Result) bool { return r.Rank != 1 })
}

func formatWinners(cell *search.Cell) span {
	names := listLabels(listWinners(cell))
	switch {
	case len(names) == 0:
		return newSpan(styleMuted, "no winner")
	case len(names) == len(cell.Results) && len(names) > 1:
		return newSpan(styleMuted, "all tie")
	}
	return newSpan(stylePlain, strings.Join(names, " = "))
}

// buildWinnerTable has a row for each cell, with the metrics of the first lane named.
func (b sweepBuilder) buildWinnerTable() table {
	getWinner := func(cell *search.Cell) *result.Result { return cmp.Or(listWinners(cell)...) }
	fields := listAxisFields(b.Sweep.Axes, func(cell *search.Cell) *search.Cell { return cell })
	fields = append(fields, field[*search.Cell]{column{title: "winner", isText: true}, formatWinners})
	optional := adaptFields(getWinner, queueField, successField, b.newThroughputField(), p95Field, fillField)
	for i := range optional {
		optional[i].dropPriority = i
	}
	fields = append(append(fields, optional...), field[*search.Cell]{column{title: "✗ violated or unsafe", isText: true}, func(cell *search.Cell) span {
		return newSpan(styleError, strings.Join(listLabels(slices.DeleteFunc(toPointers(cell.Results), func(r *result.Result) bool { return !r.IsDisqualified() })), ", "))
	}})
	return buildTable(toPointers(b.Sweep.Cells), fields...)
}

func (b sweepBuilder) writeSweepCurves(axis int) {
	cells, param := toPointers(b.Sweep.Cells), b.Sweep.Axes[axis].Param
	if len(cells) < 2 {
		return
	}
	slices.SortFunc(cells, func(a, b *search.Cell) int { return cmp.Compare(a.Settings[axis].Value, b.Settings[axis].Value) })
	var (
		names  []string
		groups [][]*result.Result
	)
	for _, cell := range cells {
		names, groups = append(names, param.FormatForDisplay(cell.Settings[axis].Value)), append(groups, toPointers(cell.Results))
	}
	b.renderer.writeHeading("Across " + param.Name)
	b.renderer.writeCharts(b.buildCurves(param.Name, names, groups)...)
}

func (b sweepBuilder) writeSweepSummary() {
	type record struct {
		label                        string
		wins, ties, violated, unsafe int
	}
	records := make([]record, len(b.Sweep.Cells[0].Results))
	for _, cell := range toPointers(b.Sweep.Cells) {
		hasSoleWinner := len(listWinners(cell)) == 1
		for lane, r := range toPointers(cell.Results) {
			switch records[lane].label = r.Label; {
			case isViolated(r):
				records[lane].violated++
			case r.Safety == result.Unsafe:
				records[lane].unsafe++
			case r.Rank == 1 && hasSoleWinner:
				records[lane].wins++
			case r.Rank == 1:
				records[lane].ties++
			}
		}
	}
	b.renderer.writeHeading("Summary")
	b.renderer.writeParagraph(newSpan(stylePlain, fmt.Sprintf("The grid has %s and takes %s: combinations that differ only in what a lane ignores share one.",
		formatCount(b.Sweep.Planned, "cell"), formatCount(b.Sweep.Runs, "run"))))
	if len(records) > 1 {
		b.renderer.writeTables(buildTable(records,
			newTextField("lane", func(r record) string { return r.label }),
			newNumberField("wins alone", 0, func(r record) string { return fmt.Sprint(r.wins) }),
			newNumberField("ties for first", 0, func(r record) string { return fmt.Sprint(r.ties) }),
			field[record]{column{title: "✗ violated"}, func(r record) span { return newSpan(styleError, formatNonZero(int64(r.violated))) }},
			field[record]{column{title: "✗ unsafe"}, func(r record) span { return newSpan(styleError, formatNonZero(int64(r.unsafe))) }},
		))
	}
	b.renderer.writeList(listSweepFindings(b.Sweep.Cells))
}

// listSweepFindings returns each lane's first violation, warning and note, with its cell's settings.
// Their texts include counts, so nearly all are distinct and too many to list.
func listSweepFindings(cells []search.Cell) (items []span) {
	for lane := range cells[0].Results {
		var first []span
		countByStyle := map[textStyle]int{}
		for _, cell := range cells {
			for _, item := range listFindings([]*result.Result{&cell.Results[lane]}) {
				if countByStyle[item.style]++; countByStyle[item.style] == 1 {
					first = append(first, newSpan(item.style, item.text+" (at "+search.FormatSettings(cell.Settings)))
				}
			}
		}
		for _, item := range first {
			if others := countByStyle[item.style] - 1; others > 0 {
				item.text += fmt.Sprintf("; %d more of this kind", others)
			}
			items = append(items, newSpan(item.style, item.text+")"))
		}
	}
	return items
}
