// Package sim is the simulated backend: virtual time, a coroutine for each task, and models of the mechanisms in MySQL,
// PostgreSQL and Redis. It has no strategy-specific code. Runs are deterministic for a given seed.
package sim

import (
	"errors"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
)

// Name is the simulator's name as a backend.
const Name = "sim"

// Backend creates simulated runtimes. It is safe for concurrent use.
type Backend struct {
	profile                                               Profile
	mysql, postgres                                       backend.DatabaseInfo
	latencyNoise, cpuWaitNoise, commitNoise, machineNoise *distribution
}

// New returns a simulator of the servers that profile describes.
func New(profile Profile) *Backend {
	return &Backend{
		profile, profile.describeDatabase(config.MySQL), profile.describeDatabase(config.Postgres),
		newLogNormal(profile.RoundTripSigma), newExponential(), newLogNormal(profile.CommitSigma), newLogNormal(profile.NoiseSigma),
	}
}

// GetProfile returns the profile that was passed to New.
func (b *Backend) GetProfile() Profile { return b.profile }

// GetInfo implements backend.Backend. The database that the profile measured comes first.
func (b *Backend) GetInfo() backend.Info {
	databases := []backend.DatabaseInfo{b.mysql, b.postgres}
	if b.profile.GetKind() == config.Postgres {
		slices.Reverse(databases)
	}
	return backend.Info{Name: Name, Simulated: true, DatabaseInfo: databases[0], Redis: b.profile.Redis, Databases: databases}
}

// CheckResources implements backend.Backend.
func (*Backend) CheckResources(required backend.ResourceRequirements) error {
	if required.RealServerReason != "" {
		return errors.New(required.RealServerReason + "; use --backend local, --mysql or --postgres")
	}
	return nil
}

// CheckHealth implements backend.Backend.
func (*Backend) CheckHealth(config.Database) error { return nil }

// Close implements backend.Backend.
func (*Backend) Close() error { return nil }
