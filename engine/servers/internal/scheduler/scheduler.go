// Package scheduler runs a lane's tasks in real time.
package scheduler

import (
	"container/heap"
	"runtime"
	"sync"
	"time"

	"lockscope/engine/backend"
)

// Scheduler runs tasks as goroutines, one at a time: a task holds the mutex except while it waits or calls a server.
type Scheduler struct {
	start time.Time
	tasks sync.WaitGroup
	timer *timer

	mutex         sync.Mutex
	waiting       taskHeap
	timerDeadline time.Duration
	closed        bool
	panicErr      error
}

// New starts a scheduler. Advance reports a failure to do so.
func New() *Scheduler {
	s := &Scheduler{start: time.Now(), timerDeadline: backend.Forever}
	if s.timer, s.panicErr = newTimer(); s.panicErr == nil {
		s.Go(s.expireWaits)
	}
	return s
}

// Now is the time since New.
func (s *Scheduler) Now() time.Duration { return time.Since(s.start) }

// Do runs f while no task runs.
func (s *Scheduler) Do(f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f()
}

// Go starts a task.
func (s *Scheduler) Go(run func(backend.Task)) {
	s.tasks.Go(func() {
		s.Do(func() {
			if s.closed || s.panicErr != nil {
				return
			}
			t := &task{scheduler: s, resumed: make(chan bool, 1), index: -1}
			if err := backend.RecoverPanic(func() error { run(t); return nil }); err != nil && s.panicErr == nil {
				s.panicErr = err
			}
		})
	})
}

// RunBlocking lets other tasks run during a blocking call. If the scheduler stops meanwhile, the task exits.
func (s *Scheduler) RunBlocking(call func() error) error {
	s.mutex.Unlock()
	defer func() {
		s.mutex.Lock()
		if s.closed {
			runtime.Goexit()
		}
	}()
	return call()
}

// Advance sleeps until the given time, and returns a task's panic.
func (s *Scheduler) Advance(until time.Duration) (err error) {
	time.Sleep(until - s.Now())
	s.Do(func() { err = s.panicErr })
	return err
}

// Stop makes every task exit, and waits for that. cancelCalls must make the blocking calls return.
func (s *Scheduler) Stop(cancelCalls func()) {
	s.Do(func() {
		s.closed = true
		cancelCalls()
		for len(s.waiting) > 0 {
			s.waiting[0].Wake()
		}
	})
	s.timer.close()
	s.tasks.Wait()
}

func (s *Scheduler) expireWaits(backend.Task) {
	for s.RunBlocking(s.timer.wait) == nil {
		s.timerDeadline = backend.Forever
		for now := s.Now(); len(s.waiting) > 0 && s.waiting[0].deadline <= now; {
			heap.Pop(&s.waiting).(*task).resumed <- false
		}
		s.armTimer()
	}
}

func (s *Scheduler) armTimer() {
	if len(s.waiting) > 0 && s.waiting[0].deadline < s.timerDeadline {
		s.timerDeadline = s.waiting[0].deadline
		s.timer.reset(max(1, s.timerDeadline-s.Now()))
	}
}

type task struct {
	scheduler *Scheduler
	resumed   chan bool // true from Wake, false on timeout
	deadline  time.Duration
	index     int // in the heap; -1 if not waiting
}

func (t *task) Wait(timeout time.Duration) (woken bool) {
	s := t.scheduler
	if timeout <= 0 || s.closed {
		return false
	}
	t.deadline = s.Now() + timeout
	heap.Push(&s.waiting, t)
	s.armTimer()
	_ = s.RunBlocking(func() error { woken = <-t.resumed; return nil })
	return woken
}

func (t *task) Wake() {
	if t.index >= 0 {
		heap.Remove(&t.scheduler.waiting, t.index)
		t.resumed <- true
	}
}

// taskHeap orders tasks by deadline.
type taskHeap []*task

func (h taskHeap) Len() int           { return len(h) }
func (h taskHeap) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h taskHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *taskHeap) Push(item any) {
	t := item.(*task)
	t.index, *h = len(*h), append(*h, t)
}

func (h *taskHeap) Pop() any {
	t := (*h)[len(*h)-1]
	t.index, *h = -1, (*h)[:len(*h)-1]
	return t
}
