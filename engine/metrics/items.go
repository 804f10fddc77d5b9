package metrics

import (
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// listedItemCount is how many of the most popular items have counts of their own.
const listedItemCount = 10

// ItemCounts holds sums for one item. Times are in nanoseconds.
type ItemCounts struct {
	Requests, Failures, WaitTime int64
	// Holds and HoldTime are kept only for the hottest item.
	Holds, HoldTime int64
}

func (c *ItemCounts) add(other ItemCounts) {
	*c = ItemCounts{c.Requests + other.Requests, c.Failures + other.Failures, c.WaitTime + other.WaitTime, c.Holds + other.Holds, c.HoldTime + other.HoldTime}
}

// AddItemCounts adds to an item's counts. Items beyond listedItemCount share the index 0.
func (m *Meter) AddItemCounts(period *Stats, item int, counts ItemCounts) {
	if item > listedItemCount {
		item = 0
	}
	for _, s := range m.listTargets(period) {
		if s != nil {
			s.items[item].add(counts)
		}
	}
}

// summarizeItems returns the most popular items, and then the average of the others.
func (s *Stats) summarizeItems(r *result.Result) (items []result.ItemUse) {
	if !r.Params.HasSeveralItems() || r.Requests == 0 {
		return nil
	}
	var totalWait int64
	for _, counts := range s.items {
		totalWait += counts.WaitTime
	}
	addRow := func(counts ItemCounts, first, last int) {
		items = append(items, result.ItemUse{
			Item: first, LastItem: last, Requests: counts.Requests, Failures: counts.Failures,
			Share:    format.ComputeRatio(counts.Requests, r.Requests*int64(last-first+1)),
			MeanWait: format.ComputeMeanMillis(counts.WaitTime, counts.Requests), WaitShare: format.ComputeRatio(counts.WaitTime, totalWait),
		})
	}
	for item := 1; item <= min(listedItemCount, r.Params.Items); item++ {
		addRow(s.items[item], item, item)
	}
	if r.Params.Items > listedItemCount {
		addRow(s.items[0], listedItemCount+1, r.Params.Items)
	}
	return items
}
