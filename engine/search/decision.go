package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/verify"
)

// Headroom is how much load the winner's settings carry.
type Headroom struct {
	// Param is users or rate. Load is its value in the scenario, and MaxLoad the highest that meets the goal.
	Param   *config.Param `json:"-"`
	Load    float64       `json:"load"`
	MaxLoad float64       `json:"max_load"`
	// FailingLoad is the lowest load tried above MaxLoad, and Reason what it misses. It is NaN if none was tried.
	FailingLoad format.NullFloat `json:"failing_load"`
	Reason      string           `json:"reason,omitempty"`
	// Bottleneck is the Queueing.Bottleneck at FailingLoad, if that limit is nearly full.
	Bottleneck string `json:"bottleneck,omitempty"`
}

const (
	// headroomStepRatio is the ratio between consecutive loads in the search for the headroom.
	headroomStepRatio = 1.03
	// headroomRequests bounds a validation of the headroom, which is usually near a capacity.
	headroomRequests = 100_000
	// winnerVerifyBudget leaves a cell unknown if carts make its search long.
	winnerVerifyBudget = 5 * time.Second
	// nearlyFull is the utilisation from which a limit is blamed.
	nearlyFull = 0.8
)

// explainWinner adds the winner's headroom, its row of the verification matrix and its statements.
func (t *Tuning) explainWinner(ctx context.Context, cache *runCache, goal goal, options *TuneOptions) error {
	winner := &t.Solutions[0]
	plan := buildLanePlan(options.Plan, winner.Lane, winner.Settings...)
	jobs := []func() error{
		func() (err error) {
			if options.Maximize == nil {
				t.Headroom, err = newWinnerTuner(cache, goal, options, winner).findHeadroom(ctx, &winner.Simulated)
			}
			return err
		},
		func() error {
			verification, err := verify.Run(ctx, options.Simulator, plan.Scenario, verify.Options{Budget: winnerVerifyBudget})
			if err != nil {
				return err
			}
			t.Verification = &verification
			t.Listing, err = verify.ListStatements(ctx, options.Simulator.GetInfo(), winner.Lane, plan.Params)
			return err
		},
	}
	return runParallel(ctx, len(jobs), len(jobs), func(i int) error { return jobs[i]() })
}

// newWinnerTuner returns a tuner that changes nothing but the load.
func newWinnerTuner(cache *runCache, goal goal, options *TuneOptions, winner *Solution) *tuner {
	fixed := *options
	fixed.Plan.Params.Apply(winner.Settings...)
	if fixed.Axes, fixed.Maximize = nil, usersParam; winner.GetResult().Params.Load == config.Open {
		fixed.Maximize = rateParam
	}
	// A lane's own load would override the one that is tried.
	fixed.Plan.Params.Apply(config.Setting{Param: fixed.Maximize, Value: fixed.Maximize.Get(&winner.GetResult().Params)})
	lane := winner.Lane
	lane.Overrides = slices.DeleteFunc(slices.Clone(lane.Overrides), func(s config.Setting) bool { return s.Param == fixed.Maximize })
	return &tuner{trialRunner: newTrialRunner(cache, goal, &fixed, lane, headroomRequests), rejectsStarvation: winner.Status != Starved}
}

func (t *tuner) newHeadroom() *Headroom {
	load := t.options.Maximize.Get(&t.options.Plan.Params)
	return &Headroom{Param: t.options.Maximize, Load: load, MaxLoad: load, FailingLoad: format.NaN()}
}

// findHeadroom raises the load for as long as the lane keeps its status, and then lowers it until that holds on validation seeds.
func (t *tuner) findHeadroom(ctx context.Context, current *result.Result) (*Headroom, error) {
	headroom := t.newHeadroom()
	param, load := headroom.Param, headroom.Load
	loads := append([]float64{load}, slices.DeleteFunc(listLoadSteps(param, headroomStepRatio), func(other float64) bool { return other <= load })...)
	start, _ := slices.BinarySearch(loads, t.estimateMaxLoad(current))
	index, err := t.findMaxLoadIndex(ctx, loads, nil, 0, start)
	if err != nil {
		return nil, err
	}
	if index+1 < len(loads) {
		t.setLoad(loads[index+1])
		t.describeFailure(headroom, t.listTrials()[0])
	}
	index, err = findLastIndex(0, index+1, index, 1, func(index int) (bool, error) {
		t.setLoad(loads[index])
		validated, err := t.validateSettings(ctx, nil)
		if err == nil && !t.isAcceptable(validated) {
			t.describeFailure(headroom, validated)
		}
		return err == nil && t.isAcceptable(validated), err
	})
	headroom.MaxLoad = loads[index]
	return headroom, err
}

