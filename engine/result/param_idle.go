package result

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

var idleExplainers = map[string]func(*Result) string{
	"tickets": explainIdleTickets, "backoff": explainIdleBackoff, "retries": explainIdleRetries, "wait-time": explainIdleWaitTime, "lease-time": explainIdleLeaseTime, "pool": explainIdlePool,
	"pool-timeout": newIdleTimeoutExplainer(strategies.PoolTimeout), "admit-timeout": newIdleTimeoutExplainer(strategies.Rejected), "lock-timeout": newIdleTimeoutExplainer(strategies.LockTimeout),
}

// ExplainIdleParam says, from what was measured, why a small change of the parameter would have no effect; or is empty.
func (r *Result) ExplainIdleParam(param *config.Param) string {
	if explain := idleExplainers[param.Name]; explain != nil && r.Requests > 0 {
		return explain(r)
	}
	return ""
}

func explainIdleTickets(r *Result) string {
	// A sell-out turns away every request in flight, and the window may not include one.
	const negligibleShare = 0.01
	if r.Params.Load == config.Burst || r.IsSingleSale() || r.Bought == 0 || r.SoldOutShare > negligibleShare || r.Queueing.InFlight > format.NullFloat(negligibleShare*float64(r.Params.Tickets)) {
		return ""
	}
	return "few buyers meet a sell-out; a larger stock changes little"
}

func explainIdleBackoff(r *Result) string {
	if r.Attempts > r.Requests {
		return ""
	}
	return "no request retries, so nobody backs off"
}

// canFailBy reports whether a request failed by one of the causes, or the window is too short to tell:
// just after a limit is raised, the requests that will reach it are still in flight.
func (r *Result) canFailBy(causes ...strategies.Failure) bool {
	return r.OldestWait >= r.Measured || slices.ContainsFunc(causes, func(cause strategies.Failure) bool { return r.Failed[cause] > 0 })
}

func explainIdleRetries(r *Result) string {
	if r.canFailBy(strategies.RetriesExhausted, strategies.Deadlock, strategies.SerializationFailure) {
		return ""
	}
	return "nobody runs out of retries; more change nothing"
}

func explainIdleWaitTime(r *Result) string {
	if r.canFailBy(strategies.WaitTimeout) {
		return ""
	}
	return "nobody's wait runs out; a longer one changes nothing"
}

func explainIdleLeaseTime(r *Result) string {
	lease := r.Params.LeaseTime
	if r.Lock.Holds == 0 || r.Lock.LeasesLost+r.Lock.Overlaps+r.Failed[strategies.Crashed] > 0 || lease == 0 || r.Lock.LongestHold.Duration() >= lease {
		return ""
	}
	return fmt.Sprintf("the lock is held %s; a longer lease changes nothing", r.Lock.MeanHold)
}

func explainIdlePool(r *Result) string {
	if r.Failed[strategies.PoolTimeout] > 0 || !(r.Time[strategies.InPoolQueue] <= r.Latency.Mean/100) {
		return ""
	}
	return "hardly anybody waits for a connection; a larger pool changes little"
}

func newIdleTimeoutExplainer(cause strategies.Failure) func(*Result) string {
	return func(r *Result) string {
		if r.canFailBy(cause) {
			return ""
		}
		return "nobody waits this long; a longer limit changes nothing"
	}
}
