// Package strategies holds the ways to guard a stock, one to a file. Each is
// ordinary blocking code over the interfaces in ports.go, so the same lines run
// on real servers and in the simulator.
package strategies

import "slices"

// ListAll lists every strategy in the order that users see them.
func ListAll() []*Strategy {
	return []*Strategy{
		&none,
		&mutex,
		&optimistic,
		&pessimistic,
		&named,
		&redisSpin,
		&redisPubSub,
		&redisFair,
		&redisFenced,
		&atomicUpdate,
		&skipLocked,
		&redisCounter,
		&insertIgnore,
		&upsert,
		&sorted,
		&rowByRow,
		&singleWriter,
	}
}

// ListByWorkload lists the strategies of one workload.
func ListByWorkload(workload Workload) []*Strategy {
	return slices.DeleteFunc(ListAll(), func(s *Strategy) bool { return s.Workload != workload })
}

// Strategy is one way to serve a request, with what users should know about it.
type Strategy struct {
	Name     string
	Workload Workload

	Summary    string
	Guarantees string
	Assumes    string
	Breaks     string
	// SafeBecause names the mechanism that rules out a violation, where the parameters leave it intact.
	SafeBecause string
	// UnknownBecause, if set, is why no parameter says whether a violation is possible.
	UnknownBecause string

	Traits   Trait
	Mistakes []Mistake
	// OnlyStock, if set, is the one stock that the strategy works on, for the reason given.
	OnlyStock       Stock
	OnlyStockReason string

	// Serve returns nil for a purchase, ErrSoldOut, a Failure, or a server's error. Call it through ServeRequest.
	Serve func(*Request) error
	// acquire takes the strategy's lock on a key. It is nil unless the strategy is a lock that any transaction can use.
	acquire func(r *Request, key int64) error
}

// Trait is a mechanism that a strategy relies on. Traits decide which parameters
// affect it and which resources it needs. The simulator never reads them.
type Trait uint16

// The traits.
const (
	Retries      Trait = 1 << iota // meets conflicts, busy locks or deadlocks, and tries again
	WaitsForLock                   // gives up after wait-time
	Leases                         // holds a Redis lock that expires
	UsesRedis
	UsesLockPool // keeps a second pool for connections that hold locks
	StockInRedis
	OneLock     // one lock guards each item, or all the seats
	PerInstance // except that each instance has its own
	RowLocks    // buyers of one row go one at a time
	BlindWrite  // writes back the stock that it read, so only mutual exclusion keeps it exact
	CallsWork   // a script's lane that has \work
)

// Has reports whether the strategy has any of the traits.
func (s *Strategy) Has(traits Trait) bool { return s.Traits&traits != 0 }

// CanMake reports whether the mistake can be made with this strategy.
func (s *Strategy) CanMake(mistake Mistake) bool { return slices.Contains(s.Mistakes, mistake) }

// IsSerial reports whether, under these settings, all buyers of an item pass one at a time through one lock or row.
func (s *Strategy) IsSerial(settings *Settings) bool {
	return s.Has(OneLock) || s.Has(RowLocks) && (settings.Stock == Counter || settings.Pick == First)
}
