// Package statement holds the SQL and the Redis commands of the built-in strategies. Real servers receive this text,
// and traces display it. It imports no driver.
package statement

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// The statements that delimit a transaction.
const (
	Begin    = "BEGIN"
	Commit   = "COMMIT"
	Rollback = "ROLLBACK"
)

// Tables holds the names of a run's tables, and the templates of the statements on them. It is immutable.
type Tables struct {
	Stock, Orders string
	ChildOrders   string // has a foreign key to Stock

	readOne, readRange [strategies.SkipLocked + 1]string
	write              [strategies.StampToken + 1]string
	insertOrder        map[bool]string // by whether the order has a foreign key
}

// NewTables starts each table's name with prefix.
func NewTables(prefix string, database config.Database) *Tables {
	const whereItem = " WHERE sale = ? AND item = ?"
	t := &Tables{Stock: prefix + "stock", Orders: prefix + "orders", ChildOrders: prefix + "child"}
	read, update := "SELECT item, remaining, version FROM "+t.Stock, "UPDATE "+t.Stock+" SET "
	for lock, clause := range [...]string{strategies.ForUpdate: " FOR UPDATE", strategies.SkipLocked: " FOR UPDATE SKIP LOCKED"} {
		t.readOne[lock] = read + whereItem + " AND remaining > 0" + clause
		indexHint := ""
		if database != config.Postgres && clause == "" {
			indexHint = " FORCE INDEX (PRIMARY)" // without it, MySQL's unlocked read of 100,000 seats takes five times as long
		}
		t.readRange[lock] = read + indexHint + " WHERE sale = ? AND item BETWEEN ? AND ? AND remaining > 0 ORDER BY item LIMIT 1" + clause
	}
	t.write = [...]string{
		strategies.Overwrite:  update + "remaining = ?" + whereItem,
		strategies.IfVersion:  update + "remaining = ?, version = version + 1" + whereItem + " AND version = ?",
		strategies.IfToken:    update + "remaining = ?" + whereItem + " AND token = ?",
		strategies.Decrement:  update + "remaining = remaining - 1" + whereItem + " AND remaining > 0",
		strategies.StampToken: update + "token = ?" + whereItem + " AND token <= ?",
	}
	t.insertOrder = map[bool]string{false: "INSERT INTO " + t.Orders + " VALUES (?, ?, ?)", true: "INSERT INTO " + t.ChildOrders + " VALUES (?, ?, ?)"}
	return t
}

// Formatter formats the statements of one session. It reuses a buffer, so it is not safe for concurrent use.
type Formatter struct {
	tables   *Tables
	isNoWait bool
	text     []byte
}

// NewFormatter returns the Formatter of a session with these parameters.
func NewFormatter(tables *Tables, params *config.Params) Formatter {
	return Formatter{tables: tables, isNoWait: params.IsNoWait()}
}

// FormatTemplate replaces each ? with the next number. No user's text ever reaches it.
func (f *Formatter) FormatTemplate(template string, numbers ...int64) string {
	f.text = f.text[:0]
	for _, number := range numbers {
		before, after, _ := strings.Cut(template, "?")
		f.text, template = strconv.AppendInt(append(f.text, before...), number, 10), after
	}
	f.text = append(f.text, template...)
	return string(f.text)
}

// FormatRead returns the statement of strategies.Conn.ReadStock.
func (f *Formatter) FormatRead(sale int64, from, to int, lock strategies.RowLock) string {
	template, numbers := f.tables.readRange[lock], []int64{sale, int64(from), int64(to)}
	if from == to {
		template, numbers = f.tables.readOne[lock], numbers[:2]
	}
	if lock == strategies.ForUpdate && f.isNoWait {
		template += " NOWAIT"
	}
	return f.FormatTemplate(template, numbers...)
}

// FormatWrite returns the statement of strategies.Conn.WriteStock.
func (f *Formatter) FormatWrite(sale int64, write strategies.Write) string {
	template, item, remaining := f.tables.write[write.Kind], int64(write.Read.Item), int64(write.Read.Remaining-1)
	switch write.Kind {
	case strategies.Overwrite:
		return f.FormatTemplate(template, remaining, sale, item)
	case strategies.IfVersion:
		return f.FormatTemplate(template, remaining, sale, item, write.Read.Version)
	case strategies.IfToken:
		return f.FormatTemplate(template, remaining, sale, item, write.Token)
	case strategies.StampToken:
		return f.FormatTemplate(template, write.Token, sale, item, write.Token)
	}
	return f.FormatTemplate(template, sale, item)
}

// FormatInsertOrder returns the statement of strategies.Conn.InsertOrder.
func (f *Formatter) FormatInsertOrder(sale int64, order strategies.Order) string {
	return f.FormatTemplate(f.tables.insertOrder[order.ForeignKey], sale, order.ID, int64(order.Item))
}

// FormatLockName returns the name of a sale's named lock.
func FormatLockName(prefix string, sale, key int64) string {
	return prefix + "_" + strconv.FormatInt(sale, 10) + "_" + strconv.FormatInt(key, 10)
}

// AdvisoryKey is PostgreSQL's key for the lock that %s names.
const AdvisoryKey = "hashtextextended('%s', 0)"

// FormatNamedLock returns the statement that takes a lock that belongs to the session.
func FormatNamedLock(database config.Database, name string, timeout time.Duration) string {
	switch {
	case database != config.Postgres:
		return "SELECT GET_LOCK('" + name + "', " + strconv.FormatFloat(timeout.Seconds(), 'f', -1, 64) + ")"
	case timeout <= 0:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_lock("+AdvisoryKey+")", name)
	}
	// A lock_timeout of 0 would mean no timeout.
	return fmt.Sprintf("SET LOCAL lock_timeout = %d; SELECT pg_advisory_lock("+AdvisoryKey+")", max(1, timeout.Milliseconds()), name)
}

// FormatNamedUnlock returns the statement that releases the lock of FormatNamedLock.
func FormatNamedUnlock(database config.Database, name string) string {
	if database == config.Postgres {
		return fmt.Sprintf("SELECT pg_advisory_unlock("+AdvisoryKey+")", name)
	}
	return "SELECT RELEASE_LOCK('" + name + "')"
}
