package builtin

import (
	"time"

	"lockscope/engine/statement"
	"lockscope/strategies"
)

// conn makes each statement of a borrowed connection a step. It embeds nothing, so that a statement that is added to
// strategies.Conn cannot bypass the search.
type conn struct {
	borrowed strategies.Conn
	client   *client
}

func (c *conn) getDisplay() *statement.Display { return c.client.execution.explorer.display }

// spendRoundTrip precedes each statement, so that a lease can expire before the statement takes effect.
func (c *conn) spendRoundTrip() *client {
	c.client.spendTime(c.client.execution.explorer.Params.RTT)
	return c.client
}

func (c *conn) sendTransactionStatement(text string, send func() error) error {
	err := performCommand(c.spendRoundTrip(), text, func() string { return text }, send)
	c.client.inTransaction = text == statement.Begin
	return err
}

func (c *conn) Begin() error { return c.sendTransactionStatement(statement.Begin, c.borrowed.Begin) }

func (c *conn) Rollback() error {
	return c.sendTransactionStatement(statement.Rollback, c.borrowed.Rollback)
}

func (c *conn) Commit() error {
	x := c.client.execution
	c.client.spendTime(x.explorer.Params.Commit)
	err := c.sendTransactionStatement(statement.Commit, c.borrowed.Commit)
	if err == nil {
		x.recordCommit(c.client)
	}
	return err
}

func (c *conn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	return performCall(c.spendRoundTrip(), call[[3]int, strategies.Row]{
		arguments: [3]int{from, to, int(lock)}, describe: statement.DescribeRow,
		format: func() string { return c.getDisplay().FormatRead(int64(sale), from, to, lock) },
		send:   func() (strategies.Row, error) { return c.borrowed.ReadStock(sale, from, to, lock) },
	})
}

func (c *conn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	c.client.execution.recordWrite(c.client, write)
	return performCall(c.spendRoundTrip(), call[strategies.Write, bool]{
		arguments: write, describe: statement.DescribeMatch,
		format: func() string { return c.getDisplay().FormatWrite(int64(sale), write) },
		send:   func() (bool, error) { return c.borrowed.WriteStock(sale, write) },
	})
}

func (c *conn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	return performCommand(c.spendRoundTrip(), order,
		func() string { return c.getDisplay().FormatInsertOrder(int64(sale), order) },
		func() error { return c.borrowed.InsertOrder(sale, order) })
}

func (c *conn) GetLock(sale strategies.SaleID, key int64, wait time.Duration) (bool, error) {
	return performCall(c.spendRoundTrip(), call[int64, bool]{
		arguments: key, describe: statement.DescribeNamedLock,
		format: func() string {
			e := c.client.execution.explorer
			return e.display.FormatGetLock(int64(sale), key, e.Info.GetDatabase(e.Params.Database).RoundNamedLockWait(wait))
		},
		send: func() (bool, error) {
			isHeld, err := c.borrowed.GetLock(sale, key, wait)
			if isHeld {
				c.client.lockCount++
			}
			return isHeld, err
		},
	})
}

func (c *conn) ReleaseLock(sale strategies.SaleID, key int64) error {
	c.client.execution.recordUnlock(c.client)
	return performCommand(c.spendRoundTrip(), key,
		func() string { return c.getDisplay().FormatReleaseLock(int64(sale), key) },
		func() error {
			c.client.lockCount--
			return c.borrowed.ReleaseLock(sale, key)
		})
}

// StoreKey belongs to the import workload, which the simulator refuses.
func (c *conn) StoreKey(feed strategies.SaleID, key int, duplicate strategies.OnDuplicate) error {
	return c.borrowed.StoreKey(feed, key, duplicate)
}
