package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// trialRunner runs, validates and orders the trials of one lane.
type trialRunner struct {
	cache   *runCache
	goal    goal
	options *TuneOptions
	lane    config.Lane

	// load applies to every trial, and has at most one setting.
	load []config.Setting
	// maxValidationRequests is a validation's Plan.MaxSettlingRequests.
	maxValidationRequests int64
	// minLease is the shortest lease-time that a trial may have, or 0 if the search leaves lease-time alone.
	minLease time.Duration
	// trialsByLoad has the key 0 if the load is not searched.
	trialsByLoad map[float64][]*trial
	sizing       sizing
	// callCount is the work of the trials so far, and hasMetGoal whether any met the goal.
	callCount, trialCount float64
	hasMetGoal            bool
}

func newTrialRunner(cache *runCache, goal goal, options *TuneOptions, lane config.Lane, maxValidationRequests int64) trialRunner {
	return trialRunner{cache: cache, goal: goal, options: options, lane: lane, trialsByLoad: map[float64][]*trial{}, maxValidationRequests: maxValidationRequests}
}

// trial is a combination from the space, and its result.
type trial struct {
	settings  []config.Setting
	result    result.Result
	status    GoalStatus
	hasMargin bool
	// description is all the searched settings of the run, formatted.
	description string
}

func (t *trial) isMet() bool { return t.status == GoalMet || t.status == Starved }

func (t *trialRunner) listSortedTrials() []*trial { return t.sortTrials(t.listTrials()) }

// sortTrials sorts by status and margin, then shortfall, then throughput within throughputTolerance, then budget.
func (t *trialRunner) sortTrials(trials []*trial) []*trial {
	trials = slices.SortedStableFunc(slices.Values(trials), func(a, b *trial) int {
		return cmp.Or(compareStatus(a, b), cmp.Compare(b.result.Throughput, a.result.Throughput))
	})
	minThroughput := trials[0].result.Throughput * (1 - throughputTolerance)
	slices.SortStableFunc(trials, func(a, b *trial) int {
		return cmp.Or(
			compareStatus(a, b),
			cmp.Compare(t.goal.computeShortfall(&a.result), t.goal.computeShortfall(&b.result)),
			cmp.Compare(min(b.result.Throughput, minThroughput), min(a.result.Throughput, minThroughput)),
			compareBudgets(&a.result, &b.result),
			compareValues(a.settings, b.settings),
		)
	})
	return trials
}

func compareStatus(a, b *trial) int {
	return cmp.Or(cmp.Compare(slices.Index(statusOrder, a.status), slices.Index(statusOrder, b.status)), compareTrueFirst(a.hasMargin, b.hasMargin))
}

func (t *trialRunner) getLoad() float64 {
	if len(t.load) == 0 {
		return 0
	}
	return t.load[0].Value
}

func (t *trialRunner) listTrials() []*trial { return t.trialsByLoad[t.getLoad()] }

func (t *trialRunner) mergeSettings(settings []config.Setting) []config.Setting {
	return slices.Concat(t.load, settings, t.listLeaseAndSizing(settings))
}

// listLeaseAndSizing returns what the search adds to a combination.
func (t *trialRunner) listLeaseAndSizing(settings []config.Setting) []config.Setting {
	sizing := t.sizing.listSettings()
	return slices.Concat(t.chooseLease(slices.Concat(settings, sizing)), sizing)
}

// chooseLease raises lease-time until it is safe with the other settings, whose waits lengthen a hold. It enables the
// watchdog if that has the shorter lease, since a crashed holder blocks the lock for a whole lease.
// It never lowers lease-time: a simulation has none of the pauses that a lease must outlast in production.
func (t *trialRunner) chooseLease(settings []config.Setting) []config.Setting {
	if t.minLease == 0 {
		return nil
	}
	params := t.lane.ResolveParams(buildLanePlan(t.options.Plan, t.lane, settings...).Params)
	switch safe := max(t.minLease, params.ComputeSafeLease(t.lane.Strategy)); {
	case safe > max(params.LeaseTime, strategies.WatchdogLease):
		return []config.Setting{{Param: leaseParam, Value: 0}}
	case safe > params.LeaseTime:
		return []config.Setting{{Param: leaseParam, Value: leaseParam.StepValue(float64(safe), 1)}}
	}
	return nil
}

// buildPlan returns the plan of one trial.
func (t *trialRunner) buildPlan(settings []config.Setting) config.Plan {
	plan := buildLanePlan(t.options.Plan, t.lane, t.mergeSettings(settings)...)
	params := t.lane.ResolveParams(plan.Params)
	plan.MinRequests, plan.RequestLimit = t.options.Require.CountRequiredRequests(), trialRequests
	if plan.MaxSettlingRequests = 0; params.WorkShape == config.LogNormalWork {
		plan.MaxSettlingRequests = longTailTrialRequests
	}
	if params.Load != config.Open {
		plan.RequestLimit = max(plan.RequestLimit, requestsPerUser*int64(params.Users))
	}
	if plan.Length == (config.Length{}) && params.Load == config.Burst {
		plan.Repeat = max(plan.Repeat, countBursts(burstRequests, params.Users))
	}
	return plan
}

// buildTrialPlan returns the plan of a trial that ends as soon as it cannot meet the goal.
func (t *trialRunner) buildTrialPlan(settings []config.Setting) config.Plan {
	plan := t.buildPlan(settings)
	plan.Cutoff = &t.goal.cutoff
	return plan
}

