package config

import (
	"strconv"
	"time"

	"lockscope/strategies"
)

const (
	microsecond = float64(time.Microsecond)
	millisecond = float64(time.Millisecond)
)

// paramTable is every parameter. Adding one is a field in Params, a row here, and its use.
var paramTable = []*Param{
	newNumberParam(CountKind, 1, 1_000_000, func(p *Params) *int { return &p.Tickets }, Param{
		Name: "tickets", Default: strconv.Itoa(sustainedTickets), Workload: strategies.Tickets,
		getUnsetFlag: func(p *Params) *bool { return &p.DefaultTickets },
		Help:         "stock of each item, renewed at a sell-out; bursts default to " + strconv.Itoa(burstTickets),
	}),
	newNumberParam(CountKind, 1, maxUsers, func(p *Params) *int { return &p.Users }, Param{
		Name: "users", Group: LoadGroup, Default: "50", affects: requireParams(func(p *Params) bool { return p.Load != Open }),
		Help: "concurrent buyers; writers in an import, clients in a script",
	}),
	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.Backoff }, Param{
		Name: "backoff", Group: LockGroup, Default: "200ms", MinNonZero: millisecond, affects: canRetry,
		Help: "longest sleep between attempts",
	}),
	newNumberParam(CountKind, 0, 1000, func(p *Params) *int { return &p.Retries }, Param{
		Name: "retries", Group: LockGroup, Default: "10", affects: canRetry,
		Help: "further attempts after a conflict, a busy spin lock or a rollback",
	}),
	newNumberParam(DurationKind, 0, 5*time.Minute, func(p *Params) *time.Duration { return &p.WaitTime }, Param{
		Name: "wait-time", Group: LockGroup, Label: "waitTime", Default: "1s", MinNonZero: millisecond, Workload: strategies.Tickets,
		affects: requireTrait(strategies.WaitsForLock), scriptTrait: strategies.WaitsForLock,
		Help: "longest wait for a named or Redis pub/sub lock",
	}),
	newNumberParam(DurationKind, 0, 5*time.Minute, func(p *Params) *time.Duration { return &p.LeaseTime }, Param{
		Name: "lease-time", Group: LockGroup, Label: "leaseTime", Default: "3s", MinNonZero: millisecond, ZeroName: "watchdog", Workload: strategies.Tickets,
		affects: requireTrait(strategies.Leases), scriptTrait: strategies.Leases,
		Help: "a Redis lock's expiry; 0 renews it while the holder lives",
	}),

	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.MinBackoff }, Param{
		Name: "min-backoff", Group: LockGroup, Default: "10ms", MinNonZero: 100 * microsecond,
		affects: func(s *strategies.Strategy, p *Params) bool {
			return p.CanRetry(s) && p.Jitter != strategies.Fixed
		},
		Help: "first sleep; the ceiling doubles from here up to backoff",
	}),
	newChoiceParam([]strategies.Jitter{
		strategies.Fixed, strategies.Uniform, strategies.Exponential, strategies.Full, strategies.Equal, strategies.Decorrelated,
	}, func(p *Params) *strategies.Jitter { return &p.Jitter }, Param{
		Name: "jitter", Group: LockGroup, Default: "full", affects: canRetry,
		Help: "shape of the sleeps between attempts",
	}),
	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.Work }, Param{
		Name: "work", Default: "10ms", MinNonZero: 10 * microsecond, Workload: strategies.Tickets,
		scriptTrait: strategies.CallsWork, afterSet: (*Params).updateDefaultWorkP99,
		Help: "mean time from reading the stock to writing it, or a script's \\work",
	}),
	newChoiceParam([]WorkShape{ConstantWork, ExponentialWork, BimodalWork, LogNormalWork}, func(p *Params) *WorkShape { return &p.WorkShape }, Param{
		Name: "work-shape", Default: "constant", Workload: strategies.Tickets, scriptTrait: strategies.CallsWork,
		Help: "bimodal: 5% or 195% of work, evenly; lognormal: work is the median",
	}),
	newNumberParam(DurationKind, 0, 10*time.Minute, func(p *Params) *time.Duration { return &p.WorkP99 }, Param{
		Name: "work-p99", Default: "100ms", MinNonZero: 10 * microsecond, Workload: strategies.Tickets, scriptTrait: strategies.CallsWork,
		getUnsetFlag: func(p *Params) *bool { return &p.DefaultWorkP99 },
		affects:      requireParams(func(p *Params) bool { return p.WorkShape == LogNormalWork }),
		Help:         "99th percentile of lognormal work; ten times work until it is set",
	}),
	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.Prep }, Param{
		Name: "prep", Default: "0", MinNonZero: 10 * microsecond, Workload: strategies.Tickets,
		Help: "time in the transaction before the read",
	}),
	newNumberParam(CountKind, 1, 100, func(p *Params) *int { return &p.Servers }, Param{
		Name: "servers", Group: PoolGroup, Default: "2",
		Help: "app instances, each with its own mutex, pools and subscription",
	}),
	newNumberParam(CountKind, 1, 10_000, func(p *Params) *int { return &p.Pool }, Param{
		Name: "pool", Group: PoolGroup, Default: "10",
		Help: "database connections of each instance",
	}),
	newNumberParam(DurationKind, time.Millisecond, 10*time.Minute, func(p *Params) *time.Duration { return &p.PoolTimeout }, Param{
		Name: "pool-timeout", Group: PoolGroup, Default: "30s",
		Help: "longest wait for a connection",
	}),
	newChoiceParam([]Load{Closed, Burst, Open}, func(p *Params) *Load { return &p.Load }, Param{
		Name: "load", Group: LoadGroup, Default: "closed", afterSet: (*Params).updateDefaultTickets,
		Help: "closed: repeat after think; burst: all at once; open: Poisson",
	}),
	newNumberParam(RateKind, 0.1, 100_000, func(p *Params) *float64 { return &p.Rate }, Param{
		Name: "rate", Group: LoadGroup, Default: "100", affects: requireParams(func(p *Params) bool { return p.Load == Open }),
		Help: "arrivals a second; implies open load unless load is set",
	}),
	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.Think }, Param{
		Name: "think", Group: LoadGroup, Default: "0", MinNonZero: 100 * microsecond, affects: requireParams(func(p *Params) bool { return p.Load != Open }),
		Help: "pause between a user's requests, or between bursts",
	}),
	newChoiceParam([]strategies.Stock{strategies.Counter, strategies.Seats}, func(p *Params) *strategies.Stock { return &p.Stock }, Param{
		Name: "stock", Default: "counter", Workload: strategies.Tickets,
		Help: "counter: one hot row; seats: a row for each ticket",
	}),
	newChoiceParam([]strategies.Pick{strategies.First, strategies.Random}, func(p *Params) *strategies.Pick { return &p.Pick }, Param{
		Name: "pick", Default: "first", Workload: strategies.Tickets,
		affects: requireParams(func(p *Params) bool { return p.Stock == strategies.Seats }),
		Help:    "which free seat a buyer asks for, with stock=seats",
	}),
	newNumberParam(CountKind, 1, 100_000, func(p *Params) *int { return &p.Items }, Param{
		Name: "items", Default: "1", Workload: strategies.Tickets,
		Help: "distinct items, each with its own row, lock and stock of tickets",
	}),
	newNumberParam(RateKind, 0, 3, func(p *Params) *float64 { return &p.Skew }, Param{
		Name: "skew", Default: "0", Workload: strategies.Tickets, stopsPerUnit: 10, affects: requireParams((*Params).HasSeveralItems),
		Help: "Zipf exponent of the items' popularity; 0 is uniform",
	}),
	newNumberParam(CountKind, 1, 10, func(p *Params) *int { return &p.CartSize }, Param{
		Name: "cart", Default: "1", Workload: strategies.Tickets, stopsPerUnit: 1,
		Help: "distinct items in a purchase, which takes all of them or none",
	}),
	newChoiceParam([]strategies.LockOrder{strategies.Sorted, strategies.Unsorted}, func(p *Params) *strategies.LockOrder { return &p.LockOrder }, Param{
		Name: "lock-order", Group: LockGroup, Default: "sorted", Workload: strategies.Tickets,
		affects: requireParams(func(p *Params) bool { return p.CartSize > 1 }),
		Help:    "order in which a cart's items are locked; unsorted can deadlock",
	}),
	newChoiceParam([]Sales{ContinuousSales, SingleSale}, func(p *Params) *Sales { return &p.Sales }, Param{
		Name: "sales", Default: "continuous", Workload: strategies.Tickets,
		Help: "single: no restock, so later buyers are told sold out",
	}),
	newChoiceParam([]strategies.Precheck{strategies.PrecheckOff, strategies.PrecheckOn}, func(p *Params) *strategies.Precheck { return &p.Precheck }, Param{
		Name: "precheck", Default: "off", Workload: strategies.Tickets,
		affects: func(s *strategies.Strategy, _ *Params) bool { return !s.Has(strategies.StockInRedis) },
		Help:    "an unlocked read answers sold out before any lock or work",
	}),
	newNumberParam(CountKind, 0, 10_000, func(p *Params) *int { return &p.Admit }, Param{
		Name: "admit", Group: PoolGroup, Default: "0", ZeroName: "unlimited",
		Help: "requests let in at once: a waiting room, thread pool or bulkhead",
	}),
	newNumberParam(DurationKind, 0, 10*time.Minute, func(p *Params) *time.Duration { return &p.AdmitTimeout }, Param{
		Name: "admit-timeout", Group: PoolGroup, Default: "30s", MinNonZero: millisecond,
		affects: requireParams(func(p *Params) bool { return p.Admit > 0 }),
		Help:    "longest wait in the admission queue, with admit set",
	}),
	newNumberParam(DurationKind, 0, 10*time.Minute, func(p *Params) *time.Duration { return &p.Timeout }, Param{
		Name: "timeout", Group: LoadGroup, Default: "0", MinNonZero: millisecond, ZeroName: "never",
		Help: "the caller gives up after this, while the abandoned work goes on",
	}),
	newNumberParam(CountKind, 0, 100, func(p *Params) *int { return &p.Resends }, Param{
		Name: "resends", Group: LoadGroup, Default: "0", affects: requireParams(func(p *Params) bool { return p.Timeout > 0 }),
		Help: "times the caller sends again after a timeout",
	}),
	newNumberParam(RateKind, 0, 100_000, func(p *Params) *float64 { return &p.Readers }, Param{
		Name: "readers", Group: LoadGroup, Default: "0", MinNonZero: 0.1, Workload: strategies.Tickets,
		Help: "plain reads a second by bystanders, who bypass the admission queue",
	}),
	newNumberParam(CountKind, 0, 1000, func(p *Params) *int { return &p.ReadPool }, Param{
		Name: "read-pool", Group: PoolGroup, Default: "0", ZeroName: "shared", Workload: strategies.Tickets,
		affects: requireParams(func(p *Params) bool { return p.Readers > 0 }),
		Help:    "connections of each instance kept for readers",
	}),
	newChoiceParam(ListDatabases(), func(p *Params) *Database { return &p.Database }, Param{
		Name: "database", Group: DatabaseGroup, Default: "mysql", afterSet: (*Params).updateDefaultIsolation,
		Help: "whose locking rules apply; mysql includes MariaDB",
	}),
	newChoiceParam(ListIsolationLevels(), func(p *Params) *Isolation { return &p.Isolation }, Param{
		Name: "isolation", Group: DatabaseGroup, Default: "repeatable-read", getUnsetFlag: func(p *Params) *bool { return &p.DefaultIsolation },
		Help: "transaction isolation level; postgres defaults to read-committed",
	}),
	newNumberParam(DurationKind, 0, 10*time.Minute, func(p *Params) *time.Duration { return &p.LockTimeout }, Param{
		Name: "lock-timeout", Group: DatabaseGroup, Default: "50s", MinNonZero: millisecond, ZeroName: "nowait", granularity: millisecond,
		isStop: func(value float64) bool { return value < float64(time.Second) || time.Duration(value)%time.Second == 0 },
		Help:   "longest wait for a row lock (whole seconds on mysql); 0: NOWAIT",
	}),
	newNumberParam(DurationKind, time.Millisecond, time.Minute, func(p *Params) *time.Duration { return &p.DeadlockTimeout }, Param{
		Name: "deadlock-timeout", Group: DatabaseGroup, Default: DefaultDeadlockTimeout.String(), granularity: millisecond,
		getUnsetFlag: func(p *Params) *bool { return &p.DefaultDeadlockTimeout },
		affects:      requireParams(func(p *Params) bool { return p.Database == Postgres }),
		Help:         "PostgreSQL's wait for a lock before it looks for a deadlock",
	}),
	newChoiceParam([]strategies.Mistake{
		strategies.NoMistake, strategies.UnlockBeforeCommit, strategies.RetryInTransaction,
		strategies.SharedLockPool, strategies.InsertBeforeUpdate, strategies.UnlockAnyOwner, strategies.IgnoreLockResult,
	}, func(p *Params) *strategies.Mistake { return &p.Mistake }, Param{
		Name: "mistake", Group: LockGroup, Default: "none", Workload: strategies.Tickets,
		affects: func(s *strategies.Strategy, p *Params) bool {
			return s.CanMake(p.Mistake) || p.Mistake == strategies.NoMistake && len(s.Mistakes) > 0
		},
		Help: "a well-known bug, switched on in the lanes that can have it",
	}),
	newNumberParam(DurationKind, 0, time.Second, func(p *Params) *time.Duration { return &p.RTT }, Param{
		Name: "rtt", Group: SimulatorGroup, Default: "49us", MinNonZero: microsecond, Workload: strategies.Tickets, SimulatorOnly: true,
		Help: "simulated round trip to a server; 0 also makes statements instant",
	}),
	newNumberParam(DurationKind, 0, time.Second, func(p *Params) *time.Duration { return &p.Commit }, Param{
		Name: "commit", Group: SimulatorGroup, Default: "323us", MinNonZero: microsecond, Workload: strategies.Tickets, SimulatorOnly: true,
		Help: "the simulator's time to make a commit durable",
	}),

	newWorkloadParam(Param{
		Name: "workload", Default: "tickets", Shared: true,
		Help: "tickets: buyers race for stock; import: batch inserts, real servers",
	}),
	newNumberParam(CountKind, 1, 1000, func(p *Params) *int { return &p.PageSize }, Param{
		Name: "page-size", Default: "50", Workload: strategies.Import,
		Help: "rows in a page; a request is one page",
	}),
	newNumberParam(CountKind, 1, 1000, func(p *Params) *int { return &p.Pages }, Param{
		Name: "pages", Default: "40", Workload: strategies.Import,
		Help: "pages in a feed; the next feed starts on a new table",
	}),
	newNumberParam(PercentKind, 0, 100, func(p *Params) *float64 { return &p.Duplicates }, Param{
		Name: "duplicates", Default: "30%", Workload: strategies.Import,
		Help: "share of a page's keys that the pages just before it also have",
	}),
	newNumberParam(PercentKind, 0, 100, func(p *Params) *float64 { return &p.Stored }, Param{
		Name: "stored", Default: "0%", Workload: strategies.Import,
		Help: "share of the feed's keys already in the table",
	}),
	newNumberParam(DurationKind, 0, time.Minute, func(p *Params) *time.Duration { return &p.Fetch }, Param{
		Name: "fetch", Default: "100ms", MinNonZero: millisecond, Workload: strategies.Import,
		Help: "time to fetch a page from the API",
	}),
	newChoiceParam([]KeyKind{SurrogateKey, NaturalKey}, func(p *Params) *KeyKind { return &p.Key }, Param{
		Name: "key", Default: "surrogate", Workload: strategies.Import,
		Help: "primary key: an auto-increment id (surrogate) or the key (natural)",
	}),
}

func canRetry(s *strategies.Strategy, p *Params) bool { return p.CanRetry(s) }

func requireTrait(trait strategies.Trait) func(*strategies.Strategy, *Params) bool {
	return func(s *strategies.Strategy, _ *Params) bool { return s.Has(trait) }
}

func requireParams(condition func(*Params) bool) func(*strategies.Strategy, *Params) bool {
	return func(_ *strategies.Strategy, p *Params) bool { return condition(p) }
}
