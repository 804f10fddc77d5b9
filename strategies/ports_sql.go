package strategies

import "time"

// Conn is one database connection. A statement outside Begin commits by itself.
// A statement that waits for a row may fail with LockTimeout or Deadlock. Any statement, and Commit, may fail with
// SerializationFailure. After a failure, only Rollback is valid in the transaction.
type Conn interface {
	Begin() error
	Commit() error
	Rollback() error

	// ReadStock returns the first row with tickets left among items from..to, or the zero Row.
	ReadStock(sale SaleID, from, to int, lock RowLock) (Row, error)
	// WriteStock reports whether the write's condition matched.
	WriteStock(sale SaleID, write Write) (bool, error)
	InsertOrder(sale SaleID, order Order) error

	// GetLock takes the sale's named lock on a key. The lock belongs to this connection. It may fail with Deadlock.
	GetLock(sale SaleID, key int64, wait time.Duration) (bool, error)
	ReleaseLock(sale SaleID, key int64) error

	// StoreKey inserts one row of an import.
	StoreKey(feed SaleID, key int, duplicate OnDuplicate) error
}

// SaleID names a sale, or an import's feed, within its lane.
type SaleID int64

// Row is a row of stock. A sale's only counter is item 0. Several counters, or seats with one ticket each, are items 1 and up.
type Row struct {
	Item      int
	Remaining int
	Version   int64
}

// RowLock is how a read locks.
type RowLock uint8

// The ways to read.
const (
	NoLock RowLock = iota
	ForUpdate
	SkipLocked
)

// Write is an update of the row that was read.
type Write struct {
	Kind  WriteKind
	Read  Row
	Token int64
}

// WriteKind is what a write sets, and on what condition.
type WriteKind uint8

// The kinds of write.
const (
	Overwrite  WriteKind = iota // store Read.Remaining-1, whatever is there now
	IfVersion                   // the same, and a new version, if the version is still Read.Version
	IfToken                     // the same, if the row still carries Token
	Decrement                   // subtract one from what is there now, if any is left
	StampToken                  // store Token, if the row carries no newer one
)

// Order records one item of a purchase.
type Order struct {
	ID   int64
	Item int
	// ForeignKey puts it in the table whose rows refer to the stock row.
	ForeignKey bool
}

// OnDuplicate is what an insert does with a key that is already stored.
type OnDuplicate uint8

// The values of OnDuplicate.
const (
	Ignore OnDuplicate = iota
	Update
)
