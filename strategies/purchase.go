package strategies

import "errors"

// runPurchase is the transaction that most strategies share: prep, read, work, write, order.
func (r *Request) runPurchase(lock RowLock, kind WriteKind) error {
	return r.runSale(func(conn Conn) error {
		if err := r.findStock(conn, lock); err != nil {
			return err
		}
		return r.workAndWrite(conn, kind)
	})
}

// runUnguardedPurchase relies on whatever lock the caller holds.
func (r *Request) runUnguardedPurchase() error { return r.runPurchase(NoLock, Overwrite) }

// runSale runs prep and take in a transaction. take leaves in r.rows the stock that it sold from, as it read it.
func (r *Request) runSale(take func(Conn) error) error {
	err := r.runTransaction(func(conn Conn) error {
		if err := r.Sleep(Working, r.Prep); err != nil {
			return err
		}
		return take(conn)
	})
	for _, row := range r.rows {
		if err == nil && row.Remaining == 1 {
			r.TookLast = !r.Sale.markSold(row.Item)
		}
	}
	return err
}

// findStock reads the row of each item, or that of a free seat.
func (r *Request) findStock(conn Conn, lock RowLock) error {
	switch sale := r.Sale; {
	case sale.hasSeats() && r.Pick == First:
		return r.takeRow(conn, &r.rows[0], r.lowestSeat, sale.tickets, lock)
	case sale.hasSeats() && lock == SkipLocked:
		return r.takeRow(conn, &r.rows[0], sale.pickCandidate(Random, r.App), sale.tickets, lock)
	}
	return r.tryCandidates(func() error { return r.readStock(conn, lock) })
}

func (r *Request) readStock(conn Conn, lock RowLock) error {
	return r.forEachItem(func(row *Row) error { return r.takeRow(conn, row, row.Item, row.Item, lock) })
}

// takeRow is readRange for the row that the purchase will write.
func (r *Request) takeRow(conn Conn, row *Row, from, to int, lock RowLock) error {
	err := r.readRange(conn, row, from, to, lock)
	if err == nil {
		r.Record(RowTaken)
	}
	return err
}

// readRange sets row to the first among the items from..to that has a ticket left.
func (r *Request) readRange(conn Conn, row *Row, from, to int, lock RowLock) error {
	found, err := conn.ReadStock(r.Sale.ID, from, to, lock)
	switch {
	case err != nil:
		return err
	case found.Remaining <= 0:
		return ErrSoldOut
	}
	*row = found
	return nil
}

// tryCandidates runs try on one seat after another for as long as it finds them sold. Without seats it runs try once.
func (r *Request) tryCandidates(try func() error) error {
	if !r.Sale.hasSeats() {
		return try()
	}
	for {
		seat := r.Sale.pickCandidate(r.Pick, r.App)
		r.rows[0] = Row{Item: seat}
		if err := try(); !errors.Is(err, ErrSoldOut) || !r.Sale.markSold(seat) {
			return err
		}
	}
}

// workAndWrite is everything between the reads and the commit.
func (r *Request) workAndWrite(conn Conn, kind WriteKind) error {
	if err := r.Work(); err != nil {
		return err
	}
	insertsFirst := kind == IfVersion && r.Mistake == InsertBeforeUpdate
	if insertsFirst {
		if err := r.insertOrders(conn, true); err != nil {
			return err
		}
	}
	err := r.forEachItem(func(row *Row) error {
		write := Write{Kind: kind, Read: *row}
		if kind == IfToken {
			write.Token = r.fencingToken
		}
		return r.writeStock(conn, write)
	})
	if err != nil || insertsFirst {
		return err
	}
	return r.insertOrders(conn, false)
}

// insertOrders stores a row for each item.
func (r *Request) insertOrders(conn Conn, hasForeignKey bool) error {
	return r.forEachItem(func(row *Row) error {
		return conn.InsertOrder(r.Sale.ID, Order{ID: r.ID, Item: row.Item, ForeignKey: hasForeignKey})
	})
}

// writeStock turns a condition that did not match into what it means.
func (r *Request) writeStock(conn Conn, write Write) error {
	matched, err := conn.WriteStock(r.Sale.ID, write)
	switch {
	case matched || err != nil:
		return err
	case write.Kind == IfVersion:
		r.Record(Conflicted)
		return ErrConflict
	case write.Kind == Decrement:
		return ErrSoldOut
	default:
		return Fenced
	}
}
