package lane

import (
	"errors"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/strategies"
)

// attempt is an instance's handling of one sending of a request, or of a reader's read.
// It implements strategies.App, and measures the time in each phase.
type attempt struct {
	waiter
	link     node[*attempt]
	lane     *Lane
	instance *instance
	dataset  *dataset
	request  strategies.Request
	client   int
	traceRow int            // negative for none
	period   *metrics.Stats // that of its request
	traced   *tracedApp     // nil unless the lane has a tracer

	// cancelReason is why every further step fails: a crash or a stop.
	cancelReason error
	conns        [2]*conn // borrowed: a named lock needs two
	subscription subscription

	phase      strategies.Phase
	phaseSince time.Duration
	counts     metrics.Counts
	hold       hold
	items      itemUse
}

func newAttempt(l *Lane, task backend.Task, d *dataset, client, index int) *attempt {
	var a *attempt
	if last := len(l.freeAttempts) - 1; last >= 0 {
		a, l.freeAttempts = l.freeAttempts[last], l.freeAttempts[:last]
	} else {
		a = new(attempt)
	}
	l.lastAttemptID++
	*a = attempt{lane: l, dataset: d, client: client, traceRow: -1, phase: strategies.OnNetwork, phaseSince: l.Runtime.Now()}
	a.task, a.instance = task, l.instances.all[client%l.params.Servers]
	a.request = strategies.Request{App: a, Settings: &l.params.Settings, ID: l.lastAttemptID, Client: client}
	if l.params.Load == config.Open {
		a.request.Client = -1
	}
	d.SetInput(&a.request, index)
	l.attempts.pushBack(&a.link, a)
	d.ActiveCount++
	return a
}

func (a *attempt) end() {
	l := a.lane
	if a.traced != nil {
		l.tracer.endLog(a.traced.log)
	}
	l.attempts.remove(&a.link)
	l.datasets.release(a.dataset)
	if l.freeAttempts = append(l.freeAttempts, a); l.isIdle() {
		l.Notify()
	}
}

// cancel makes the attempt unwind. Its connections drop, as they do when a process dies.
func (a *attempt) cancel(reason error) {
	if a.cancelReason != nil {
		return
	}
	a.cancelReason = reason
	for _, c := range a.conns {
		if c != nil {
			c.close()
		}
	}
	if a.task != nil {
		a.task.Wake()
	}
}

// enterPhase adds the time since the last change to the phase that is ending, and returns the current time.
func (a *attempt) enterPhase(phase strategies.Phase) time.Duration {
	now := a.Now()
	a.counts[metrics.GetPhaseCounter(a.phase)] += int64(now - a.phaseSince)
	a.phase, a.phaseSince = phase, now
	if a.traceRow >= 0 {
		a.lane.trace.recordPhase(a)
	}
	return now
}

// acquire waits for a permit. It returns timeoutErr if the timeout passes first.
func (a *attempt) acquire(s *semaphore, phase strategies.Phase, timeout time.Duration, timeoutErr error) error {
	if a.cancelReason != nil {
		return a.cancelReason
	}
	if s.permits > 0 {
		s.permits--
		return nil
	}
	a.enterPhase(phase)
	acquired := s.acquire(&a.waiter, timeout)
	a.enterPhase(strategies.OnNetwork)
	switch {
	case a.cancelReason != nil:
		if acquired {
			s.release(1)
		}
		return a.cancelReason
	case !acquired:
		return timeoutErr
	}
	return nil
}

// checkError records a server error, and returns the error that the strategy should get.
func (a *attempt) checkError(err error) error {
	if a.cancelReason != nil {
		return a.cancelReason
	}
	if err != nil && !isFailure(err) {
		a.lane.recordServerError(err)
	}
	return err
}

func isFailure(err error) bool {
	_, is := errors.AsType[strategies.Failure](err)
	return is
}

func (a *attempt) Now() time.Duration { return a.lane.Runtime.Now() }

func (a *attempt) DrawUniform() float64 { return a.lane.random.Float64() }

func (a *attempt) Sleep(phase strategies.Phase, d time.Duration) error {
	if d > 0 && a.cancelReason == nil {
		start := a.enterPhase(phase)
		a.task.Wait(d)
		a.counts[metrics.Sleeps]++
		a.counts[metrics.Oversleep] += int64(max(0, a.enterPhase(strategies.OnNetwork)-start-d))
	}
	return a.cancelReason
}

func (a *attempt) Work() error {
	l := a.lane
	work := l.params.SampleWork(l.random)
	if l.faults.hasInjected {
		work = l.faults.applyFaults(a, work)
	}
	return a.Sleep(strategies.Working, work)
}

func (a *attempt) RunPeriodically(period time.Duration, tick func(strategies.Redis) bool) (stop func()) {
	var stopped semaphore
	isRunning, runtime := true, a.lane.Runtime
	runtime.Go(func(task backend.Task) {
		// A cancelled attempt unwinds and stops this at once, so it does not outlive a crash.
		for w := (&waiter{task: task}); isRunning; {
			if stopped.acquire(w, period); isRunning && !tick(runtime.GetRedis()) {
				return
			}
		}
	})
	return func() {
		isRunning = false
		stopped.releaseAll()
	}
}

func (a *attempt) Lock(mutex strategies.Mutex) error {
	return a.acquire(a.getMutex(mutex), strategies.WaitingForLock, backend.Forever, nil)
}

func (a *attempt) Unlock(mutex strategies.Mutex) {
	s := a.getMutex(mutex)
	if s.release(1); s.permits > 0 {
		delete(a.dataset.mutexes, mutexID{a.instance.index, mutex.Key}) // there may be millions of keys
	}
}

// mutexID identifies an instance's mutex within a dataset.
type mutexID struct {
	instance int
	key      int64
}

func (a *attempt) getMutex(mutex strategies.Mutex) *semaphore {
	if mutex.Scope == strategies.WriterMutex {
		return &a.lane.writerMutex
	}
	id := mutexID{a.instance.index, mutex.Key}
	s := a.dataset.mutexes[id]
	if s == nil {
		s = &semaphore{permits: 1}
		a.dataset.mutexes[id] = s
	}
	return s
}

func (a *attempt) Record(event strategies.Event) {
	switch event {
	case strategies.Retried:
		a.counts[metrics.Attempts]++
	case strategies.Conflicted:
		a.counts[metrics.Conflicts]++
		a.hold.isConflicted = true
	case strategies.LeaseLost:
		a.counts[metrics.LeasesLost]++
	case strategies.Locked:
		if a.dataset.holderCounts.add(a.request.GetLockKey(), 1) > 1 {
			a.counts[metrics.Overlaps]++
			a.dataset.hasOverlap = true
		}
		if a.request.CountLocks() == 1 { // nested locks are one hold
			a.beginHold(true)
		}
	case strategies.Unlocking:
		if a.dataset.holderCounts.add(a.request.GetLockKey(), -1); a.request.CountLocks() == 1 {
			a.endHold()
		}
	case strategies.ItemVisited, strategies.ItemFailed:
		a.recordItemStep(event == strategies.ItemFailed)
	case strategies.RowTaken:
		if !a.hold.isActive {
			a.beginHold(false)
		}
	}
}
