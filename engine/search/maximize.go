package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

const (
	// loadStepRatio is the ratio between consecutive candidate loads.
	loadStepRatio = 1.01
	// firstLoadStride is the number of candidate loads that an exponential search first skips.
	firstLoadStride = 3
)

// listLoads returns the candidate loads in ascending order.
func (o *TuneOptions) listLoads() []float64 {
	if i := FindAxis(o.Axes, o.Maximize); i >= 0 {
		return slices.Sorted(slices.Values(o.Axes[i].Values))
	}
	return listLoadSteps(o.Maximize, loadStepRatio)
}

func listLoadSteps(param *config.Param, ratio float64) (loads []float64) {
	for load := param.Min; load < param.Max; load *= ratio {
		if param.Kind == config.CountKind {
			loads = append(loads, math.Round(load))
		} else {
			loads = append(loads, roundSignificant(load, 3))
		}
	}
	return slices.Compact(append(loads, param.Max))
}

// maximiseLoad alternates between raising the load as far as one combination sustains it and searching for
// a combination that sustains more. Finally it lowers the load until the result holds on validation seeds.
func (t *tuner) maximiseLoad(ctx context.Context) (*trial, error) {
	loads, params := t.options.listLoads(), &t.options.Plan.Params
	settings := t.space.findNearest(params)
	probe, err := t.measureUncontended(ctx)
	if err != nil {
		return nil, err
	}
	start, _ := slices.BinarySearch(loads, t.estimateMaxLoad(&probe))
	maxIndex, err := t.findMaxLoadIndex(ctx, loads, settings, -1, start)
	for err == nil && maxIndex < len(loads)-1 {
		t.setLoad(loads[maxIndex+1])
		var candidate *trial
		if candidate, err = t.findMostHeadroom(ctx, settings); err != nil {
			break
		}
		if candidate.result.IsDisqualified() {
			return candidate, nil // at a lower load it was exact only because no two requests overlapped
		}
		if !t.isAcceptable(candidate) {
			break
		}
		settings = candidate.settings
		maxIndex, err = t.findMaxLoadIndex(ctx, loads, settings, maxIndex+1, maxIndex+2)
	}
	if err != nil {
		return nil, err
	}
	validated, err := t.validateLoad(ctx, loads[:max(0, maxIndex)+1], settings)
	if err != nil {
		return nil, err
	}
	smaller, err := t.minimisePool(ctx, validated)
	return cmp.Or(smaller, validated), err
}

func (t *tuner) setLoad(value float64) {
	t.load = []config.Setting{{Param: t.options.Maximize, Value: value}}
}

// isAcceptable reports whether a trial sustains its load. A starved trial is acceptable only
// if the space has no other combination; the solution is then marked as starved.
func (t *tuner) isAcceptable(trial *trial) bool {
	return trial.status == GoalMet || trial.status == Starved && !t.rejectsStarvation && t.space.countCombinations() == 1
}

// findMaxLoadIndex returns the index of the highest load that settings sustain, or -1. They are known to sustain loads[low].
func (t *tuner) findMaxLoadIndex(ctx context.Context, loads []float64, settings []config.Setting, low, first int) (int, error) {
	return findLastIndex(low, len(loads), first, firstLoadStride, func(index int) (bool, error) {
		t.setLoad(loads[index])
		trials, err := t.runTrials(ctx, settings)
		return err == nil && (t.isAcceptable(trials[0]) || t.needsMoreLoad(trials[0])), err
	})
}

// findLastIndex returns the last index that passes, given that low passes, high does not, and no index passes after one that fails.
// It moves from the guess first in strides that double, and then bisects.
func findLastIndex(low, high, first, stride int, test func(index int) (bool, error)) (int, error) {
	for next := min(max(first, low+1), high-1); high-low > 1; stride *= 2 {
		isPassed, err := test(next)
		if err != nil {
			return low, err
		}
		if isPassed {
			low, next = next, min(next+stride, (next+high+1)/2, high-1)
		} else {
			high, next = next, max(next-stride, (low+next)/2)
		}
	}
	return low, nil
}

