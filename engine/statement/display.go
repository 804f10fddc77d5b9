package statement

import (
	"errors"
	"fmt"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// DisplayStockKey is the Redis key of the stock, as traces show it.
const DisplayStockKey = "stock"

// Display formats statements for people: the text that servers receive, without the run's prefix on tables and keys.
type Display struct {
	Formatter
	database config.Database
}

var displayTables = map[config.Database]*Tables{config.MySQL: NewTables("", config.MySQL), config.Postgres: NewTables("", config.Postgres)}

// NewDisplay returns the Display of a lane with these parameters.
func NewDisplay(params *config.Params) *Display {
	return &Display{NewFormatter(displayTables[params.Database], params), params.Database}
}

// FormatGetLock returns the statement of strategies.Conn.GetLock.
func (d *Display) FormatGetLock(sale, key int64, timeout time.Duration) string {
	return FormatNamedLock(d.database, FormatLockName("sale", sale, key), timeout)
}

// FormatReleaseLock returns the statement of strategies.Conn.ReleaseLock.
func (d *Display) FormatReleaseLock(sale, key int64) string {
	return FormatNamedUnlock(d.database, FormatLockName("sale", sale, key))
}

// GetDisplayKeys returns the names of the Redis lock on key, as traces show them.
func GetDisplayKeys(key int64) LockKeys { return NewLockKeys("", key) }

// DescribeRow describes the result of ReadStock.
func DescribeRow(row strategies.Row) string {
	switch {
	case row.Remaining <= 0:
		return "no row"
	case row.Item > 0:
		return fmt.Sprintf("item %d, remaining %d", row.Item, row.Remaining)
	}
	return fmt.Sprintf("remaining %d", row.Remaining)
}

// DescribeMatch describes the result of WriteStock.
func DescribeMatch(isMatched bool) string {
	if isMatched {
		return "1 row"
	}
	return "0 rows"
}

// DescribeNamedLock describes the result of GetLock.
func DescribeNamedLock(isHeld bool) string {
	if isHeld {
		return "acquired"
	}
	return "timed out"
}

// DescribeAcquire describes the result of Acquire.
func DescribeAcquire(request strategies.LockRequest, acquired strategies.AcquireResult) string {
	switch {
	case !acquired.Held:
		return "busy"
	case acquired.Token > 0:
		return fmt.Sprintf("acquired for %s, token %d", format.Duration(request.Lease), acquired.Token)
	}
	return "acquired for " + format.Duration(request.Lease)
}

// DescribeOwnership describes the result of Release and Renew.
func DescribeOwnership(wasOwner bool) string {
	if wasOwner {
		return "ok"
	}
	return "not the owner"
}

// DescribeTicket describes the result of TakeTicket.
func DescribeTicket(stockBefore int) string {
	if stockBefore <= 0 {
		return "sold out"
	}
	return fmt.Sprintf("took 1 of %d", stockBefore)
}

var failureDescriptions = map[strategies.Failure]string{
	strategies.Deadlock: "deadlock", strategies.SerializationFailure: "serialization failure", strategies.LockTimeout: "lock timeout",
	strategies.PoolTimeout: "pool timeout", strategies.WaitTimeout: "timed out",
}

// DescribeError describes the error of a statement or a wait.
func DescribeError(err error) string {
	if failure, is := errors.AsType[strategies.Failure](err); is && failureDescriptions[failure] != "" {
		return failureDescriptions[failure]
	}
	return err.Error()
}
