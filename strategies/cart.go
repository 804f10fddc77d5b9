package strategies

import (
	"errors"
	"slices"
)

// HottestItem is the most popular item. The items of a sale that has several are numbered from it, by falling popularity.
const HottestItem = 1

// ServeRequest runs one request of the strategy, after the precheck if that is on.
func (s *Strategy) ServeRequest(r *Request) error {
	r.initRows()
	if r.Precheck == PrecheckOn && !s.Has(StockInRedis) { // a decrement in Redis is its own precheck
		if err := r.retry(r.checkStock); err != nil {
			return err
		}
	}
	return s.Serve(r)
}

// initRows makes a row for each item of the cart, in the order in which they will be locked.
func (r *Request) initRows() {
	if r.rows = r.firstRow[:]; len(r.Cart) > 1 {
		r.rows = make([]Row, len(r.Cart))
	}
	for i, item := range r.Cart {
		r.rows[i].Item = item
	}
	if len(r.rows) > 1 && r.LockOrder != Unsorted {
		slices.SortFunc(r.rows, func(a, b Row) int { return a.Item - b.Item })
	}
}

// forEachItem runs step for each item of the cart, and stops at the first error.
func (r *Request) forEachItem(step func(*Row) error) error {
	if r.Cart == nil {
		return step(&r.rows[0])
	}
	for i := range r.rows {
		r.currentItem = r.rows[i].Item
		err := step(&r.rows[i])
		event := ItemVisited
		if err != nil && !errors.Is(err, ErrSoldOut) {
			event = ItemFailed
		}
		if r.Record(event); err != nil {
			return err
		}
	}
	return nil
}

// GetCurrentItem returns the item of the request's latest step; 0 in a sale of one item.
func (r *Request) GetCurrentItem() int { return r.currentItem }

// checkStock is the precheck: plain reads outside any transaction. It proves only that an item is sold out.
func (r *Request) checkStock() error {
	conn, err := r.Borrow(MainPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)
	if r.Sale.hasSeats() {
		return r.readRange(conn, new(Row), r.Sale.lowest, r.Sale.tickets, NoLock)
	}
	return r.forEachItem(func(row *Row) error { return r.readRange(conn, new(Row), row.Item, row.Item, NoLock) })
}
