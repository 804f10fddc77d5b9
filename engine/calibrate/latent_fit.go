package calibrate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"lockscope/engine/sim"
)

// latentCount is the number of mechanisms that a client cannot measure directly.
const latentCount = 5

// applyLatentFactors sets those mechanisms. Each is an initial estimate from the mean statement latency, multiplied by its factor.
func applyLatentFactors(p sim.Profile, factors []float64) sim.Profile {
	p.CommitLockedFraction = roundToHundredths(min(1, p.CommitLockedFraction*(0.7+0.3*factors[latentCount-1])))
	initialEstimates := [...]float64{0.2, 0.5, 0.5, 2}
	for i, mechanism := range [...]*sim.Time{&p.StatementCPU, &p.FlushStep, &p.LockHandoff, &p.MaintenanceCPU} {
		*mechanism = sim.Time(time.Duration(float64(p.GetMeanStatementLatency()) * initialEstimates[i] * factors[i]).Round(10 * time.Nanosecond))
	}
	return p
}

// getFitTargets returns the values that the simulator must match: log latencies, weighted by their contribution to prediction error.
func (s *probeResults) getFitTargets() (targets []float64) {
	log := func(samples sample) float64 { return math.Log(float64(max(1, samples.getMean()))) }
	for i, samples := range &s.patterns {
		switch {
		case loadPatterns[i].saleCount > 0: // relative to the previous pattern, which differs only in saleCount
			targets = append(targets, 2*(log(samples.transaction)-log(s.patterns[i-1].transaction)))
		case loadPatterns[i].oneRow:
			targets = append(targets, 2*log(samples.transaction), 0.3*log(samples.commit))
		default:
			targets = append(targets, log(samples.transaction), 0.3*log(samples.commit))
		}
	}
	return targets
}

// simulateLoadPatterns runs the load patterns in a simulator with the given seed.
func simulateLoadPatterns(ctx context.Context, p sim.Profile, probeDuration time.Duration, seed uint64) (*probeResults, error) {
	const passes = 6
	p.NoiseSigma, p.LongStallProbability = 0, 0 // too few samples to average out
	s, simulator := &probeResults{harnessCount: seed * passes}, sim.New(p)
	for range passes {
		if err := runOnHarness(ctx, simulator, s, func(h *harness) error {
			h.probeDuration = probeDuration // as on the servers, because a pattern's first transactions see a shorter queue
			return measureLoadPatterns(h)
		}); err != nil {
			return s, err
		}
	}
	return s, nil
}

// fitLatentMechanisms finds the values at which the simulated load patterns match the real ones, by Gauss-Newton least squares.
func (s *probeResults) fitLatentMechanisms(ctx context.Context, p *sim.Profile) error {
	const (
		iterationCount, iterationsPerJacobian = 12, 4
		// regularisation keeps a poorly determined mechanism near its initial estimate.
		regularisation = 0.04
	)
	// Each seat was inserted and deleted, and the server's purge takes about as long as both. A simulated store takes no time.
	p.MaintenancePerRow = cmp.Or(s.maintenance.getMean()/probeSeatCount, p.MaintenancePerRow)
	measured, factors := s.getFitTargets(), slices.Repeat([]float64{1}, latentCount)
	residuals, jacobian := make([]float64, len(measured)+latentCount), mat.NewDense(len(measured)+latentCount, latentCount, nil)
	for iteration := range iterationCount {
		computeResiduals := func(output, factors []float64) {
			// A simulator fails only when the context ends, which is checked below.
			simulated, _ := simulateLoadPatterns(ctx, applyLatentFactors(*p, factors), s.patternDuration, uint64(iteration))
			floats.SubTo(output[:len(measured)], simulated.getFitTargets(), measured)
			for i, factor := range factors {
				output[len(measured)+i] = regularisation * (factor - 1)
			}
		}
		if computeResiduals(residuals, factors); iteration%iterationsPerJacobian == 0 {
			fd.Jacobian(jacobian, computeResiduals, factors, &fd.JacobianSettings{OriginValue: residuals, Step: 0.7, Concurrent: true})
		}
		var step mat.VecDense
		if err := cmp.Or(ctx.Err(), step.SolveVec(jacobian, mat.NewVecDense(len(residuals), residuals))); err != nil {
			return err
		}
		// The step size decays, which averages out the simulator's noise.
		for i := range factors {
			factors[i] = max(0, factors[i]-step.AtVec(i)*3/float64(iteration+4))
		}
	}
	*p = applyLatentFactors(*p, factors)
	return nil
}
