package lane

import (
	"time"

	"lockscope/engine/statement"
	"lockscope/strategies"
)

var describeBegin, describeCommit, describeRollback = describeAs(statement.Begin, ""), describeAs(statement.Commit, ""), describeAs(statement.Rollback, "")

// tracedConn logs the statements of a borrowed connection.
type tracedConn struct {
	strategies.Conn
	app *tracedApp
	// write and orderCount are what the open transaction will store.
	write      *strategies.Write
	orderCount int
	isOpen     bool
}

func (c *tracedConn) Begin() error {
	e := c.app.startEvent(plainEvent, 0)
	c.write, c.orderCount, c.isOpen = nil, 0, true
	return c.app.endEvent(e, true, c.Conn.Begin(), describeBegin)
}

func (c *tracedConn) Commit() error {
	e := c.app.startEvent(transactionEnd, 0)
	err := c.Conn.Commit()
	if c.isOpen = false; err == nil {
		c.applyWrites(&c.app.dataset.store)
		c.app.log.committedAt = c.app.takeMoment().sequence
	}
	return c.app.endEvent(e, true, err, describeCommit)
}

func (c *tracedConn) applyWrites(store *storeState) {
	store.orderCount += c.orderCount
	switch {
	case c.write == nil:
	case c.write.Kind == strategies.Decrement:
		store.stock--
	default:
		store.stock = c.write.Read.Remaining - 1
	}
}

func (c *tracedConn) Rollback() error {
	e := c.app.startEvent(transactionEnd, 0)
	c.isOpen = false
	return c.app.endEvent(e, false, c.Conn.Rollback(), describeRollback)
}

func (c *tracedConn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (strategies.Row, error) {
	role := rowLockEvent
	if lock == strategies.NoLock {
		role = readEvent
	}
	e, number := c.app.startEvent(role, int64(from)), int64(c.app.dataset.number)
	row, err := c.Conn.ReadStock(sale, from, to, lock)
	if err == nil {
		e.resource = int64(row.Item)
		// No write depends on a precheck. Of a cart's items, the most popular is the likeliest to lose an update.
		if read := &c.app.log.read; c.isOpen && (c.app.request.Cart == nil || read.remaining == 0 || row.Item <= read.item) {
			*read = stockRead{row.Item, row.Remaining, e.sent.sequence}
		}
	}
	return row, c.app.endEvent(e, row.Remaining > 0, err, func(d *statement.Display) (string, string) {
		return d.FormatRead(number, from, to, lock), statement.DescribeRow(row)
	})
}

func (c *tracedConn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	e, number := c.app.startEvent(rowLockEvent, int64(write.Read.Item)), int64(c.app.dataset.number)
	isMatched, err := c.Conn.WriteStock(sale, write)
	if isMatched && c.isOpen {
		c.write = &write
	}
	return isMatched, c.app.endEvent(e, isMatched && c.isOpen, err, func(d *statement.Display) (string, string) {
		return d.FormatWrite(number, write), statement.DescribeMatch(isMatched)
	})
}

func (c *tracedConn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	role := plainEvent
	if order.ForeignKey {
		role = rowLockEvent
	}
	e, number := c.app.startEvent(role, int64(order.Item)), int64(c.app.dataset.number)
	c.orderCount++
	return c.app.endEvent(e, true, c.Conn.InsertOrder(sale, order), func(d *statement.Display) (string, string) {
		return d.FormatInsertOrder(number, order), ""
	})
}

func (c *tracedConn) GetLock(sale strategies.SaleID, key int64, timeout time.Duration) (bool, error) {
	e, number := c.app.startEvent(lockEvent, key), int64(c.app.dataset.number)
	isHeld, err := c.Conn.GetLock(sale, key, timeout)
	return isHeld, c.app.endEvent(e, isHeld, err, func(d *statement.Display) (string, string) {
		return d.FormatGetLock(number, key, timeout), statement.DescribeNamedLock(isHeld)
	})
}

func (c *tracedConn) ReleaseLock(sale strategies.SaleID, key int64) error {
	e, number := c.app.startEvent(unlockEvent, key), int64(c.app.dataset.number)
	return c.app.endEvent(e, true, c.Conn.ReleaseLock(sale, key), func(d *statement.Display) (string, string) {
		return d.FormatReleaseLock(number, key), ""
	})
}

func (c *tracedConn) StoreKey(feed strategies.SaleID, key int, duplicate strategies.OnDuplicate) error {
	e := c.app.startEvent(rowLockEvent, int64(key))
	return c.app.endEvent(e, true, c.Conn.StoreKey(feed, key, duplicate), func(d *statement.Display) (string, string) {
		return d.FormatStoreKey(key, duplicate), ""
	})
}
