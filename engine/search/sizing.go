package search

import (
	"context"
	"math"
	"slices"
	"sort"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

var (
	poolParam  = config.MustFindParam("pool")
	admitParam = config.MustFindParam("admit")
)

// defaultConnectionLimits is what each server's default max_connections leaves to an ordinary account.
var defaultConnectionLimits = map[config.Database]int{config.MySQL: 151, config.Postgres: 97}

const (
	// probeRequests is the length of a run that only estimates a mean.
	probeRequests = 2000
	// deviationTolerance is how much of its distance to a limit a lane with no margin may lose to a smaller pool.
	deviationTolerance = 0.02
)

// sizing is the limits on concurrency that the search has chosen. A zero field keeps the scenario's value.
type sizing struct{ pool, admit int }

func (s sizing) listSettings() (settings []config.Setting) {
	if s.pool > 0 {
		settings = append(settings, config.Setting{Param: poolParam, Value: float64(s.pool)})
	}
	if s.admit > 0 {
		settings = append(settings, config.Setting{Param: admitParam, Value: float64(s.admit)})
	}
	return settings
}

// IsSizingParam reports whether the parameter limits concurrency: pool or admit.
func IsSizingParam(param *config.Param) bool { return param == poolParam || param == admitParam }

// canChange reports whether the search may set a parameter that is no axis.
func (t *tuner) canChange(param *config.Param) bool {
	return t.options.searchesDefaults() && !slices.Contains(t.options.FixedParams, param) && t.lane.Follows(param, t.options.Plan.Params)
}

// setSizing discards the trials, which were measured with the previous sizing.
func (t *tuner) setSizing(next sizing) {
	if next != t.sizing {
		t.sizing = next
		clear(t.trialsByLoad)
	}
}

// findMaxPool returns the largest pool with which the lane's connections fit the real server, or else a default one.
func (t *tuner) findMaxPool() int {
	return max(1, sort.Search(int(poolParam.Max), func(i int) bool {
		params := t.options.Plan.Params
		params.Pool = i + 1
		required := engine.ComputeRequirements(params, t.lane)
		if t.options.Real != nil {
			return t.options.Real.CheckResources(required) != nil
		}
		database := t.lane.ResolveParams(params).Database
		return required.Connections[database] > defaultConnectionLimits[database]
	}))
}

// chooseInitialPool gives the search a pool that is not the bottleneck, as far as the connection limit allows.
func (t *tuner) chooseInitialPool(ctx context.Context) error {
	if t.maxPool == 0 {
		return nil
	}
	pool := min(t.options.Plan.Params.Pool, t.maxPool)
	pool += sort.Search(t.maxPool-pool, func(extra int) bool { return !t.isAlwaysUnsafe(pool + extra) })
	t.setSizing(sizing{pool: pool})
	if t.options.Maximize != nil {
		probe, err := t.measureUncontended(ctx)
		if q := probe.Queueing; !q.Lock.Capacity.IsKnown() {
			pool = t.maxPool
		} else if q.Pool.Capacity.IsKnown() {
			pool = max(pool, int(math.Ceil(float64(2*q.Lock.Capacity/q.Pool.Capacity)*float64(pool))))
		}
		t.setSizing(sizing{pool: min(pool, t.maxPool)})
		return err
	}
	probe, err := t.cache.measure(ctx, t.buildProbePlan(nil))
	t.setSizing(sizing{pool: min(max(pool, probe.Queueing.SuggestedPool), t.maxPool)})
	return err
}

// buildProbePlan returns a trial's plan, shortened to probeRequests unless it has a stated length.
func (t *tuner) buildProbePlan(settings []config.Setting) config.Plan {
	plan := t.buildPlan(settings)
	plan.RequestLimit, plan.MaxSettlingRequests = probeRequests, 0
	return plan
}

// listOtherSizings returns what may help where the current sizing does not: other pools first, since admit is a component to build.
func (t *tuner) listOtherSizings(best *trial) (others []sizing) {
	if t.maxPool > 0 {
		for _, pool := range slices.Compact([]int{1, min(3, t.maxPool), t.maxPool}) {
			// Connections that nobody waits for cannot help.
			if pool < t.sizing.pool || pool > t.sizing.pool && best.result.Queueing.Pool.Utilisation > 0.5 {
				others = append(others, sizing{pool: pool})
			}
		}
	}
	if params := &best.result.Params; best.status != GoalMet && t.canChange(admitParam) && params.Admit == 0 {
		for admit := 1; admit <= params.Servers*params.Pool; admit *= 3 {
			if admit == 1 || !t.hasSpentCalls() {
				others = append(others, sizing{t.sizing.pool, admit})
			}
		}
	}
	return others
}

// findBetterSizing reports whether it has changed the sizing to one with which the lane meets the goal, or gains a margin.
func (t *tuner) findBetterSizing(ctx context.Context, best *trial) (bool, error) {
	if best.status == GoalMet && best.hasMargin || best.result.IsDisqualified() {
		return false, nil
	}
	current, chosen, starts := t.sizing, t.sizing, [][]config.Setting{best.settings, t.space.findNearest(&t.options.Plan.Params)}
	if t.hasSpentCalls() {
		starts = starts[:1]
	}
	for _, other := range t.listOtherSizings(best) {
		if best.status == GoalMet && (best.hasMargin || other.admit > 0 && chosen.admit == 0) {
			break
		}
		for _, settings := range starts {
			candidate, err := t.measureSizing(ctx, other, settings)
			if err != nil {
				return false, err
			}
			if candidate.status == GoalMet && compareStatus(candidate, best) < 0 {
				best, chosen = candidate, other
			}
		}
	}
	if chosen == current {
		return false, nil
	}
	t.setSizing(chosen)
	_, err := t.runTrials(ctx, best.settings)
	return true, err
}

// withSizing returns a tuner of the same lane that shares no trials with t.
func (t *tuner) withSizing(other sizing) *tuner {
	resized := *t
	resized.sizing, resized.trialsByLoad = other, map[float64][]*trial{}
	return &resized
}

func (t *tuner) measureSizing(ctx context.Context, other sizing, settings []config.Setting) (*trial, error) {
	resized := t.withSizing(other)
	return resized.measure(ctx, settings, resized.buildTrialPlan(settings))
}

// computeMinPool keeps a pool under open load within SuggestedPool's utilisation, since a full pool has no margin at any latency.
func computeMinPool(best *trial) int {
	if best.result.Params.Load != config.Open {
		return 1
	}
	return max(1, best.result.Queueing.SuggestedPool)
}

// minimisePool returns the validated trial of best's settings at the smallest pool that does as well, and adopts that pool.
// It returns nil if no smaller pool does.
func (t *tuner) minimisePool(ctx context.Context, best *trial) (*trial, error) {
	if t.maxPool == 0 || !best.isMet() {
		return nil, nil
	}
	isSufficient := func(other *trial) bool {
		if t.options.Maximize != nil {
			return other.isMet() && (other.status == GoalMet || best.status == Starved)
		}
		return compareStatus(other, best) <= 0 &&
			(other.hasMargin || t.goal.computeWorstDeviation(&other.result) <= t.goal.computeWorstDeviation(&best.result)+deviationTolerance)
	}
	low, high := computeMinPool(best), t.sizing.pool
	if t.options.Maximize != nil && high == t.maxPool {
		return nil, nil // the pool is what limits the load
	}
	// With a fixed number of users, latency is about inversely proportional to the pool.
	guess := low
	if r := &best.result; r.Params.Load != config.Open && r.Queueing.Bottleneck == result.PoolLimit && t.options.Maximize == nil {
		guess = int(float64(high) * math.Exp(min(0, t.goal.computeWorstDeviation(&best.result))) / (1 - limitMargin))
	}
	tooSmall, err := findLastIndex(low-1, high, guess, 1, func(pool int) (bool, error) {
		candidate, err := t.measureSizing(ctx, sizing{pool, t.sizing.admit}, best.settings)
		return err == nil && !isSufficient(candidate), err
	})
	if err != nil {
		return nil, err
	}
	for pool, attempt := tooSmall+1, 0; pool < t.sizing.pool && attempt < 3; pool, attempt = pool+1+pool/8, attempt+1 {
		resized := t.withSizing(sizing{pool, t.sizing.admit})
		validated, err := resized.validateTrial(ctx, best)
		if err != nil || isSufficient(validated) {
			t.sizing = resized.sizing // the trials stay, for the Pareto front
			return validated, err
		}
	}
	return nil, nil
}
