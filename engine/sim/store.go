package sim

import (
	"maps"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// store accesses the simulated servers' state directly, and never blocks.
type store struct{ *simRuntime }

// addMaintenanceLoad adds CPU load for as long as a real server takes to insert and purge these rows. Between bursts no
// request is in flight, so only the deferred purge counts, which is about half of that time.
func (s store) addMaintenanceLoad(insertedRows, purgedRows int) {
	const maxBacklog = 10 * time.Second
	rows := purgedRows / 2
	if slices.ContainsFunc(s.db.conns, func(c *conn) bool { return c.inTransaction }) {
		rows = insertedRows + purgedRows
	}
	s.maintenanceEnd = min(max(s.now, s.maintenanceEnd)+time.Duration(rows)*s.maintenancePerRow, s.now+maxBacklog)
}

func (s store) CreateSale(spec backend.SaleSpec) error {
	s.addMaintenanceLoad(len(s.createSale(spec).rows), 0)
	return nil
}

func (s store) RestockSale(spec backend.SaleSpec) error {
	old := s.db.tables[spec.ID]
	writtenRows := spec.Tickets - old.remaining
	if spec.Items > 0 {
		writtenRows = len(old.itemCounts)
	}
	s.addMaintenanceLoad(writtenRows, old.orderCount)
	s.createSale(spec)
	return nil
}

func (s store) createSale(spec backend.SaleSpec) *table {
	rowCount, initialStock := spec.GetRows()
	t := &table{id: spec.ID, initialStock: initialStock, remaining: spec.Tickets, rows: make([]*row, rowCount+1), namedLock: lock{item: -1}}
	keys := &saleKeys{id: spec.ID, stock: spec.Tickets}
	if spec.Items > 0 {
		t.itemCounts, keys.itemStocks = []backend.ItemCount{}, map[int]int{}
	}
	s.db.tables[spec.ID], s.db.cachedTable = t, nil
	s.redis.sales[spec.ID], s.redis.cachedKeys = keys, nil
	return t
}

func (s store) CountSale(spec backend.SaleSpec) (backend.StockCount, error) {
	t := s.db.tables[spec.ID]
	count := backend.StockCount{Remaining: t.remaining, Orders: t.orderCount, Items: t.orderedItemCount}
	if spec.InRedis {
		count.Remaining = s.redis.sales[spec.ID].stock
	}
	return count, nil
}

func (s store) CountItems(spec backend.SaleSpec) ([]backend.ItemCount, error) {
	return s.db.tables[spec.ID].itemCounts, nil
}

func (s store) ReadRedisStocks(spec backend.SaleSpec) (map[int]int, error) {
	return maps.Clone(s.redis.sales[spec.ID].itemStocks), nil
}

func (store) CreateLocks(strategies.SaleID) error          { return errNotSimulated }
func (store) DeleteLocks(strategies.SaleID) error          { return errNotSimulated }
func (store) CreateFeed(backend.FeedSpec) error            { return errNotSimulated }
func (store) ReadFeedKeys(backend.FeedSpec) ([]int, error) { return nil, errNotSimulated }
func (store) DeleteFeed(backend.FeedSpec) error            { return errNotSimulated }

func (s store) DeleteSale(spec backend.SaleSpec) error {
	t := s.db.tables[spec.ID]
	s.addMaintenanceLoad(0, len(t.rows)+t.orderCount)
	delete(s.db.tables, spec.ID)
	delete(s.redis.sales, spec.ID)
	return nil
}

func (s store) TakeTransactionStats() (count int64, total time.Duration) {
	count, total = s.db.transactionCount, s.db.transactionTime
	s.db.transactionCount, s.db.transactionTime = 0, 0
	return count, total
}

func (s store) GetLatestDeadlock() *backend.Deadlock { return s.db.deadlock }
