package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// TuneOptions is a requirement and the space to search.
type TuneOptions struct {
	Simulator backend.Backend
	// Real, if set, confirms the finalists. A script is searched on it alone, for about Budget; 0 is DefaultBudget.
	Real   backend.Backend
	Budget time.Duration
	// Plan gives the lanes, the other parameters, the length of a run, the seed and Progress. Its steps are not used.
	Plan    config.Plan
	Require result.Requirement
	// If set, this is users or rate: each lane's solution is then the highest load that it sustains.
	Maximize *config.Param
	// Axes, if any, are searched in place of retries, backoff, wait-time, lease-time, pool and admit.
	Axes []Axis
	// FixedParams keep their value unless Axes names them. So do a lane's overrides.
	FixedParams []*config.Param
	// IdleCores is the number of cores left unused, for a live screen.
	IdleCores int
	// ExplainsWinner adds Headroom, Verification and Listing to the tuning.
	ExplainsWinner bool
}

// Tuning is the outcome of a search.
type Tuning struct {
	Require  result.Requirement
	Maximize *config.Param
	// Solutions has one entry for each lane, best first.
	Solutions []Solution
	// Latency is the metric of the Pareto fronts: that of the requirement, or p95.
	Latency *result.Metric
	// StarvationLimit is the longest wait above which settings are starved, or NaN without a latency limit.
	StarvationLimit format.Millis
	// Simulator describes where the search ran, and Runs is how many runs it took.
	Simulator backend.Info
	Runs      int
	// Budget is the time limit of a search on a real server, whose solutions have no Simulated result. It is otherwise 0.
	Budget time.Duration

	// Headroom is nil if the load was maximised. Verification has at least the winner's row, and Listing is a built-in winner's.
	Headroom     *Headroom
	Verification *result.Verification
	Listing      result.Listing
}

// IsOnServer reports whether the search itself ran on a real server.
func (t Tuning) IsOnServer() bool { return t.Budget > 0 }

// GoalStatus is the outcome of evaluating a solution against the requirement.
type GoalStatus string

// The statuses, best first.
const (
	GoalMet    GoalStatus = "meets"
	Starved    GoalStatus = "starved" // meets the requirement, but only by making a few requests wait very long
	GoalMissed GoalStatus = "misses"
	Unsafe     GoalStatus = "unsafe" // no violation occurred, but one is possible
	Violated   GoalStatus = "violated"
)

var statusOrder = []GoalStatus{GoalMet, Starved, GoalMissed, Unsafe, Violated}

// Solution is the best settings found for one lane.
type Solution struct {
	Lane config.Lane
	// Settings are the new values of the shared parameters. A maximised load comes first.
	Settings []config.Setting
	// Simulated was measured on validation seeds. Real is set for a finalist that ran on real servers.
	Simulated result.Result
	Real      *result.Result

	// The remaining fields evaluate Real if it is set. Equal ranks are a tie; Rank is 0 unless IsMet.
	Rank   int
	Status GoalStatus
	// Starved is whether the longest wait exceeds StarvationLimit, whatever the status.
	Starved bool
	// HasMargin is whether the tightened requirement holds too.
	HasMargin bool
	// Unmet lists the failed conditions, and FailureReason explains the cause.
	Unmet         []string
	FailureReason string
	// SkipReason is why the lane was measured at its own settings only, although it is safe.
	SkipReason string
	// IsPoolAtLimit is set if a larger pool would exceed the server's connection limit.
	IsPoolAtLimit bool
	// isPoolSearchUnfinished is set if a search on a real server had no time to try a smaller pool.
	isPoolSearchUnfinished bool
	// ParetoFront lists the tried settings that are not dominated in success rate and latency, by ascending latency.
	ParetoFront []Tradeoff
}

// Tradeoff is one point on a Pareto front.
type Tradeoff struct {
	Settings string           `json:"settings"`
	Success  format.NullFloat `json:"success_rate"`
	Latency  format.Millis    `json:"latency_ms"`
	Starved  bool             `json:"starved"`
}

// IsMet reports whether the solution meets the requirement and is neither unsafe nor violated.
func (s *Solution) IsMet() bool { return s.Status == GoalMet || s.Status == Starved }

// GetResult returns Real if it is set, and otherwise Simulated.
func (s *Solution) GetResult() *result.Result { return cmp.Or(s.Real, &s.Simulated) }

// IsMet reports whether the best solution meets the requirement.
func (t Tuning) IsMet() bool { return len(t.Solutions) > 0 && t.Solutions[0].IsMet() }

// Validate returns an error if the options are invalid on every backend.
func (o TuneOptions) Validate() error {
	params, terms := o.Plan.Params, engine.GetTerms(o.Plan.Params.Workload)
	switch {
	case len(o.Require) == 0:
		return errors.New("there is nothing to tune for; add a goal such as --require 'success>=99%,p95<500ms'")
	case !terms.IsSimulated() && !terms.IsUserDefined:
		return fmt.Errorf("tune searches in the simulator, which cannot run the %s workload; use sweep on real servers", params.Workload)
	case o.Maximize == nil:
		return checkAxes(o.Plan, o.Axes)
	case o.Maximize != usersParam && o.Maximize != rateParam:
		return fmt.Errorf("maximize: %s is not a load; use users or rate", o.Maximize.Name)
	}
	for _, lane := range o.Plan.ListActiveLanes() {
		if !lane.Follows(o.Maximize, params) {
			return fmt.Errorf("maximize: %s does not change the lane %s under load=%s", o.Maximize.Name, lane, lane.ResolveParams(params).Load)
		}
	}
	return checkAxes(o.Plan, o.Axes)
}

