package strategies

var pessimistic = Strategy{
	Name:        "pessimistic",
	Workload:    Tickets,
	Summary:     "SELECT … FOR UPDATE",
	Guarantees:  "exact stock on any number of instances; a crash frees the lock at once",
	Assumes:     "the work is short, because every waiter holds a connection",
	Breaks:      "when waiters fill the pool: everything else that needs a connection queues behind them",
	SafeBecause: "the row is locked from the read to the commit",
	Traits:      RowLocks,
	Serve: func(r *Request) error {
		return r.retry(func() error { return r.runPurchase(ForUpdate, Overwrite) })
	},
}
