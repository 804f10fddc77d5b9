package servers

import (
	"context"
	"fmt"
	"strings"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/strategies"
)

// rowsPerStatement bounds the length of an INSERT.
const rowsPerStatement = 5000

// store implements backend.Store on the admin connections.
type store struct {
	*laneRuntime
	previousTotals    map[int64]transactionTotals // by session ID
	totalsUnavailable bool
}

type transactionTotals struct {
	count    int64
	duration time.Duration
}

// callDatabase runs a call while the lane's other tasks continue.
func (r *laneRuntime) callDatabase(call func(context.Context) error) error {
	if err := r.db.sockets.GetOutage(); err != nil {
		return err
	}
	return r.RunBlocking(func() error {
		db, err := r.backend.getDatabase(r.ctx, r.db.kind.getName())
		if err != nil {
			return err
		}
		return db.wrapError(call(r.ctx))
	})
}

func (s *store) insertRows(table string, rowCount int, appendRow func(text []byte, index int) []byte) error {
	return s.callDatabase(func(ctx context.Context) (err error) {
		for first := 0; first < rowCount && err == nil; first += rowsPerStatement {
			text := []byte("INSERT INTO " + table + " VALUES ")
			for i := first; i < min(rowCount, first+rowsPerStatement); i++ {
				text = append(appendRow(text, i), ',')
			}
			_, err = s.db.admin.ExecContext(ctx, string(text[:len(text)-1]))
		}
		return err
	})
}

func (s *store) CreateSale(spec backend.SaleSpec) (err error) {
	sale, table := s.getSaleNumber(spec.ID), s.db.tables.Stock+" (sale, item, remaining)"
	switch {
	case spec.Items > 0:
		err = s.insertRows(table, spec.Items, func(text []byte, i int) []byte { return fmt.Appendf(text, "(%d,%d,%d)", sale, i+1, spec.Tickets) })
	case spec.Stock == strategies.Counter:
		err = s.insertRows(table, 1, func(text []byte, _ int) []byte { return fmt.Appendf(text, "(%d,0,%d)", sale, spec.Tickets) })
	default:
		// A sentinel row with no ticket takes the lock that a scan sets past its range, instead of the next sale's first seat.
		err = s.insertRows(table, spec.Tickets+1, func(text []byte, i int) []byte {
			return fmt.Appendf(text, "(%d,%d,%d)", sale, i+1, min(1, spec.Tickets-i))
		})
	}
	if err == nil && (spec.UsesRedis || spec.InRedis) {
		err = s.redis.OpenSale(spec, s.params)
	}
	return err
}

func (s *store) CreateFeed(spec backend.FeedSpec) error {
	table, columns := s.db.formatFeedTable(s.getSaleNumber(spec.ID)), fmt.Sprintf(surrogateColumns, s.db.GetSQL().AutoIncrement)
	if spec.Key == config.NaturalKey {
		columns = naturalColumns
	}
	s.db.feedTables.Store(table, nil)
	if err := s.callDatabase(func(ctx context.Context) error {
		_, err := s.db.admin.ExecContext(ctx, fmt.Sprintf(s.db.GetSQL().CreateTable, table, columns))
		return err
	}); err != nil {
		return err
	}
	return s.insertRows(table+" (k)", len(spec.Stored), func(text []byte, i int) []byte { return fmt.Appendf(text, "(%d)", spec.Stored[i]) })
}

// CountSale is one statement, and so one snapshot.
func (s *store) CountSale(spec backend.SaleSpec) (count backend.StockCount, err error) {
	query := fmt.Sprintf(`SELECT (SELECT COALESCE(SUM(remaining), -1) FROM %[2]s WHERE sale = %[1]d), COUNT(*), COUNT(DISTINCT item)
		FROM (SELECT item FROM %[3]s WHERE sale = %[1]d UNION ALL SELECT item FROM %[4]s WHERE sale = %[1]d) AS orders`,
		s.getSaleNumber(spec.ID), s.db.tables.Stock, s.db.tables.Orders, s.db.tables.ChildOrders)
	err = s.callDatabase(func(ctx context.Context) error {
		return s.db.admin.QueryRowContext(ctx, query).Scan(&count.Remaining, &count.Orders, &count.Items)
	})
	if err == nil && spec.InRedis {
		count.Remaining, err = s.redis.GetStock(spec.ID)
	}
	return count, err
}

