package lane

import (
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// instanceSet is a lane's app servers.
type instanceSet struct {
	*Lane
	all []*instance
}

// instance is one app server: its pools and its Redis subscriptions.
type instance struct {
	index         int
	pools         [strategies.PoolCount]pool
	subscriptions subscriptions
}

// resize follows servers and the pool sizes. An instance or pool that goes
// out of use keeps its semaphore as it was, so that its waiters are still served.
func (s *instanceSet) resize(reconnect bool) {
	for len(s.all) < s.params.Servers {
		s.all = append(s.all, &instance{index: len(s.all), subscriptions: subscriptions{lane: s.Lane}})
	}
	for _, instance := range s.all {
		for kind := range strategies.Pool(strategies.PoolCount) {
			pool, size := &instance.pools[kind], s.params.GetPoolSize(kind, s.strategy)
			isInUse := size > 0 && instance.index < s.params.Servers
			if isInUse {
				pool.resize(size)
			}
			if reconnect || !isInUse {
				pool.discard()
			}
			pool.trim(pool.permits)
		}
	}
}

// warmPools opens as many connections as the load can use at once.
func (s *instanceSet) warmPools() {
	for _, instance := range s.all[:s.params.Servers] {
		if s.strategy.Has(strategies.UsesRedis) && s.strategy.Has(strategies.WaitsForLock) && !s.isClosed {
			instance.subscriptions.connect()
		}
		for kind := range strategies.Pool(strategies.PoolCount) {
			pool, size := &instance.pools[kind], s.params.GetPoolSize(kind, s.strategy)
			if s.params.Load != config.Open {
				size = min(size, s.params.Users/s.params.Servers+1)
			}
			for len(pool.idle) < min(size, pool.permits) && !s.isClosed && s.Err() == nil && s.datasets.current != nil {
				c, err := pool.connect(s.Runtime, s.datasets.current.getSandbox(kind))
				if err != nil {
					s.recordServerError(err)
					return
				}
				pool.put(c, s.isClosed)
			}
		}
	}
}

// closeSessions closes the idle connections to a sandbox.
func (s *instanceSet) closeSessions(sandbox workload.SandboxDataset) {
	for _, instance := range s.all {
		for kind := range instance.pools {
			pool := &instance.pools[kind]
			pool.idle = slices.DeleteFunc(pool.idle, func(c *conn) bool {
				if c.sandbox == sandbox {
					c.close()
				}
				return c.sandbox == sandbox
			})
		}
	}
}

func (s *instanceSet) close() {
	for _, instance := range s.all {
		for kind := range instance.pools {
			instance.pools[kind].discard()
		}
		instance.subscriptions.close()
	}
}

// pool is a set of connections behind a fair semaphore. HikariCP and database/sql need one in front to serve waiters in order.
type pool struct {
	semaphore
	idle []*conn
	// generation grows when open connections become stale: they are closed as they are returned.
	generation int
}

// take is for a caller that holds a permit. It returns a connection to the sandbox, unless that is nil.
func (p *pool) take(runtime backend.Runtime, sandbox workload.SandboxDataset) (*conn, error) {
	last := len(p.idle) - 1
	if last >= 0 && p.idle[last].sandbox != sandbox {
		p.trim(last)
	} else if last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c, nil
	}
	return p.connect(runtime, sandbox)
}

func (p *pool) connect(runtime backend.Runtime, sandbox workload.SandboxDataset) (c *conn, err error) {
	if c = (&conn{pool: p, generation: p.generation, sandbox: sandbox}); sandbox != nil {
		c.session, err = sandbox.OpenSession()
	} else {
		c.raw, err = runtime.Connect()
	}
	return c, err
}

func (p *pool) put(c *conn, mustClose bool) {
	if mustClose || c.generation != p.generation || p.permits < 0 {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
}

// trim closes idle connections beyond maxIdle.
func (p *pool) trim(maxIdle int) {
	for len(p.idle) > max(maxIdle, 0) {
		last := len(p.idle) - 1
		p.idle[last].close()
		p.idle = p.idle[:last]
	}
}

func (p *pool) discard() {
	p.generation++
	p.trim(0)
}
