package lane

import (
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// ScheduledFault tracks a fault through one run of one lane.
type ScheduledFault struct {
	config.Fault
	Status result.FaultStatus
	// Since is when the fault was due, or once it has happened, when it did.
	Since time.Duration
}

type faultInjector struct {
	*Lane
	// pending faults wait for the next attempt to start its work, or for the next unlock message.
	pending     []*ScheduledFault
	slowUntil   time.Duration
	hasInjected bool
}

// InjectFault makes a fault due, and keeps its status up to date.
func (l *Lane) InjectFault(fault *ScheduledFault) {
	if fault.Status = result.FaultInapplicable; !fault.CanAffect(l.strategy, &l.params) {
		return
	}
	fault.Status, fault.Since = result.FaultMissed, l.Runtime.Now()
	l.faults.pending, l.faults.hasInjected, l.datasets.measurement.isDisturbed = append(l.faults.pending, fault), true, true
	if fault.Kind == config.DropMessage {
		l.faults.setDropsNext(true)
	}
}

// ClearFaults keeps a fault of one run from happening in the next.
func (l *Lane) ClearFaults() {
	l.faults.pending, l.faults.slowUntil = nil, 0
	l.faults.setDropsNext(false)
}

func (f *faultInjector) setDropsNext(drops bool) {
	for _, instance := range f.instances.all {
		instance.subscriptions.dropsNext = drops
	}
}

// takePending returns the latest pending fault of a kind, or nil. All pending ones of that kind count as happened.
func (f *faultInjector) takePending(kind config.FaultKind) (latest *ScheduledFault) {
	now := f.Runtime.Now()
	f.pending = slices.DeleteFunc(f.pending, func(fault *ScheduledFault) bool {
		switch {
		case fault.Kind != kind:
			return false
		case kind != config.SlowWork:
			fault.Status, fault.Since, latest = result.FaultHappened, now, fault
		case now < fault.Since+fault.GetSlowLength():
			fault.Status, latest = result.FaultHappened, fault
		}
		return true
	})
	return latest
}

// loseRedisWrite undoes the attempt's latest write to Redis, as a failover to a replica that has not received it does.
func (l *Lane) loseRedisWrite(target *attempt) error {
	if l.strategy.Has(strategies.StockInRedis) {
		return l.Runtime.GetRedis().ReturnTicket(target.request.Sale.ID, target.request.GetCurrentItem())
	}
	return l.Runtime.GetRedis().DeleteLock(target.request.Sale.ID, target.request.GetLockKey())
}

// applyFaults applies the pending faults to an attempt that is about to work, and returns how long its work now takes.
func (f *faultInjector) applyFaults(target *attempt, work time.Duration) time.Duration {
	slow, stall := f.takePending(config.SlowWork), f.takePending(config.Stall)
	loseKey, crash := f.takePending(config.LoseKey), f.takePending(config.Crash)
	for _, fault := range []*ScheduledFault{stall, loseKey, crash} {
		target.traced.recordFault(fault)
	}
	if slow != nil {
		f.slowUntil = slow.Since + slow.GetSlowLength()
	}
	if f.Runtime.Now() < f.slowUntil {
		work *= config.SlowFactor
	}
	if stall != nil {
		work += stall.GetStallLength(&f.params)
	}
	if loseKey != nil {
		_ = target.checkError(f.loseRedisWrite(target)) // checkError records it
	}
	if crash != nil {
		for a := range f.attempts.all {
			if a.instance == target.instance {
				a.cancel(strategies.Crashed)
			}
		}
	}
	return work
}
