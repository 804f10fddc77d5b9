package sim

import (
	"iter"
	"time"

	"lockscope/engine/backend"
)

const (
	// stepBudget is the maximum number of steps in one Advance: a few milliseconds of CPU time.
	stepBudget = 20_000
	// longWaitThreshold is the duration from which a wait is treated as a timeout, which rarely expires.
	longWaitThreshold = time.Second
)

// scheduler schedules tasks in virtual time.
type scheduler struct {
	now      time.Duration
	sequence uint32
	// sleeps holds sleeps and round trips. timeouts holds long waits, at most one live event for each task.
	sleeps, timeouts eventHeap
	ready            []int32 // runnable tasks in FIFO order, starting at nextReady
	nextReady        int

	tasks     []*task
	idleTasks []*task
	current   *task
	isNested  bool // current was resumed by another task

	timerOvershoot  time.Duration
	lastTimerExpiry time.Duration // when a Wait last expired
	until           time.Duration
	budget          int
}

// task is a coroutine. It is pooled when its function returns, because allocating a stack is expensive.
type task struct {
	scheduler *scheduler
	index     int32
	run       func(backend.Task)
	resume    func() (struct{}, bool)
	yield     func(struct{}) bool
	stop      func()

	waiting       bool
	woken         bool
	sleepSequence uint32        // the sequence of its live event in sleeps, or 0
	deadline      time.Duration // of its long wait, or 0
	timeoutEvent  event         // its live event in timeouts; sequence 0 for none
}

// Now implements backend.Runtime.
func (s *scheduler) Now() time.Duration { return s.now }

// Do implements backend.Runtime.
func (*scheduler) Do(f func()) { f() }

// GetCPUUsage implements backend.Runtime.
func (*scheduler) GetCPUUsage() float64 { return 0 }

// Go implements backend.Runtime.
func (s *scheduler) Go(run func(backend.Task)) {
	var t *task
	if last := len(s.idleTasks) - 1; last >= 0 {
		t, s.idleTasks = s.idleTasks[last], s.idleTasks[:last]
	} else {
		t = &task{scheduler: s, index: int32(len(s.tasks))}
		t.resume, t.stop = iter.Pull(t.runLoop)
		s.tasks = append(s.tasks, t)
	}
	t.run = run
	s.ready = append(s.ready, t.index)
}

// runtimeClosed is the panic value that unwinds a task that is still blocked at Close.
type runtimeClosed struct{}

func (t *task) runLoop(yield func(struct{}) bool) {
	t.yield = yield
	for more := true; more; more = yield(struct{}{}) {
		t.run(t)
		t.run = nil
		t.scheduler.idleTasks = append(t.scheduler.idleTasks, t)
	}
}

func (t *task) block() {
	if !t.yield(struct{}{}) {
		panic(runtimeClosed{})
	}
}

// Close implements backend.Runtime.
func (s *scheduler) Close() {
	for _, t := range s.tasks {
		s.current = t
		_ = backend.RecoverPanic(func() error { t.stop(); return nil }) // the panic is the one that block raises
	}
}

func (s *scheduler) newEvent(at time.Duration, t *task) event {
	if s.sequence++; s.sequence == 0 {
		s.sequence++
	}
	return event{at, s.sequence, t.index}
}

// sleepUntil blocks the running task. Only a task that has set waiting can be woken early.
func (s *scheduler) sleepUntil(at time.Duration) {
	// Fast path: with no earlier event, advance the clock without a context switch.
	if s.nextReady == len(s.ready) && at <= s.until && s.budget > 0 &&
		(len(s.sleeps) == 0 || at < s.sleeps[0].at) && (len(s.timeouts) == 0 || at < s.timeouts[0].at) {
		s.now = at
		s.budget--
		return
	}
	t := s.current
	e := s.newEvent(at, t)
	t.sleepSequence = e.sequence
	if s.sleeps.push(e); s.isNested || !s.runOthersUntil(t) {
		t.block()
	}
}

// runOthersUntil resumes the tasks that are due before t from t's own stack, and reports whether t's turn came.
// That saves the two context switches through Advance.
func (s *scheduler) runOthersUntil(t *task) (isDue bool) {
	for s.isNested = true; s.budget > 0 && !isDue; s.budget-- {
		if s.current = s.popNextTask(); s.current == nil {
			break
		}
		if isDue = s.current == t; !isDue {
			s.current.resume()
		}
	}
	s.isNested = false
	return isDue
}

// Wait implements backend.Task.
func (t *task) Wait(d time.Duration) bool {
	if d <= 0 {
		return false
	}
	s := t.scheduler
	t.waiting, t.woken = true, false
	if at := s.now + d + s.timerOvershoot; d < longWaitThreshold {
		s.sleepUntil(at)
	} else {
		// An earlier event in the heap is reused: when it is popped, it is rescheduled to the deadline.
		if t.deadline = at; d < backend.Forever/2 && (t.timeoutEvent.sequence == 0 || t.timeoutEvent.at > at) {
			t.timeoutEvent = s.newEvent(at, t)
			s.timeouts.push(t.timeoutEvent)
		}
		t.block()
	}
	if t.waiting = false; !t.woken {
		s.lastTimerExpiry = s.now
	}
	return t.woken
}

// Wake implements backend.Task.
func (t *task) Wake() {
	if t.waiting {
		t.waiting, t.woken, t.sleepSequence, t.deadline = false, true, 0, 0
		t.scheduler.ready = append(t.scheduler.ready, t.index)
	}
}

// Advance implements backend.Runtime.
func (s *scheduler) Advance(until time.Duration) error {
	return backend.RecoverPanic(func() error {
		s.until, s.budget = until, stepBudget
		for ; s.budget > 0; s.budget-- {
			if s.current = s.popNextTask(); s.current == nil {
				s.now = max(s.now, until)
				break
			}
			s.current.resume()
		}
		return nil
	})
}

// popNextTask advances the clock to the next runnable task and returns it, or nil if none is due by s.until.
func (s *scheduler) popNextTask() *task {
	if s.nextReady < len(s.ready) {
		t := s.tasks[s.ready[s.nextReady]]
		if s.nextReady++; s.nextReady == len(s.ready) {
			s.ready, s.nextReady = s.ready[:0], 0
		}
		return t
	}
	for {
		switch {
		case len(s.timeouts) > 0 && s.timeouts[0].at <= s.until && (len(s.sleeps) == 0 || s.timeouts[0].isBefore(s.sleeps[0])):
			if t := s.handleTimeoutEvent(s.timeouts.pop()); t != nil {
				return t
			}
		case len(s.sleeps) > 0 && s.sleeps[0].at <= s.until:
			e := s.sleeps.pop()
			if t := s.tasks[e.task]; t.sleepSequence == e.sequence {
				s.now, t.sleepSequence = e.at, 0
				return t
			}
		default:
			return nil
		}
	}
}

// handleTimeoutEvent returns the event's task if its deadline has expired, and reschedules the event if the deadline is later.
func (s *scheduler) handleTimeoutEvent(e event) *task {
	t := s.tasks[e.task]
	if t.timeoutEvent != e {
		return nil
	}
	t.timeoutEvent = event{}
	switch {
	case t.deadline == e.at:
		s.now, t.deadline = e.at, 0
		return t
	case t.deadline > e.at && t.deadline < backend.Forever/2:
		t.timeoutEvent = s.newEvent(t.deadline, t)
		s.timeouts.push(t.timeoutEvent)
	}
	return nil
}
