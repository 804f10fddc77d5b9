package config

import (
	"math"
	"time"

	"lockscope/strategies"
)

const (
	// roundTripsPerItem are the lock's reply, the read, the write and the order. BEGIN and COMMIT are the other two under a lease.
	roundTripsPerItem = 4
	// readAllowance is the server's own time for one of many plain reads in a queue, or for the statements on one item.
	readAllowance = 200 * time.Microsecond
	// redisQueueAllowance is the time for which a holder is delayed by the Redis calls of up to 500 other requests.
	redisQueueAllowance = 25 * time.Millisecond
	// maxUsers is the largest burst.
	maxUsers = 10_000
)

// ComputeCartWait returns the longest time for which the first lock of a cart is held while the others are awaited.
func (p *Params) ComputeCartWait(strategy *strategies.Strategy) time.Duration {
	if p.CartSize <= 1 || !strategy.Has(strategies.WaitsForLock) {
		return 0
	}
	return time.Duration(p.CartSize-1) * p.WaitTime
}

// ComputeLoadDelay returns the time that heavy load can add to a hold, whatever load is set. The holder competes with
// the holders of all other items and with a burst's prechecks: first for a connection, then for the database's CPU.
func (p *Params) ComputeLoadDelay() time.Duration {
	holderCount, readCount := p.Items/max(1, p.CartSize), 0
	if p.Precheck == strategies.PrecheckOn {
		readCount = maxUsers
	}
	if p.Admit > 0 {
		holderCount, readCount = min(holderCount, p.Admit), min(readCount, p.Admit)
	}
	otherSessionCount := max(0, min(holderCount+readCount, p.Servers*p.Pool)-1)
	return p.computePoolWait(holderCount, readCount) + time.Duration(otherSessionCount*max(1, p.CartSize))*readAllowance + redisQueueAllowance
}

// computePoolWait returns the longest wait for a connection. Readers that overload the pool make it pool-timeout.
func (p *Params) computePoolWait(holderCount, readCount int) time.Duration {
	readTime := p.RTT + readAllowance
	if p.ReadPool == 0 && p.Readers*readTime.Seconds() >= float64(p.Servers*p.Pool) {
		return p.PoolTimeout
	}
	wait := time.Duration(readCount/p.Pool) * readTime
	if roundCount := (holderCount - 1) / p.Pool; roundCount > 0 {
		overhead := p.computeTransactionOverhead()
		meanTime := min(p.PoolTimeout, p.computeMeanWork()+statementAllowance+overhead)
		wait += p.ComputeLongestWork() + overhead + time.Duration(roundCount-1)*meanTime
	}
	return min(wait, p.PoolTimeout)
}

// computeTransactionOverhead returns the part of the longest transaction that is outside ComputeLongestWork.
func (p *Params) computeTransactionOverhead() time.Duration {
	itemCount := time.Duration(max(1, p.CartSize))
	return p.Prep + (2+roundTripsPerItem*itemCount)*p.RTT + (itemCount-1)*statementAllowance + p.Commit
}

// ComputeLongestHold returns the longest hold of a request that finds a connection at once.
func (p *Params) ComputeLongestHold(strategy *strategies.Strategy) time.Duration {
	return p.ComputeLongestWork() + p.computeTransactionOverhead() + p.ComputeCartWait(strategy)
}

// ComputeSafeLease returns the shortest fixed lease that no hold outlasts.
func (p *Params) ComputeSafeLease(strategy *strategies.Strategy) time.Duration {
	return p.ComputeLongestHold(strategy) + p.ComputeLoadDelay()
}

// ComputeHoldsPerExpiry returns N, where unbounded work outlasts the fixed lease once in N holds. With a cart it assumes
// the longest waits for its locks. It is 0 without such work or such a lease, and from 10^15 on.
func (p *Params) ComputeHoldsPerExpiry(strategy *strategies.Strategy) int64 {
	const smallestProbability = 1e-15
	if !strategy.Has(strategies.Leases) || p.LeaseTime == 0 || p.Work == 0 || !MustFindParam("work").Affects(strategy, p) {
		return 0
	}
	var probability float64
	timeForWork := p.LeaseTime - p.computeTransactionOverhead() - p.ComputeCartWait(strategy) - statementAllowance
	switch ratio := max(0, float64(timeForWork)/float64(p.Work)); {
	case p.WorkShape == ExponentialWork:
		probability = math.Exp(-ratio)
	case p.WorkShape == LogNormalWork && p.WorkP99 > p.Work:
		probability = math.Erfc(math.Log(ratio)/p.computeWorkSigma()/math.Sqrt2) / 2
	}
	if probability <= smallestProbability {
		return 0
	}
	return int64(math.Round(1 / probability))
}