// CountItems is one statement too. It returns only the items that requests have written.
func (s *store) CountItems(spec backend.SaleSpec) (counts []backend.ItemCount, err error) {
	query := fmt.Sprintf(`SELECT item, COALESCE(MAX(remaining), %[5]d), SUM(ordered) FROM (
		SELECT item, remaining, 0 AS ordered FROM %[2]s WHERE sale = %[1]d AND remaining <> %[5]d
		UNION ALL SELECT item, NULL, 1 FROM %[3]s WHERE sale = %[1]d UNION ALL SELECT item, NULL, 1 FROM %[4]s WHERE sale = %[1]d) AS written GROUP BY item`,
		s.getSaleNumber(spec.ID), s.db.tables.Stock, s.db.tables.Orders, s.db.tables.ChildOrders, spec.Tickets)
	err = s.callDatabase(func(ctx context.Context) error {
		var count backend.ItemCount
		return s.db.forEachRow(ctx, query, func() { counts = append(counts, count) }, &count.Item, &count.Remaining, &count.Orders)
	})
	return counts, err
}

func (s *store) ReadRedisStocks(spec backend.SaleSpec) (map[int]int, error) {
	return s.redis.GetItemStocks(spec.ID)
}

func (s *store) ReadFeedKeys(spec backend.FeedSpec) (keys []int, err error) {
	err = s.callDatabase(func(ctx context.Context) error {
		keys, err = queryColumn[int](ctx, s.db, "SELECT k FROM "+s.db.formatFeedTable(s.getSaleNumber(spec.ID)))
		return err
	})
	return keys, err
}

// RestockSale writes only the rows that requests have written.
func (s *store) RestockSale(spec backend.SaleSpec) error {
	rowCount, initialStock := spec.GetRows()
	err := s.clearSale(spec.ID, fmt.Sprintf(`UPDATE %s SET remaining = %[3]d, version = 0, token = 0
		WHERE item <= %[2]d AND (remaining, version, token) <> (%[3]d, 0, 0) AND`, s.db.tables.Stock, rowCount, initialStock))
	if err == nil && spec.InRedis {
		err = s.redis.OpenSale(spec, s.params)
	}
	return err
}

func (s *store) DeleteSale(spec backend.SaleSpec) error {
	return s.clearSale(spec.ID, "DELETE FROM "+s.db.tables.Stock+" WHERE")
}

func (s *store) CreateLocks(sale strategies.SaleID) error {
	return s.redis.OpenSale(backend.SaleSpec{ID: sale}, s.params)
}

func (s *store) DeleteLocks(sale strategies.SaleID) error { return s.redis.DeleteSale(sale) }

func (s *store) DeleteFeed(spec backend.FeedSpec) error {
	return s.callDatabase(func(ctx context.Context) error {
		return s.db.dropTable(ctx, s.db.formatFeedTable(s.getSaleNumber(spec.ID)))
	})
}

// clearSale deletes a sale's orders and Redis keys, and runs stockStatement with the sale's condition appended.
func (s *store) clearSale(sale strategies.SaleID, stockStatement string) error {
	if err := s.callDatabase(func(ctx context.Context) error {
		tx, err := s.db.admin.BeginTx(ctx, nil) // one commit, not three
		if err != nil {
			return err
		}
		for _, statement := range []string{"DELETE FROM " + s.db.tables.ChildOrders + " WHERE", "DELETE FROM " + s.db.tables.Orders + " WHERE", stockStatement} {
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s sale = %d", statement, s.getSaleNumber(sale))); err != nil {
				_ = tx.Rollback() // the first error is the one to report
				return err
			}
		}
		return tx.Commit()
	}); err != nil {
		return err
	}
	return s.redis.DeleteSale(sale)
}

func (s *store) listSessionIDs() (ids []int64) {
	for conn := range s.conns {
		ids = append(ids, conn.session.GetID())
	}
	return ids
}

// TakeTransactionStats reads statistics that are often disabled or forbidden. After a rejection it does not query again.
func (s *store) TakeTransactionStats() (count int64, duration time.Duration) {
	template, ids := s.db.GetSQL().TransactionTotals, strings.ReplaceAll(strings.Trim(fmt.Sprint(s.listSessionIDs()), "[]"), " ", ",")
	if s.totalsUnavailable || template == "" || ids == "" {
		return 0, 0
	}
	latest := map[int64]transactionTotals{}
	err := s.callDatabase(func(ctx context.Context) error {
		var id int64
		var totals transactionTotals
		return s.db.forEachRow(ctx, fmt.Sprintf(template, ids), func() { latest[id] = totals }, &id, &totals.count, &totals.duration)
	})
	for id, totals := range latest {
		count += totals.count - s.previousTotals[id].count
		duration += totals.duration - s.previousTotals[id].duration
	}
	s.previousTotals, s.totalsUnavailable = latest, s.db.ClassifyError(err) == dialect.Rejected
	return count, duration
}

func (s *store) GetLatestDeadlock() (deadlock *backend.Deadlock) {
	ids := s.listSessionIDs()
	_ = s.callDatabase(func(ctx context.Context) (err error) { // the health check reports an outage
		deadlock, err = s.db.ReadDeadlock(ctx, s.db.admin, s.db.prefix, ids)
		return err
	})
	return deadlock
}
