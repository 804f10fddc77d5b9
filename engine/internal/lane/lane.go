// Package lane runs one strategy in one runtime: its load, requests, instances, datasets, faults and traces.
//
// Every caller takes a lane through the same lifecycle: New, Prepare, Measure and StartArrivals, Drain, Close.
// Only the runtime's tasks, and functions passed to its Do, may call a lane's methods.
package lane

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/engine/sqlscript"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// errStopped ends the attempts that a stop cancels.
var errStopped = errors.New("the run has stopped")

// Lane is a config.Lane that is running.
type Lane struct {
	Runtime       backend.Runtime
	scriptRuntime backend.ScriptRuntime // nil in the simulator
	target        backend.Backend
	info          backend.Info
	database      backend.DatabaseInfo
	strategy      *strategies.Strategy
	workload      workload.Workload
	params        config.Params
	// random is for the requests. Arrivals and datasets have streams of their own, so that every lane and backend gets the same ones.
	random *rand.Rand

	load             loadGenerator
	datasets         datasetManager
	faults           faultInjector
	instances        instanceSet
	admissionLimiter semaphore
	writerMutex      semaphore

	requests      list[*request] // in order of arrival
	attempts      list[*attempt]
	freeAttempts  []*attempt
	lastAttemptID int64
	// stateChanged is released whenever a condition of WaitUntil may have become true.
	stateChanged semaphore

	meter metrics.Meter
	// plainStatementTime is a running mean of how long a statement takes that waits for no lock.
	plainStatementTime time.Duration
	statementTimings   map[*sqlscript.Statement]*statementTiming
	trace              *trace  // nil unless the lane is on screen
	tracer             *tracer // nil unless the lane is on screen or recorded
	health             health
	abortReason        error
	// isClosing keeps arrivals from starting; isClosed also ends the tasks that serve them.
	isClosing, isClosed bool
}

// Measurement is what a lane has measured under one set of parameters. It may span several lanes' runs.
type Measurement struct {
	Stats    *metrics.Stats
	totals   workload.AuditTotals
	deadlock *backend.Deadlock
	// isDisturbed is set by an injected fault, which can cause a violation in a safe lane.
	isDisturbed bool
}

// NewMeasurement returns an empty Measurement. isPooled says that it will hold several runs.
func NewMeasurement(isPooled bool) *Measurement {
	return &Measurement{Stats: metrics.NewStats(isPooled)}
}

// New starts a lane in a new runtime, with no load yet. Its audits count in m.
func New(target backend.Backend, job workload.Workload, strategy *strategies.Strategy, params config.Params, seed uint64, m *Measurement) *Lane {
	l := newLane(target.NewRuntime(seed), target.GetInfo(), job, strategy)
	l.target, l.datasets.measurement = target, m
	l.scriptRuntime, _ = l.Runtime.(backend.ScriptRuntime)
	l.statementTimings = map[*sqlscript.Statement]*statementTiming{}
	l.Seed(seed)
	l.Runtime.Do(func() {
		l.SetParams(params)
		l.Runtime.Go(l.datasets.manageDatasets)
	})
	return l
}

func newLane(runtime backend.Runtime, info backend.Info, job workload.Workload, strategy *strategies.Strategy) *Lane {
	l := &Lane{Runtime: runtime, info: info, strategy: strategy, workload: job}
	l.load.Lane, l.datasets.Lane, l.faults.Lane, l.instances.Lane = l, l, l, l
	l.writerMutex.resize(1)
	return l
}

// Seed restarts the lane's random streams.
func (l *Lane) Seed(seed uint64) {
	newStream := func(n uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, n)) }
	l.random, l.load.arrivalRandom, l.load.readerRandom, l.datasets.datasetRandom = newStream(1), newStream(2), newStream(3), newStream(4)
}

// SetParams changes the parameters of the running lane.
func (l *Lane) SetParams(params config.Params) {
	if !l.strategy.CanMake(params.Mistake) {
		params.Mistake = strategies.NoMistake
	}
	l.info.ApplyServerSettings(&params)
	old := l.params
	l.params, l.database = params, l.info.GetDatabase(params.Database)
	l.Runtime.Configure(params)
	l.admissionLimiter.resize(cmp.Or(params.Admit, maxInFlight))
	l.instances.resize(!params.HasSameSessionSettings(&old))
	l.datasets.setShape(l.workload.GetShape(&params))
	l.load.adjust(old)
}

// WaitUntil blocks until isDone reports true or the timeout passes, and reports which.
func (l *Lane) WaitUntil(task backend.Task, timeout time.Duration, isDone func() bool) bool {
	if isDone() {
		return true
	}
	deadline := l.Runtime.Now() + timeout
	for w := (&waiter{task: task}); !isDone(); {
		remaining := deadline - l.Runtime.Now()
		if remaining <= 0 {
			return false
		}
		l.stateChanged.acquire(w, remaining)
	}
	return true
}

// Notify has every WaitUntil check its condition.
func (l *Lane) Notify() { l.stateChanged.releaseAll() }

// Abort makes Err return reason, which ends a Drain early. Only the first reason counts; nil is none.
func (l *Lane) Abort(reason error) {
	if l.abortReason == nil && reason != nil {
		l.abortReason = reason
		l.Notify()
	}
}

