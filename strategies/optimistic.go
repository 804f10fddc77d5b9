package strategies

import "cmp"

var optimistic = Strategy{
	Name:        "optimistic",
	Workload:    Tickets,
	Summary:     "write only if the version is unchanged, else retry",
	Guarantees:  "exact stock, with no lock held during the work",
	Assumes:     "conflicts are rare, and the work is safe to repeat",
	Breaks:      "on a hot row: one attempt in each round wins, and the others use up their retries",
	SafeBecause: "a write counts only if the version is unchanged",
	Traits:      Retries | RowLocks,
	Mistakes:    []Mistake{RetryInTransaction, InsertBeforeUpdate},
	Serve: func(r *Request) error {
		if r.Mistake == RetryInTransaction {
			return retryInsideTransaction(r)
		}
		return r.retry(func() error { return r.runPurchase(NoLock, IfVersion) })
	},
}

func retryInsideTransaction(r *Request) error {
	return r.runSale(func(conn Conn) error {
		var abortErr error // an aborted transaction has ended, so a loop inside it cannot try again
		err := r.retry(func() (err error) {
			if err = r.findStock(conn, NoLock); err == nil {
				err = r.workAndWrite(conn, IfVersion)
			}
			if IsAborted(err) {
				abortErr, err = err, nil
			}
			return err
		})
		return cmp.Or(abortErr, err)
	})
}
