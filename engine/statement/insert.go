package statement

import (
	"fmt"
	"strconv"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// FormatInsertIgnore returns an INSERT that skips duplicates. table includes its list of columns.
func FormatInsertIgnore(database config.Database, table, values string) string {
	if database == config.Postgres {
		return fmt.Sprintf("INSERT INTO %s VALUES (%s) ON CONFLICT DO NOTHING", table, values)
	}
	return fmt.Sprintf("INSERT IGNORE INTO %s VALUES (%s)", table, values)
}

// FormatStoreKey returns the statement of strategies.Conn.StoreKey.
func FormatStoreKey(database config.Database, table, key string, duplicate strategies.OnDuplicate) string {
	switch {
	case duplicate == strategies.Ignore:
		return FormatInsertIgnore(database, table+" (k)", key)
	case database == config.Postgres:
		return fmt.Sprintf("INSERT INTO %s AS stored (k) VALUES (%s) ON CONFLICT (k) DO UPDATE SET seen = stored.seen + 1", table, key)
	}
	return fmt.Sprintf("INSERT INTO %s (k) VALUES (%s) ON DUPLICATE KEY UPDATE seen = seen + 1", table, key)
}

// FormatStoreKey returns the statement of strategies.Conn.StoreKey.
func (d *Display) FormatStoreKey(key int, duplicate strategies.OnDuplicate) string {
	return FormatStoreKey(d.database, "feed", strconv.Itoa(key), duplicate)
}
