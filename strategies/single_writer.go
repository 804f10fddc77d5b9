package strategies

var singleWriter = Strategy{
	Name:       "single-writer",
	Workload:   Import,
	Summary:    "fetch in parallel, store from one place",
	Guarantees: "no deadlock, and each page stored whole",
	Assumes:    "fetching is the slow part, and nothing else writes to the table",
	Breaks:     "when pages arrive faster than one connection can store them",
	Traits:     OneLock,
	Serve: fetchThen(func(r *Request) error {
		return r.runWithLock(acquireWriterMutex, func() error { return r.storeKeys(r.Page, Ignore) })
	}),
}

func acquireWriterMutex(r *Request, _ int64) error { return r.acquireMutex(Mutex{Scope: WriterMutex}) }
