package backend

import (
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// Store creates, reads and deletes the workloads' data, on a connection that requests never use.
type Store interface {
	SaleStore
	FeedStore
	// CreateLocks and DeleteLocks manage the Redis locks of a dataset that has nothing else in the store.
	CreateLocks(strategies.SaleID) error
	DeleteLocks(strategies.SaleID) error
	// TakeTransactionStats returns the server's own statistics of this runtime's transactions since the last call; zero if it keeps none.
	TakeTransactionStats() (count int64, total time.Duration)
	// GetLatestDeadlock returns the newest deadlock among this runtime's connections, or nil.
	GetLatestDeadlock() *Deadlock
}

// SaleStore holds the sales of the ticket workload.
type SaleStore interface {
	CreateSale(SaleSpec) error
	// CountSale reads the sale in one snapshot.
	CountSale(SaleSpec) (StockCount, error)
	// CountItems reads a sale of several items in one snapshot. It may omit those with their initial stock and no order.
	// The caller must not modify the result, which is valid until the next call of a server.
	CountItems(SaleSpec) ([]ItemCount, error)
	// ReadRedisStocks returns the stock in Redis of each item that a request has taken; nil if Redis has lost the sale.
	ReadRedisStocks(SaleSpec) (map[int]int, error)
	// RestockSale returns a sale of seats, or of several items, to its initial state.
	RestockSale(SaleSpec) error
	DeleteSale(SaleSpec) error
}

// SaleSpec describes a sale to the store.
type SaleSpec struct {
	ID      strategies.SaleID
	Tickets int
	Stock   strategies.Stock
	// Items is the number of counters if there are several, each with Tickets; otherwise 0.
	Items int
	// InRedis is set if Redis holds the stock, and UsesRedis if the lane has any keys.
	InRedis, UsesRedis bool
}

// GetRows returns the number of rows from item 1 on, and the initial stock of each. A sale's only counter is item 0, and not counted.
func (s SaleSpec) GetRows() (rowCount, initialStock int) {
	if s.Stock == strategies.Seats {
		return s.Tickets, 1
	}
	return s.Items, s.Tickets
}

// ItemCount is what the database holds of one item.
type ItemCount struct{ Item, Remaining, Orders int }

// StockCount is what the store holds of a sale.
type StockCount struct {
	Remaining int // negative if Redis has lost the stock
	Orders    int
	Items     int // distinct items among the orders
}

// FeedStore holds the tables of the import workload.
type FeedStore interface {
	CreateFeed(FeedSpec) error
	ReadFeedKeys(FeedSpec) ([]int, error)
	DeleteFeed(FeedSpec) error
}

// FeedSpec describes an import's table to the store.
type FeedSpec struct {
	ID     strategies.SaleID
	Key    config.KeyKind
	Stored []int // keys already in the table
}

// Deadlock is a cycle of transactions, as the server reported it.
type Deadlock struct {
	Transactions []DeadlockTransaction `json:"parties,omitempty"`
	// Unavailable says why there is no report, such as a missing privilege.
	Unavailable string `json:"unavailable,omitempty"`
}

// DeadlockTransaction is one transaction in a deadlock, with its locks described in words.
type DeadlockTransaction struct {
	Statement  string   `json:"statement"`
	Holds      []string `json:"holds"`
	WaitsFor   string   `json:"wants"`
	RolledBack bool     `json:"rolled_back"`
	// Line is that of Statement in a script, or 0. SessionID is the server's, or 0 if it is unknown.
	Line      int   `json:"line,omitempty"`
	SessionID int64 `json:"-"`
}
