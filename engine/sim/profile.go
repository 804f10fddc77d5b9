package sim

import (
	"cmp"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// ProfileVersion is the version of the profile format.
const ProfileVersion = 1

// Profile holds the measured parameters of a database server and a Redis server. It holds no address or credential.
type Profile struct {
	Version  int             `toml:"version" json:"version"`
	Kind     config.Database `toml:"kind,omitempty" json:"kind,omitempty" comment:"The database that was measured: mysql, which is the default, or postgres"`
	Database string          `toml:"database" json:"database"`
	Redis    string          `toml:"redis" json:"redis"`

	RoundTrip      Time    `toml:"round-trip" json:"round-trip" comment:"Mean latencies of back-to-back calls; the round trip is BEGIN's"`
	Read           Time    `toml:"read" json:"read"`
	RangeRead      Time    `toml:"range-read" json:"range-read"`
	Update         Time    `toml:"update" json:"update"`
	Insert         Time    `toml:"insert" json:"insert"`
	NamedLock      Time    `toml:"named-lock" json:"named-lock"`
	RedisCommand   Time    `toml:"redis-command" json:"redis-command"`
	RedisScript    Time    `toml:"redis-script" json:"redis-script"`
	RoundTripSigma float64 `toml:"round-trip-spread" json:"round-trip-spread" comment:"Sigma of the log-normal distribution of those latencies"`
	NoiseSigma     float64 `toml:"spell-spread" json:"spell-spread" comment:"Sigma of the machine-wide latency factor, which is resampled every 250 ms"`

	Commit               Time    `toml:"commit" json:"commit" comment:"Latency of a commit with writes, beyond a round trip, and its sigma"`
	CommitSigma          float64 `toml:"commit-spread" json:"commit-spread"`
	CommitLockedFraction float64 `toml:"commit-locked" json:"commit-locked" comment:"Fraction of that latency for which row locks are still held"`
	FlushStep            Time    `toml:"flush-step" json:"flush-step" comment:"Added latency of a flush that directly follows another, per commit in the earlier group"`

	ShortStall            Time    `toml:"short-stall" json:"short-stall" comment:"Duration of a log stall, and its probability per commit that arrives during a flush"`
	ShortStallProbability float64 `toml:"short-stall-chance" json:"short-stall-chance"`
	LongStall             Time    `toml:"long-stall" json:"long-stall"`
	LongStallProbability  float64 `toml:"long-stall-chance" json:"long-stall-chance"`

	RowStep Time `toml:"row-step" json:"row-step" comment:"Added latency of a read per sold seat that it scans"`

	LockHandoff Time `toml:"hand-over" json:"hand-over" comment:"Latency from a lock grant until the waiting statement continues"`

	ColdRoundTrip Time `toml:"cold-round-trip" json:"cold-round-trip" comment:"Cold-cache penalty of each call, after its session or its code path has been idle"`
	ColdRead      Time `toml:"cold-read" json:"cold-read"`
	ColdUpdate    Time `toml:"cold-update" json:"cold-update"`
	ColdInsert    Time `toml:"cold-insert" json:"cold-insert"`
	ColdCommit    Time `toml:"cold-commit" json:"cold-commit"`
	ColdNamedLock Time `toml:"cold-named-lock" json:"cold-named-lock"`
	ColdRedis     Time `toml:"cold-redis" json:"cold-redis"`
	ColdHalfTime  Time `toml:"cooling" json:"cooling" comment:"Idle time after which half of that penalty applies"`

	MessageFirst     float64 `toml:"message-first" json:"message-first" comment:"Probability that a notified subscriber acts before the client that unlocked, with warm and with cold caches"`
	MessageFirstCold float64 `toml:"message-first-cold" json:"message-first-cold"`
	MessageOrder     float64 `toml:"message-order" json:"message-order" comment:"Probability that subscribers act in the order in which Redis notified them; otherwise the order is random"`
	TimerOvershoot   Time    `toml:"timer-overshoot" json:"timer-overshoot" comment:"Mean delay of a timer beyond its deadline"`

	StatementCPU Time `toml:"statement-cpu" json:"statement-cpu" comment:"Capacity: the CPU wait that an average statement or a Redis script in flight adds to every other call"`
	RedisCPU     Time `toml:"redis-cpu" json:"redis-cpu"`
	RedisStepCPU Time `toml:"redis-step-cpu" json:"redis-step-cpu" comment:"CPU time of a script per entry in a fair lock's queue"`

	MaintenancePerRow Time `toml:"upkeep-row" json:"upkeep-row" comment:"Server time to insert, or to delete and purge, one row of a sale, and the CPU wait that this adds to every call"`
	MaintenanceCPU    Time `toml:"upkeep-cpu" json:"upkeep-cpu"`

	WholeSecondWaits  bool `toml:"whole-second-waits" json:"whole-second-waits" comment:"Dialect: whether GET_LOCK rounds its timeout to seconds"`
	BlockersFirst     bool `toml:"blockers-first" json:"blockers-first" comment:"Whether MySQL's monitor thread handles row waits: a row goes to the waiter that blocks most others, and timeouts are checked once a second"`
	SnapshotIsolation bool `toml:"snapshot-isolation,omitempty" json:"snapshot-isolation,omitempty" comment:"MariaDB's innodb_snapshot_isolation"`
}

// DefaultProfile returns the calibration of MySQL 9.6 and Redis 7.0 on two cores shared with the client. It omits log
// stalls, which are specific to that version and machine and would be attributed to a strategy.
func DefaultProfile() Profile {
	const ns, us = Time(time.Nanosecond), Time(time.Microsecond)
	defaults := config.NewDefaultParams(strategies.Tickets)
	return Profile{
		Version: ProfileVersion,

		RoundTrip: Time(defaults.RTT), Read: 103 * us, RangeRead: 117 * us, Update: 118 * us, Insert: 88 * us,
		NamedLock: 73 * us, RedisCommand: 56 * us, RedisScript: 58 * us, RoundTripSigma: 0.18, NoiseSigma: 0.12,
		Commit: Time(defaults.Commit), CommitSigma: 0.22, CommitLockedFraction: 0.99, FlushStep: 69_230 * ns,
		RowStep: 410 * ns, LockHandoff: 38_330 * ns,

		ColdRoundTrip: 23 * us, ColdRead: 114 * us, ColdUpdate: 505 * us, ColdInsert: 74 * us, ColdCommit: 492 * us,
		ColdNamedLock: 108 * us, ColdRedis: 242 * us, ColdHalfTime: 12_000 * us,

		MessageFirst: 0.84, MessageFirstCold: 0.64, MessageOrder: 0.88, TimerOvershoot: 51 * us,
		StatementCPU: 15_320 * ns, RedisCPU: 4473 * ns, RedisStepCPU: 2280 * ns,
		MaintenancePerRow: 8964 * ns, MaintenanceCPU: 224_900 * ns,
		WholeSecondWaits: true, BlockersFirst: true,
	}
}

// GetKind returns the database that the profile measured.
func (p Profile) GetKind() config.Database { return cmp.Or(p.Kind, config.MySQL) }

// describeDatabase gives a database that the profile did not measure the profile's timings, and its own default rules.
func (p Profile) describeDatabase(kind config.Database) backend.DatabaseInfo {
	info := backend.DatabaseInfo{Kind: kind, RoundTrip: p.RoundTrip.Duration(), Commit: p.Commit.Duration()}
	if kind != p.GetKind() {
		p = DefaultProfile()
	}
	info.Database = p.Database
	if kind == config.Postgres {
		info.DeadlockTimeout = format.ToMillis(config.DefaultDeadlockTimeout)
	} else {
		info.WholeSecondWaits, info.BlockersFirst, info.SnapshotIsolation = p.WholeSecondWaits, p.BlockersFirst, p.SnapshotIsolation
	}
	return info
}

// GetPurchaseLatency returns the total latency of a purchase's five statements, with warm caches and no concurrency.
func (p Profile) GetPurchaseLatency() time.Duration {
	return (2*p.RoundTrip + p.Read + p.Update + p.Insert + p.Commit).Duration()
}

// GetMeanStatementLatency returns the mean latency of a purchase's statements before the commit.
func (p Profile) GetMeanStatementLatency() Time {
	return (p.RoundTrip + p.Read + p.Update + p.Insert) / 4
}

// GetSettings returns the profile's rtt and commit. They apply before any preset or flag.
func (p Profile) GetSettings() []config.Setting {
	return []config.Setting{
		{Param: config.MustFindParam("rtt"), Value: float64(p.RoundTrip)},
		{Param: config.MustFindParam("commit"), Value: float64(p.Commit)},
	}
}

// Time is a duration that is serialised with its unit.
type Time time.Duration

// Duration converts t to a time.Duration.
func (t Time) Duration() time.Duration { return time.Duration(t) }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(format.Duration(t.Duration())), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	duration, err := format.ParseDuration(string(text))
	*t = Time(duration)
	return err
}
