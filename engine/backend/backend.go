// Package backend declares what the simulator and real servers implement: time, tasks, connections and storage.
package backend

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// Backend creates runtimes: the simulator, or a set of real servers.
type Backend interface {
	GetInfo() Info
	// CheckResources reports whether the servers can meet the requirements. It blocks only to connect to a server for the first time.
	CheckResources(ResourceRequirements) error
	// CheckHealth returns why a database cannot be used right now, or nil.
	CheckHealth(config.Database) error
	NewRuntime(seed uint64) Runtime
	// Close removes whatever the backend created.
	Close() error
}

// Info identifies the backend that figures came from. It holds no address or credential.
type Info struct {
	Name      string `json:"name"` // sim, local or remote
	Simulated bool   `json:"simulated"`
	// DatabaseInfo is the first of Databases.
	DatabaseInfo
	Redis     string         `json:"redis,omitempty"`
	Databases []DatabaseInfo `json:"databases,omitempty"`
}

// DatabaseInfo describes one database server, real or simulated.
type DatabaseInfo struct {
	Kind     config.Database `json:"kind,omitempty"`
	Database string          `json:"database,omitempty"` // product and version; for the simulator, those of its profile
	// WholeSecondWaits is true where GET_LOCK rounds its timeout to seconds.
	WholeSecondWaits bool `json:"whole_second_waits"`
	// BlockersFirst is true where a row lock is granted to the waiter that blocks most others (MySQL's CATS), not in FIFO order.
	BlockersFirst bool `json:"blockers_first"`
	// SnapshotIsolation is MariaDB's innodb_snapshot_isolation.
	SnapshotIsolation bool `json:"snapshot_isolation,omitempty"`
	// DeadlockTimeout is the deadlock_timeout of a PostgreSQL session that does not set it.
	DeadlockTimeout format.Millis `json:"deadlock_timeout_ms,omitzero"`
	// RoundTrip and Commit are those of idle servers. In the simulator they are the defaults for rtt and commit.
	RoundTrip time.Duration `json:"-"`
	Commit    time.Duration `json:"-"`
}

// AddDatabase appends to Databases.
func (i *Info) AddDatabase(database DatabaseInfo) {
	i.Databases = append(slices.Clip(i.Databases), database)
	i.DatabaseInfo = i.Databases[0]
}

// GetDatabase returns the server of that kind. If there is none, only its Kind is set.
func (i Info) GetDatabase(kind config.Database) DatabaseInfo {
	for _, database := range append([]DatabaseInfo{i.DatabaseInfo}, i.Databases...) {
		if cmp.Or(database.Kind, config.MySQL) == kind { // version-1 recordings name no kind
			return database
		}
	}
	return DatabaseInfo{Kind: kind}
}

// ApplyServerSettings copies into params what only the servers decide.
func (i Info) ApplyServerSettings(params *config.Params) {
	params.SnapshotIsolation = i.GetDatabase(config.MySQL).SnapshotIsolation
}

// GetProductName returns MySQL, MariaDB or PostgreSQL.
func (d DatabaseInfo) GetProductName() string {
	if strings.HasPrefix(d.Database, "MariaDB") {
		return "MariaDB"
	}
	return d.Kind.GetProductName()
}

// RoundNamedLockWait returns the timeout that a named lock applies when it is given wait.
func (d DatabaseInfo) RoundNamedLockWait(wait time.Duration) time.Duration {
	if d.WholeSecondWaits {
		return wait.Round(time.Second)
	}
	return wait
}

// ResourceRequirements is what lanes need of the servers at one time.
type ResourceRequirements struct {
	// Connections has an entry for each database that a lane uses.
	Connections map[config.Database]int
	// SetsDeadlockTimeout is true if a PostgreSQL lane was given deadlock-timeout, which needs a privilege.
	SetsDeadlockTimeout bool
	Redis               bool
	// RealServerReason, if set, is why the simulator cannot run the lanes.
	RealServerReason string
}
