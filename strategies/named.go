package strategies

import "cmp"

var named = Strategy{
	Name:        "named",
	Workload:    Tickets,
	Summary:     "GET_LOCK or an advisory lock, on a pinned connection from a pool of its own",
	Guarantees:  "exact stock on any number of instances; a crash frees the lock at once",
	Assumes:     "a second pool for the locks, and one database server",
	Breaks:      "if the lock's connection drops while its holder works on, or if locks share the main pool",
	SafeBecause: "one database lock guards every purchase",
	Traits:      OneLock | WaitsForLock | UsesLockPool | BlindWrite,
	Mistakes:    []Mistake{UnlockBeforeCommit, SharedLockPool, IgnoreLockResult},
	Serve:       serveUnderLock(acquireNamedLock),
	acquire:     acquireNamedLock,
}

// acquireNamedLock takes all of a request's named locks on one connection.
func acquireNamedLock(r *Request, key int64) (err error) {
	if r.lockConn == nil {
		pool := LockPool
		if r.Mistake == SharedLockPool {
			pool = MainPool
		}
		if r.lockConn, err = r.Borrow(pool); err != nil {
			return err
		}
	}
	held, err := r.lockConn.GetLock(r.Sale.ID, key, r.WaitTime)
	if held && err == nil {
		r.addLock(heldLock{key, namedLock(key)})
		return nil
	}
	if len(r.heldLocks) == 0 {
		r.returnLockConn()
	}
	return cmp.Or[error](err, WaitTimeout)
}

func (r *Request) returnLockConn() {
	if r.lockConn != nil {
		r.Return(r.lockConn)
		r.lockConn = nil
	}
}

// namedLock is the key of a named lock that is held.
type namedLock int64

func (key namedLock) release(r *Request) {
	// A connection that fails is discarded, and its locks go with it.
	_ = r.lockConn.ReleaseLock(r.Sale.ID, int64(key))
}
