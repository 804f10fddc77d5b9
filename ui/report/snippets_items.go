package report

import (
	"strings"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// buildPurchaseSteps states what items, carts and the precheck require of the purchase's own code.
func buildPurchaseSteps(lane measuredLane) snippet {
	p, strategy := &lane.Params, lane.strategy
	var lines []string
	var caveat string
	if p.Precheck == strategies.PrecheckOn && config.MustFindParam("precheck").Affects(strategy, p) {
		lines = append(lines, "-- First, with no lock and outside the transaction. No row: answer sold out.",
			"SELECT 1 FROM stock WHERE item = ? AND remaining > 0;")
	}
	if p.HasSeveralItems() && strategy.Has(strategies.OneLock) {
		lines = append(lines, "-- Take one lock for each item, named after its ID.")
	}
	if p.CartSize > 1 && !strategy.Has(strategies.StockInRedis) {
		if p.HasUnsortedCarts() {
			caveat = "These figures include the deadlocks of unsorted carts. lock-order=sorted has none."
		} else {
			lines = append(lines, "-- Sort the cart by item ID, and lock, read and update in that order.")
		}
		if strategy.Has(strategies.WaitsForLock) {
			lines = append(lines, "-- Each lock has the whole wait. If one is refused, release the others.")
		} else if strategy.Has(strategies.Leases) {
			lines = append(lines, "-- If one lock is busy, release the others before the backoff.")
		}
		if strategy.Has(strategies.Leases) && !strategy.Has(strategies.BlindWrite) {
			lines = append(lines, "-- With a counter for each lock, check each row against its own lock's token.",
				"-- The statements above have one counter for all locks, so the last token serves every row.")
		}
	} else if p.CartSize > 1 {
		lines = append(lines, "-- Decrement item by item. If one is sold out, give the earlier ones back.")
	}
	if caveat != "" && len(lines) == 0 {
		lines = append(lines, "-- The items are locked in the order in which the buyer chose them.")
	}
	return snippet{library: "The purchase", language: "sql", code: strings.Join(lines, "\n"), caveat: caveat}
}