// exploreCombinations is runTrials that stops once refinementCalls are spent, if more trials could not change the verdict.
func (t *trialRunner) exploreCombinations(ctx context.Context, combinations [][]config.Setting) error {
	const batchSize = 2 // not the core count, on which the outcome must not depend
	for batch := range slices.Chunk(combinations, batchSize) {
		// Where only the success rate counts, no budget does better than the largest, which is tried first.
		if t.hasSpentCalls() && (t.hasMetGoal || t.goal.limitsOnlySuccess() && t.options.searchesDefaults()) {
			break
		}
		if _, err := t.runTrials(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

func (t *trialRunner) hasSpentCalls() bool {
	return t.callCount > min(refinementCalls, heavyTrialCalls*max(t.trialCount, heavyTrialCount))
}

// countCalls returns the number of statements and commands of a run, or its attempts if no request bought,
// plus the equivalent of starting a coroutine for each concurrent request.
func countCalls(r *result.Result) float64 {
	const callsPerCoroutine = 30
	calls := float64(r.Attempts)
	if r.Bought > 0 {
		calls = float64(r.Bought) * float64(r.Cost.SQLPerPurchase+r.Cost.RedisPerPurchase)
	}
	if r.Queueing.InFlight.IsKnown() {
		calls += callsPerCoroutine * float64(r.Queueing.InFlight)
	}
	return calls
}

// runTrials measures combinations concurrently at the current load, and stores the trials.
func (t *trialRunner) runTrials(ctx context.Context, combinations ...[]config.Setting) ([]*trial, error) {
	trials := make([]*trial, len(combinations))
	err := runParallel(ctx, t.cache.workers, len(trials), func(i int) (err error) {
		trials[i], err = t.measure(ctx, combinations[i], t.buildTrialPlan(combinations[i]))
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, latest := range trials {
		if !slices.ContainsFunc(t.listTrials(), func(old *trial) bool { return slices.Equal(old.settings, latest.settings) }) {
			t.trialsByLoad[t.getLoad()] = append(t.listTrials(), latest)
			t.trialCount++
			t.callCount, t.hasMetGoal = t.callCount+countCalls(&latest.result), t.hasMetGoal || latest.status == GoalMet
		}
	}
	return trials, nil
}

// validateSettings is validateTrial for a combination that may not have been tried at the current load.
func (t *trialRunner) validateSettings(ctx context.Context, settings []config.Setting) (*trial, error) {
	trials, err := t.runTrials(ctx, settings)
	if err != nil {
		return nil, err
	}
	return t.validateTrial(ctx, trials[0])
}

// validateTrial measures a trial's combination with no cutoff, on seeds that the search has not used.
func (t *trialRunner) validateTrial(ctx context.Context, tried *trial) (*trial, error) {
	plan, runCount := t.buildPlan(tried.settings), validationRuns
	params := t.lane.ResolveParams(plan.Params)
	requestCount := float64(tried.result.Requests)
	if plan.RequestLimit = max(plan.RequestLimit, validationRequests); params.Load == config.Open { // a slowly growing queue needs the full length to show
		plan.RequestLimit, requestCount = 0, params.Rate*config.DefaultDuration.Seconds()
	}
	if plan.Length == (config.Length{}) {
		runCount = min(int(math.Ceil(validationRequests/max(1, requestCount))), runCount)
	}
	if (tried.result.IsCutOff || tried.result.Requests >= trialRequests && params.Load == config.Closed) && plan.Length == (config.Length{}) {
		runCount = 1
	}
	plan.MinRequests, plan.Seed = int64(runCount)*plan.MinRequests, plan.Seed+validationSeedOffset
	if plan.Repeat = min(config.MaxRepeat, runCount*max(1, plan.Repeat)); tried.isMet() {
		plan.MaxSettlingRequests = t.maxValidationRequests
	}
	return t.measure(ctx, tried.settings, plan)
}

func (t *trialRunner) measure(ctx context.Context, settings []config.Setting, plan config.Plan) (*trial, error) {
	laneResult, err := t.cache.measure(ctx, plan)
	return &trial{settings, laneResult, t.goal.computeStatus(&laneResult), t.goal.hasMargin(&laneResult), FormatSettings(t.mergeSettings(settings))}, err
}

// computeParetoFront returns the trials at the current load that are not dominated in success rate and latency.
func (t *trialRunner) computeParetoFront() (front []Tradeoff) {
	var all []Tradeoff
	if len(t.listTrials()) == 0 {
		return nil
	}
	for _, trial := range t.listSortedTrials() {
		r := &trial.result
		if latency := t.goal.latency.GetValue(r); !r.IsDisqualified() && latency.IsKnown() && r.SuccessRate.IsKnown() {
			all = append(all, Tradeoff{trial.description, r.SuccessRate, format.Millis(latency), t.goal.isStarved(r)})
		}
	}
	slices.SortStableFunc(all, func(a, b Tradeoff) int {
		return cmp.Or(cmp.Compare(a.Latency, b.Latency), cmp.Compare(b.Success, a.Success))
	})
	// Starved settings score well on both metrics, so they must not dominate the unstarved ones.
	best, bestUnstarved := format.NullFloat(-1), format.NullFloat(-1)
	for _, point := range all {
		if point.Success > best || !point.Starved && point.Success > bestUnstarved {
			front, best = append(front, point), max(best, point.Success)
			if !point.Starved {
				bestUnstarved = point.Success
			}
		}
	}
	return front
}