// estimateMaxLoad applies Little's law to the capacity of a result's smallest limit. It only picks the first load to try.
func (t *tuner) estimateMaxLoad(r *result.Result) float64 {
	capacity, latency := float64(r.Queueing.GetCapacity()), cmp.Or(t.goal.cutoff.LatencyLimit, r.Params.PoolTimeout)
	switch params := t.lane.ResolveParams(t.options.Plan.Params); {
	case math.IsNaN(capacity):
		return t.options.Maximize.Get(&params)
	case params.Load == config.Open:
		return 0.95 * capacity
	default:
		return 0.9 * capacity * (latency + params.Think).Seconds()
	}
}

// needsMoreLoad reports whether a trial misses only a lower limit on throughput.
func (t *tuner) needsMoreLoad(trial *trial) bool {
	return trial.status == GoalMissed && !trial.result.IsCutOff && !trial.result.Queueing.Overloaded && !t.goal.hasShortBudget(&trial.result) && !slices.ContainsFunc(t.goal.require, func(c result.Condition) bool {
		return !c.IsMet(&trial.result) && (!c.IsFloor() || c.Metric.Name != "throughput")
	})
}

// findMostHeadroom searches the space at the current load for the combination with the lowest worst deviation.
func (t *tuner) findMostHeadroom(ctx context.Context, from []config.Setting) (*trial, error) {
	rankTrials := func() []*trial {
		return slices.SortedStableFunc(slices.Values(t.listTrials()), func(a, b *trial) int {
			return cmp.Or(
				compareTrueFirst(t.isAcceptable(a), t.isAcceptable(b)), compareTrueFirst(!a.result.IsDisqualified(), !b.result.IsDisqualified()),
				cmp.Compare(t.goal.computeWorstDeviation(&a.result), t.goal.computeWorstDeviation(&b.result)), compareBudgets(&a.result, &b.result),
			)
		})
	}
	if _, err := t.runTrials(ctx, from); err != nil {
		return nil, err
	}
	// The lattice is the most expensive search, so it runs only if the neighbours fail.
	for _, starts := range [][][]config.Setting{t.space.listNeighbours(from, 1), t.space.buildLattice(latticeSize)} {
		if err := t.exploreCombinations(ctx, starts); err != nil {
			return nil, err
		}
		if best := rankTrials()[0]; t.isAcceptable(best) {
			return best, nil
		}
	}
	err := t.hillClimb(ctx, rankTrials)
	return rankTrials()[0], err
}

// validateLoad finds the highest load at which settings, or a preferred combination, hold on validation seeds.
func (t *tuner) validateLoad(ctx context.Context, loads []float64, settings []config.Setting) (*trial, error) {
	for index, misses := len(loads)-1, 0; ; misses++ {
		t.setLoad(loads[index])
		if _, err := t.runTrials(ctx, settings); err != nil {
			return nil, err
		}
		if err := t.exploreCombinations(ctx, t.space.listNeighbours(settings, 1)); err != nil {
			return nil, err
		}
		var validated *trial
		for _, candidate := range [][]config.Setting{t.listSortedTrials()[0].settings, settings} {
			var err error
			if validated, err = t.validateSettings(ctx, candidate); err != nil || t.isAcceptable(validated) {
				return validated, err
			}
		}
		if index == 0 || t.needsMoreLoad(validated) {
			return validated, nil
		}
		index = max(0, index-computeLoadDecrement(validated, misses))
	}
}

// computeLoadDecrement returns how many candidate loads to go down after a validation that failed. Long runs take larger steps.
func computeLoadDecrement(failed *trial, previousMisses int) int {
	if failed.result.Requests >= validationRequests {
		return 2 << previousMisses
	}
	return 1 << (previousMisses / 2)
}
