package calibrate

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/sim"
)

func ignoreProgress(float64) {}

// Calibrating against a simulator must recover that simulator's profile.
func TestMeasureRecoversKnownMechanisms(t *testing.T) {
	t.Parallel()
	expected := sim.DefaultProfile()
	expected.RoundTrip, expected.Read, expected.Update, expected.Commit = 400*microsecond, 600*microsecond, 700*microsecond, 900*microsecond
	expected.RedisCommand, expected.RedisScript, expected.CommitLockedFraction, expected.TimerOvershoot = 300*microsecond, 350*microsecond, 0.5, 200*microsecond
	expected.RangeRead, expected.NamedLock, expected.RedisStepCPU = 650*microsecond, 500*microsecond, 5*microsecond
	expected.MessageOrder, expected.NoiseSigma = 0.3, 0.15
	expected.FlushStep, expected.StatementCPU, expected.LockHandoff, expected.RowStep = 300*microsecond, 100*microsecond, 200*microsecond, 3*microsecond
	expected.MaintenanceCPU = 1200 * microsecond
	// Noise intervals and sold seats are sampled too rarely in DefaultDuration for a close estimate.
	actual, longFit := measureSimulator(t, expected, DefaultDuration), measureDirectMechanisms(t, expected, time.Minute)
	// Each load pattern falls in different noise intervals, which makes the fit trade one mechanism for another.
	noiseless := expected
	noiseless.NoiseSigma = 0
	noiselessFit := measureSimulator(t, noiseless, time.Minute)
	for name, pair := range map[string][2]sim.Time{
		"round trip": {actual.RoundTrip, expected.RoundTrip}, "read": {actual.Read, expected.Read}, "update": {actual.Update, expected.Update},
		"commit": {actual.Commit, expected.Commit}, "Redis script": {actual.RedisScript, expected.RedisScript},
		"Redis step": {actual.RedisStepCPU, expected.RedisStepCPU}, "row step": {longFit.RowStep, expected.RowStep}, "named lock": {actual.NamedLock, expected.NamedLock},
		"timer overshoot": {actual.TimerOvershoot, expected.TimerOvershoot},
	} {
		if math.Abs(float64(pair[0])/float64(pair[1])-1) > 0.1 {
			t.Errorf("%s: found %s, expected %s", name, pair[0].Duration(), pair[1].Duration())
		}
	}
	if math.Abs(longFit.MessageOrder-expected.MessageOrder) > 0.2 {
		t.Errorf("messages are in order %.2f of the time, expected 0.3", longFit.MessageOrder)
	}
	// The fitted LockHandoff compensates for any error in CommitLockedFraction, so their sum is compared.
	getHandoffLatency := func(p sim.Profile) sim.Time {
		return sim.Time(p.CommitLockedFraction*float64(p.Commit)) + p.LockHandoff
	}
	for name, pair := range map[string][2]sim.Time{
		"flush step": {noiselessFit.FlushStep, expected.FlushStep}, "statement CPU": {actual.StatementCPU, expected.StatementCPU},
		"maintenance CPU": {noiselessFit.MaintenanceCPU, expected.MaintenanceCPU},
		"lock handoff":    {getHandoffLatency(actual), getHandoffLatency(expected)},
	} {
		if math.Abs(float64(pair[0])/float64(pair[1])-1) > 0.25 { // fitted, so they include the errors of the other estimates
			t.Errorf("%s: found %s, expected %s", name, pair[0].Duration(), pair[1].Duration())
		}
	}
	if actual.CommitLockedFraction < 0.3 || actual.CommitLockedFraction > 0.8 {
		t.Errorf("locks are held for %.2f of a commit, expected about half", actual.CommitLockedFraction)
	}
	if math.Abs(longFit.NoiseSigma-expected.NoiseSigma) > 0.05 || math.Abs(longFit.CommitSigma-expected.CommitSigma) > 0.08 {
		t.Errorf("the noise sigma is %.2f and the commit sigma %.2f, expected %.2f and %.2f", longFit.NoiseSigma, longFit.CommitSigma, expected.NoiseSigma, expected.CommitSigma)
	}
}

