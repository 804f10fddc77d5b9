package strategies

// ServeRead is a reader's plain read of the stock, which no strategy guards.
func ServeRead(r *Request) error {
	conn, err := r.Borrow(ReadPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)
	item := r.Sale.lowest
	if r.Cart != nil {
		item = r.Cart[0]
	}
	_, err = conn.ReadStock(r.Sale.ID, item, item, NoLock)
	return err
}
