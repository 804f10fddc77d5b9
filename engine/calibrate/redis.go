package calibrate

import (
	"cmp"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

func (h *harness) newLockRequest(kind strategies.LockKind, owner int64) strategies.LockRequest {
	return strategies.LockRequest{Kind: kind, Sale: h.sale.ID, Owner: owner, Lease: time.Minute, Wait: time.Minute}
}

func (h *harness) newAcquireCall(kind strategies.LockKind, owner int64) func() error {
	return func() error {
		_, err := h.runtime.GetRedis().Acquire(h.newLockRequest(kind, owner))
		return err
	}
}

func (h *harness) newReleaseCall(kind strategies.LockKind) func() error {
	return func() error {
		_, err := h.runtime.GetRedis().Release(h.newLockRequest(kind, 1))
		return err
	}
}

func measureRedis(h *harness) error {
	h.probeDuration /= 2
	return cmp.Or(h.repeatForDuration(func() error {
		return h.runSteps(
			timedStep{&h.command, h.newAcquireCall(strategies.PlainLock, 1)}, timedStep{nil, h.newReleaseCall(strategies.PlainLock)},
			timedStep{&h.script, h.newAcquireCall(strategies.PubSubLock, 1)}, timedStep{&h.script, h.newReleaseCall(strategies.PubSubLock)},
		)
	}), h.runConcurrently(h.newWorkers(maxConnections, func(backend.Task, backend.Conn, int) error {
		return h.runSteps(timedStep{&h.contendedScript, h.newAcquireCall(strategies.PubSubLock, 1)})
	})...), h.newReleaseCall(strategies.PubSubLock)())
}

// fairQueueLength is the number of waiters that measureQueueSteps enqueues.
const fairQueueLength = 100

// measureQueueSteps times the script that updates the deadline of every waiter behind a removed one.
func measureQueueSteps(h *harness) (err error) {
	for owner := int64(1); owner <= fairQueueLength+1 && err == nil; owner++ {
		err = h.newAcquireCall(strategies.FairLock, owner)()
	}
	for owner := int64(2); owner <= fairQueueLength+1 && err == nil; owner++ {
		half := &h.leaveQueue[(owner-2)*2/fairQueueLength]
		err = h.runSteps(timedStep{half, func() error { return h.runtime.GetRedis().LeaveQueue(h.newLockRequest(strategies.FairLock, owner)) }})
	}
	return cmp.Or(err, h.newReleaseCall(strategies.FairLock)())
}

func (s *probeResults) fitRedis(p *sim.Profile) {
	p.RedisScript, p.ColdRedis = fitLockLatency(p, s.warmLocks.script, s.coldLocks.script)
	p.RedisCommand = max(microsecond, p.RedisScript-max(0, s.script.getMean()-s.command.getMean()))
	p.RedisCPU = max(0, s.contendedScript.getMean()-p.RedisScript) / (maxConnections - 1)
	p.RedisStepCPU = max(0, s.leaveQueue[0].getMean()-s.leaveQueue[1].getMean()) / (fairQueueLength / 2)
}
