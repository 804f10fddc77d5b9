package search

import (
	"cmp"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

var (
	usersParam = config.MustFindParam("users")
	rateParam  = config.MustFindParam("rate")
	leaseParam = config.MustFindParam("lease-time")
)

// listDefaultAxes returns the lock parameters that are searched unless the caller names others.
func listDefaultAxes() []Axis {
	axes, err := ParseAxes([]string{"retries=0..100", "backoff=5ms..2s", "wait-time=10ms..30s"})
	if err != nil {
		panic(err) // the literal above is invalid
	}
	return axes
}

// searchSpace is the settings that one lane may take. The values of each axis are in ascending order.
type searchSpace []Axis

// buildSearchSpace keeps the axes that affect the lane.
func buildSearchSpace(options *TuneOptions, lane config.Lane) (s searchSpace) {
	axes := options.Axes
	if options.searchesDefaults() {
		axes = slices.DeleteFunc(listDefaultAxes(), func(a Axis) bool {
			return slices.Contains(options.FixedParams, a.Param) || !lane.Follows(a.Param, options.Plan.Params)
		})
	}
	ignored := ListIgnoredAxes(config.Scenario{Params: options.Plan.Params, Lanes: []config.Lane{lane}}, axes, cmp.Or(options.Simulator, options.Real).GetInfo())
	for _, axis := range axes {
		if axis.Param != options.Maximize && FindAxis(ignored, axis.Param) < 0 {
			s = append(s, Axis{axis.Param, slices.Sorted(slices.Values(axis.Values))})
		}
	}
	return s
}

// searchesDefaults reports whether the caller named no axis, other than one that bounds the load.
func (o *TuneOptions) searchesDefaults() bool {
	return !slices.ContainsFunc(o.Axes, func(a Axis) bool { return a.Param != o.Maximize })
}

func (s searchSpace) countCombinations() int {
	size := 1
	for _, axis := range s {
		size *= len(axis.Values)
	}
	return size
}

// buildLattice returns about limit evenly spaced combinations, or all of them if there are fewer.
func (s searchSpace) buildLattice(limit int) [][]config.Setting {
	thinned := slices.Clone(s)
	for thinned.countCombinations() > limit {
		longest := 0
		for i, axis := range thinned {
			if len(axis.Values) > len(thinned[longest].Values) {
				longest = i
			}
		}
		count := len(thinned[longest].Values) - 1
		if count < 2 {
			break
		}
		thinned[longest].Values = SampleEvenly(s[longest].Values, count)
	}
	return listCombinations(thinned)
}

// listNeighbours returns the combinations that are stride indices away in one or two axes. Changing two at once
// follows correlated parameters, such as fewer retries with a longer backoff. Choices are unordered, so all are neighbours.
func (s searchSpace) listNeighbours(settings []config.Setting, stride int) (neighbours [][]config.Setting) {
	for i := range s {
		for _, once := range s.listMoves(settings, i, stride) {
			neighbours = append(neighbours, once)
			for j := i + 1; j < len(s); j++ {
				neighbours = append(neighbours, s.listMoves(once, j, stride)...)
			}
		}
	}
	return neighbours
}

func (s searchSpace) listMoves(settings []config.Setting, axis, stride int) (moved [][]config.Setting) {
	values := s[axis].Values
	index, _ := slices.BinarySearch(values, settings[axis].Value)
	for i, value := range values {
		reached := i == max(0, index-stride) || i == min(len(values)-1, index+stride)
		if i != index && (reached || s[axis].Param.Kind == config.ChoiceKind) {
			moved = append(moved, slices.Clone(settings))
			moved[len(moved)-1][axis].Value = value
		}
	}
	return moved
}

// findNearest returns the combination closest to params, rounding up.
func (s searchSpace) findNearest(params *config.Params) (settings []config.Setting) {
	for _, axis := range s {
		index, _ := slices.BinarySearch(axis.Values, axis.Param.Get(params))
		settings = append(settings, config.Setting{Param: axis.Param, Value: axis.Values[min(index, len(axis.Values)-1)]})
	}
	return settings
}

// computeInitialStride returns half the lattice spacing of the longest axis.
func (s searchSpace) computeInitialStride() int {
	stride := 1
	for _, axis := range s {
		stride = max(stride, len(axis.Values)/8)
	}
	return stride
}

// setsBudget reports whether an axis decides how long a request may wait for its lock.
func (s searchSpace) setsBudget() bool {
	return slices.ContainsFunc(s, func(a Axis) bool { return isBudgetParam(a.Param) })
}

func isBudgetParam(param *config.Param) bool {
	return slices.Contains([]string{"retries", "backoff", "wait-time"}, param.Name)
}

func compareValues(a, b []config.Setting) int {
	return slices.CompareFunc(a, b, func(a, b config.Setting) int { return cmp.Compare(a.Value, b.Value) })
}

// computeBudget returns how long the settings let a request wait for its lock.
func computeBudget(r *result.Result) time.Duration {
	return r.Cost.MeanRetryBudget.Duration() + r.Lock.WaitInForce.Duration()
}

// compareBudgets orders results by budget, and then by the difference between wait-time and the server's rounding of it.
func compareBudgets(a, b *result.Result) int {
	rounding := func(r *result.Result) time.Duration { return (r.Lock.WaitInForce.Duration() - r.Params.WaitTime).Abs() }
	return cmp.Or(cmp.Compare(computeBudget(a), computeBudget(b)), cmp.Compare(rounding(a), rounding(b)))
}
