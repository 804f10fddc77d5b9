package strategies

import "time"

// Redis is an instance's Redis client. Each call is one command or script.
type Redis interface {
	Acquire(LockRequest) (AcquireResult, error)
	// Release and Renew report whether the request's owner still held the lock.
	Release(LockRequest) (bool, error)
	Renew(LockRequest) (bool, error)
	// LeaveQueue takes a waiter out of a fair lock's queue.
	LeaveQueue(LockRequest) error
	// DeleteLock frees the lock whoever holds it, and publishes nothing.
	DeleteLock(sale SaleID, key int64) error

	// TakeTicket returns how many tickets the item had before it took one; 0 is sold out.
	TakeTicket(sale SaleID, item int) (int, error)
	ReturnTicket(sale SaleID, item int) error
}

// LockKind is the data and scripts behind a Redis lock.
type LockKind uint8

// The kinds of Redis lock.
const (
	PlainLock  LockKind = iota // a string set if absent; its release is silent
	PubSubLock                 // Redisson's RLock: a hash, and a message on release
	FencedLock                 // the same, with a token that grows at each acquire
	FairLock                   // the same, with a queue; only its head is notified of a release
)

// LockRequest is one owner's claim on one of a sale's locks. Its times are whole milliseconds.
type LockRequest struct {
	Kind  LockKind
	Sale  SaleID
	Key   int64
	Owner int64
	Lease time.Duration
	Wait  time.Duration
}

// AcquireResult is the answer to Acquire.
type AcquireResult struct {
	Held  bool
	Token int64
	// TTL is how long to wait before trying again if no message comes; negative if unknown.
	TTL time.Duration
}

// Channel is where a lock's releases are announced. Owner is 0 unless the lock is fair.
type Channel struct {
	Sale  SaleID
	Key   int64
	Owner int64
}

// GetChannel returns where this request's owner is notified of releases.
func (c LockRequest) GetChannel() Channel {
	if c.Kind == FairLock {
		return Channel{c.Sale, c.Key, c.Owner}
	}
	return Channel{Sale: c.Sale, Key: c.Key}
}
