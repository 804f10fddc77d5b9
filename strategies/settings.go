package strategies

import "time"

// Settings are the parameters that strategies read. They may change between any two blocking calls.
type Settings struct {
	Backoff    time.Duration
	MinBackoff time.Duration
	Jitter     Jitter
	Retries    int
	WaitTime   time.Duration
	LeaseTime  time.Duration // 0 turns the watchdog on
	Prep       time.Duration
	Fetch      time.Duration
	Stock      Stock
	Pick       Pick
	LockOrder  LockOrder
	Precheck   Precheck
	Mistake    Mistake
	// ScriptValues has a value for each parameter that a script declares.
	ScriptValues [MaxScriptValues]int64
}

// Workload is the kind of job that requests do: a BuiltinWorkload, or a user's script. It is comparable.
type Workload interface {
	String() string
}

// BuiltinWorkload names a workload whose strategies are in this package.
type BuiltinWorkload string

// The built-in workloads.
const (
	Tickets BuiltinWorkload = "tickets"
	Import  BuiltinWorkload = "import"
)

func (w BuiltinWorkload) String() string { return string(w) }

// Stock is how a sale's tickets are stored.
type Stock string

// The kinds of stock.
const (
	Counter Stock = "counter"
	Seats   Stock = "seats"
)

// Pick is which free seat a buyer asks for.
type Pick string

// The ways to pick a seat.
const (
	First  Pick = "first"
	Random Pick = "random"
)

// LockOrder is the order in which a purchase locks the items of its cart.
type LockOrder string

// The lock orders. Unsorted is that in which the buyer chose the items.
const (
	Sorted   LockOrder = "sorted"
	Unsorted LockOrder = "unsorted"
)

// Precheck is whether an unlocked read precedes the purchase.
type Precheck string

// The values of Precheck.
const (
	PrecheckOff Precheck = "off"
	PrecheckOn  Precheck = "on"
)

// Mistake is a well-known bug, switched on purpose.
type Mistake string

// The mistakes.
const (
	NoMistake          Mistake = "none"
	UnlockBeforeCommit Mistake = "unlock-before-commit"
	RetryInTransaction Mistake = "retry-in-transaction"
	SharedLockPool     Mistake = "shared-lock-pool"
	InsertBeforeUpdate Mistake = "insert-before-update"
	UnlockAnyOwner     Mistake = "unlock-any-owner"
	IgnoreLockResult   Mistake = "ignore-lock-result"
)

// Explain says what the mistake is and what comes of it.
func (m Mistake) Explain() string {
	return map[Mistake]string{
		UnlockBeforeCommit: "the lock is released before the commit, so the next holder reads the old stock",
		RetryInTransaction: "the retry loop sits inside the transaction, so at repeatable read it rereads the same snapshot",
		SharedLockPool:     "waiters for the lock fill the pool that the holder needs for its transaction",
		InsertBeforeUpdate: "the order's foreign key takes a shared lock on the stock row, and two updates then deadlock",
		UnlockAnyOwner:     "release deletes the key whoever owns it, so a late holder frees its successor's lock",
		IgnoreLockResult:   "the code goes on after tryLock has returned false, so a buyer whose wait times out works without the lock",
	}[m]
}
