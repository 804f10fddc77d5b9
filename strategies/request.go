package strategies

import "errors"

// Request is one buyer's request as a strategy sees it.
type Request struct {
	App
	*Settings
	Sale *Sale
	// ID is unique in the lane. It names the order and the lock's owner.
	ID int64
	// Cart holds the distinct items to buy, as the buyer chose them. It is nil in a sale of one item.
	Cart []int
	// Page holds the keys to store, in an import.
	Page []int
	// Script is the SQL to run, in a script's lane.
	Script Script
	// Client is the index of the user who sent the request. It is negative under open load, which has no users.
	Client int

	// TookLast is set when the purchase is known to have emptied the stock of an item.
	TookLast bool

	lowestSeat   int         // as the transaction began, so that its snapshot cannot know of a lower one
	commitSent   bool        // after this, an error does not prove that nothing was stored
	heldLocks    []heldLock  // in order of acquisition
	firstLock    [1]heldLock // the storage of heldLocks, so that one lock allocates nothing
	lockConn     Conn        // holds the named locks
	fencingToken int64       // the newest among its locks
	rows         []Row       // one for each item, in locking order
	firstRow     [1]Row      // the storage of rows, so that one item allocates nothing
	currentItem  int
}

// runTransaction runs body in a transaction on a pooled connection.
func (r *Request) runTransaction(body func(Conn) error) error {
	conn, err := r.Borrow(MainPool)
	if err != nil {
		return err
	}
	defer r.Return(conn)

	r.lowestSeat = r.Sale.lowest
	if err := conn.Begin(); err != nil {
		return err
	}
	if err := body(conn); err != nil {
		// A lock timeout undoes only its statement, so every failure is rolled back.
		// If that fails too the connection is discarded, which has the same effect.
		_ = conn.Rollback()
		return err
	}
	if r.Mistake == UnlockBeforeCommit {
		r.unlockAll()
	}
	r.commitSent = true
	return conn.Commit()
}

// IsAborted reports whether the server rolled the transaction back because of another one, so that a new attempt can succeed.
func IsAborted(err error) bool {
	return errors.Is(err, Deadlock) || errors.Is(err, SerializationFailure)
}

// withRetry makes a strategy that starts again, lock included, after a conflict or an aborted transaction.
func withRetry(attempt func(*Request) error) func(*Request) error {
	return func(r *Request) error { return r.retry(func() error { return attempt(r) }) }
}

// retry repeats an attempt that had a conflict or was aborted, sleeping in between.
func (r *Request) retry(attempt func() error) error {
	var backoff Backoff
	for retried := 0; ; retried++ {
		err := attempt()
		isConflict := errors.Is(err, ErrConflict)
		switch {
		case !isConflict && !IsAborted(err):
			return err
		case retried >= r.Retries && isConflict:
			return RetriesExhausted
		case retried >= r.Retries:
			return err
		}
		if err := r.Sleep(BackingOff, backoff.NextDelay(r.Settings, r.DrawUniform())); err != nil {
			return err
		}
		r.Record(Retried)
	}
}
