package strategies

var redisPubSub = Strategy{
	Name:       "redis-pubsub",
	Workload:   Tickets,
	Summary:    "Redisson's tryLock(waitTime, leaseTime): sleep until a release is announced",
	Guarantees: "exact stock while every holder finishes within its lease, with little load on Redis",
	Assumes:    "the lease outlasts the work, and Redis keeps the key",
	Breaks:     "when a lease runs out or the key is lost; newcomers overtake waiters, who then time out",
	Traits:     OneLock | WaitsForLock | Leases | UsesRedis | BlindWrite,
	Mistakes:   []Mistake{UnlockBeforeCommit, IgnoreLockResult},
	Serve:      serveUnderLock(acquirePubSubLock),
	acquire:    acquirePubSubLock,
}

func acquirePubSubLock(r *Request, key int64) error {
	return r.acquireLease(r.newLockRequest(PubSubLock, key))
}

func (r *Request) acquireLease(lockRequest LockRequest, watched bool) error {
	acquired, err := r.tryLock(lockRequest)
	if err == nil {
		r.fencingToken = acquired.Token
		r.addLease(lockRequest, watched)
	}
	return err
}

// tryLock follows Redisson's RLock.tryLock. Every step is charged to the wait.
func (r *Request) tryLock(lockRequest LockRequest) (AcquireResult, error) {
	deadline := r.Now() + lockRequest.Wait
	acquired, err := r.GetRedis().Acquire(lockRequest)
	if acquired.Held || err != nil {
		return acquired, err
	}
	if r.Now() >= deadline {
		return acquired, WaitTimeout
	}

	releases, err := r.Subscribe(lockRequest.GetChannel(), deadline-r.Now())
	if err != nil {
		return acquired, err
	}
	defer releases.Close()

	// The first try in this loop covers a release that came before the subscription.
	// There is no last try once the time is up.
	for r.Now() < deadline {
		if acquired, err = r.GetRedis().Acquire(lockRequest); acquired.Held || err != nil {
			return acquired, err
		}
		// Expiry announces nothing, so a waiter also wakes when the lease is due to end.
		wait := deadline - r.Now()
		if acquired.TTL >= 0 {
			wait = min(wait, acquired.TTL)
		}
		if err := releases.Wait(wait); err != nil {
			return acquired, err
		}
	}
	return acquired, WaitTimeout
}
