package calibrate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// maxConnections saturates a server. It is the total size of the default pools.
const maxConnections = 20

// probeSeatCount is the size of the probes' sale. It equals the default, because a read's cost grows with its range.
const probeSeatCount = 1000

// harness is a runtime with one sale of seats, and connections to it.
type harness struct {
	ctx           context.Context
	runtime       backend.Runtime
	task          backend.Task
	probeDuration time.Duration // of the current probe
	sale          backend.SaleSpec
	conns         []backend.Conn
	lastOrderID   int64
	connCounter   int
	commits       commitTracker
	isPostgres    bool

	*probeResults
}

func runOnHarness(ctx context.Context, target backend.Backend, results *probeResults, probe func(*harness) error) error {
	info, params := target.GetInfo(), config.NewDefaultParams(strategies.Tickets)
	params.RTT, params.Commit = info.RoundTrip, info.Commit
	params.Apply(config.NewDatabaseSetting(info.Kind))
	results.harnessCount++
	h := &harness{ctx: ctx, runtime: target.NewRuntime(results.harnessCount), probeResults: results, isPostgres: info.Kind == config.Postgres}
	h.sale = backend.SaleSpec{ID: 1, Stock: strategies.Seats, Tickets: probeSeatCount}
	return backend.RunTask(h.runtime, func(task backend.Task) error {
		h.runtime.Configure(params)
		h.task = task
		if err := h.runtime.GetStore().CreateSale(h.sale); err != nil {
			return err
		}
		err := h.openConnections()
		if err == nil {
			err = probe(h)
		}
		for _, conn := range h.conns {
			conn.Close()
		}
		err = cmp.Or(err, h.runtime.GetStore().DeleteSale(h.sale))
		results.elapsed += h.runtime.Now()
		return err
	})
}

func (h *harness) openConnections() error {
	for range maxConnections {
		conn, err := h.runtime.Connect()
		if err != nil {
			return err
		}
		h.conns = append(h.conns, conn)
	}
	return nil
}

// getNextConn alternates between two connections, as two instances do when requests are serialised.
func (h *harness) getNextConn() backend.Conn {
	h.connCounter++
	return h.conns[h.connCounter%2]
}

func (h *harness) readRow(conn backend.Conn, item int) error {
	_, err := conn.ReadStock(h.sale.ID, item, item, strategies.NoLock)
	return err
}

func (h *harness) lockRows(conn backend.Conn, from, to int) error {
	_, err := conn.ReadStock(h.sale.ID, from, to, strategies.ForUpdate)
	return err
}

// updateRow writes a new value each time, because a server skips a write that changes nothing.
func (h *harness) updateRow(conn backend.Conn, item int) error {
	h.lastOrderID++
	_, err := conn.WriteStock(h.sale.ID, strategies.Write{Read: strategies.Row{Item: item, Remaining: int(h.lastOrderID) + 2}})
	return err
}

// lockUnchanged locks the row with an UPDATE whose condition does not match, or with a read on PostgreSQL, where that UPDATE locks nothing.
func (h *harness) lockUnchanged(conn backend.Conn, item int) error {
	if h.isPostgres {
		return h.lockRows(conn, item, item)
	}
	_, err := conn.WriteStock(h.sale.ID, strategies.Write{Kind: strategies.IfVersion, Read: strategies.Row{Item: item, Version: -1}})
	return err
}

func (h *harness) insertOrder(conn backend.Conn) error {
	h.lastOrderID++
	return conn.InsertOrder(h.sale.ID, strategies.Order{ID: h.lastOrderID, Item: 1})
}

// timedStep is a call and the sample that receives its latency, if any.
type timedStep struct {
	target *sample
	call   func() error
}

func (h *harness) runSteps(steps ...timedStep) error {
	for _, step := range steps {
		start := h.runtime.Now()
		if err := step.call(); err != nil {
			return err
		}
		if step.target != nil {
			step.target.add(h.runtime.Now() - start)
		}
	}
	return nil
}

// repeatForDuration calls iterate until probeDuration has elapsed.
func (h *harness) repeatForDuration(iterate func() error) error {
	for end := h.runtime.Now() + h.probeDuration; h.runtime.Now() < end; {
		if err := cmp.Or(h.ctx.Err(), iterate()); err != nil {
			return err
		}
	}
	return nil
}

// runConcurrently runs each function in its own task, and waits for all of them.
func (h *harness) runConcurrently(functions ...func(backend.Task) error) (err error) {
	running := len(functions)
	for _, function := range functions {
		h.runtime.Go(func(task backend.Task) {
			taskErr := function(task)
			err = cmp.Or(err, taskErr)
			running--
			h.task.Wake()
		})
	}
	for running > 0 {
		h.task.Wait(backend.Forever)
	}
	return err
}

// newWorkers returns connCount functions that repeat job, each with its own connection and seat.
func (h *harness) newWorkers(conns int, job func(task backend.Task, conn backend.Conn, item int) error) (workers []func(backend.Task) error) {
	for i, conn := range h.conns[:conns] {
		workers = append(workers, func(task backend.Task) error {
			return h.repeatForDuration(func() error { return job(task, conn, i+1) })
		})
	}
	return workers
}

// sample is a set of latencies in nanoseconds.
type sample []float64

func (s *sample) add(elapsed time.Duration) { *s = append(*s, float64(elapsed)) }

// removeOutliers drops stalls. They are too rare to be estimated in a short probe, and one would dominate the mean.
func (s sample) removeOutliers() sample {
	const minStall = float64(10 * time.Millisecond)
	if len(s) == 0 || slices.Max(s) < minStall {
		return s
	}
	sorted := slices.Sorted(slices.Values(s))
	end, _ := slices.BinarySearch(sorted, max(minStall, 10*sorted[len(sorted)/2]))
	return sorted[:end]
}

func (s sample) getMean() sim.Time {
	if len(s) == 0 {
		return 0
	}
	return sim.Time(time.Duration(stat.Mean(s.removeOutliers(), nil)).Round(time.Microsecond))
}

// getLogVariance returns the variance of the logarithms: sigma squared, for a log-normal distribution.
func (s sample) getLogVariance() float64 { return s.getLogAutocovariance(0) }

// getLogAutocovariance returns the autocovariance of the logarithms at lag.
func (s sample) getLogAutocovariance(lag int) float64 {
	if len(s) < lag+3 {
		return 0
	}
	logs := make([]float64, len(s))
	for i, elapsed := range s {
		logs[i] = math.Log(max(1, elapsed))
	}
	return stat.Covariance(logs[lag:], logs[:len(logs)-lag], nil)
}
