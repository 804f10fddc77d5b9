package strategies

import "time"

// App is what the app instance that serves a request offers to a strategy.
// Every blocking call fails once the instance has crashed or the run has stopped.
type App interface {
	Clock
	Observer

	// Borrow queues for a connection, at most pool-timeout.
	Borrow(Pool) (Conn, error)
	Return(Conn)
	Lock(Mutex) error
	Unlock(Mutex)
	GetRedis() Redis
	// Subscribe shares the instance's one subscription to the channel, and returns once Redis has confirmed it.
	Subscribe(channel Channel, wait time.Duration) (Subscription, error)
}

// Clock is time and randomness.
type Clock interface {
	Now() time.Duration
	Sleep(Phase, time.Duration) error
	// Work spends the time between reading and writing.
	Work() error
	// RunPeriodically runs tick in the background until it returns false or stop is called.
	RunPeriodically(period time.Duration, tick func(Redis) bool) (stop func())
	// DrawUniform draws from [0, 1).
	DrawUniform() float64
}

// Observer records what only the strategy knows. It never changes the outcome.
type Observer interface {
	Record(Event)
}

// Event is something that a strategy reports.
type Event uint8

// The events.
const (
	Retried     Event = iota
	Conflicted        // a version check failed
	Locked            // a lock outside the database is held
	Unlocking         // it is about to be released
	LeaseLost         // the release found that the lease had run out
	RowTaken          // from here to the end of the transaction, only one buyer of this row can succeed
	ItemVisited       // a step on the current item of a cart has ended
	ItemFailed        // the same, and it has failed the attempt
)

// Phase is what a request is spending its time on.
type Phase uint8

// The phases.
const (
	InAdmissionQueue Phase = iota
	InPoolQueue
	WaitingForLock
	BackingOff
	Working
	OnNetwork

	PhaseCount = iota
)

func (p Phase) String() string {
	return [PhaseCount]string{"door", "pool", "lock", "backoff", "work", "network"}[p]
}

// Pool names one of an instance's connection pools.
type Pool uint8

// The pools.
const (
	MainPool Pool = iota
	LockPool
	ReadPool

	PoolCount = iota
)

// Mutex names an in-process lock.
type Mutex struct {
	Scope MutexScope
	Key   int64
}

// MutexScope is what shares a mutex.
type MutexScope uint8

// The scopes.
const (
	InstanceMutex MutexScope = iota // one for each sale and key on each instance
	WriterMutex                     // one for the whole lane
)

// Subscription is a reference to an instance's subscription to one channel.
type Subscription interface {
	// Wait returns after a message or the timeout. Each message wakes one waiter of the instance.
	Wait(timeout time.Duration) error
	Close()
}