// finalistCount is how many solutions are confirmed on real servers, unless none of them holds there.
const finalistCount = 3

// Tune finds each lane's best settings for the requirement, and ranks the lanes. The same options give the same tuning.
//
// If the context ends or a server fails, Tune returns the error with the solutions found so far.
func Tune(ctx context.Context, options TuneOptions) (Tuning, error) {
	if err := options.Validate(); err != nil {
		return Tuning{}, err
	}
	goal := newGoal(options.Require)
	tuning := Tuning{Require: options.Require, Maximize: options.Maximize, Latency: goal.latency, StarvationLimit: goal.starvationLimit}
	if engine.GetTerms(options.Plan.Params.Workload).IsUserDefined {
		err := tuneOnServer(ctx, &options, &tuning, goal)
		return tuning, err
	}
	cache, lanes := newRunCache(options.Simulator, options.IdleCores), options.Plan.ListActiveLanes()
	tuning.Simulator = options.Simulator.GetInfo()
	progress, searchShare := &progressTracker{report: options.Plan.Progress}, 1.0
	if options.Real != nil {
		searchShare = 0.1
	}

	solutions := make([]Solution, len(lanes))
	err := runParallel(ctx, len(lanes), len(lanes), func(i int) (err error) {
		defer progress.newReporter(searchShare / float64(len(lanes)))(1)
		solutions[i], err = newTuner(cache, goal, &options, lanes[i]).findSolution(ctx)
		return err
	})
	tuning.Solutions = slices.DeleteFunc(solutions, func(a Solution) bool { return a.Status == "" })
	tuning.Runs = cache.countRuns()
	tuning.rankSolutions(goal)
	if err == nil && options.Real != nil {
		err = tuning.confirmFinalists(ctx, goal, &options, progress)
		tuning.rankSolutions(goal)
	}
	if err == nil && options.ExplainsWinner && tuning.IsMet() {
		err = tuning.explainWinner(ctx, cache, goal, &options)
		tuning.Runs = cache.countRuns()
	}
	return tuning, err
}

// confirmFinalists runs the best solutions on real servers. If no finalist holds there, it continues with the next.
func (t *Tuning) confirmFinalists(ctx context.Context, goal goal, options *TuneOptions, progress *progressTracker) error {
	cache, confirmed := newRunCache(options.Real, 0), false
	for i := range t.Solutions {
		solution := &t.Solutions[i]
		if i > 0 && !solution.IsMet() || i >= finalistCount && confirmed {
			break
		}
		plan := buildLanePlan(options.Plan, solution.Lane, solution.Settings...)
		plan.Progress = progress.newReporter(0.9 / finalistCount)
		laneResult, err := cache.runLane(ctx, plan)
		if err != nil {
			return err
		}
		solution.Real = &laneResult
		goal.evaluate(solution)
		confirmed = confirmed || solution.IsMet()
	}
	return nil
}

// rankSolutions sorts the solutions. Real and simulated results are never compared: real ones come first.
func (t *Tuning) rankSolutions(goal goal) {
	load := func(a Solution) float64 {
		if t.Maximize == nil || !a.IsMet() {
			return 0
		}
		return a.Settings[0].Value
	}
	compareClasses := func(a, b Solution) int {
		return cmp.Or(
			compareTrueFirst(a.Real != nil, b.Real != nil),
			cmp.Compare(slices.Index(statusOrder, a.Status), slices.Index(statusOrder, b.Status)),
			cmp.Compare(load(b), load(a)),
			cmp.Compare(goal.computeShortfall(a.GetResult()), goal.computeShortfall(b.GetResult())),
			t.compareCosts(&a, &b),
		)
	}
	slices.SortStableFunc(t.Solutions, compareClasses)
	for start, end := 0, 0; start < len(t.Solutions); start = end {
		for end < len(t.Solutions) && compareClasses(t.Solutions[start], t.Solutions[end]) == 0 {
			end++
		}
		rankClass(t.Solutions[start:end], start)
	}
}

// rankClass ranks an equivalence class of solutions as the results of a run are ranked.
func rankClass(class []Solution, rankOffset int) {
	results := make([]result.Result, len(class))
	for i := range class {
		results[i] = *class[i].GetResult()
	}
	result.AssignRanks(results)
	for i := range class {
		if class[i].Rank = 0; class[i].IsMet() {
			class[i].Rank = rankOffset + cmp.Or(results[i].Rank, len(class))
		}
		class[i].GetResult().Rank = class[i].Rank
	}
	slices.SortStableFunc(class, func(a, b Solution) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), compareTrueFirst(!a.dependsOnLease(), !b.dependsOnLease()))
	})
}

// dependsOnLease reports whether only a lease prevents lost updates, so that a stall or a lost key would cause one.
func (s *Solution) dependsOnLease() bool {
	return s.Lane.Strategy.Has(strategies.Leases) && s.Lane.Strategy.Has(strategies.BlindWrite)
}

func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
