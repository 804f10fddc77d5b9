package lane

import (
	"time"

	"lockscope/engine/backend"
)

// semaphore is a counting semaphore that serves waiters in FIFO order. The admission
// limiter, each pool, each mutex and each subscription's wake-up is one.
type semaphore struct {
	permits  int // negative while a semaphore that has shrunk is still over its capacity
	capacity int
	queue    list[*waiter]
}

// waiter is a task's entry in a semaphore's queue.
type waiter struct {
	link      node[*waiter]
	task      backend.Task
	isGranted bool
}

// acquire takes a permit. It fails if the timeout passes or something else wakes the task.
func (s *semaphore) acquire(w *waiter, timeout time.Duration) bool {
	if s.permits > 0 {
		s.permits--
		return true
	}
	if timeout <= 0 {
		return false
	}
	w.isGranted = false
	s.queue.pushBack(&w.link, w)
	if w.task.Wait(timeout); !w.isGranted {
		s.queue.remove(&w.link)
	}
	return w.isGranted
}

func (s *semaphore) resize(capacity int) {
	growth := capacity - s.capacity
	s.capacity = capacity
	s.release(growth)
}

// releaseAll grants a permit to every current waiter, and to none that comes later.
func (s *semaphore) releaseAll() { s.release(s.queue.length) }

func (s *semaphore) release(count int) {
	for s.permits += count; s.permits > 0 && s.queue.first != nil; s.permits-- {
		w := s.queue.first.value
		s.queue.remove(&w.link)
		w.isGranted = true
		w.task.Wake()
	}
}
