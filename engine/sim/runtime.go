package sim

import (
	"math/rand/v2"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

// simRuntime is one lane's scheduler and simulated servers.
type simRuntime struct {
	scheduler
	timing
	backend        *Backend
	random         rand.PCG
	params         config.Params
	cpuLoad        time.Duration // the sum over the calls in flight
	maintenanceEnd time.Duration
	noise          noiseInterval

	db    database
	redis redis
}

// NewRuntime implements backend.Backend.
func (b *Backend) NewRuntime(seed uint64) backend.Runtime {
	rt := &simRuntime{backend: b, noise: noiseInterval{seed: seed}}
	rt.random.Seed(seed, 0)
	rt.db = database{runtime: rt, tables: map[strategies.SaleID]*table{}, monitor: newLockMonitor(seed)}
	rt.redis = redis{runtime: rt, sales: map[strategies.SaleID]*saleKeys{}}
	return rt
}

// Configure implements backend.Runtime.
func (rt *simRuntime) Configure(params config.Params) {
	params.SnapshotIsolation = params.SnapshotIsolation || rt.backend.mysql.SnapshotIsolation
	rt.params = params
	rt.timerOvershoot = rt.applyProfile(&rt.backend.profile, params.RTT)
}

// GetRedis implements backend.Runtime.
func (rt *simRuntime) GetRedis() strategies.Redis { return &rt.redis }

// GetStore implements backend.Runtime.
func (rt *simRuntime) GetStore() backend.Store { return store{rt} }

func (rt *simRuntime) sampleUniform() float64 { return float64(rt.random.Uint64()>>11) / (1 << 53) }

func (rt *simRuntime) sleepFor(d time.Duration) {
	if d > 0 {
		rt.sleepUntil(rt.now + d)
	}
}
