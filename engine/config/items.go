package config

import (
	"errors"
	"fmt"

	"lockscope/strategies"
)

// Sales says whether a sold-out stock is renewed.
type Sales string

// The values of Sales.
const (
	ContinuousSales Sales = "continuous"
	SingleSale      Sales = "single"
)

// HasSeveralItems reports whether requests have carts, and lock by item.
func (p *Params) HasSeveralItems() bool { return p.Items > 1 }

// HasUnsortedCarts reports whether two requests can lock the same items in opposite orders.
func (p *Params) HasUnsortedCarts() bool { return p.CartSize > 1 && p.LockOrder == strategies.Unsorted }

// validateItems refuses the items and carts that the strategy cannot work with.
func (p *Params) validateItems(strategy *strategies.Strategy) error {
	switch {
	case p.HasSeveralItems() && p.Stock == strategies.Seats:
		return fmt.Errorf("%s: items=%d needs stock=counter, because seats are the tickets of one item; use items=1 in this lane, or another stock", strategy.Name, p.Items)
	case p.CartSize > max(1, p.Items):
		return fmt.Errorf("cart: %d distinct items cannot be drawn from items=%d; use items=%[1]d or more", p.CartSize, p.Items)
	case p.HasUnsortedCarts() && strategy.Has(strategies.PerInstance):
		return fmt.Errorf("%[1]s needs lock-order=sorted, because a mutex has no timeout and no deadlock detection, so the first deadlock would never end; use %[1]s:lock-order=sorted", strategy.Name)
	case p.CartSize > 1 && p.Mistake == strategies.RetryInTransaction && strategy.CanMake(p.Mistake):
		return errors.New("the mistake retry-in-transaction needs cart=1, because a retry after a conflict on one item would write the earlier items twice")
	}
	return nil
}
