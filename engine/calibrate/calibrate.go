// Package calibrate measures the mechanisms that the simulator models, and checks its predictions against real runs. It
// never fits a profile to a strategy's results.
package calibrate

import (
	"context"
	"math"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/sim"
)

// Calibration durations: for the calibrate command, for an implicit calibration in another command, and the maximum.
const (
	DefaultDuration = 16 * time.Second
	QuickDuration   = 5 * time.Second
	MaxDuration     = 10 * time.Minute
)

// PassDuration is the duration of one pass over all probes, and so the minimum for a calibration. It is short because a
// shared machine has slow periods of several seconds, which every probe must sample equally.
const PassDuration = 2 * time.Second

// probeResults holds the probes' samples from all passes.
type probeResults struct {
	elapsed      time.Duration
	harnessCount uint64 // so far; also the seed of the latest harness

	warm, shortIdle, longIdle        purchaseSamples // by idle time
	warmLocks, coldLocks             lockSamples
	pointRead, rangeRead, soldRead   sample
	afterWrite, afterLock            handoffSamples
	patterns                         [len(loadPatterns)]purchaseSamples
	maintenance                      sample
	patternDuration                  time.Duration
	command, script, contendedScript sample
	leaveQueue                       [2]sample // from the front half of the queue, and the back
	races                            [len(raceHoldTimes)]raceCounts
}

// probe measures some mechanisms, for a fraction of a pass that is proportional to weight.
type probe struct {
	run    func(*harness) error
	weight int
}

// Measure profiles a backend's servers within duration, or in one pass if that takes longer. Without Redis it keeps the
// default Redis values.
func Measure(ctx context.Context, backend backend.Backend, duration time.Duration, progress func(done float64)) (sim.Profile, error) {
	s, err := collectSamples(ctx, backend, duration, progress)
	if err != nil {
		return sim.Profile{}, err
	}
	return s.fitProfile(ctx, backend.GetInfo())
}

func collectSamples(ctx context.Context, backend backend.Backend, duration time.Duration, progress func(done float64)) (*probeResults, error) {
	s := &probeResults{}
	// A pass's set-up time grows with the round trip, so the elapsed time decides whether another pass fits.
	for s.harnessCount == 0 || s.elapsed+s.elapsed/time.Duration(s.harnessCount) <= duration {
		if err := s.runPass(ctx, backend, min(duration, PassDuration)); err != nil {
			return nil, err
		}
		progress(min(1, float64(s.elapsed)/float64(duration)))
	}
	return s, nil
}

// runPass runs every probe once.
func (s *probeResults) runPass(ctx context.Context, target backend.Backend, duration time.Duration) error {
	if err := target.CheckResources(backend.ResourceRequirements{Connections: map[config.Database]int{target.GetInfo().Kind: maxConnections + 1}}); err != nil {
		return err
	}
	redis := target.CheckResources(backend.ResourceRequirements{Redis: true}) == nil
	probes := []probe{{measurePurchases, 12}, {func(h *harness) error { return measureLocks(h, redis) }, 5}}
	if redis { // the races run first, while the machine is as idle as during a long lock hold
		probes = append(probes, probe{measureRaces, 5}, probe{measureRedis, 1}, probe{measureQueueSteps, 0})
	}
	// The load patterns run last, because the server purges their deleted rows afterwards.
	probes = append(probes, probe{measureHandoff, 2}, probe{measureRangeReads, 1}, probe{measureLoadPatterns, 20})
	var totalWeight int
	for _, probe := range probes {
		totalWeight += probe.weight
	}
	return runOnHarness(ctx, target, s, func(h *harness) error {
		err := h.warmUpConnections()
		for i := 0; i < len(probes) && err == nil; i++ {
			h.probeDuration = duration * time.Duration(probes[i].weight) / time.Duration(totalWeight)
			err = probes[i].run(h)
		}
		return err
	})
}

// fitProfile fits all mechanisms to the samples.
func (s *probeResults) fitProfile(ctx context.Context, info backend.Info) (sim.Profile, error) {
	p := s.fitDirectMechanisms(info)
	err := s.fitLatentMechanisms(ctx, &p)
	return p, err
}

// fitDirectMechanisms fits the mechanisms that a client can measure directly. It runs no simulation.
func (s *probeResults) fitDirectMechanisms(info backend.Info) sim.Profile {
	p := sim.DefaultProfile()
	p.Database, p.Redis, p.WholeSecondWaits, p.BlockersFirst = info.Database, info.Redis, info.WholeSecondWaits, info.BlockersFirst
	p.Kind, p.SnapshotIsolation = info.Kind, info.SnapshotIsolation
	s.fitWarmLatencies(&p)
	s.fitColdPenalties(&p)
	s.fitLocks(&p)
	s.fitStalls(&p)
	if len(s.script) > 0 {
		s.fitRedis(&p)
		s.fitRaces(&p)
	}
	return p
}

const microsecond = sim.Time(time.Microsecond)

func roundToHundredths(fraction float64) float64 { return math.Round(100*fraction) / 100 }
