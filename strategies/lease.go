package strategies

import "time"

// WatchdogLease is Redisson's lockWatchdogTimeout. The watchdog renews it every third of that.
const WatchdogLease = 30 * time.Second

// lease is a Redis lock that is held.
type lease struct {
	lockRequest  LockRequest
	stopWatchdog func()
}

// newLockRequest returns the request's LockRequest, and whether a watchdog is to keep it alive.
func (r *Request) newLockRequest(kind LockKind, key int64) (lockRequest LockRequest, watched bool) {
	lockRequest = LockRequest{
		Kind:  kind,
		Sale:  r.Sale.ID,
		Key:   key,
		Owner: r.ID,
		Lease: r.LeaseTime.Truncate(time.Millisecond),
		Wait:  r.WaitTime.Truncate(time.Millisecond),
	}
	if r.LeaseTime == 0 {
		lockRequest.Lease = WatchdogLease
	}
	return lockRequest, r.LeaseTime == 0
}

// addLease registers a Redis lock that has just been granted.
func (r *Request) addLease(lockRequest LockRequest, watched bool) {
	held := &lease{lockRequest: lockRequest}
	if watched {
		held.stopWatchdog = r.RunPeriodically(WatchdogLease/3, func(redis Redis) bool {
			stillOurs, err := redis.Renew(held.lockRequest)
			return stillOurs || err != nil
		})
	}
	r.addLock(heldLock{lockRequest.Key, held})
}

// release ignores errors: the purchase stands either way, and the lease frees the lock.
func (l *lease) release(r *Request) {
	if l.stopWatchdog != nil {
		l.stopWatchdog()
	}
	if r.Mistake == UnlockAnyOwner && l.lockRequest.Kind == PlainLock {
		_ = r.GetRedis().DeleteLock(l.lockRequest.Sale, l.lockRequest.Key)
		return
	}
	if stillOurs, err := r.GetRedis().Release(l.lockRequest); err == nil && !stillOurs {
		r.Record(LeaseLost)
	}
}
