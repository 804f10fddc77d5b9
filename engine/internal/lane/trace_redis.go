package lane

import (
	"lockscope/engine/statement"
	"lockscope/strategies"
)

// tracedRedis logs the commands of an attempt.
type tracedRedis struct {
	redis strategies.Redis
	app   *tracedApp
}

func (r tracedRedis) Acquire(lock strategies.LockRequest) (strategies.AcquireResult, error) {
	e := r.app.startEvent(leaseEvent, lock.Key)
	acquired, err := r.redis.Acquire(lock)
	now := e.sent.at
	e.lease = lock.Lease
	return acquired, r.app.endEvent(e, acquired.Held, err, func(*statement.Display) (string, string) {
		return statement.NewAcquire(statement.GetDisplayKeys(lock.Key), lock, now).String(), statement.DescribeAcquire(lock, acquired)
	})
}

func (r tracedRedis) Release(lock strategies.LockRequest) (bool, error) {
	e := r.app.startEvent(unlockEvent, lock.Key)
	wasOwner, err := r.redis.Release(lock)
	now := e.sent.at
	return wasOwner, r.app.endEvent(e, wasOwner, err, func(*statement.Display) (string, string) {
		return statement.NewRelease(statement.GetDisplayKeys(lock.Key), lock, now).String(), statement.DescribeOwnership(wasOwner)
	})
}

func (r tracedRedis) Renew(lock strategies.LockRequest) (bool, error) {
	e := r.app.startEvent(leaseEvent, lock.Key)
	wasOwner, err := r.redis.Renew(lock)
	e.lease = lock.Lease
	return wasOwner, r.app.endEvent(e, wasOwner, err, func(*statement.Display) (string, string) {
		return statement.NewRenew(statement.GetDisplayKeys(lock.Key), lock).String(), statement.DescribeOwnership(wasOwner)
	})
}

func (r tracedRedis) LeaveQueue(lock strategies.LockRequest) error {
	e := r.app.startEvent(plainEvent, lock.Key)
	return r.app.endEvent(e, true, r.redis.LeaveQueue(lock), func(*statement.Display) (string, string) {
		return statement.NewLeaveQueue(statement.GetDisplayKeys(lock.Key), lock).String(), ""
	})
}

func (r tracedRedis) DeleteLock(sale strategies.SaleID, key int64) error {
	e := r.app.startEvent(unlockEvent, key)
	return r.app.endEvent(e, true, r.redis.DeleteLock(sale, key), func(*statement.Display) (string, string) {
		return statement.NewDeleteLock(statement.GetDisplayKeys(key)).String(), ""
	})
}

func (r tracedRedis) TakeTicket(sale strategies.SaleID, item int) (int, error) {
	e := r.app.startEvent(plainEvent, 0)
	remaining, err := r.redis.TakeTicket(sale, item)
	r.app.log.read = stockRead{item, remaining, e.sent.sequence}
	return remaining, r.app.endEvent(e, true, err, func(*statement.Display) (string, string) {
		return statement.NewTakeTicket(statement.DisplayStockKey, item).String(), statement.DescribeTicket(remaining)
	})
}

func (r tracedRedis) ReturnTicket(sale strategies.SaleID, item int) error {
	e := r.app.startEvent(plainEvent, 0)
	return r.app.endEvent(e, true, r.redis.ReturnTicket(sale, item), func(*statement.Display) (string, string) {
		return statement.NewReturnTicket(statement.DisplayStockKey, item).String(), ""
	})
}
