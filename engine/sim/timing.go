package sim

import (
	"math"
	"time"
)

// callKind identifies a code path in a server.
type callKind uint8

const (
	pingCall callKind = iota // BEGIN, ROLLBACK and a COMMIT with nothing to write
	readCall
	rangeReadCall
	updateCall
	insertCall
	commitCall
	namedLockCall
	redisCommandCall
	redisScriptCall
	callKindCount
)

// callCost is a call's mean latency in nanoseconds.
type callCost struct {
	request, response float64 // before and after the server executes the call
	coldPenalty       float64 // added to the request with fully cold caches
	// cpuLoad is the mean delay that the call adds to each call that starts while it is in flight.
	cpuLoad time.Duration
}

// timing holds the call costs at the current rtt.
type timing struct {
	costs [callKindCount]callCost
	// networkDelay is the one-way delay in addition to the profile's.
	networkDelay                                  time.Duration
	redisStep, rowStep, lockHandoff, flushStep    time.Duration
	flushLoad, maintenancePerRow, maintenanceLoad time.Duration
	shortStall, longStall                         time.Duration

	lastCallEnd [callKindCount]time.Duration
	// warmPeriod is the period of back-to-back purchases, at which the warm latencies were measured.
	warmPeriod   time.Duration
	coldHalfTime time.Duration
}

// applyProfile returns the timer overshoot. An rtt above the profile's adds network delay. One below it scales the
// servers' latencies too, so that rtt=0 makes statements instantaneous.
func (t *timing) applyProfile(p *Profile, rtt time.Duration) (overshoot time.Duration) {
	scale := min(1, float64(rtt)/float64(p.RoundTrip))
	scaled := func(t Time) time.Duration { return time.Duration(scale * float64(t)) }
	call := func(total, shortest, cold, cpuLoad Time) callCost {
		response := min(total, shortest) / 2
		return callCost{float64(scaled(total - response)), float64(scaled(response)), float64(scaled(cold)), scaled(cpuLoad)}
	}
	// A call's CPU load is proportional to its latency.
	getProportionalLoad := func(cpuLoad, total, reference Time) Time {
		return Time(float64(cpuLoad) * float64(total) / float64(reference))
	}
	statement := func(total, cold Time) callCost {
		return call(total, p.RoundTrip, cold, getProportionalLoad(p.StatementCPU, total, p.GetMeanStatementLatency()))
	}
	t.costs = [callKindCount]callCost{
		pingCall:         statement(p.RoundTrip, p.ColdRoundTrip),
		readCall:         statement(p.Read, p.ColdRead),
		rangeReadCall:    statement(p.RangeRead, p.ColdRead),
		updateCall:       statement(p.Update, p.ColdUpdate),
		insertCall:       statement(p.Insert, p.ColdInsert),
		commitCall:       statement(p.RoundTrip, p.ColdCommit),
		namedLockCall:    statement(p.NamedLock, p.ColdNamedLock),
		redisCommandCall: call(p.RedisCommand, p.RedisCommand, p.ColdRedis, getProportionalLoad(p.RedisCPU, p.RedisCommand, p.RedisScript)),
		redisScriptCall:  call(p.RedisScript, p.RedisCommand, p.ColdRedis, p.RedisCPU),
	}
	t.networkDelay = max(0, rtt-p.RoundTrip.Duration()) / 2
	// Beyond a few statements' time, a flush only waits for the disk.
	t.flushLoad = scaled(getProportionalLoad(p.StatementCPU, min(p.Commit, 3*p.GetMeanStatementLatency()), p.GetMeanStatementLatency()))
	t.shortStall, t.longStall = scaled(p.ShortStall), scaled(p.LongStall)
	t.maintenancePerRow, t.maintenanceLoad = scaled(p.MaintenancePerRow), scaled(p.MaintenanceCPU)
	t.redisStep, t.rowStep = scaled(p.RedisStepCPU), scaled(p.RowStep)
	t.lockHandoff, t.flushStep = scaled(p.LockHandoff), scaled(p.FlushStep)
	t.warmPeriod, t.coldHalfTime = p.GetPurchaseLatency(), p.ColdHalfTime.Duration()
	return scaled(p.TimerOvershoot)
}

// ComputeColdFraction returns the fraction of the cold-cache penalty that applies after idleTime, from 0 towards 1. It
// grows as the square root of idleTime at first, and is 0.5 at halfTime.
func ComputeColdFraction(idleTime, halfTime time.Duration) float64 {
	if idleTime <= 0 {
		return 0
	}
	return math.Sqrt(float64(idleTime) / float64(idleTime+3*halfTime))
}

// getColdPenalty returns the cold-cache latency of a call sent now. Its idle time runs from the end of the last call of
// its kind, or from its session's last use if that is earlier.
func (t *timing) getColdPenalty(kind callKind, now, sessionLastUsed time.Duration) float64 {
	return t.costs[kind].coldPenalty * ComputeColdFraction(now-min(t.lastCallEnd[kind]+t.warmPeriod, sessionLastUsed), t.coldHalfTime)
}
