package servers

import (
	"context"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/statement"
	"lockscope/strategies"
)

// conn implements backend.Conn on a session of any dialect.
type conn struct {
	lane         *laneRuntime
	session      dialect.Session
	busy, closed bool
	formatter    statement.Formatter
	row          [3]int64 // reused, so that a statement allocates little
}

func (r *laneRuntime) Connect() (backend.Conn, error) {
	c, params := &conn{lane: r}, r.params
	c.formatter = statement.NewFormatter(r.db.tables, &params)
	if err := r.callDatabase(func(context.Context) (err error) {
		c.session, err = r.db.OpenSession(r.ctx, r.db.sockets.Dial, &params)
		return err
	}); err != nil {
		return nil, err
	}
	r.conns[c] = struct{}{}
	return c, nil
}

func (c *conn) Close() {
	if c.closed {
		return
	}
	c.closed = true
	delete(c.lane.conns, c)
	if c.busy {
		c.session.Cancel() // the statement fails, and its task closes the session
	} else {
		_ = c.session.Close() // it may be broken, which is often why it is closed
	}
}

// callSession runs a call while the lane's other tasks continue.
func (c *conn) callSession(call func() error) error {
	c.busy = true
	err := c.lane.RunBlocking(call)
	if c.busy = false; c.closed {
		_ = c.session.Close()
	}
	switch c.lane.db.ClassifyError(err) {
	case dialect.LockTimeout:
		return strategies.LockTimeout
	case dialect.Deadlock:
		return strategies.Deadlock
	case dialect.SerializationFailure:
		return strategies.SerializationFailure
	case dialect.ConstraintViolation:
		return strategies.ConstraintViolation
	}
	return c.lane.db.wrapError(err)
}

func (c *conn) updateRows(text string) (matched bool, err error) {
	err = c.callSession(func() error {
		rowCount, err := c.session.Exec(text)
		matched = rowCount > 0
		return err
	})
	return matched, err
}

func (c *conn) execStatement(text string) error {
	_, err := c.updateRows(text)
	return err
}

func (c *conn) Begin() error    { return c.execStatement(statement.Begin) }
func (c *conn) Commit() error   { return c.execStatement(statement.Commit) }
func (c *conn) Rollback() error { return c.execStatement(statement.Rollback) }

func (c *conn) ReadStock(sale strategies.SaleID, from, to int, lock strategies.RowLock) (row strategies.Row, err error) {
	query := c.formatter.FormatRead(c.lane.getSaleNumber(sale), from, to, lock)
	err = c.callSession(func() error {
		found, err := c.session.QueryRow(query, c.row[:])
		if found {
			row = strategies.Row{Item: int(c.row[0]), Remaining: int(c.row[1]), Version: c.row[2]}
		}
		return err
	})
	return row, err
}

func (c *conn) WriteStock(sale strategies.SaleID, write strategies.Write) (bool, error) {
	return c.updateRows(c.formatter.FormatWrite(c.lane.getSaleNumber(sale), write))
}

func (c *conn) InsertOrder(sale strategies.SaleID, order strategies.Order) error {
	return c.execStatement(c.formatter.FormatInsertOrder(c.lane.getSaleNumber(sale), order))
}

func (c *conn) StoreKey(feed strategies.SaleID, key int, duplicate strategies.OnDuplicate) error {
	return c.execStatement(c.formatter.FormatTemplate(c.lane.db.storeKey[duplicate], c.lane.getSaleNumber(feed), int64(key)))
}

func (c *conn) formatLockName(sale strategies.SaleID, key int64) string {
	return statement.FormatLockName(c.lane.db.prefix, c.lane.getSaleNumber(sale), key)
}

func (c *conn) GetLock(sale strategies.SaleID, key int64, timeout time.Duration) (acquired bool, err error) {
	err = c.callSession(func() (err error) {
		acquired, err = c.session.AcquireNamedLock(c.formatLockName(sale, key), timeout)
		return err
	})
	return acquired, err
}

func (c *conn) ReleaseLock(sale strategies.SaleID, key int64) error {
	return c.callSession(func() error { return c.session.ReleaseNamedLock(c.formatLockName(sale, key)) })
}
