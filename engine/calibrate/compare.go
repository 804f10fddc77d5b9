package calibrate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sim"
)

// A prediction counts as good within these errors.
const (
	ThroughputTolerance = 0.10
	SuccessTolerance    = 0.03
	LatencyTolerance    = 0.20
)

// Score is how well a profile predicted a set of scenarios.
type Score struct {
	Profile sim.Profile `json:"profile"`
	// Good and SameVerdict count the cells in which the field of that name is true.
	Good        int          `json:"good"`
	SameVerdict int          `json:"same_verdict"`
	Cells       []Comparison `json:"cells"`
}

// Comparison is one scenario's results on both backends.
type Comparison struct {
	// Lane is the strategy and its random overrides, in the syntax of --strategies.
	Lane      string        `json:"lane"`
	Seed      uint64        `json:"seed"`
	Real      result.Result `json:"real"`
	Simulated result.Result `json:"simulated"`

	// The simulator's errors. SuccessError is absolute; the others are relative.
	ThroughputError format.NullFloat `json:"throughput_error"`
	SuccessError    format.NullFloat `json:"success_error"`
	LatencyError    format.NullFloat `json:"p95_error"`
	SameVerdict     bool             `json:"same_verdict"`
	// Good reports whether all three errors are within tolerance. A p95 within the range of the real runs also passes.
	Good bool `json:"good"`
}

// measurement is a single-lane plan and its result on the servers.
type measurement struct {
	plan   config.Plan
	result result.Result
}

func scoreProfile(ctx context.Context, profile sim.Profile, measurements []measurement) (Score, error) {
	s, simulator := Score{Profile: profile}, sim.New(profile)
	for _, measured := range measurements {
		measured.plan.Params.Apply(profile.GetSettings()...)
		c, err := compareWithSimulator(ctx, simulator, measured.plan, measured.result)
		if err != nil {
			return s, err
		}
		s.Cells = append(s.Cells, c)
		if c.Good {
			s.Good++
		}
		if c.SameVerdict {
			s.SameVerdict++
		}
	}
	return s, nil
}

func compareWithSimulator(ctx context.Context, simulator backend.Backend, plan config.Plan, measured result.Result) (Comparison, error) {
	predicted, err := predictResult(ctx, simulator, plan)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{
		Lane: plan.Lanes[0].String(), Seed: plan.Seed, Real: measured, Simulated: predicted,
		ThroughputError: predicted.Throughput/measured.Throughput - 1,
		SuccessError:    predicted.SuccessRate - measured.SuccessRate,
		LatencyError:    format.NullFloat(predicted.Latency.P95/measured.Latency.P95 - 1),
		SameVerdict:     predicted.Audit.Verdict == measured.Audit.Verdict,
	}
	within := func(err format.NullFloat, tolerance float64) bool { return math.Abs(float64(err)) <= tolerance }
	p95, runs := format.NullFloat(predicted.Latency.P95), measured.Confidence
	c.Good = within(c.ThroughputError, ThroughputTolerance) && within(c.SuccessError, SuccessTolerance) &&
		(within(c.LatencyError, LatencyTolerance) || runs != nil && p95 >= runs.P95Spread.Low && p95 <= runs.P95Spread.High)
	return c, nil
}

// predictResult runs the plan that the servers ran, so arrivals and seat choices are identical. Server latencies are not
// reproducible, so it runs with several server seeds and returns the medoid.
func predictResult(ctx context.Context, simulator backend.Backend, plan config.Plan) (result.Result, error) {
	const seedCount = 15
	var results []result.Result
	for seedOffset := range uint64(seedCount) {
		report, err := engine.Run(ctx, reseededBackend{simulator, seedOffset}, plan)
		if err != nil {
			return result.Result{}, err
		}
		results = append(results, report.Results[0])
	}
	return findMedoid(results), nil
}

// findMedoid returns the result with the least total distance to the others, in units of the tolerances.
func findMedoid(results []result.Result) result.Result {
	logDistance := func(a, b float64) float64 { return math.Abs(math.Log((a + 1e-9) / (b + 1e-9))) } // either may be 0
	distance := func(a result.Result) (sum float64) {
		for _, b := range results {
			sum += logDistance(float64(a.Throughput), float64(b.Throughput))/ThroughputTolerance +
				math.Abs(float64(a.SuccessRate-b.SuccessRate))/SuccessTolerance +
				logDistance(float64(a.Latency.P95), float64(b.Latency.P95))/LatencyTolerance
		}
		return sum
	}
	return slices.MinFunc(results, func(a, h result.Result) int { return cmp.Compare(distance(a), distance(h)) })
}

// reseededBackend offsets the seed of the simulated servers, and leaves the clients' seed unchanged.
type reseededBackend struct {
	backend.Backend
	offset uint64
}

func (o reseededBackend) NewRuntime(seed uint64) backend.Runtime {
	return o.Backend.NewRuntime(seed + o.offset)
}
