package lane

import (
	"math/rand/v2"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// Harness is a lane without load or measurement: one dataset, and one request for each client, which its caller schedules.
// The requests use the lane's own pools, mutexes and subscriptions. The runtime's store and Connect must not block.
type Harness struct {
	lane     *Lane
	attempts []*attempt // by client
}

// NewHarness sets up the dataset, and params.Users requests with their inputs. The workload draws from random.
func NewHarness(runtime backend.Runtime, info backend.Info, job workload.Workload, strategy *strategies.Strategy, params config.Params, random *rand.Rand) (*Harness, error) {
	l := newLane(runtime, info, job, strategy)
	l.random, l.datasets.datasetRandom = random, random
	l.SetParams(params)
	if err := l.datasets.setUpDataset(1, false); err != nil {
		return nil, err
	}
	h := &Harness{lane: l}
	for client := range params.Users {
		a := newAttempt(l, nil, l.datasets.current, client, client)
		a.request.Cart, h.attempts = a.dataset.drawCart(), append(h.attempts, a)
		a.dataset.RequestCount++
		// Connections that are opened on demand would make equal states differ in the order of the server's sessions.
		if strategy.Has(strategies.UsesRedis) {
			a.instance.subscriptions.connect()
		}
		for kind := range a.instance.pools {
			if pool := &a.instance.pools[kind]; len(pool.idle) < pool.capacity {
				c, err := pool.connect(runtime, nil)
				if err != nil {
					return nil, err
				}
				pool.put(c, false)
			}
		}
	}
	return h, nil
}

// GetApp returns the client's instance, as its request sees it.
func (h *Harness) GetApp(client int) strategies.App { return h.attempts[client] }

// Serve runs the client's request behind the admission limiter. The strategy calls app, which wraps GetApp.
func (h *Harness) Serve(task backend.Task, client int, app strategies.App) {
	l, a := h.lane, h.attempts[client]
	a.task, a.request.App = task, app
	if a.acquire(&l.admissionLimiter, strategies.InAdmissionQueue, l.params.AdmitTimeout, strategies.Rejected) == nil {
		a.dataset.recordOutcome(client, classifyOutcome(l.strategy.ServeRequest(&a.request)))
		l.admissionLimiter.release(1)
	}
	a.end()
	*a, l.freeAttempts = attempt{}, nil // its counts would make equal states differ
}

// Crash drops the connections of a request that has not ended, and makes its further calls fail.
func (h *Harness) Crash(client int) { h.attempts[client].cancel(strategies.Crashed) }

// SetDropsMessages makes every instance lose its next unlock message, or ends that.
func (h *Harness) SetDropsMessages(drops bool) { h.lane.faults.setDropsNext(drops) }

// ListConns lists the connections that the client has borrowed.
func (h *Harness) ListConns(client int) (conns []backend.Conn) {
	for _, c := range h.attempts[client].conns {
		if c != nil {
			conns = append(conns, c.raw)
		}
	}
	return conns
}

// Audit runs the workload's final audit on the store as it is now.
func (h *Harness) Audit() (workload.Reading, error) {
	d := h.lane.datasets.current
	return d.Audit(h.lane.Runtime.GetStore(), &d.Usage, true)
}
