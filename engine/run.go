package engine

import (
	"context"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// maxRounds bounds how often a lane on real servers reconnects to take its turn.
const maxRounds = 5

// Run measures a plan: a result for each step and lane, in that order.
//
// If the context ends or a server fails, Run returns the error with the results it has.
func Run(ctx context.Context, target backend.Backend, plan config.Plan) (result.Report, error) {
	return RunWithSamples(ctx, target, plan, nil)
}

// RunWithSamples is Run that passes each lane's live figures to onSample, every result.SamplePeriod.
// Lanes then run one after the other, each from time 0. onSample runs inside the lane's runtime, so it must be quick.
func RunWithSamples(ctx context.Context, target backend.Backend, plan config.Plan, onSample func(result.RunSample)) (result.Report, error) {
	trial, err := NewTrial(target, plan)
	if err != nil {
		return result.NewReport(target.GetInfo(), plan.Seed, plan.Params), err
	}
	trial.onSample = onSample
	// A machine's speed drifts. If a lane's repeats were consecutive, one slow interval would
	// affect all of them, and the confidence intervals would show a difference that is not the lane's.
	repeats, rounds := trial.plan.Repeat, 1
	if !target.GetInfo().Simulated && len(trial.runners) > 1 && onSample == nil {
		rounds = min(repeats, maxRounds)
	}
	for round := 1; round <= rounds && err == nil; round++ {
		err = trial.RunUntil(ctx, repeats*round/rounds)
	}
	return trial.BuildReport(), err
}
