package servers

import (
	"context"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/internal/scheduler"
	"lockscope/engine/servers/redis"
	"lockscope/strategies"
)

// laneRuntime is one lane's tasks and connections.
type laneRuntime struct {
	*scheduler.Scheduler
	backend *Backend
	db      *database
	redis   *redis.Client
	store   store
	params  config.Params
	conns   map[*conn]struct{}
	// saleOffset separates the sales of all lanes in the tables that they share.
	saleOffset int64
	// ctx is cancelled by Close.
	ctx    context.Context
	cancel context.CancelFunc
}

// NewRuntime implements backend.Backend. Real servers are not deterministic, so the seed is unused.
func (b *Backend) NewRuntime(uint64) backend.Runtime {
	r := &laneRuntime{Scheduler: scheduler.New(), backend: b, conns: map[*conn]struct{}{}, saleOffset: b.runtimeCount.Add(1) * 1e10}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.redis, r.store = redis.NewClient(r.ctx, b.getRedis(), r.Scheduler, r.saleOffset), store{laneRuntime: r}
	return r
}

func (r *laneRuntime) getSaleNumber(sale strategies.SaleID) int64 { return r.saleOffset + int64(sale) }

// Configure selects the database only once: a lane that moves to another gets a new runtime.
func (r *laneRuntime) Configure(params config.Params) {
	if r.params = params; r.db == nil {
		r.db = r.backend.databases[params.Database]
	}
}

func (r *laneRuntime) GetRedis() strategies.Redis                   { return r.redis }
func (r *laneRuntime) Listen(l backend.Listener) backend.Subscriber { return r.redis.Listen(l) }
func (r *laneRuntime) GetStore() backend.Store                      { return &r.store }
func (r *laneRuntime) GetCPUUsage() float64                         { return float64(r.backend.cpuPermille.Load()) / 1000 }

func (r *laneRuntime) Close() {
	r.Stop(func() {
		for conn := range r.conns {
			conn.Close()
		}
		r.cancel()
	})
}
