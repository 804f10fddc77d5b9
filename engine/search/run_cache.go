package search

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// runCache memoises single-lane runs, and bounds how many run concurrently.
type runCache struct {
	backend   backend.Backend
	workers   int
	semaphore *semaphore.Weighted

	mutex   sync.Mutex
	results map[runKey]func() (result.Result, error)
}

// runKey is every input of a result that can differ between the runs of one runCache.
type runKey struct {
	strategy                  *strategies.Strategy
	effective                 config.Params
	length                    config.Length
	repeat                    int
	seed                      uint64
	minRequests, requestLimit int64
	maxSettlingRequests       int64
	hasCutoff                 bool
}

// newRunCache returns a cache that uses all but idleCores cores. On real servers runs are sequential, so that they do not interfere.
func newRunCache(target backend.Backend, idleCores int) *runCache {
	workers := 1
	if target.GetInfo().Simulated {
		workers = max(1, backend.CountCores()-idleCores)
	}
	return &runCache{
		backend: target, workers: workers, semaphore: semaphore.NewWeighted(int64(workers)),
		results: map[runKey]func() (result.Result, error){},
	}
}

// buildLanePlan returns the plan for one lane, with settings applied to the shared parameters.
func buildLanePlan(plan config.Plan, lane config.Lane, settings ...config.Setting) config.Plan {
	plan.Params.Apply(settings...)
	plan.Lanes, plan.Steps, plan.Progress = []config.Lane{lane}, nil, nil
	return plan
}

func (c *runCache) buildKey(plan config.Plan) runKey {
	lane := plan.Lanes[0]
	c.backend.GetInfo().ApplyServerSettings(&plan.Params)
	effective := lane.ResolveParams(plan.Params).NormalizeFor(lane.Strategy)
	if !c.backend.GetInfo().Simulated {
		for _, param := range config.ListParams() {
			if param.SimulatorOnly {
				param.Set(&effective, param.Min)
			}
		}
	}
	return runKey{lane.Strategy, effective, plan.Length, plan.Repeat, plan.Seed, plan.MinRequests, plan.RequestLimit, plan.MaxSettlingRequests, plan.Cutoff != nil}
}

// measure runs a single-lane plan, or returns the cached result of one that differs only in ignored parameters.
func (c *runCache) measure(ctx context.Context, plan config.Plan) (result.Result, error) {
	key := c.buildKey(plan)
	c.mutex.Lock()
	once, found := c.results[key]
	if !found {
		once = sync.OnceValues(func() (result.Result, error) { return c.runLane(ctx, plan) })
		c.results[key] = once
	}
	c.mutex.Unlock()

	laneResult, err := once()
	return relabelResult(laneResult, plan), err
}

// relabelResult copies the label and parameters of an equivalent plan into the result.
func relabelResult(laneResult result.Result, plan config.Plan) result.Result {
	lane := plan.Lanes[0]
	laneResult.Label, laneResult.Params, laneResult.Rank = lane.FormatLabel(plan.Params), lane.ResolveParams(plan.Params), 0
	return laneResult
}

func (c *runCache) runLane(ctx context.Context, plan config.Plan) (result.Result, error) {
	results, err := c.runLanes(ctx, plan)
	if err != nil {
		return result.Result{}, err
	}
	return results[0], nil
}

func (c *runCache) runLanes(ctx context.Context, plan config.Plan) ([]result.Result, error) {
	if err := c.semaphore.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.semaphore.Release(1)
	report, err := engine.Run(ctx, c.backend, plan)
	if err != nil {
		return nil, err // the results of an interrupted run do not represent its plan
	}
	return report.Results, nil
}

func (c *runCache) countRuns() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.results)
}

// runParallel starts job(0) to job(count-1) in order, at most limit concurrently, and starts none after an error.
func runParallel(ctx context.Context, limit, count int, job func(i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range count {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			return backend.RecoverPanic(func() error { return job(i) })
		})
	}
	return group.Wait()
}

// progressTracker sums the weighted progress of jobs. Calls of report are serialised.
type progressTracker struct {
	report func(done float64)

	mutex sync.Mutex
	done  float64
}

// newReporter returns the progress callback for a job that is the given fraction of all the work.
func (p *progressTracker) newReporter(share float64) func(done float64) {
	var before float64
	return func(done float64) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if p.report != nil && done > before {
			p.done += (done - before) * share
			before = done
			p.report(min(1, p.done))
		}
	}
}
