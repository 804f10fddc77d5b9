package lane

import (
	"time"

	"lockscope/engine/metrics"
	"lockscope/strategies"
)

// itemUse is what an attempt with a cart has yet to count for its items.
type itemUse struct {
	// attributedWait is the part of the attempt's wait for locks that an item has been charged with.
	attributedWait int64

	holdsHottest bool
	heldSince    time.Duration
	hottest      metrics.ItemCounts
}

// drawCart returns the next request's items, or nil if the dataset has no carts.
func (d *dataset) drawCart() []int {
	if d.carts == nil {
		return nil
	}
	return d.carts.DrawCart()
}

// recordItemStep charges the current item with the wait since the previous step.
func (a *attempt) recordItemStep(hasFailed bool) {
	item, totalWait := a.request.GetCurrentItem(), a.counts[metrics.GetPhaseCounter(strategies.WaitingForLock)]
	counts := metrics.ItemCounts{WaitTime: totalWait - a.items.attributedWait}
	if a.items.attributedWait = totalWait; hasFailed {
		counts.Failures = 1
	}
	if counts != (metrics.ItemCounts{}) {
		a.lane.meter.AddItemCounts(a.period, item, counts)
	}
	if item == strategies.HottestItem && !hasFailed && a.hold.isActive && !a.items.holdsHottest {
		a.items.holdsHottest, a.items.heldSince = true, a.Now()
		a.lane.meter.Holders.Add(a.items.heldSince, 1)
	}
}

// endHottestHold runs when a hold ends. With carts, the gauge of holders follows only the hottest item.
func (a *attempt) endHottestHold(now time.Duration) {
	if !a.items.holdsHottest {
		return
	}
	a.items.holdsHottest = false
	if a.lane.meter.Holders.Add(now, -1); !a.hold.isConflicted {
		a.items.hottest.Holds++
		a.items.hottest.HoldTime += int64(now - a.items.heldSince)
	}
}

// recordHottestHolds leaves out those of a sold-out answer, which would understate a hold.
func (a *attempt) recordHottestHolds(outcome metrics.Outcome) {
	if a.items.hottest.Holds > 0 && outcome != metrics.SoldOut {
		a.lane.meter.AddItemCounts(a.period, strategies.HottestItem, a.items.hottest)
	}
}
