package engine

import (
	"cmp"
	"context"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/internal/lane"
	"lockscope/engine/result"
)

// runner takes one lane through the stages that it spends on one database. It runs as a task of the lane's runtime,
// so that a simulated result does not depend on how the runtime was polled.
type runner struct {
	trial    *Trial
	spec     config.Lane
	database config.Database
	// initialParams are the shared parameters of the first stage in which the lane uses that database.
	initialParams config.Params
	lane          *lane.Lane
	stageRuns     []*stageRun // nil where the lane has not run

	// The position in the plan.
	repeat, stageIndex int
	length             config.Length
	stageStart         time.Duration // in the runtime's time
	timeOffset         time.Duration // the runtime's time minus the plan's
	marks              []result.Mark
	isCutOff           bool
	// requiredRequests is the plan's MinRequests, or more once the lane's utilisation is known.
	requiredRequests int64
}

// stageRun is what a stage has measured over all its repeats.
type stageRun struct {
	measurement *lane.Measurement
	faults      []*lane.ScheduledFault
	result      result.Result
}

// run makes the repeats that are missing up to runCount, and leaves nothing open on the servers.
func (r *runner) run(ctx context.Context, runCount int, reportProgress func(float64)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	target, pollPeriod := r.trial.target, backend.PollPeriod
	if target.GetInfo().Simulated {
		pollPeriod = time.Second
	}
	r.lane = startLane(target, r.spec, r.initialParams, r.getSeed(), lane.NewMeasurement(false))
	script := func(task backend.Task) { r.runRepeats(task, runCount) }
	if err := backend.RunPolledTask(r.lane.Runtime, script, pollPeriod, func() {
		r.lane.Abort(cmp.Or(target.CheckHealth(r.database), r.lane.Err(), ctx.Err()))
		reportProgress(r.computeProgress())
	}); err != nil {
		clear(r.stageRuns)
		return err
	}
	reportProgress(float64(r.repeat) / float64(r.trial.plan.Repeat))
	return r.lane.Err()
}

func (r *runner) computeProgress() float64 {
	var withinStage float64
	if r.length.Duration > 0 {
		withinStage = float64(r.lane.Runtime.Now()-r.stageStart) / float64(r.length.Duration)
	}
	if r.length.Requests > 0 {
		withinStage = max(withinStage, 1-float64(r.lane.GetRemainingRequests())/float64(r.length.Requests))
	}
	stageCount := float64(len(r.stageRuns))
	return min(1, (float64(r.repeat)*stageCount+float64(r.stageIndex)+min(withinStage, 1))/(stageCount*float64(r.trial.plan.Repeat)))
}

// getSeed returns the current repeat's own seed, so that its random draws are the same in every lane and backend, whatever ran before.
func (r *runner) getSeed() uint64 {
	const seedStride = 0x9e3779b97f4a7c15 // the repeats of neighbouring seeds must not coincide
	return r.trial.plan.Seed + uint64(r.repeat)*seedStride
}

func (r *runner) runRepeats(task backend.Task, runCount int) {
	for first := r.repeat; r.repeat < runCount && r.lane.Err() == nil && !r.isCutOff; r.repeat++ {
		if r.repeat > first {
			r.lane.Seed(r.getSeed())
		}
		r.runStages(task)
	}
	r.lane.Close(task)
	for i, run := range r.stageRuns {
		if run == nil {
			continue
		}
		stage := &r.trial.stages[i]
		run.result = r.lane.BuildResult(run.measurement, r.spec, stage.Scenario.Params)
		run.result.Step, run.result.StepTitle = stage.Number, stage.Title
		run.result.IsCutOff = r.isCutOff
		run.result.Confidence = run.measurement.Stats.ComputeConfidence(&run.result)
		run.result.SetFaults(listFaultOutcomes(run.faults))
	}
}

// runStages makes one repeat. The lane runs on from one timed stage into the next, as it does on screen.
func (r *runner) runStages(task backend.Task) {
	l := r.lane
	var planTime time.Duration
	for i := 0; i < len(r.stageRuns) && l.Err() == nil; i++ {
		stage := r.trial.stages[i]
		params := r.spec.ResolveParams(stage.Scenario.Params)
		length := r.trial.plan.ResolveLength(stage, &params)
		if !stage.HasLane(r.spec) || params.Database != r.database {
			r.drain(task)
			planTime += length.Duration
			continue
		}
		r.stageIndex, r.length = i, config.Length{}
		r.enterStage(task, params)
		if r.length, r.stageStart = length, l.Runtime.Now(); r.repeat == 0 {
			r.timeOffset = r.stageStart - planTime
		}
		if l.Err() == nil {
			r.measureStage(task, &params, planTime)
		}
		planTime += max(l.Runtime.Now()-r.stageStart, stage.Duration)
	}
	r.drain(task)
	l.ClearFaults()
	for _, run := range r.stageRuns {
		if run != nil {
			run.measurement.Stats.EndRun()
		}
	}
}

// enterStage applies a stage's parameters and starts measuring.
func (r *runner) enterStage(task backend.Task, params config.Params) {
	l, plan := r.lane, &r.trial.plan
	if r.stageRuns[r.stageIndex] == nil {
		r.stageRuns[r.stageIndex] = &stageRun{measurement: lane.NewMeasurement(plan.Repeat > 1)}
	}
	measurement := r.stageRuns[r.stageIndex].measurement
	l.AssignAudits(task, measurement)
	if l.SetParams(params); !l.HasArrivals() {
		if l.Prepare(task); plan.Warmup > 0 && l.Err() == nil {
			r.sendLoad(task, config.Length{Duration: plan.Warmup})
		}
	}
	l.Measure(measurement)
}

