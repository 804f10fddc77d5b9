package report

import (
	"slices"

	"lockscope/engine/result"
)

// summaryItemCount is how many items a report that is not detailed lists for each lane.
const summaryItemCount = 3

// writeHottestItems writes one table for the lanes that have several items.
func (b *reportBuilder) writeHottestItems(results []*result.Result) {
	type row struct {
		result.ItemUse
		laneName string
	}
	var rows []row
	var limits []span
	for _, r := range results {
		for i, use := range r.Items {
			if i == 0 {
				rows = append(rows, row{use, formatLaneName(r).text})
			} else if b.detailed || i < summaryItemCount {
				rows = append(rows, row{ItemUse: use})
			}
		}
		if !b.detailed && len(r.Items) > 0 { // the analysis of a detailed report has these
			limits = append(limits, newSpan(stylePlain, "· "+r.Label+": "+r.Queueing.Description))
		}
	}
	if len(rows) == 0 {
		return
	}
	b.renderer.writeHeading("The hottest items")
	b.renderer.writeTables(buildTable(rows,
		newTextField("lane", func(r row) string { return r.laneName }),
		newNumberField("item", 0, row.FormatItems),
		newNumberField("share", 0, row.FormatShare),
		newNumberField("mean wait", 0, func(r row) string { return r.MeanWait.String() }),
		newNumberField("wait share", 1, func(r row) string { return r.WaitShare.FormatPercent() }),
		newNumberField("failed", 0, func(r row) string { return formatNonZero(r.Failures) }),
	))
	b.renderer.writeParagraph(newSpan(styleMuted, result.ItemUseLegend))
	b.renderer.writeList(limits)
}

// buildSingleSaleTable has a row for each lane under sales=single.
func buildSingleSaleTable(results []*result.Result) table {
	t := buildTable(slices.DeleteFunc(slices.Clone(results), func(r *result.Result) bool { return !r.IsSingleSale() }), laneField,
		newNumberField("sold out in", 0, func(r *result.Result) string {
			if r.SellOutTime == nil {
				return "stock left"
			}
			return r.SellOutTime.String()
		}),
		fillField,
		newNumberField("told sold out", 0, func(r *result.Result) string { return r.SoldOutShare.FormatPercent() }),
		newNumberField("their p50", 1, func(r *result.Result) string { return r.SoldOutLatency.P50.String() }),
		newNumberField("p95", 0, func(r *result.Result) string { return r.SoldOutLatency.P95.String() }),
		newNumberField("p99", 2, func(r *result.Result) string { return r.SoldOutLatency.P99.String() }),
	)
	t.caption = "The single sale"
	return t
}
