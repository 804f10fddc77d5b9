package builtin

import (
	"time"

	"lockscope/engine/statement"
	"lockscope/strategies"
)

// redisClient makes each Redis command of a client a step.
type redisClient struct{ client *client }

func (c *client) GetRedis() strategies.Redis { return redisClient{c} }

func (r redisClient) getServer() strategies.Redis { return r.client.App.GetRedis() }

func (r redisClient) Acquire(request strategies.LockRequest) (strategies.AcquireResult, error) {
	c := r.client
	acquired, err := performCall(c, call[strategies.LockRequest, strategies.AcquireResult]{
		arguments: request,
		format: func() string {
			return statement.NewAcquire(statement.GetDisplayKeys(request.Key), request, c.clock).String()
		},
		describe: func(acquired strategies.AcquireResult) string { return statement.DescribeAcquire(request, acquired) },
		send: func() (strategies.AcquireResult, error) {
			acquired, err := r.getServer().Acquire(request)
			if err == nil {
				c.setClaim(request, acquired.Held)
			}
			return acquired, err
		},
	})
	c.spendTime(c.execution.explorer.Params.RTT) // the reply, while the lease is running
	return acquired, err
}

func (r redisClient) Release(request strategies.LockRequest) (bool, error) {
	c := r.client
	c.execution.recordUnlock(c)
	c.isReleasing = true
	return performCall(c, call[strategies.LockRequest, bool]{
		arguments: request, describe: statement.DescribeOwnership,
		format: func() string {
			return statement.NewRelease(statement.GetDisplayKeys(request.Key), request, c.clock).String()
		},
		send: func() (bool, error) {
			c.isReleasing = false
			c.removeClaim(request.Key)
			return r.getServer().Release(request)
		},
	})
}

func (r redisClient) Renew(request strategies.LockRequest) (bool, error) {
	return performCall(r.client, call[strategies.LockRequest, bool]{
		arguments: request, describe: statement.DescribeOwnership,
		format: func() string { return statement.NewRenew(statement.GetDisplayKeys(request.Key), request).String() },
		send:   func() (bool, error) { return renewingClient{r.getServer(), r.client}.Renew(request) },
	})
}

func (r redisClient) LeaveQueue(request strategies.LockRequest) error {
	return performCommand(r.client, request,
		func() string { return statement.NewLeaveQueue(statement.GetDisplayKeys(request.Key), request).String() },
		func() error { return r.getServer().LeaveQueue(request) })
}

func (r redisClient) DeleteLock(sale strategies.SaleID, key int64) error {
	r.client.execution.recordUnlock(r.client)
	return performCommand(r.client, key, func() string { return statement.NewDeleteLock(statement.GetDisplayKeys(key)).String() }, func() error {
		r.client.removeClaim(key)
		return r.getServer().DeleteLock(sale, key)
	})
}

func (r redisClient) TakeTicket(sale strategies.SaleID, item int) (int, error) {
	c := r.client
	return performCall(c, call[int, int]{
		arguments: item, describe: statement.DescribeTicket,
		format: func() string { return statement.NewTakeTicket(statement.DisplayStockKey, item).String() },
		send: func() (int, error) {
			stock, err := r.getServer().TakeTicket(sale, item)
			if stock > 0 {
				c.sale, c.execution.lastDecrementer, c.execution.lastDecrementedItem = sale, c.index, item
			}
			return stock, err
		},
	})
}

func (r redisClient) ReturnTicket(sale strategies.SaleID, item int) error {
	return performCommand(r.client, item, func() string { return statement.NewReturnTicket(statement.DisplayStockKey, item).String() }, func() error {
		r.client.execution.lastDecrementer = -1
		return r.getServer().ReturnTicket(sale, item)
	})
}

// subscription makes each wait for an unlock message a step.
type subscription struct {
	shared strategies.Subscription
	client *client
}

func (c *client) Subscribe(channel strategies.Channel, timeout time.Duration) (strategies.Subscription, error) {
	s := &subscription{client: c}
	_, err := performCall(c, call[strategies.Channel, noValue]{
		arguments: channel,
		format: func() string {
			return "SUBSCRIBE " + statement.GetDisplayKeys(channel.Key).FormatChannel(channel.Owner)
		},
		send: func() (_ noValue, err error) {
			s.shared, err = c.App.Subscribe(channel, timeout)
			return noValue{}, err
		},
	})
	if err != nil {
		return nil, err
	}
	c.subscriptionCount++
	c.spendTime(timeout) // the whole wait, during which the leases on a cart's earlier items run down
	return s, nil
}

func (s *subscription) Wait(timeout time.Duration) error {
	c := s.client
	hasTimedOut, err := performCall(c, call[time.Duration, bool]{
		arguments: timeout,
		format:    func() string { return "wait for an unlock message" },
		send: func() (bool, error) {
			c.hasTimedOut = timeout <= 0
			err := s.shared.Wait(timeout)
			return c.hasTimedOut, err
		},
		describe: func(hasTimedOut bool) string {
			if hasTimedOut {
				return "timed out"
			}
			return "message"
		},
	})
	if hasTimedOut {
		c.clock += max(0, timeout)
		if c.pollCount++; c.pollCount >= maxPolls {
			c.clock += c.execution.explorer.Params.WaitTime
		}
	}
	return err
}

func (s *subscription) Close() {
	s.client.subscriptionCount--
	s.shared.Close()
}
