package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/verify"
)

// DefaultBudget is the time for a search on a real server.
const DefaultBudget = time.Minute

const (
	serverTrialDuration = time.Second
	// minServerDrain bounds the wait for a trial's last requests, unless the goal allows longer latencies.
	minServerDrain = 3 * time.Second
	// searchTimeShare is the part of a lane's time that is not kept for validating its best settings.
	searchTimeShare = 0.65
	// verifyTimeDivisor gives verify at most this part of the budget.
	verifyTimeDivisor = 4
	// headroomTimeDivisor keeps this part of the budget for the winner's headroom.
	headroomTimeDivisor = 6
)

// tuneOnServer searches the lanes one after the other. Time that a lane leaves unused goes to the later ones.
func tuneOnServer(ctx context.Context, options *TuneOptions, tuning *Tuning, goal goal) error {
	start, cache, lanes := time.Now(), newRunCache(options.Real, 0), options.Plan.ListActiveLanes()
	tuning.Budget = cmp.Or(options.Budget, DefaultBudget)
	progress := (&progressTracker{report: options.Plan.Progress}).newReporter(1)
	defer func() {
		tuning.Runs = cache.countRuns()
		tuning.rankSolutions(goal)
	}()
	verification, err := verifyLanes(ctx, options, tuning.Budget/verifyTimeDivisor)
	if err != nil {
		return err
	}
	tuning.Verification = &verification
	searchTime, hasHeadroom := tuning.Budget, options.ExplainsWinner && options.Maximize == nil
	if hasHeadroom {
		searchTime -= tuning.Budget / headroomTimeDivisor
	}
	onTrial := func() { progress(float64(time.Since(start)) / float64(tuning.Budget)) }
	for i, lane := range lanes {
		now := time.Now()
		laneTime := (searchTime - now.Sub(start)) / time.Duration(len(lanes)-i)
		t := &serverTuner{
			tuner: newTuner(cache, goal, options, lane), deadline: now.Add(laneTime),
			searchDeadline: now.Add(time.Duration(searchTimeShare * float64(laneTime))),
			onTrial:        onTrial,
		}
		best, err := t.findBest(ctx)
		if err != nil {
			return err
		}
		solution := Solution{Lane: lane, Settings: t.mergeSettings(best.settings), Real: &best.result, ParetoFront: t.computeParetoFront()}
		solution.isPoolSearchUnfinished = t.isPoolSearchUnfinished
		t.goal.evaluate(&solution)
		tuning.Solutions = append(tuning.Solutions, solution)
	}
	if tuning.rankSolutions(goal); hasHeadroom && tuning.IsMet() {
		t := &serverTuner{tuner: newWinnerTuner(cache, goal, options, &tuning.Solutions[0]), searchDeadline: start.Add(tuning.Budget), onTrial: onTrial}
		tuning.Headroom, err = t.findHeadroom(ctx)
	}
	return err
}

// verifyLanes finds the lanes that are unsafe even if no short run shows it. Their results then carry that safety.
func verifyLanes(ctx context.Context, options *TuneOptions, budget time.Duration) (result.Verification, error) {
	verifyOptions := verify.Options{Clients: verify.DefaultClients, Values: verify.DefaultValues, MaxRetries: 1, Budget: budget}
	params := &options.Plan.Params
	isAtSharedLevel := func(lane config.Lane) bool { return lane.ResolveParams(*params).Isolation == params.Isolation }
	if lanes := options.Plan.ListActiveLanes(); FindAxis(options.Axes, config.MustFindParam("isolation")) < 0 && len(slices.DeleteFunc(lanes, isAtSharedLevel)) == 0 {
		verifyOptions.Isolation = params.Isolation
	}
	return verify.Run(ctx, options.Real, options.Plan.Scenario, verifyOptions)
}

// serverTuner searches one lane with the few short runs that its time allows. It always makes one.
type serverTuner struct {
	*tuner
	searchDeadline, deadline time.Time
	// overhead is what the latest run took beyond its duration: set-up, drain and audit.
	overhead               time.Duration
	onTrial                func()
	isPoolSearchUnfinished bool
}

func (t *serverTuner) findBest(ctx context.Context) (*trial, error) {
	params := &t.options.Plan.Params
	if load := t.options.Maximize; load != nil {
		t.setLoad(load.Get(params))
	}
	best, err := t.climb(ctx, t.space.findNearest(params))
	if err == nil && t.options.Maximize != nil && !best.result.IsDisqualified() {
		best, err = t.bisectLoad(ctx, best)
	}
	if err == nil && t.options.Maximize == nil {
		best, err = t.shrinkPool(ctx, best)
	}
	duration := min(time.Until(t.deadline)-t.overhead, config.DefaultDuration).Truncate(100 * time.Millisecond)
	if err != nil || best.result.IsDisqualified() || duration < serverTrialDuration {
		return best, err
	}
	return t.runOnce(ctx, best.settings, duration, validationSeedOffset)
}

func (t *serverTuner) hasTimeForTrial() bool {
	return time.Until(t.searchDeadline) > cmp.Or(t.options.Plan.Duration, serverTrialDuration)+t.overhead
}

