package strategies

var redisCounter = Strategy{
	Name:            "redis-counter",
	Workload:        Tickets,
	Summary:         "decrement in Lua, then write the order; give the ticket back if that fails",
	Guarantees:      "no oversell, with no lock held during the work",
	Assumes:         "the work does not depend on the read, and Redis keeps the count",
	Breaks:          "when an instance crashes between the decrement and the commit, which strands tickets; a decrement lost in a failover oversells",
	SafeBecause:     "Redis decrements the stock atomically",
	Traits:          UsesRedis | StockInRedis,
	OnlyStock:       Counter,
	OnlyStockReason: "a number in Redis names no seat",
	Serve:           serveFromRedisCounter,
}

func serveFromRedisCounter(r *Request) error {
	err := r.forEachItem(r.takeTicket)
	if err == nil {
		err = r.runSale(func(conn Conn) error {
			if err := r.Work(); err != nil {
				return err
			}
			return r.insertOrders(conn, false)
		})
	}
	// A commit that reports an error may still have stored the order. Giving those tickets back could oversell.
	if err != nil && !r.commitSent {
		_ = r.forEachItem(r.returnTicket) // it reports no error
	}
	return err
}

func (r *Request) takeTicket(row *Row) error {
	remaining, err := r.GetRedis().TakeTicket(r.Sale.ID, row.Item)
	switch {
	case err != nil:
		return err
	case remaining == 0:
		return ErrSoldOut
	}
	row.Remaining = remaining
	return nil
}

func (r *Request) returnTicket(row *Row) error {
	if row.Remaining > 0 {
		_ = r.GetRedis().ReturnTicket(r.Sale.ID, row.Item) // if this fails too, the audit finds the ticket stranded
	}
	return nil
}
