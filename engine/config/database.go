package config

import (
	"fmt"
	"slices"
	"time"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// Database is a family of SQL servers with the same locking rules.
type Database string

// The databases. MySQL includes MariaDB.
const (
	MySQL    Database = "mysql"
	Postgres Database = "postgres"
)

// ListDatabases lists the databases.
func ListDatabases() []Database { return []Database{MySQL, Postgres} }

// NewDatabaseSetting returns the setting that selects a database.
func NewDatabaseSetting(database Database) Setting {
	return Setting{MustFindParam("database"), float64(slices.Index(ListDatabases(), database))}
}

// GetProductName returns the database's name as its makers spell it.
func (d Database) GetProductName() string {
	if d == Postgres {
		return "PostgreSQL"
	}
	return "MySQL"
}

// GetDefaultIsolation returns the level that the server uses unless it is told otherwise.
func (d Database) GetDefaultIsolation() Isolation {
	if d == Postgres {
		return ReadCommitted
	}
	return RepeatableRead
}

// GetLockTimeoutUnit returns the resolution of the server's lock timeout, which is also its smallest value.
func (d Database) GetLockTimeoutUnit() time.Duration {
	if d == Postgres {
		return time.Millisecond
	}
	return time.Second
}

// Isolation is a transaction isolation level.
type Isolation string

// The isolation levels.
const (
	ReadCommitted  Isolation = "read-committed"
	RepeatableRead Isolation = "repeatable-read"
	Serializable   Isolation = "serializable"
)

// ListIsolationLevels lists the levels from the weakest to the strongest.
func ListIsolationLevels() []Isolation {
	return []Isolation{ReadCommitted, RepeatableRead, Serializable}
}

// DefaultDeadlockTimeout is that of PostgreSQL.
const DefaultDeadlockTimeout = time.Second

func (p *Params) updateDefaultIsolation() {
	if p.DefaultIsolation {
		p.Isolation = p.Database.GetDefaultIsolation()
	}
}

// IsNoWait reports whether locking reads use NOWAIT.
func (p *Params) IsNoWait() bool { return p.LockTimeout == 0 }

// GetSessionLockTimeout returns the session's lock timeout. UPDATE and INSERT have no NOWAIT, so with
// lock-timeout=0 they wait for the shortest time that the server accepts.
func (p *Params) GetSessionLockTimeout() time.Duration {
	return max(p.LockTimeout, p.Database.GetLockTimeoutUnit())
}

// HasSameSessionSettings reports whether a connection that was opened under other can serve p.
func (p *Params) HasSameSessionSettings(other *Params) bool {
	return p.Database == other.Database && p.Isolation == other.Isolation && p.LockTimeout == other.LockTimeout &&
		(p.Database != Postgres || p.DeadlockTimeout == other.DeadlockTimeout && p.DefaultDeadlockTimeout == other.DefaultDeadlockTimeout)
}

// RejectsStaleWrites reports whether the first updater wins: a transaction that locks or writes a row that has
// changed since its snapshot ends with a serialization failure.
func (p *Params) RejectsStaleWrites() bool {
	return p.Isolation != ReadCommitted && (p.Database == Postgres || p.SnapshotIsolation)
}

// LocksPlainReads reports whether a plain read in a transaction takes a shared lock.
func (p *Params) LocksPlainReads() bool { return p.Database == MySQL && p.Isolation == Serializable }

// PreventsLostUpdates reports whether the database aborts one of two transactions that read a row and then write it.
func (p *Params) PreventsLostUpdates() bool { return p.RejectsStaleWrites() || p.LocksPlainReads() }

// CanRetry reports whether the strategy can need another attempt under these parameters, so that retries and backoff affect it.
func (p *Params) CanRetry(strategy *strategies.Strategy) bool {
	switch {
	case strategy.Has(strategies.Retries):
		return true
	case strategy.Workload != strategies.Tickets || strategy.Has(strategies.StockInRedis):
		return false
	case p.HasUnsortedCarts(), p.RejectsStaleWrites() && (p.Database == Postgres || p.Isolation == Serializable):
		return true
	}
	// Otherwise InnoDB takes a snapshot or a shared lock only for a plain read.
	return strategy.Has(strategies.BlindWrite|strategies.OneLock) && p.PreventsLostUpdates()
}

func (p *Params) validateLockTimeout() error {
	if unit := p.Database.GetLockTimeoutUnit(); p.LockTimeout%unit != 0 {
		return fmt.Errorf("lock-timeout: %s is not allowed on %s; use steps of %s, or 0 (nowait)",
			format.Duration(p.LockTimeout), p.Database.GetProductName(), format.Duration(unit))
	}
	return nil
}
