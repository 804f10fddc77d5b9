package tickets

import (
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// saleState is what an audit has read of a sale.
type saleState struct {
	// counts omits items that have their initial stock and no order.
	counts              []backend.ItemCount
	itemCount, cartSize int
	// demand is the number of tickets that an ideal seller would have sold.
	demand int
	// isConsistent is set if the stock is known, and comparable with the orders.
	isConsistent bool
	// isStockUnread has each item's stock estimated from its orders.
	isStockUnread bool
}

func (s *sale) Audit(store backend.Store, usage *workload.Usage, isFinal bool) (workload.Reading, error) {
	hasEnded := hasSaleEnded(usage, isFinal)
	count, err := store.CountSale(s.spec)
	if err != nil {
		return workload.Reading{}, err
	}
	isAllOrdered := s.isSingle && count.Remaining == 0 && count.Orders >= s.spec.Tickets
	reading := s.assessState(usage, hasEnded, saleState{
		counts: []backend.ItemCount{{Remaining: count.Remaining, Orders: count.Orders}}, itemCount: 1, cartSize: 1,
		demand: min(usage.RequestCount, s.spec.Tickets),
		// Redis and the database share no snapshot, so they agree only when no purchase is in progress.
		isConsistent: count.Remaining >= 0 && (!s.spec.InRedis || isFinal || isAllOrdered),
	})
	if s.spec.Stock == strategies.Seats {
		reading.Findings[workload.DoubleBooked] = int64(count.Orders - count.Items)
	}
	return reading, nil
}

func (s *catalogSale) Audit(store backend.Store, usage *workload.Usage, isFinal bool) (workload.Reading, error) {
	hasEnded := hasSaleEnded(usage, isFinal)
	state := saleState{itemCount: s.spec.Items, cartSize: s.cartSize, demand: s.totalDemand, isConsistent: !s.spec.InRedis}
	var err error
	if state.counts, err = store.CountItems(s.spec); err != nil {
		return workload.Reading{}, err
	}
	if s.spec.InRedis && isFinal { // reading every item would block Redis during the sale, and prove nothing
		stocks, err := store.ReadRedisStocks(s.spec)
		if err != nil {
			return workload.Reading{}, err
		}
		state.isConsistent = stocks != nil
		state.counts = mergeRedisStocks(state.counts, stocks)
	}
	state.isStockUnread = !state.isConsistent
	return s.assessState(usage, hasEnded, state), nil
}

// mergeRedisStocks replaces the database's stock with that in Redis. It empties stocks.
func mergeRedisStocks(counts []backend.ItemCount, stocks map[int]int) []backend.ItemCount {
	counts = slices.Clone(counts)
	for i, count := range counts {
		if remaining, isListed := stocks[count.Item]; isListed {
			counts[i].Remaining = remaining
			delete(stocks, count.Item)
		}
	}
	for item, remaining := range stocks {
		counts = append(counts, backend.ItemCount{Item: item, Remaining: remaining})
	}
	return counts
}

func hasSaleEnded(usage *workload.Usage, isFinal bool) bool {
	return (isFinal || usage.ActiveCount == 0) && !usage.IsAbandoned
}

// assessState checks each item by itself, so that a surplus of one cannot hide a deficit of another.
func (s *sale) assessState(usage *workload.Usage, hasEnded bool, state saleState) workload.Reading {
	tickets := s.spec.Tickets
	remaining, inStockCount := tickets*state.itemCount, state.itemCount
	var orders, oversold, lostUpdates, stranded int
	for _, count := range state.counts {
		if state.isStockUnread {
			count.Remaining = max(0, tickets-count.Orders)
		}
		unordered := tickets - count.Remaining - count.Orders
		remaining, orders, oversold = remaining-tickets+count.Remaining, orders+count.Orders, oversold+max(0, count.Orders-tickets)
		lostUpdates, stranded = lostUpdates+max(0, -unordered), stranded+max(0, unordered)
		if count.Remaining == 0 {
			inStockCount--
		}
	}
	reading := workload.Reading{Remaining: remaining, ItemCount: len(state.counts), IsConclusive: state.isConsistent}
	findings := &reading.Findings
	findings[workload.Orders], findings[workload.Oversold] = int64(orders), int64(oversold)
	if state.isConsistent {
		if s.spec.InRedis {
			stranded = max(0, stranded-s.uncertainCount*state.cartSize)
		}
		findings[workload.LostUpdates], findings[workload.Stranded] = int64(lostUpdates), int64(stranded)
	}
	isSoldOut := s.isSingle && inStockCount < state.cartSize
	if isSoldOut {
		findings[workload.SellOuts], findings[workload.SellOutTime] = 1, int64(usage.LastSuccessAt-usage.FirstRequestAt)
	}
	if hasEnded || isSoldOut && orders-oversold >= state.demand { // a sale in progress has not failed to fill
		findings[workload.TicketsSold], findings[workload.TicketsRequested] = int64(min(orders-oversold, state.demand)), int64(state.demand)
	}
	return reading
}
