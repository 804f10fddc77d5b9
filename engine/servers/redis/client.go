package redis

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/internal/scheduler"
	"lockscope/engine/statement"
	"lockscope/strategies"
)

// Client implements strategies.Redis for the tasks of one lane.
type Client struct {
	ctx        context.Context
	server     *Server
	scheduler  *scheduler.Scheduler
	saleOffset int64
	sales      map[strategies.SaleID]*saleKeys
	// subscribeErr is why a subscriber failed. It fails the next Acquire, whose wait no message would end.
	subscribeErr error
}

// NewClient adds saleOffset to each sale's ID. The server may be nil for a lane that sends no command.
func NewClient(ctx context.Context, server *Server, tasks *scheduler.Scheduler, saleOffset int64) *Client {
	return &Client{ctx, server, tasks, saleOffset, map[strategies.SaleID]*saleKeys{}, nil}
}

func (c *Client) getKeys(sale strategies.SaleID) *saleKeys {
	if c.sales[sale] == nil {
		c.sales[sale] = c.server.registerSale(c.saleOffset + int64(sale))
	}
	return c.sales[sale]
}

// sendCommand runs a command while the lane's other tasks continue.
func (c *Client) sendCommand(command func(*redis.Client) error) error {
	return c.server.wrapError(c.scheduler.RunBlocking(func() error { return command(c.server.client) }))
}

// runCommand runs a command that returns an integer.
func (c *Client) runCommand(command statement.Command) (reply int, err error) {
	err = c.sendCommand(func(client *redis.Client) (err error) {
		reply, err = execCommand(c.ctx, client, command).Int()
		return err
	})
	return reply, err
}

func (c *Client) getLockKeys(request strategies.LockRequest) statement.LockKeys {
	return c.getKeys(request.Sale).getLockKeys(request.Key)
}

// Acquire implements strategies.Redis.
func (c *Client) Acquire(request strategies.LockRequest) (result strategies.AcquireResult, err error) {
	if err, c.subscribeErr = c.subscribeErr, nil; err != nil {
		return result, c.server.wrapError(err)
	}
	command := statement.NewAcquire(c.getLockKeys(request), request, c.scheduler.Now())
	var reply []int64
	err = c.sendCommand(func(client *redis.Client) (err error) {
		if response := execCommand(c.ctx, client, command); command.Script != nil {
			reply, err = response.Int64Slice()
		} else if !errors.Is(response.Err(), redis.Nil) { // SET NX answers nil if the key exists
			result.Held, err = response.Err() == nil, response.Err()
		}
		return err
	})
	switch {
	case reply == nil:
		return result, err
	case reply[0] == 1:
		return strategies.AcquireResult{Held: true, Token: reply[1]}, nil
	}
	return strategies.AcquireResult{TTL: time.Duration(reply[1]) * time.Millisecond}, nil
}

// Release implements strategies.Redis.
func (c *Client) Release(request strategies.LockRequest) (bool, error) {
	released, err := c.runCommand(statement.NewRelease(c.getLockKeys(request), request, c.scheduler.Now()))
	return released == 1, err
}

// Renew implements strategies.Redis.
func (c *Client) Renew(request strategies.LockRequest) (bool, error) {
	renewed, err := c.runCommand(statement.NewRenew(c.getLockKeys(request), request))
	return renewed == 1, err
}

// LeaveQueue implements strategies.Redis.
func (c *Client) LeaveQueue(request strategies.LockRequest) error {
	_, err := c.runCommand(statement.NewLeaveQueue(c.getLockKeys(request), request))
	return err
}

// DeleteLock implements strategies.Redis.
func (c *Client) DeleteLock(sale strategies.SaleID, key int64) error {
	_, err := c.runCommand(statement.NewDeleteLock(c.getKeys(sale).getLockKeys(key)))
	return err
}

// TakeTicket implements strategies.Redis.
func (c *Client) TakeTicket(sale strategies.SaleID, item int) (int, error) {
	stock, err := c.runCommand(statement.NewTakeTicket(c.getKeys(sale).stock, item))
	if stock < 0 {
		return 0, c.server.wrapError(errors.New("the stock key does not exist"))
	}
	return stock, err
}

// ReturnTicket implements strategies.Redis.
func (c *Client) ReturnTicket(sale strategies.SaleID, item int) error {
	_, err := c.runCommand(statement.NewReturnTicket(c.getKeys(sale).stock, item))
	return err
}

// OpenSale stores the stock if it is kept in Redis. It opens as many connections as the load
// can use at once, up to Redisson's 24 idle ones for each instance.
func (c *Client) OpenSale(spec backend.SaleSpec, params config.Params) error {
	concurrency, key := params.Users, c.getKeys(spec.ID).stock
	if params.Load == config.Open {
		concurrency = 1 + int(params.Rate/50) // the arrivals of 20 ms
	}
	return c.sendCommand(func(client *redis.Client) error {
		if err := c.server.prepare(c.ctx, min(concurrency, 24*params.Servers), params.Servers); err != nil || !spec.InRedis {
			return err
		}
		if spec.Items > 0 {
			return client.HSet(c.ctx, key, statement.InitialStockField, spec.Tickets).Err()
		}
		return client.Set(c.ctx, key, spec.Tickets, 0).Err()
	})
}

// GetStock returns -1 if the key does not exist.
func (c *Client) GetStock(sale strategies.SaleID) (int, error) {
	return c.runCommand(statement.NewReadStock(c.getKeys(sale).stock))
}

// GetItemStocks implements backend.SaleStore.ReadRedisStocks.
func (c *Client) GetItemStocks(sale strategies.SaleID) (stocks map[int]int, err error) {
	key := c.getKeys(sale).stock
	err = c.sendCommand(func(client *redis.Client) error {
		fields, err := client.HGetAll(c.ctx, key).Result()
		if err != nil || fields[statement.InitialStockField] == "" {
			return err
		}
		delete(fields, statement.InitialStockField)
		stocks = make(map[int]int, len(fields))
		for field, value := range fields {
			item, itemErr := strconv.Atoi(field)
			if stocks[item], err = strconv.Atoi(value); itemErr != nil || err != nil {
				return errors.Join(itemErr, err)
			}
		}
		return nil
	})
	return stocks, err
}

// DeleteSale sends no command for a sale that has sent none.
func (c *Client) DeleteSale(sale strategies.SaleID) (err error) {
	if keys := c.sales[sale]; keys != nil {
		if err = c.sendCommand(func(*redis.Client) error { return c.server.deleteSale(keys) }); err == nil {
			delete(c.sales, sale)
		}
	}
	return err
}
