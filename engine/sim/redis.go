package sim

import (
	"time"

	"lockscope/strategies"
)

// missingKeyTTL is PTTL's reply for a key that does not exist.
const missingKeyTTL = -2 * time.Millisecond

// redis is a single-threaded server with keys that expire, and pub/sub.
type redis struct {
	runtime     *simRuntime
	sales       map[strategies.SaleID]*saleKeys
	cachedKeys  *saleKeys
	busyUntil   time.Duration
	subscribers []*subscriber
}

// saleKeys is the Redis state of one sale.
type saleKeys struct {
	id          strategies.SaleID
	token       int64
	stock       int
	itemStocks  map[int]int // of the items that have been taken; the others have stock
	defaultLock redisLock   // of key 0
	locks       map[int64]*redisLock
}

// redisLock is the Redis state of one lock.
type redisLock struct {
	sale       *saleKeys
	owner      int64         // 0 if the lock's key is absent
	expiresAt  time.Duration // the last millisecond in which it exists
	acquiredAt time.Duration // when the owner acquired the lock
	queue      fairQueue
}

// getClock returns Redis's time, which has millisecond resolution.
func (r *redis) getClock() time.Duration { return r.runtime.now.Truncate(time.Millisecond) }

// sendCommand sleeps until the server's single thread executes the command.
func (r *redis) sendCommand(sale strategies.SaleID, kind callKind) (keys *saleKeys, reply time.Duration) {
	rt := r.runtime
	call := rt.sampleLatency(kind, rt.now)
	r.busyUntil = max(r.busyUntil, rt.now) + rt.costs[kind].cpuLoad
	call.request = max(call.request, r.busyUntil-rt.now)
	rt.transmit(kind, call.request)
	reply = call.response + rt.networkDelay

	if r.cachedKeys == nil || r.cachedKeys.id != sale {
		if r.cachedKeys = r.sales[sale]; r.cachedKeys == nil {
			return &saleKeys{}, reply // a watchdog's renewal can outlive its sale
		}
	}
	return r.cachedKeys, reply
}

// sendLockCommand is sendCommand for one of the sale's locks.
func (r *redis) sendLockCommand(id strategies.SaleID, key int64, kind callKind) (*redisLock, time.Duration) {
	sale, reply := r.sendCommand(id, kind)
	keys := &sale.defaultLock
	if key != 0 {
		keys = getOrCreate(&sale.locks, key)
	}
	if keys.sale = sale; r.getClock() > keys.expiresAt {
		keys.owner = 0
	}
	return keys, reply
}

// getOrCreate returns the entry of a lock key, which is the zero value at first.
func getOrCreate[T redisLock | lock | postgresLock](entries *map[int64]*T, key int64) *T {
	if *entries == nil {
		*entries = map[int64]*T{}
	}
	if (*entries)[key] == nil {
		(*entries)[key] = new(T)
	}
	return (*entries)[key]
}

// chargeQueueSteps adds a script's queue iterations to the server's busy time, and returns the added reply delay.
func (r *redis) chargeQueueSteps(steps int) time.Duration {
	cpu := time.Duration(steps) * r.runtime.redisStep
	r.busyUntil = max(r.busyUntil, r.runtime.now) + cpu
	return cpu
}

func (r *redis) getTTL(keys *redisLock) time.Duration {
	if keys.owner == 0 {
		return missingKeyTTL
	}
	return keys.expiresAt - r.getClock()
}

func (r *redis) Acquire(request strategies.LockRequest) (result strategies.AcquireResult, _ error) {
	kind := redisScriptCall
	if request.Kind == strategies.PlainLock {
		kind = redisCommandCall
	}
	keys, reply := r.sendLockCommand(request.Sale, request.Key, kind)
	result = strategies.AcquireResult{Held: keys.owner == 0, TTL: r.getTTL(keys)}
	if request.Kind == strategies.FairLock {
		var steps int
		result, steps = keys.queue.acquire(request, result, r.getClock())
		reply += r.chargeQueueSteps(steps)
	}
	switch {
	case result.Held:
		keys.owner, keys.acquiredAt, keys.expiresAt, result.TTL = request.Owner, r.runtime.now, r.getClock()+request.Lease, 0
		if request.Kind == strategies.FencedLock {
			keys.sale.token++
			result.Token = keys.sale.token
		}
	case result.TTL == 0 && r.runtime.params.RTT == 0:
		result.TTL = time.Millisecond // with rtt=0 a waiter would retry in an infinite loop
	}
	r.runtime.sleepFor(reply)
	return result, nil
}

func (r *redis) Release(request strategies.LockRequest) (bool, error) {
	keys, reply := r.sendLockCommand(request.Sale, request.Key, redisScriptCall)
	held := keys.owner == request.Owner
	if held {
		keys.owner = 0
	}
	switch request.Kind {
	case strategies.PlainLock:
	case strategies.FairLock:
		if next := keys.queue.getHead(r.getClock()); next != nil && keys.owner == 0 {
			reply = r.publish(strategies.Channel{Sale: request.Sale, Key: request.Key, Owner: next.owner}, keys.acquiredAt, reply)
		}
	default:
		if held {
			reply = r.publish(request.GetChannel(), keys.acquiredAt, reply)
		}
	}
	r.runtime.sleepFor(reply)
	return held, nil
}

func (r *redis) Renew(request strategies.LockRequest) (bool, error) {
	keys, reply := r.sendLockCommand(request.Sale, request.Key, redisScriptCall)
	held := keys.owner == request.Owner
	if held {
		keys.expiresAt = r.getClock() + request.Lease
	}
	r.runtime.sleepFor(reply)
	return held, nil
}

func (r *redis) LeaveQueue(request strategies.LockRequest) error {
	keys, reply := r.sendLockCommand(request.Sale, request.Key, redisScriptCall)
	r.runtime.sleepFor(reply + r.chargeQueueSteps(keys.queue.removeWaiter(request)))
	return nil
}

func (r *redis) DeleteLock(sale strategies.SaleID, key int64) error {
	keys, reply := r.sendLockCommand(sale, key, redisCommandCall)
	keys.owner = 0
	r.runtime.sleepFor(reply)
	return nil
}

// addStock returns the stock before the change, which stops at 0.
func (k *saleKeys) addStock(item, change int) int {
	before, isListed := k.itemStocks[item]
	if !isListed {
		before = k.stock
	}
	if k.itemStocks == nil {
		k.stock = max(0, before+change)
	} else {
		k.itemStocks[item] = max(0, before+change)
	}
	return before
}

func (r *redis) TakeTicket(sale strategies.SaleID, item int) (int, error) {
	keys, reply := r.sendCommand(sale, redisScriptCall)
	before := keys.addStock(item, -1)
	r.runtime.sleepFor(reply)
	return before, nil
}

func (r *redis) ReturnTicket(sale strategies.SaleID, item int) error {
	keys, reply := r.sendCommand(sale, redisCommandCall)
	keys.addStock(item, 1)
	r.runtime.sleepFor(reply)
	return nil
}
