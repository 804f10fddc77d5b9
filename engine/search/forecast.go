package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
)

// Curve is the predicted metrics of one lane across a parameter's range.
type Curve struct {
	Lane  config.Lane
	Label string
	// Points are in ascending order of Value, and include the parameter's current value.
	Points []Point
	// Final is false while the curve is still being refined.
	Final bool
}

// Point is a lane's metrics at one value of a parameter.
type Point struct {
	Value      float64
	Success    format.NullFloat
	P95        format.Millis
	Throughput format.NullFloat
	// SoldOutShare is the share of requests that were told sold out, which Success and P95 leave out.
	SoldOutShare format.NullFloat
	// Violated is set if the lane is violated or unsafe at this value.
	Violated bool
}

// emitInterval is the delay before the first call of emit, and between refinements.
const emitInterval = 200 * time.Millisecond

// forecastPass is one refinement of a forecast: how many slider stops it samples, and the length of each run.
type forecastPass struct {
	pointCount int
	duration   time.Duration
	// requestLimit ends a run early if its requests take almost no simulated time.
	requestLimit int
	// burstRequests is the request count under burst load, rounded up to whole bursts.
	burstRequests int
}

var forecastPasses = []forecastPass{
	{pointCount: 7, duration: 2 * time.Second, requestLimit: 1000, burstRequests: 100},
	{pointCount: math.MaxInt, duration: config.DefaultDuration, requestLimit: 50_000, burstRequests: 1000},
}

// Forecast simulates the scenario's active lanes across the whole range of one parameter.
// It calls emit with a curve for each lane: first coarse, then refined, and last with Final set.
// Calls are serialised, and emit may retain its argument.
// It leaves one core idle, and returns when it is done or ctx is cancelled.
func Forecast(ctx context.Context, simulator backend.Backend, scenario config.Scenario, param *config.Param, seed uint64, emit func([]Curve)) error {
	if !simulator.GetInfo().Simulated || !engine.GetTerms(scenario.Params.Workload).IsSimulated() {
		return errors.New("a forecast needs the simulator, which cannot run this workload")
	}
	if err := scenario.Validate(); err != nil {
		return err
	}
	f := &forecast{cache: newRunCache(simulator, 1), plan: config.Plan{Scenario: scenario, Seed: seed}, param: param, emit: emit}
	for _, lane := range scenario.ListActiveLanes() {
		f.curves = append(f.curves, Curve{Lane: lane, Label: lane.FormatLabel(scenario.Params)})
	}
	// The timer covers a first pass that is slow, as it is with thousands of users.
	timer := time.AfterFunc(emitInterval, func() { f.emitCurves(false) })
	defer f.close(timer)
	for i, pass := range forecastPasses {
		if err := f.runPass(ctx, pass); err != nil {
			return err
		}
		f.emitCurves(i == len(forecastPasses)-1)
	}
	return nil
}

type forecast struct {
	cache *runCache
	plan  config.Plan
	param *config.Param
	emit  func([]Curve)

	mutex        sync.Mutex
	curves       []Curve
	lastEmitTime time.Time
	closed       bool
}

func (f *forecast) runPass(ctx context.Context, pass forecastPass) error {
	values, lanes := f.selectValues(pass.pointCount), f.plan.ListActiveLanes()
	return runParallel(ctx, f.cache.workers, len(values)*len(lanes), func(i int) error {
		value, curve := values[i/len(lanes)], i%len(lanes)
		plan := buildLanePlan(f.plan, lanes[curve], config.Setting{Param: f.param, Value: value})
		if plan.Validate() != nil {
			return nil // an invalid plan, such as an unsupported stock, has no point on the curve
		}
		r, err := f.cache.measure(ctx, pass.limitLength(plan))
		if err == nil && f.recordPoint(curve, Point{value, r.SuccessRate, r.Latency.P95, r.Throughput, r.SoldOutShare, r.IsDisqualified()}) {
			f.emitCurves(false)
		}
		return err
	})
}

// selectValues samples about count slider stops, ordered by distance from the current value.
func (f *forecast) selectValues(count int) []float64 {
	stops, current := f.plan.ListStops(f.param), f.param.Get(&f.plan.Params)
	values := SampleEvenly(stops, count)
	if !slices.Contains(values, current) {
		values = append(values, current)
	}
	findIndex := func(value float64) float64 {
		index, _ := slices.BinarySearch(stops, value)
		return float64(index)
	}
	slices.SortStableFunc(values, func(a, b float64) int {
		return cmp.Compare(math.Abs(findIndex(a)-findIndex(current)), math.Abs(findIndex(b)-findIndex(current)))
	})
	return values
}

// SampleEvenly returns count evenly spaced values, including the first and last. count must be at least 2.
func SampleEvenly[T any](values []T, count int) []T {
	if count >= len(values) {
		return slices.Clone(values)
	}
	picked := make([]T, count)
	for i := range picked {
		picked[i] = values[(i*(len(values)-1)+(count-1)/2)/(count-1)]
	}
	return picked
}

// limitLength sets the length of a single-lane plan to that of the pass.
func (p forecastPass) limitLength(plan config.Plan) config.Plan {
	params := plan.Lanes[0].ResolveParams(plan.Params)
	switch params.Load {
	case config.Burst:
		plan.Repeat = countBursts(p.burstRequests, params.Users)
	case config.Open:
		plan.Length = config.Length{Duration: p.duration, Requests: int64(p.requestLimit)}
	default:
		plan.Length = config.Length{Duration: p.duration, Requests: int64(p.requestLimit + params.Users)}
	}
	return plan
}

func countBursts(requests, users int) int { return min(100, (requests+users-1)/users) }

// recordPoint inserts or replaces a point, and reports whether emitInterval has elapsed.
func (f *forecast) recordPoint(curve int, point Point) (due bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	points := &f.curves[curve].Points
	i, found := slices.BinarySearchFunc(*points, point.Value, func(p Point, value float64) int { return cmp.Compare(p.Value, value) })
	if found {
		(*points)[i] = point
	} else {
		*points = slices.Insert(*points, i, point)
	}
	return !f.lastEmitTime.IsZero() && time.Since(f.lastEmitTime) >= emitInterval
}

func (f *forecast) emitCurves(final bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return
	}
	curves := slices.Clone(f.curves)
	for i := range curves {
		curves[i].Points, curves[i].Final = slices.Clone(curves[i].Points), final
	}
	f.lastEmitTime, f.closed = time.Now(), final
	f.emit(curves)
}

func (f *forecast) close(timer *time.Timer) {
	timer.Stop()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.closed = true
}