// measureStage lets requests arrive for the stage's length, which is extended if it is the default.
func (r *runner) measureStage(task backend.Task, params *config.Params, planTime time.Duration) {
	l, stage, run := r.lane, &r.trial.stages[r.stageIndex], r.stageRuns[r.stageIndex]
	isOver := false
	r.requiredRequests = r.trial.plan.MinRequests
	faults := r.scheduleFaults(planTime, &isOver)
	r.startSampling(&isOver)
	r.watchCutoff(params, &isOver)
	isSingle := params.Sales == config.SingleSale
	needsMore := func() bool {
		return stage.Length == config.Length{} && l.Err() == nil && !r.isCutOff && (r.hasUncoveredFault(faults, params) || !isSingle && r.lacksRequests())
	}
	for r.sendLoad(task, r.length); l.HasArrivals() && needsMore(); {
		r.waitForArrivalsToEnd(task, time.Second)
	}
	// A longer single sale adds only sold-out answers, so further requests come from further sales.
	needsSale := func() bool { return isSingle && stage.Length == config.Length{} && l.Err() == nil && r.lacksRequests() }
	if !l.HasArrivals() || needsSale() {
		r.drain(task)
	}
	for params.Load == config.Burst && needsMore() || needsSale() {
		l.Measure(run.measurement)
		l.Think(task)
		r.sendLoad(task, r.length)
		r.drain(task)
	}
	isOver = true
	l.Notify()
	run.faults = append(run.faults, faults.listOwn()...)
}

func (r *runner) sendLoad(task backend.Task, length config.Length) {
	r.lane.StartArrivals(length.Requests)
	r.waitForArrivalsToEnd(task, cmp.Or(length.Duration, backend.Forever))
}

func (r *runner) waitForArrivalsToEnd(task backend.Task, timeout time.Duration) {
	r.lane.WaitUntil(task, timeout, func() bool { return r.lane.Err() != nil || !r.lane.HasArrivals() })
}

// lacksRequests reports whether a simulated stage has yet to collect its share of the plan's MinRequests.
func (r *runner) lacksRequests() bool {
	plan, stats, runCount := &r.trial.plan, r.stageRuns[r.stageIndex].measurement.Stats, int64(r.repeat+1)
	if !r.trial.target.GetInfo().Simulated || r.lane.Runtime.Now()-r.stageStart >= config.MaxDuration || stats.CountSoldOut() >= plan.GetRequestLimit()*runCount {
		return false
	}
	isBelowShare := func() bool { return stats.CountSamples()*int64(plan.Repeat) < r.requiredRequests*runCount }
	if !isBelowShare() {
		r.updateRequiredRequests()
	}
	return isBelowShare()
}

// updateRequiredRequests lengthens a run whose queue changes slowly, since a short one that starts empty looks too good.
// It leaves a run with faults alone, whose effect that would dilute.
func (r *runner) updateRequiredRequests() {
	plan, stage := &r.trial.plan, &r.trial.stages[r.stageIndex]
	if plan.MinRequests == 0 || r.requiredRequests >= plan.MaxSettlingRequests || len(plan.Faults)+len(stage.Faults) > 0 {
		return
	}
	r.lane.FlushMeter()
	if soFar := r.lane.BuildResult(r.stageRuns[r.stageIndex].measurement, r.spec, stage.Scenario.Params); !soFar.IsSingleSale() {
		r.requiredRequests = min(int64(float64(plan.MinRequests)*soFar.EstimateCorrelation()), plan.MaxSettlingRequests)
	}
}

func (r *runner) drain(task backend.Task) {
	if r.lane.IsMeasuring() {
		r.lane.Drain(task, cmp.Or(r.trial.plan.Drain, config.DefaultDrain))
	}
}

func (r *runner) addMark(kind result.MarkKind, text string) {
	if r.trial.onSample != nil {
		r.marks = append(r.marks, result.Mark{At: r.lane.Runtime.Now() - r.timeOffset, Kind: kind, Text: text})
	}
}

// startSampling samples the stage for the trial's onSample.
func (r *runner) startSampling(isOver *bool) {
	if r.trial.onSample == nil {
		return
	}
	l, index := r.lane, r.stageIndex
	stage, monitor := r.trial.stages[index], lane.NewMonitor(l, false)
	for _, setting := range stage.Set {
		r.addMark(result.SliderMark, setting.String())
	}
	l.Runtime.Go(func(task backend.Task) {
		for next, hasEnded := r.stageStart, false; !hasEnded; {
			next += result.SamplePeriod
			if hasEnded = l.WaitUntil(task, next-l.Runtime.Now(), func() bool { return *isOver }); r.stageIndex != index {
				return
			}
			sample := monitor.TakeSample(r.stageRuns[index].measurement, r.spec, stage.Scenario.Params, nil)
			sample.At, sample.Total.Step, sample.Total.StepTitle = l.Runtime.Now()-r.timeOffset, stage.Number, stage.Title
			r.trial.onSample(result.RunSample{Step: stage.Number, Scenario: stage.Scenario, Sample: sample, Marks: r.marks})
			if r.marks = nil; r.hasTracedEnough() {
				monitor.FreezeTraces(&sample.Total)
			}
		}
	})
}

// hasTracedEnough reports whether the rest of a simulated run only repeats what has been traced. Tracing doubles its cost.
func (r *runner) hasTracedEnough() bool {
	plan := &r.trial.plan
	return r.trial.target.GetInfo().Simulated && r.lane.Runtime.Now()-r.stageStart >= config.DefaultDuration &&
		r.repeat == plan.Repeat-1 && r.stageIndex == len(r.stageRuns)-1 && len(plan.Faults)+len(r.trial.stages[r.stageIndex].Faults) == 0
}
