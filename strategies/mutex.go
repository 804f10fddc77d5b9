package strategies

var mutex = Strategy{
	Name:        "mutex",
	Workload:    Tickets,
	Summary:     "a lock in each app instance, like a fair ReentrantLock",
	Guarantees:  "exact stock, in order of arrival, on one instance",
	Assumes:     "a single app instance",
	Breaks:      "with a second instance: each server has its own mutex",
	SafeBecause: "one instance, so one mutex guards every purchase",
	Traits:      OneLock | PerInstance | BlindWrite,
	Mistakes:    []Mistake{UnlockBeforeCommit},
	Serve:       serveUnderLock(acquireInstanceMutex),
	acquire:     acquireInstanceMutex,
}

func acquireInstanceMutex(r *Request, key int64) error {
	return r.acquireMutex(Mutex{InstanceMutex, key})
}

func (r *Request) acquireMutex(mutex Mutex) error {
	err := r.Lock(mutex)
	if err == nil {
		r.addLock(heldLock{mutex.Key, mutex})
	}
	return err
}

func (m Mutex) release(r *Request) { r.Unlock(m) }
