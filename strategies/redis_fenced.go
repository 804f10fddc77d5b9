package strategies

var redisFenced = Strategy{
	Name:        "redis-fenced",
	Workload:    Tickets,
	Summary:     "Redisson's fenced lock, with the token checked by the database",
	Guarantees:  "exact stock even when a lease runs out or the key is lost",
	Assumes:     "every writer checks the token; it costs one more commit",
	Breaks:      "when most holders outlast their lease: each is fenced off by the next, and little sells",
	SafeBecause: "the database refuses a write with a stale token",
	Traits:      OneLock | WaitsForLock | Leases | UsesRedis,
	Mistakes:    []Mistake{UnlockBeforeCommit},
	Serve: withRetry(func(r *Request) error {
		return r.runWithLock(acquireFencedLock, func() error { return r.tryCandidates(r.runFencedPurchase) })
	}),
	acquire: acquireFencedLock,
}

func acquireFencedLock(r *Request, key int64) error {
	return r.acquireLease(r.newLockRequest(FencedLock, key))
}

// runFencedPurchase commits the token before it reads. Checking only at the write would
// let two holders read the same stock and then write in the order of their tokens.
func (r *Request) runFencedPurchase() error {
	if err := r.stampToken(); err != nil {
		return err
	}
	return r.runSale(func(conn Conn) error {
		if err := r.readStock(conn, NoLock); err != nil {
			return err
		}
		return r.workAndWrite(conn, IfToken)
	})
}

// stampToken uses one token for the whole cart. A sale's locks share their counter, so that token is newer than any earlier holder's.
func (r *Request) stampToken() error {
	conn, err := r.Borrow(MainPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)
	return r.forEachItem(func(row *Row) error {
		return r.writeStock(conn, Write{Kind: StampToken, Read: Row{Item: row.Item}, Token: r.fencingToken})
	})
}
