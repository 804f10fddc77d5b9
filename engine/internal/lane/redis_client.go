package lane

import (
	"lockscope/engine/metrics"
	"lockscope/strategies"
)

// redisClient counts an attempt's commands. A cancelled attempt sends none, so its lock stays until it expires.
type redisClient attempt

func (a *attempt) GetRedis() strategies.Redis { return (*redisClient)(a) }

func sendCommand[T comparable](r *redisClient, send func(strategies.Redis) (T, error)) (reply T, err error) {
	a := (*attempt)(r)
	if a.cancelReason == nil {
		a.counts[metrics.RedisCalls]++
		reply, err = send(a.lane.Runtime.GetRedis())
	}
	return reply, a.checkError(err)
}

func (r *redisClient) sendWithoutReply(send func(strategies.Redis) error) error {
	_, err := sendCommand(r, func(redis strategies.Redis) (bool, error) { return true, send(redis) })
	return err
}

func (r *redisClient) Acquire(lock strategies.LockRequest) (strategies.AcquireResult, error) {
	return sendCommand(r, func(redis strategies.Redis) (strategies.AcquireResult, error) { return redis.Acquire(lock) })
}

func (r *redisClient) Release(lock strategies.LockRequest) (bool, error) {
	return sendCommand(r, func(redis strategies.Redis) (bool, error) { return redis.Release(lock) })
}

func (r *redisClient) Renew(lock strategies.LockRequest) (bool, error) {
	return sendCommand(r, func(redis strategies.Redis) (bool, error) { return redis.Renew(lock) })
}

func (r *redisClient) TakeTicket(sale strategies.SaleID, item int) (int, error) {
	return sendCommand(r, func(redis strategies.Redis) (int, error) { return redis.TakeTicket(sale, item) })
}

func (r *redisClient) LeaveQueue(lock strategies.LockRequest) error {
	return r.sendWithoutReply(func(redis strategies.Redis) error { return redis.LeaveQueue(lock) })
}

func (r *redisClient) DeleteLock(sale strategies.SaleID, key int64) error {
	return r.sendWithoutReply(func(redis strategies.Redis) error { return redis.DeleteLock(sale, key) })
}

func (r *redisClient) ReturnTicket(sale strategies.SaleID, item int) error {
	return r.sendWithoutReply(func(redis strategies.Redis) error { return redis.ReturnTicket(sale, item) })
}
