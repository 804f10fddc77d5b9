package tickets

import (
	"reflect"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// stubStore returns a state that the test chose, consistent or not.
type stubStore struct {
	backend.Store
	count backend.StockCount
}

func (s stubStore) CountSale(backend.SaleSpec) (backend.StockCount, error) { return s.count, nil }

func TestTheAuditDetectsEachViolation(t *testing.T) {
	counter, seats, redis := backend.SaleSpec{Tickets: 10}, backend.SaleSpec{Tickets: 10, Stock: strategies.Seats}, backend.SaleSpec{Tickets: 10, InRedis: true}
	for name, c := range map[string]struct {
		sale                     sale
		remaining, orders, items int
		isFinal                  bool
		expected                 result.Audit
	}{
		"exact":                   {sale{spec: counter}, 6, 4, 1, false, result.Audit{Verdict: result.Exact}},
		"lost updates":            {sale{spec: counter}, 7, 5, 1, false, result.Audit{Verdict: result.Violated, LostUpdates: 2}},
		"oversold":                {sale{spec: counter}, 0, 11, 1, true, result.Audit{Verdict: result.Violated, Oversold: 1, LostUpdates: 1}},
		"double-booked":           {sale{spec: seats}, 6, 4, 3, true, result.Audit{Verdict: result.Violated, DoubleBooked: 1}},
		"stranded":                {sale{spec: redis}, 6, 3, 1, true, result.Audit{Verdict: result.Violated, Stranded: 1}},
		"Redis during the sale":   {sale{spec: redis}, 6, 3, 1, false, result.Audit{Verdict: result.Unknown}},
		"a single sale, sold out": {sale{spec: redis, isSingle: true}, 0, 10, 1, false, result.Audit{Verdict: result.Exact}},
		"an uncertain commit":     {sale{spec: redis, uncertainCount: 1}, 6, 3, 1, true, result.Audit{Verdict: result.Exact}},
		"Redis lost the stock":    {sale{spec: redis}, -1, 3, 1, true, result.Audit{Verdict: result.Unknown}},
	} {
		store := stubStore{count: backend.StockCount{Remaining: c.remaining, Orders: c.orders, Items: c.items}}
		reading, err := c.sale.Audit(store, &workload.Usage{}, c.isFinal)
		var totals workload.AuditTotals
		totals.Update(workload.Findings{}, reading, c.isFinal)
		if c.expected.Orders = int64(c.orders); err != nil || !reflect.DeepEqual(totals.GetAudit(), c.expected) {
			t.Errorf("%s: got %+v, %v; expected %+v", name, totals.GetAudit(), err, c.expected)
		}
	}
}
