package strategies

var rowByRow = Strategy{
	Name:       "row-by-row",
	Workload:   Import,
	Summary:    "INSERT IGNORE, a transaction for each row",
	Guarantees: "no deadlock between pages, since no transaction holds one row while it waits for another",
	Assumes:    "half a page may be visible, and a commit for each row is affordable",
	Breaks:     "when commits are slow, or a page must be stored whole or not at all",
	Traits:     Retries,
	Serve:      fetchThen(storeRowByRow),
}

func storeRowByRow(r *Request) error {
	conn, err := r.Borrow(MainPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)
	for _, key := range r.Page {
		if err := r.retry(func() error { return conn.StoreKey(r.Sale.ID, key, Ignore) }); err != nil {
			return err
		}
	}
	return nil
}