func measureSimulator(t *testing.T, expected sim.Profile, duration time.Duration) sim.Profile {
	actual, err := Measure(t.Context(), sim.New(expected), duration, ignoreProgress)
	if err != nil {
		t.Fatal(err)
	}
	return actual
}

// measureDirectMechanisms is measureSimulator without the latent fit, which takes most of its CPU time.
func measureDirectMechanisms(t *testing.T, profile sim.Profile, duration time.Duration) sim.Profile {
	backend := sim.New(profile)
	results, err := collectSamples(t.Context(), backend, duration, ignoreProgress)
	if err != nil {
		t.Fatal(err)
	}
	return results.fitDirectMechanisms(backend.GetInfo())
}

func TestMeasureRecoversRaceProbabilities(t *testing.T) {
	t.Parallel()
	expected := sim.DefaultProfile()
	expected.MessageFirst, expected.MessageFirstCold = 0.9, 0.2
	if actual := measureDirectMechanisms(t, expected, time.Minute); math.Abs(actual.MessageFirst-0.9) > 0.1 || math.Abs(actual.MessageFirstCold-0.2) > 0.15 {
		t.Errorf("messages are first %.2f of the time when warm and %.2f when cold, expected 0.9 and 0.2", actual.MessageFirst, actual.MessageFirstCold)
	}
}

func TestMeasureCountsEachStallOnce(t *testing.T) {
	t.Parallel()
	expected := sim.DefaultProfile()
	if actual := measureDirectMechanisms(t, expected, DefaultDuration); actual.LongStallProbability != 0 || actual.ShortStallProbability > 0.0002 {
		t.Errorf("a log that never stalls has the stall probabilities %g and %g", actual.ShortStallProbability, actual.LongStallProbability)
	}
	expected.ShortStall, expected.ShortStallProbability, expected.LongStall, expected.LongStallProbability = 8000*microsecond, 0.004, 60_000*microsecond, 0.001
	actual := measureDirectMechanisms(t, expected, time.Minute)
	for name, fraction := range map[string]float64{
		"short stall": float64(actual.ShortStall) / float64(expected.ShortStall), "short stall probability": actual.ShortStallProbability / expected.ShortStallProbability,
		"long stall": float64(actual.LongStall) / float64(expected.LongStall), "long stall probability": actual.LongStallProbability / expected.LongStallProbability,
	} {
		if math.Abs(fraction-1) > 0.25 {
			t.Errorf("%s: found %.2f of the expected value", name, fraction)
		}
	}
}

func TestFindMedoidUsesEveryMetric(t *testing.T) {
	run := func(throughput, success format.NullFloat, p95 format.Millis) (r result.Result) {
		r.Throughput, r.SuccessRate, r.Latency.P95 = throughput, success, p95
		return r
	}
	// The second has the median p95, but a stall lowered its throughput.
	actual := findMedoid([]result.Result{run(1000, 0.8, 9), run(700, 1, 10), run(990, 1, 10.1), run(1020, 1, 9.5), run(1010, 1, 30)})
	if actual.Throughput != 990 {
		t.Errorf("got the run with %v a second", actual.Throughput)
	}
}

func TestCalibrationDurationIsIndependentOfRoundTrip(t *testing.T) {
	t.Parallel()
	for _, roundTrip := range []sim.Time{50 * microsecond, 3000 * microsecond} {
		profile := sim.DefaultProfile()
		profile.RoundTrip, profile.Read, profile.Update, profile.Insert, profile.RedisCommand, profile.RedisScript = roundTrip, roundTrip, roundTrip, roundTrip, roundTrip, roundTrip
		backend := &runtimeTracker{Backend: sim.New(profile)}
		if _, err := collectSamples(t.Context(), backend, DefaultDuration, ignoreProgress); err != nil {
			t.Fatal(err)
		}
		var elapsed time.Duration
		for _, runtime := range backend.runtimes {
			elapsed += runtime.Now()
		}
		if elapsed < DefaultDuration/2 || elapsed > DefaultDuration+time.Second {
			t.Errorf("with a round trip of %s it takes %s of the servers' time", roundTrip.Duration(), elapsed)
		}
	}
}

// runtimeTracker retains its runtimes, whose clocks give their elapsed time.
type runtimeTracker struct {
	backend.Backend
	runtimes []backend.Runtime
}

