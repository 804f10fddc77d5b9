package engine

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// Trial is a plan that is measured incrementally, so that other work on the same servers can alternate with it.
type Trial struct {
	target   backend.Backend
	plan     config.Plan
	stages   []config.Stage
	runners  []*runner
	onSample func(result.RunSample)

	progressMutex sync.Mutex
	progress      []float64 // by runner
}

// NewTrial refuses a plan that the backend cannot run.
func NewTrial(target backend.Backend, plan config.Plan) (*Trial, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	plan.Repeat = max(1, plan.Repeat)
	t := &Trial{target: target, plan: plan, stages: plan.ListStages()}
	for _, stage := range t.stages {
		for _, spec := range stage.Scenario.ListActiveLanes() {
			if err := target.CheckResources(ComputeRequirements(stage.Scenario.Params, spec)); err != nil {
				return nil, err
			}
			if t.findRunner(stage, spec) == nil {
				t.runners = append(t.runners, t.newRunner(stage, spec))
			}
		}
	}
	t.progress = make([]float64, len(t.runners))
	return t, nil
}

func getLaneDatabase(stage config.Stage, spec config.Lane) config.Database {
	return spec.ResolveParams(stage.Scenario.Params).Database
}

func (t *Trial) newRunner(stage config.Stage, spec config.Lane) *runner {
	database := getLaneDatabase(stage, spec)
	first := slices.IndexFunc(t.stages, func(other config.Stage) bool { return getLaneDatabase(other, spec) == database })
	return &runner{trial: t, spec: spec, database: database, initialParams: t.stages[first].Scenario.Params, stageRuns: make([]*stageRun, len(t.stages))}
}

func (t *Trial) findRunner(stage config.Stage, spec config.Lane) *runner {
	database := getLaneDatabase(stage, spec)
	if i := slices.IndexFunc(t.runners, func(r *runner) bool { return r.spec.Equal(spec) && r.database == database }); i >= 0 {
		return t.runners[i]
	}
	return nil
}

// RunUntil runs every lane until it has made runCount of the plan's repeats.
// Simulated lanes run on all cores. On real servers they run one at a time, so that they do not slow each other.
func (t *Trial) RunUntil(ctx context.Context, runCount int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1)
	if t.target.GetInfo().Simulated && t.onSample == nil {
		group.SetLimit(backend.CountCores())
	}
	for i, runner := range t.runners {
		group.Go(func() error { return runner.run(ctx, runCount, func(done float64) { t.reportProgress(i, done) }) })
	}
	return group.Wait()
}

func (t *Trial) reportProgress(index int, done float64) {
	if t.plan.Progress != nil {
		t.progressMutex.Lock()
		defer t.progressMutex.Unlock()
		t.progress[index] = done
		t.plan.Progress(stat.Mean(t.progress, nil))
	}
}

// BuildReport has a result for each step and lane that has run so far, in that order.
func (t *Trial) BuildReport() result.Report {
	report := result.NewReport(t.target.GetInfo(), t.plan.Seed, t.plan.Params)
	for i, stage := range t.stages {
		first := len(report.Results)
		for _, spec := range stage.Scenario.ListActiveLanes() {
			if run := t.findRunner(stage, spec).stageRuns[i]; run != nil {
				report.Results = append(report.Results, run.result)
			}
		}
		result.AssignRanks(report.Results[first:])
	}
	return report
}