// climb tries the neighbours of the best settings until they meet the goal with a margin. A short run is too little
// evidence for fewer retries or a shorter wait than the user has, so it looks no further.
func (t *serverTuner) climb(ctx context.Context, next []config.Setting) (*trial, error) {
	for stride := 2 * t.space.computeInitialStride(); ; {
		latest, err := t.runTrial(ctx, next)
		if err != nil {
			return nil, err
		}
		if t.growPool(latest) {
			continue
		}
		t.propagateViolation(latest)
		best := t.listSortedTrials()[0]
		if best.status == GoalMet && best.hasMargin || !t.hasTimeForTrial() {
			return best, nil
		}
		for next = t.findUntried(best, stride); next == nil && stride > 1; next = t.findUntried(best, stride) {
			stride /= 2
		}
		if next == nil {
			return best, nil
		}
	}
}

// findUntried returns a neighbour that is worth a run, or nil. Larger values come first, since more retries or time usually help.
func (t *serverTuner) findUntried(best *trial, stride int) []config.Setting {
	neighbours := t.space.listNeighbours(best.settings, stride)
	slices.SortStableFunc(neighbours, func(a, b []config.Setting) int {
		return cmp.Or(cmp.Compare(countDifferences(a, best.settings), countDifferences(b, best.settings)), compareValues(b, a))
	})
	for _, settings := range neighbours {
		if !slices.ContainsFunc(t.listTrials(), func(old *trial) bool {
			return slices.Equal(old.settings, settings) || old.result.IsDisqualified() && haveSameSafety(old.settings, settings)
		}) {
			return settings
		}
	}
	return nil
}

func countDifferences(a, b []config.Setting) (count int) {
	for i := range a {
		if a[i] != b[i] {
			count++
		}
	}
	return count
}

// haveSameSafety reports whether two combinations differ only in how long a request tries, which makes no lane correct.
func haveSameSafety(a, b []config.Setting) bool {
	return slices.EqualFunc(a, b, func(a, b config.Setting) bool { return a == b || isBudgetParam(a.Param) })
}

// propagateViolation drops the trials that were exact only by chance.
func (t *serverTuner) propagateViolation(latest *trial) {
	if latest.result.IsDisqualified() {
		t.trialsByLoad[t.getLoad()] = slices.DeleteFunc(t.listTrials(), func(old *trial) bool {
			return old != latest && haveSameSafety(old.settings, latest.settings)
		})
	}
}

// bisectLoad finds the highest of the slider's stops, or of the axis, that the settings of first sustain.
func (t *serverTuner) bisectLoad(ctx context.Context, first *trial) (*trial, error) {
	loads := t.options.Maximize.ListStops()
	if FindAxis(t.options.Axes, t.options.Maximize) >= 0 {
		loads = t.options.listLoads()
	}
	const maxStride = 4 // of stops, so that no trial is far beyond what the server carries
	best, bestLoad := first, t.getLoad()
	for latest := first; ; {
		index, isStop := slices.BinarySearch(loads, t.getLoad())
		isSustained := t.isAcceptable(latest) || t.needsMoreLoad(latest)
		if isSustained || !t.isAcceptable(best) && !t.needsMoreLoad(best) {
			best, bestLoad = latest, t.getLoad()
		}
		var next int
		switch {
		case latest.result.IsDisqualified():
			return latest, nil
		case isSustained && isStop:
			loads = loads[index+1:]
			next = min(len(loads)/2, maxStride-1)
		case isSustained:
			loads = loads[index:]
			next = min(len(loads)/2, maxStride-1)
		default:
			loads = loads[:index]
			next = len(loads) / 2
		}
		if len(loads) == 0 || !t.hasTimeForTrial() {
			t.setLoad(bestLoad)
			return best, nil
		}
		t.setLoad(loads[next])
		var err error
		if latest, err = t.runTrial(ctx, first.settings); err != nil {
			return nil, err
		}
	}
}

func (t *serverTuner) runTrial(ctx context.Context, settings []config.Setting) (*trial, error) {
	latest, err := t.runOnce(ctx, settings, serverTrialDuration, 0)
	t.trialsByLoad[t.getLoad()] = append(t.listTrials(), latest)
	return latest, err
}

// runOnce runs for duration, unless the plan states a length or has faults, which need their own.
func (t *serverTuner) runOnce(ctx context.Context, settings []config.Setting, duration time.Duration, seedOffset uint64) (*trial, error) {
	plan, start := buildLanePlan(t.options.Plan, t.lane, t.mergeSettings(settings)...), time.Now()
	if plan.Length == (config.Length{}) && len(plan.Faults) == 0 {
		plan.Duration = duration
	}
	if plan.Seed += seedOffset; plan.Drain == 0 {
		plan.Drain = minServerDrain
		if limit := t.goal.starvationLimit; limit.IsKnown() {
			plan.Drain = max(plan.Drain, 2*limit.Duration()/starvationFactor)
		}
	}
	latest, err := t.measure(ctx, settings, plan)
	t.overhead = time.Since(start) - plan.Duration
	t.onTrial()
	return latest, err
}
