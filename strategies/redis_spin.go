package strategies

var redisSpin = Strategy{
	Name:       "redis-spin",
	Workload:   Tickets,
	Summary:    "SET NX PX, sleep and try again; release checks the owner",
	Guarantees: "exact stock while every holder finishes within its lease",
	Assumes:    "the lease outlasts the work, and Redis keeps the key",
	Breaks:     "when a lease runs out or the key is lost; under load, sleepers starve while newcomers take the lock",
	Traits:     OneLock | Retries | Leases | UsesRedis | BlindWrite,
	Mistakes:   []Mistake{UnlockBeforeCommit, UnlockAnyOwner},
	Serve:      serveUnderLock(acquireSpinLock),
	acquire:    acquireSpinLock,
}

func acquireSpinLock(r *Request, key int64) error {
	lockRequest, watched := r.newLockRequest(PlainLock, key)
	acquired, err := r.GetRedis().Acquire(lockRequest)
	if err != nil {
		return err
	}
	if !acquired.Held {
		return ErrConflict
	}
	r.addLease(lockRequest, watched)
	return nil
}