func (c *runtimeTracker) NewRuntime(seed uint64) backend.Runtime {
	c.runtimes = append(c.runtimes, c.Backend.NewRuntime(seed))
	return c.runtimes[len(c.runtimes)-1]
}

func TestCheckDistinguishesCorrectFromWrongProfile(t *testing.T) {
	t.Parallel()
	assertCheckDistinguishesProfiles(t, CheckOptions{Duration: 300 * time.Millisecond, Repeat: 1})
}

func TestCheckOverridesOnlyWhatItDraws(t *testing.T) {
	plans, err := generatePlans(t.Context(), sim.DefaultProfile(), CheckOptions{Cells: 2 * DefaultCells, Seed: 1, Duration: 100 * time.Millisecond, Repeat: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, plan := range plans {
		lane := plan.Lanes[0]
		if tickets := lane.ResolveParams(plan.Params).Tickets; tickets != checkTickets || strings.Contains(lane.String(), "work-p99") {
			t.Errorf("%s has %d tickets; expected %d, and no override of work-p99", lane, tickets, checkTickets)
		}
	}
}

// BenchmarkCheck makes the same assertions with the default duration and repeat.
func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		assertCheckDistinguishesProfiles(b, CheckOptions{})
	}
}

func assertCheckDistinguishesProfiles(t testing.TB, options CheckOptions) {
	options.Cells, options.Seed, options.Progress = DefaultCells, 1, ignoreProgress
	expected, wrong := sim.DefaultProfile(), sim.DefaultProfile()
	wrong.TimerOvershoot = sim.Time(20 * time.Millisecond)
	check := func(profile sim.Profile) Accuracy {
		accuracy, err := Check(t.Context(), sim.New(expected), profile, options)
		if err != nil {
			t.Fatal(err)
		}
		return accuracy
	}
	correctScore, wrongScore := check(expected), check(wrong)
	if correctScore.Good < DefaultCells-1 || wrongScore.Good > DefaultCells/3 {
		t.Errorf("%d cells are good with the true profile and %d with a wrong one", correctScore.Good, wrongScore.Good)
	}
	if wrongScore.Interleaved.Good < DefaultCells-2 {
		t.Errorf("%d cells are good with the interleaved profile, which is independent of the wrong one", wrongScore.Interleaved.Good)
	}
}

func TestCancelledCheckReturnsCompletedCells(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	profile := sim.DefaultProfile()
	accuracy, err := Check(ctx, sim.New(profile), profile, CheckOptions{Cells: 4, Duration: 300 * time.Millisecond, Repeat: 2, Seed: 1, Progress: func(done float64) {
		if done >= 3.0/8 {
			stop()
		}
	}})
	if !errors.Is(err, context.Canceled) || len(accuracy.Cells) != 3 || accuracy.SameVerdict != 3 || accuracy.Interleaved != nil {
		t.Errorf("got %d cells, %d with the same verdict, and %v", len(accuracy.Cells), accuracy.SameVerdict, err)
	}
}

func TestMeasureAndCheckOnRealServers(t *testing.T) {
	for _, product := range servertest.ListProducts() {
		t.Run(string(product), func(t *testing.T) {
			backend := servertest.Connect(t, servertest.GetSharedAddress(t, product))
			profile, err := Measure(t.Context(), backend, time.Second, ignoreProgress)
			// On a loaded machine the fit can attribute no delay to StatementCPU, so 0 is valid; the default is not.
			isFitted := profile.StatementCPU >= 0 && profile.StatementCPU != sim.DefaultProfile().StatementCPU
			if err != nil || profile.Commit <= 0 || !isFitted || profile.WholeSecondWaits != (product == servertest.MySQL) {
				t.Fatalf("got %+v, %v", profile, err)
			}
			accuracy, err := Check(t.Context(), backend, profile, CheckOptions{Cells: 1, Seed: 1, Duration: 200 * time.Millisecond, Repeat: 1, Progress: ignoreProgress})
			if err != nil || accuracy.SameVerdict != 1 || accuracy.Cells[0].Simulated.Server.Kind != product.GetDatabase() {
				t.Errorf("got %+v, %v", accuracy, err)
			}
		})
	}
}