// describeFailure records a trial at the current load as the one at which the headroom ends.
func (t *tuner) describeFailure(headroom *Headroom, failed *trial) {
	r, q := &failed.result, &failed.result.Queueing
	headroom.FailingLoad, headroom.Bottleneck = format.NullFloat(t.getLoad()), ""
	limits := map[string]result.Limit{result.LockLimit: q.Lock, result.PoolLimit: q.Pool, result.AdmissionLimit: q.Admission}
	if limits[q.Bottleneck].Utilisation >= nearlyFull {
		headroom.Bottleneck = q.Bottleneck
	}
	index := slices.IndexFunc(t.goal.require, func(c result.Condition) bool { return !c.IsMet(r) })
	switch {
	case r.IsDisqualified():
		headroom.Reason = "it is " + string(failed.status)
	case q.Overloaded:
		headroom.Reason = "its queue keeps growing"
	case index >= 0:
		headroom.Reason = "it misses " + t.goal.require[index].String()
	case failed.status == Starved:
		headroom.Reason = "some requests starve"
	default:
		headroom.Reason = "it misses the goal"
	}
}

// ExplainRunnerUp says why the second solution ranks below the first, which must meet the goal. It is empty if there is none.
// Its cases follow the order of rankSolutions.
func (t Tuning) ExplainRunnerUp() string {
	if len(t.Solutions) < 2 || !t.IsMet() {
		return ""
	}
	winner, other := &t.Solutions[0], &t.Solutions[1]
	first, second := winner.GetResult(), other.GetResult()
	switch {
	case other.Status == Violated:
		return "is violated: " + second.Audit.DescribeViolations()
	case other.Status == Unsafe:
		return "is unsafe: " + second.SafetyReason
	case other.Status == GoalMissed && other.SkipReason != "":
		return "misses the goal: " + other.SkipReason
	case other.Status == GoalMissed:
		return "misses the goal: " + strings.Join(other.Unmet[:min(1, len(other.Unmet))], "")
	case other.Rank == winner.Rank:
		return "ties: its success, throughput and p95 are within the noise of the winner's"
	case (winner.Real == nil) != (other.Real == nil):
		return "meets it in the simulator, but was not run on the real servers"
	case other.Status != winner.Status:
		return fmt.Sprintf("meets it only by starving requests for up to %s", second.OldestWait)
	case t.Maximize != nil && other.Settings[0] != winner.Settings[0]:
		return fmt.Sprintf("meets it only up to %s", other.Settings[0])
	case t.Maximize == nil && other.HasMargin != winner.HasMargin:
		return "meets it too, but with no margin"
	case other.needsAdmission() != winner.needsAdmission():
		return "meets it too, but only behind an admission limit"
	case other.CountConnections() != winner.CountConnections() && other.isPoolSearchUnfinished:
		return fmt.Sprintf("meets it too, with %d connections against %d; the budget left no time to try fewer", other.CountConnections(), winner.CountConnections())
	case other.CountConnections() != winner.CountConnections():
		return fmt.Sprintf("meets it too, but needs %d connections against %d", other.CountConnections(), winner.CountConnections())
	}
	return "meets it too, but " + result.ExplainLowerRank(second, first)
}

func (s *Solution) needsAdmission() bool { return config.ContainsParam(s.Settings, admitParam) }

// CountConnections returns the size of all the lane's pools together, or 0 if the search did not size them.
func (s *Solution) CountConnections() int {
	if !config.ContainsParam(s.Settings, poolParam) {
		return 0
	}
	params := s.GetResult().Params
	return engine.ComputeRequirements(params, s.Lane).Connections[params.Database] - 1 // the audit's is not the application's
}

// compareCosts orders solutions that meet the goal by what they need. With pools of different sizes, throughput alone would favour the largest.
func (t *Tuning) compareCosts(a, b *Solution) int {
	if !a.IsMet() {
		return 0
	}
	return cmp.Or(
		compareTrueFirst(a.HasMargin || t.Maximize != nil, b.HasMargin || t.Maximize != nil),
		compareTrueFirst(!a.needsAdmission(), !b.needsAdmission()), cmp.Compare(a.CountConnections(), b.CountConnections()),
	)
}

// FindVerifyLane returns the solution's row of the verification matrix.
func (t Tuning) FindVerifyLane(solution *Solution) (result.VerifyLane, bool) {
	if t.Verification != nil {
		for _, lane := range t.Verification.ListLanes() {
			if lane.Label == solution.GetResult().Label {
				return lane, true
			}
		}
	}
	return result.VerifyLane{}, false
}
