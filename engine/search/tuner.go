package search

import (
	"cmp"
	"context"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

const (
	// latticeSize is how many combinations a search starts from. A space no larger is tried whole.
	latticeSize = 30
	// Hill climbing starts from climbStartCount combinations, and at most maxValidations are validated on new seeds.
	climbStartCount = 2
	maxValidations  = 6
	// A validation pools validationRuns runs, or as few as it takes to reach validationRequests.
	validationRuns     = 5
	validationRequests = 40_000
	// validationSeedOffset is added to the search's seed, to get seeds that the search has not used.
	validationSeedOffset = 1 << 32
	// throughputTolerance is the fraction of throughput that a smaller budget may cost.
	throughputTolerance = 0.03
	// shortfallTolerance is how far validation may increase the shortfall before the next combination is validated.
	shortfallTolerance = 0.1
	// leaseMargin is how many times the longest hold a lease should last.
	leaseMargin = 3
	// A trial with no stated length ends early after trialRequests, or requestsPerUser for each user if that is more; under burst load it takes about burstRequests.
	trialRequests   = 15_000
	requestsPerUser = 3
	burstRequests   = 1000
	// longTailTrialRequests is how far a trial with lognormal work may be extended, so that it meets the slow holds.
	longTailTrialRequests = 3000
	// refinementCalls is how many simulated calls a lane may spend before the search stops refining a settled verdict.
	// A lane whose mean trial takes over heavyTrialCalls may spend only heavyTrialCount times that.
	refinementCalls                  = 2_000_000
	heavyTrialCalls, heavyTrialCount = 100_000, 4
)

// tuner searches the settings of one lane.
type tuner struct {
	trialRunner
	space searchSpace
	// maxPool is the largest pool within the connection limit, or 0 if pool is not searched.
	maxPool int
	// rejectsStarvation makes a starved trial unacceptable even if the space has no other combination.
	rejectsStarvation bool
	skipReason        string
}

func newTuner(cache *runCache, goal goal, options *TuneOptions, lane config.Lane) *tuner {
	space := buildSearchSpace(options, lane)
	goal.searchesBudget = space.setsBudget()
	maxValidationRequests := int64(validationRequests)
	if options.Maximize != nil {
		maxValidationRequests = trialRequests // every lane is validated several times near its capacity
	}
	return &tuner{trialRunner: newTrialRunner(cache, goal, options, lane, maxValidationRequests), space: space}
}

func (t *tuner) findSolution(ctx context.Context) (Solution, error) {
	best, err := t.findBestTrial(ctx)
	if err != nil {
		return Solution{}, err
	}
	solution := Solution{Lane: t.lane, Settings: t.mergeSettings(best.settings), Simulated: best.result, ParetoFront: t.computeParetoFront()}
	solution.SkipReason, solution.IsPoolAtLimit = t.skipReason, t.maxPool > 0 && t.sizing.pool == t.maxPool
	t.goal.evaluate(&solution)
	return solution, nil
}

func (t *tuner) findBestTrial(ctx context.Context) (*trial, error) {
	if err := t.measureMinLease(ctx); err != nil {
		return nil, err
	}
	if t.canChange(poolParam) {
		t.maxPool = t.findMaxPool()
	}
	if t.isAlwaysUnsafe(t.maxPool) {
		t.goal.searchesBudget = false
		return t.measureOnce(ctx)
	}
	if measured, err := t.measureIfOverCapacity(ctx); measured != nil || err != nil {
		t.goal.searchesBudget = false
		return measured, err
	}
	if err := t.chooseInitialPool(ctx); err != nil {
		return nil, err
	}
	if t.options.Maximize != nil {
		return t.maximiseLoad(ctx)
	}
	return t.minimiseCost(ctx)
}

// isAlwaysUnsafe reports whether no combination in the space makes the lane safe with that pool; 0 is the scenario's.
func (t *tuner) isAlwaysUnsafe(pool int) bool {
	resized := t.withSizing(sizing{pool: pool})
	return !slices.ContainsFunc(listCombinations(t.space), func(settings []config.Setting) bool {
		params := t.lane.ResolveParams(resized.buildPlan(settings).Params)
		safety, _ := result.AssessSafety(t.lane.Strategy, &params)
		return safety != result.Unsafe
	})
}

// measureOnce measures a lane that is not searched, at its current settings.
func (t *tuner) measureOnce(ctx context.Context) (*trial, error) {
	if load := t.options.Maximize; load != nil {
		t.setLoad(load.Get(&t.options.Plan.Params))
	}
	plan := t.buildPlan(nil)
	plan.MinRequests = 0
	return t.measure(ctx, nil, plan)
}

// measureMinLease lets the search choose lease-time, from leaseMargin times the longest hold under the watchdog.
func (t *tuner) measureMinLease(ctx context.Context) error {
	if !t.canChange(leaseParam) || t.options.Plan.Params.LeaseTime == 0 {
		return nil
	}
	withWatchdog, err := t.cache.measure(ctx, t.buildProbePlan([]config.Setting{{Param: leaseParam, Value: 0}}))
	t.minLease = max(1, leaseMargin*withWatchdog.Lock.LongestHold.Duration())
	return err
}

// minimiseCost finds the smallest budget and pool that also meet the goal on validation seeds, or else the smallest shortfall.
func (t *tuner) minimiseCost(ctx context.Context) (*trial, error) {
	if err := t.searchAxes(ctx); err != nil {
		return nil, err
	}
	isResized, err := t.findBetterSizing(ctx, t.listSortedTrials()[0])
	if isResized && err == nil {
		err = t.searchAxes(ctx)
	}
	if err != nil {
		return nil, err
	}
	if validated, err := t.minimisePool(ctx, t.listSortedTrials()[0]); validated != nil || err != nil {
		return validated, err
	}
	// The smallest budget can fail on validation seeds at every pool, so the one that holds there needs its own smallest pool.
	validated, err := t.validateBestTrials(ctx)
	if err != nil || slices.Equal(validated.settings, t.listSortedTrials()[0].settings) && compareStatus(validated, t.listSortedTrials()[0]) <= 0 {
		return validated, err
	}
	smaller, err := t.minimisePool(ctx, validated)
	return cmp.Or(smaller, validated), err
}

// searchAxes climbs from a lattice.
func (t *tuner) searchAxes(ctx context.Context) error {
	lattice := t.space.buildLattice(latticeSize)
	slices.Reverse(lattice) // the largest budgets are the likeliest to settle the verdict
	if _, err := t.runTrials(ctx, t.space.findNearest(&t.options.Plan.Params), lattice[0]); err != nil {
		return err
	}
	if err := t.exploreCombinations(ctx, lattice); err != nil {
		return err
	}
	return t.hillClimb(ctx, t.listSortedTrials)
}

func (t *tuner) validateBestTrials(ctx context.Context) (*trial, error) {
	var checked []*trial
	for _, candidate := range t.listSortedTrials()[:min(maxValidations, len(t.listTrials()))] {
		validated, err := t.validateTrial(ctx, candidate)
		if err != nil {
			return nil, err
		}
		checked = append(checked, validated)
		if candidate.result.IsCutOff || !candidate.isMet() && t.hasSpentCalls() || compareStatus(validated, candidate) <= 0 && t.goal.computeShortfall(&validated.result) <= t.goal.computeShortfall(&candidate.result)+shortfallTolerance {
			break
		}
	}
	return t.sortTrials(checked)[0], nil
}

// hillClimb tries the neighbours of the best trials, halving the stride whenever none is new.
func (t *tuner) hillClimb(ctx context.Context, rankTrials func() []*trial) error {
	for stride := t.space.computeInitialStride(); stride > 0; {
		var neighbours [][]config.Setting
		for _, best := range rankTrials()[:min(climbStartCount, len(t.listTrials()))] {
			neighbours = append(neighbours, t.space.listNeighbours(best.settings, stride)...)
		}
		before := len(t.listTrials())
		if err := t.exploreCombinations(ctx, neighbours); err != nil {
			return err
		}
		if len(t.listTrials()) == before {
			stride /= 2
		}
	}
	return nil
}
