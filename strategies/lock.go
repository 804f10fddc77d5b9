package strategies

import (
	"errors"
	"slices"
)

// heldLock is a lock outside the database's transactions.
type heldLock struct {
	key  int64
	lock interface{ release(*Request) }
}

// FindLock returns the strategy with a name, if it is a lock that Request.AcquireLock can take; otherwise nil.
func FindLock(name string) *Strategy {
	all := ListAll()
	if index := slices.IndexFunc(all, func(s *Strategy) bool { return s.Name == name && s.acquire != nil }); index >= 0 {
		return all[index]
	}
	return nil
}

// AcquireLock takes the lock of a strategy from FindLock on a key. A busy spin lock returns ErrConflict.
func (r *Request) AcquireLock(strategy *Strategy, key int64) error { return strategy.acquire(r, key) }

// ReleaseLock releases the most recent lock that the request holds, if there is one.
func (r *Request) ReleaseLock() {
	if r.unlock(); len(r.heldLocks) == 0 {
		r.returnLockConn()
	}
}

// GetLockKey returns the key of the most recent lock that the request holds, or 0.
func (r *Request) GetLockKey() int64 {
	if len(r.heldLocks) == 0 {
		return 0
	}
	return r.heldLocks[len(r.heldLocks)-1].key
}

// CountLocks returns the number of locks that the request holds.
func (r *Request) CountLocks() int { return len(r.heldLocks) }

// serveUnderLock returns a strategy that guards the purchase with the lock that acquire takes.
func serveUnderLock(acquire func(*Request, int64) error) func(*Request) error {
	return withRetry(func(r *Request) error { return r.runWithLock(acquire, r.runUnguardedPurchase) })
}

// runWithLock runs body under the locks that acquire takes: one for each item of the cart, or else one on key 0.
func (r *Request) runWithLock(acquire func(*Request, int64) error, body func() error) error {
	defer r.returnLockConn()
	defer r.unlockAll()
	if err := r.forEachItem(func(*Row) error {
		key := int64(r.currentItem)
		err := acquire(r, key)
		if r.Mistake == IgnoreLockResult && errors.Is(err, WaitTimeout) {
			r.addLock(heldLock{key, assumedLock{}})
			return nil
		}
		return err
	}); err != nil {
		return err
	}
	return body()
}

// assumedLock is a lock that the request was refused, and proceeds as if it held.
type assumedLock struct{}

func (assumedLock) release(*Request) {}

func (r *Request) unlockAll() {
	for len(r.heldLocks) > 0 {
		r.unlock()
	}
}

// addLock registers a lock that has just been acquired.
func (r *Request) addLock(held heldLock) {
	if r.heldLocks == nil {
		r.heldLocks = r.firstLock[:0]
	}
	r.heldLocks = append(r.heldLocks, held)
	r.Record(Locked)
}

func (r *Request) unlock() {
	if last := len(r.heldLocks) - 1; last >= 0 {
		r.Record(Unlocking)
		held := r.heldLocks[last]
		r.heldLocks = r.heldLocks[:last]
		held.lock.release(r)
	}
}
