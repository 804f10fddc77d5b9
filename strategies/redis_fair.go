package strategies

import "errors"

var redisFair = Strategy{
	Name:       "redis-fair",
	Workload:   Tickets,
	Summary:    "Redisson's fair lock: a queue in Redis, served in order",
	Guarantees: "exact stock while every holder finishes within its lease; no newcomer overtakes the queue",
	Assumes:    "the lease outlasts the work, and waitTime outlasts the queue",
	Breaks:     "when a lease runs out or the key is lost; a waiter that dies or times out at the head holds up the queue",
	Traits:     OneLock | WaitsForLock | Leases | UsesRedis | BlindWrite,
	Mistakes:   []Mistake{UnlockBeforeCommit, IgnoreLockResult},
	Serve:      serveUnderLock(acquireFairLock),
	acquire:    acquireFairLock,
}

func acquireFairLock(r *Request, key int64) error {
	lockRequest, watched := r.newLockRequest(FairLock, key)
	err := r.acquireLease(lockRequest, watched)
	if errors.Is(err, WaitTimeout) {
		// If this fails, the queue entry expires by itself.
		_ = r.GetRedis().LeaveQueue(lockRequest)
	}
	return err
}