// Err returns why the lane was aborted, or else its current server error, or nil.
func (l *Lane) Err() error { return cmp.Or(l.abortReason, l.health.err) }

// Prepare sets up the first dataset and opens the connections, so that the first requests do not wait for them.
func (l *Lane) Prepare(task backend.Task) {
	l.WaitForSetUp(task)
	if !l.info.Simulated && l.database.Database == "" { // the set-up has only now started the server
		l.info = l.target.GetInfo()
		l.SetParams(l.params)
	}
	l.instances.warmPools()
}

// WaitForSetUp returns once a dataset is open, or the lane has an error.
func (l *Lane) WaitForSetUp(task backend.Task) {
	l.datasets.demandDataset()
	l.WaitUntil(task, backend.Forever, func() bool { return l.datasets.isReady() || l.Err() != nil || l.isClosed })
}

// AssignAudits has later audits count in m. Under load, it first brings those of the previous measurement up to date.
func (l *Lane) AssignAudits(task backend.Task, m *Measurement) {
	if l.load.isRunning {
		l.datasets.requestAudit(task)
	}
	l.datasets.setMeasurement(m)
}

// Measure has the requests that are due from now on count in m.
func (l *Lane) Measure(m *Measurement) { l.meter.SwitchPeriod(l.Runtime.Now(), m.Stats) }

// IsMeasuring reports whether a Measure has not been ended by Pause or Drain.
func (l *Lane) IsMeasuring() bool { return l.meter.GetPeriod() != nil }

// StartArrivals starts the load, if it is not running, and stops it after requestLimit more requests; 0 is no limit.
func (l *Lane) StartArrivals(requestLimit int64) { l.load.start(requestLimit) }

// StopArrivals ends the load as its request limit would.
func (l *Lane) StopArrivals() { l.load.stop() }

// CountOlderRequests returns how many measured requests have been in progress for more than age.
func (l *Lane) CountOlderRequests(age time.Duration) (count int64) {
	for r := range l.requests.all {
		if l.Runtime.Now()-r.due <= age {
			break
		}
		if r.period != nil {
			count++
		}
	}
	return count
}

// GetRemainingRequests returns how much of that limit is left.
func (l *Lane) GetRemainingRequests() int64 { return l.load.quota }

// HasArrivals reports whether the load is running.
func (l *Lane) HasArrivals() bool { return l.load.isRunning }

// Think waits for the pause between two bursts.
func (l *Lane) Think(task backend.Task) {
	l.load.think(&waiter{task: task}, func() bool { return l.Err() == nil }, instantPause)
}

// Pause stops arrivals and measuring. Requests in progress still count where they were due.
func (l *Lane) Pause() {
	l.meter.SwitchPeriod(l.Runtime.Now(), nil)
	l.load.stop()
}

// Drain stops arrivals, waits up to timeout for the requests, cancels the rest, and gives every used dataset its final audit.
// If the load has stopped by itself, measuring lasts until the last request ends. Otherwise the tail would lower the throughput.
func (l *Lane) Drain(task backend.Task, timeout time.Duration) {
	if l.load.isRunning {
		l.Pause()
	}
	deadline := l.Runtime.Now() + timeout
	l.WaitUntil(task, timeout, func() bool { return l.Err() != nil || l.requests.length == 0 })
	l.meter.SwitchPeriod(l.Runtime.Now(), nil)
	l.WaitUntil(task, deadline-l.Runtime.Now(), func() bool { return l.Err() != nil || l.isIdle() }) // abandoned attempts
	l.cancelAttempts(task)
	l.datasets.rotateIfUsed()
	l.datasets.requestAudit(task)
}

// Close ends every task and removes what the lane stored.
func (l *Lane) Close(task backend.Task) {
	l.cancelAttempts(task)
	l.isClosed = true
	l.datasets.closeAll()
	l.Notify()
	l.instances.close()
	l.WaitUntil(task, backend.Forever, func() bool { return l.datasets.hasExited })
}

// isIdle reports whether no request, and no abandoned attempt, is in progress.
func (l *Lane) isIdle() bool { return l.requests.length == 0 && l.attempts.length == 0 }

// cancelAttempts stops arrivals and ends whatever is in progress as unfinished.
func (l *Lane) cancelAttempts(task backend.Task) {
	l.load.stop()
	// A task that was started but has not run yet shows up only in a later iteration.
	for done := false; !done; done = l.WaitUntil(task, 10*time.Millisecond, l.isIdle) {
		for a := range l.attempts.all {
			a.cancel(errStopped)
		}
	}
}

// health tracks a lane's server errors.
type health struct {
	err          error // the latest
	failureCount int64 // of requests
	// hasNewError is set since the last sample, and hasAnswered by a request that ended without an error since.
	hasNewError, hasAnswered bool
	lastErrorAt              time.Duration
}

// recordServerError also discards idle connections, which are probably dead too.
func (l *Lane) recordServerError(err error) {
	l.health.err, l.health.hasNewError, l.health.hasAnswered = err, true, false
	l.instances.resize(true)
	l.Notify()
}
