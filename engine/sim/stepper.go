package sim

import (
	"math/rand/v2"
	"reflect"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// Stepper is a runtime whose clock stands still. Its caller decides which task runs, which wait times out and which
// lease expires. It must be configured with rtt=0 and commit=0, so that a task stops only where it waits.
type Stepper struct{ *simRuntime }

// NewStepper returns a Stepper with empty servers. It grants row locks in order of arrival and has no lock monitor,
// which only delays timeouts.
func NewStepper() *Stepper {
	profile := DefaultProfile()
	profile.BlockersFirst = false
	return &Stepper{New(profile).NewRuntime(0).(*simRuntime)}
}

// Restart empties the servers, and keeps the coroutines, whose stacks are expensive. Every task must have returned.
func (s *Stepper) Restart() {
	old := s.simRuntime
	s.simRuntime = old.backend.NewRuntime(0).(*simRuntime)
	s.tasks, s.idleTasks, s.ready, s.timeouts = old.tasks, old.idleTasks, old.ready, old.timeouts[:0]
	for _, t := range s.tasks {
		t.scheduler, t.timeoutEvent = &s.scheduler, event{}
	}
}

// RunReadyTasks runs tasks until all have returned or are waiting.
func (s *Stepper) RunReadyTasks() {
	s.random.Seed(0, 0) // what follows must depend on the state alone, not on the draws that led to it
	for s.nextReady < len(s.ready) {
		s.current = s.popNextTask()
		s.current.resume()
	}
}

// IsWaiting reports whether the task is in a Wait that nothing has ended.
func (*Stepper) IsWaiting(waiter backend.Task) bool { return waiter.(*task).waiting }

// CanTimeOut reports whether the task is in a Wait that has a timeout.
func (*Stepper) CanTimeOut(waiter backend.Task) bool {
	t := waiter.(*task)
	return t.waiting && t.deadline < backend.Forever/2
}

// TimeOut ends the task's Wait as its timer would.
func (*Stepper) TimeOut(waiter backend.Task) {
	waiter.Wake()
	waiter.(*task).woken = false
}

// HoldsRowLock reports whether the connection's transaction has locked a row.
func (*Stepper) HoldsRowLock(session backend.Conn) bool {
	if c, isPostgres := session.(*postgresConn); isPostgres {
		return len(c.heldRows) > 0
	}
	return len(session.(*conn).rowLocks) > 0
}

// getRedisLock costs no time, because rtt is 0.
func (s *Stepper) getRedisLock(request strategies.LockRequest) *redisLock {
	lock, _ := s.redis.sendLockCommand(request.Sale, request.Key, redisCommandCall)
	return lock
}

// HoldsLease reports whether the request's owner holds the Redis lock.
func (s *Stepper) HoldsLease(request strategies.LockRequest) bool {
	return s.getRedisLock(request).owner == request.Owner
}

// CanExpire reports whether the request's owner excludes others until a time: as the holder, or as the head of a free lock's queue.
func (s *Stepper) CanExpire(request strategies.LockRequest) bool {
	lock := s.getRedisLock(request)
	head := lock.queue.getHead(0)
	return lock.owner == request.Owner || lock.owner == 0 && head != nil && head.owner == request.Owner
}

// Expire advances the clock of one Redis lock until the owner's lease or queue entry has expired. CanExpire must be true.
func (s *Stepper) Expire(request strategies.LockRequest) {
	lock := s.getRedisLock(request)
	if lock.owner == 0 {
		lock.queue.offset = -lock.queue.getHead(0).deadline
		return
	}
	lock.queue.offset -= lock.expiresAt
	lock.expiresAt = -1
}

// ListUnobservableTypes lists the types in a Stepper whose values no statement's result depends on.
func ListUnobservableTypes() []reflect.Type {
	return []reflect.Type{
		reflect.TypeFor[scheduler](), reflect.TypeFor[task](), reflect.TypeFor[timing](), reflect.TypeFor[Backend](),
		reflect.TypeFor[rand.PCG](), reflect.TypeFor[noiseInterval](), reflect.TypeFor[commitLog](),
	}
}
