package calibrate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// DefaultCells covers each strategy once. MaxCells bounds a check, which takes several seconds for each cell.
const (
	DefaultCells = 12
	MaxCells     = 500
)

// The defaults for CheckOptions.Repeat and CheckOptions.Duration.
const (
	defaultRepeat      = 5
	defaultRunDuration = time.Second
)

// checkTickets is the stock of every scenario. Stocking the default 100,000 seats would take longer than a run.
const checkTickets = 1000

// runsPerPass is the number of runs between two passes of the probes.
const runsPerPass = 10

// CheckOptions select the scenarios to compare, and their duration.
type CheckOptions struct {
	Cells    int
	Seed     uint64
	Duration time.Duration // of each run
	Repeat   int
	Progress func(done float64)
}

// Accuracy is how well the simulator predicted a set of scenarios.
type Accuracy struct {
	Version int          `json:"version"`
	Backend string       `json:"backend"`
	Servers backend.Info `json:"servers"`
	Seed    uint64       `json:"seed"`
	Score
	// Interleaved is the score of a profile measured between the runs; nil if the check was interrupted. Its gain over Score
	// is the machine's drift, and its remaining error is the simulator's.
	Interleaved *Score `json:"meanwhile,omitempty"`
}

// Check runs random scenarios on the real backend and in its simulator. On an error it returns the completed cells.
func Check(ctx context.Context, backend backend.Backend, profile sim.Profile, options CheckOptions) (Accuracy, error) {
	info := backend.GetInfo()
	accuracy := Accuracy{Version: result.ReportVersion, Backend: info.Name, Servers: info, Seed: options.Seed}
	options.Duration, options.Repeat = cmp.Or(options.Duration, defaultRunDuration), cmp.Or(options.Repeat, defaultRepeat)
	plans, err := generatePlans(ctx, profile, options)
	if err != nil {
		return accuracy, err
	}
	var interleaved probeResults
	measurements, runErr := runRoundRobin(ctx, backend, plans, &interleaved, options)
	info = backend.GetInfo() // a throwaway Redis has started since
	accuracy.Servers = info
	// The runs took minutes, so they are scored even after an interrupt.
	if accuracy.Score, err = scoreProfile(context.WithoutCancel(ctx), profile, measurements); err != nil || runErr != nil {
		return accuracy, cmp.Or(runErr, err)
	}
	if profile, err = interleaved.fitProfile(ctx, info); err != nil {
		return accuracy, err
	}
	interleavedScore, err := scoreProfile(ctx, profile, measurements)
	if err == nil {
		accuracy.Interleaved = &interleavedScore
	}
	return accuracy, err
}

// runRoundRobin runs every plan once before it repeats any, so that a slow period of the machine does not affect all runs of one plan.
func runRoundRobin(ctx context.Context, backend backend.Backend, plans []config.Plan, interleaved *probeResults, options CheckOptions) (measurements []measurement, err error) {
	trials := make([]*engine.Trial, len(plans))
	for i, plan := range plans {
		if trials[i], err = engine.NewTrial(backend, plan); err != nil {
			return nil, err
		}
	}
	runCount := len(plans) * options.Repeat
	for run := range runCount {
		if run%runsPerPass == 0 {
			if err := interleaved.runPass(ctx, backend, 2*options.Duration); err != nil {
				return measurements, err
			}
		}
		cell, plan := run%len(plans), plans[run%len(plans)]
		plan.Repeat = run/len(plans) + 1
		if err := trials[cell].RunUntil(ctx, plan.Repeat); err != nil {
			return measurements, err
		}
		if cell == len(measurements) {
			measurements = append(measurements, measurement{})
		}
		measurements[cell] = measurement{plan, trials[cell].BuildReport().Results[0]}
		options.Progress(float64(run+1) / float64(runCount))
	}
	return measurements, nil
}

func generatePlans(ctx context.Context, profile sim.Profile, options CheckOptions) (plans []config.Plan, err error) {
	simulator, random := sim.New(profile), rand.New(rand.NewPCG(options.Seed, 0))
	base := config.NewDefaultScenario(strategies.Tickets)
	base.Params.Apply(append(profile.GetSettings(), config.NewDatabaseSetting(profile.GetKind()))...)
	config.MustFindParam("tickets").Set(&base.Params, checkTickets)
	for cell := 0; cell < options.Cells && err == nil; cell++ {
		plan := config.Plan{Scenario: base, Length: config.Length{Duration: options.Duration}, Repeat: options.Repeat, Seed: uint64(random.Uint32())}
		err = randomiseLane(ctx, &plan, cell, random, simulator)
		plans = append(plans, plan)
	}
	return plans, err
}

// randomiseLane gives the plan one random lane. Strategies are chosen round robin, so that a short check covers them all.
func randomiseLane(ctx context.Context, plan *config.Plan, cell int, random *rand.Rand, simulator backend.Backend) error {
	const maxRate = 2000
	logUniform := func(low, high float64) float64 { return math.Round(low * math.Pow(high/low, random.Float64())) }
	all := strategies.ListByWorkload(strategies.Tickets)
	strategy, params := all[cell%len(all)], plan.Params
	params.Users = int(logUniform(5, 200))
	config.MustFindParam("work").Set(&params, logUniform(1, 50)*float64(time.Millisecond)) // also moves the default of work-p99
	params.Stock = []strategies.Stock{strategies.Counter, strategies.Seats}[random.IntN(2)]
	if strategy.OnlyStock != "" {
		params.Stock = strategy.OnlyStock
	}
	if random.IntN(2) == 1 && params.Stock == strategies.Seats {
		params.Pick = strategies.Random
	}
	load, fraction := []config.Load{config.Closed, config.Burst, config.Open}[random.IntN(3)], 0.3+0.9*random.Float64()
	lanes := func() []config.Lane { return []config.Lane{{Strategy: strategy, Overrides: params.Diff(plan.Params)}} }
	if plan.Lanes = lanes(); load == config.Open {
		// From 30% to 120% of the closed-loop throughput.
		closed, err := engine.Run(ctx, simulator, *plan)
		if err != nil {
			return err
		}
		params.Users, params.Rate = plan.Params.Users, min(maxRate, math.Ceil(fraction*float64(closed.Results[0].Throughput)))
	}
	params.Load = load
	plan.Lanes = lanes()
	return nil
}
