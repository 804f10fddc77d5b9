package strategies

var atomicUpdate = Strategy{
	Name:        "atomic",
	Workload:    Tickets,
	Summary:     "work first, then one conditional UPDATE",
	Guarantees:  "exact stock, with the row locked only from the update to the commit",
	Assumes:     "the work does not depend on the read, and can be wasted if no ticket is left",
	Breaks:      "when the work needs the stock it read; one row still allows only one commit at a time",
	SafeBecause: "the UPDATE itself checks that a ticket is left",
	Traits:      RowLocks,
	Serve: func(r *Request) error {
		return r.retry(func() error { return r.runSale(r.workThenDecrement) })
	},
}

func (r *Request) workThenDecrement(conn Conn) error {
	if err := r.Work(); err != nil {
		return err
	}
	if err := r.tryCandidates(func() error { return r.decrementStock(conn) }); err != nil {
		return err
	}
	if r.Sale.hasSeats() {
		r.rows[0].Remaining = 1 // a counter's stays unknown, because it was never read
	}
	return r.insertOrders(conn, false)
}

func (r *Request) decrementStock(conn Conn) error {
	return r.forEachItem(func(row *Row) error {
		err := r.writeStock(conn, Write{Kind: Decrement, Read: *row})
		if err == nil {
			r.Record(RowTaken)
		}
		return err
	})
}
