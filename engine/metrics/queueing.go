package metrics

import (
	"math"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

const targetUtilisation = 0.75

func (s *Stats) summarizeQueueing(r *result.Result, strategy *strategies.Strategy) {
	seconds, params := format.NullFloat(s.elapsed.Seconds()), &r.Params
	absent := result.Limit{Utilisation: format.NaN(), Capacity: format.NaN()}
	r.Queueing = result.Queueing{
		ArrivalRate: format.ComputeRate(s.arrivals, s.elapsed), TimeInSystem: r.AllLatency.Mean, InFlight: format.NullFloat(s.inFlight) / seconds,
		Admission: absent, Pool: absent, Lock: absent, Service: format.Millis(format.NaN()),
	}
	q := &r.Queueing
	q.LittlesLaw = q.ArrivalRate * format.NullFloat(q.TimeInSystem) / 1000

	// A limit's service time leaves out the waits for limits further in.
	// Otherwise a saturated lock would make the pool before it look as small.
	count := s.countWithoutSoldOut
	busy := count(working) + count(onNetwork)
	admittedTime := format.ComputeMeanMillis(busy, r.Requests-r.SoldOut-r.Failed[strategies.Rejected])
	connectionTime := format.ComputeMeanMillis(min(busy, count(ConnectionTime)), max(count(Holds), r.Bought))

	addLimit := func(name string, limit *result.Limit, servers int, service format.Millis, utilisation format.NullFloat) {
		*limit = result.Limit{Utilisation: min(1, utilisation), Capacity: result.ComputeCapacity(servers, service)}
		if limit.Capacity.IsKnown() && (q.Bottleneck == "" || limit.Capacity < q.GetCapacity()*0.99) {
			q.Bottleneck, q.Servers, q.Service = name, servers, service
		}
	}
	if strategy.IsSerial(&params.Settings) {
		// An attempt that meets a conflict ends early, concurrently with the winner's. Only winners are serialised.
		service := format.ComputeMeanMillis(count(HoldTime)-count(ConflictedHoldTime), count(Holds)-count(ConflictedHolds))
		lockCount, holdTime, utilisation := 1, s.counts[HoldTime], format.NullFloat(s.lockBusy)/seconds
		if hottest := s.items[strategies.HottestItem]; len(r.Items) > 0 {
			q.HottestItem = &result.HottestItem{Item: strategies.HottestItem, Share: r.Items[0].Share, Hold: format.ComputeMeanMillis(hottest.HoldTime, hottest.Holds)}
			service, holdTime = q.HottestItem.Hold*format.Millis(q.HottestItem.Share), hottest.HoldTime
		}
		if strategy.Has(strategies.PerInstance) {
			lockCount = params.Servers
			utilisation = format.ComputeRate(holdTime, s.elapsed) / format.NullFloat(time.Second) / format.NullFloat(lockCount)
		}
		addLimit(result.LockLimit, &q.Lock, lockCount, service, utilisation)
	}
	connections := params.Servers * params.Pool
	addLimit(result.PoolLimit, &q.Pool, connections, connectionTime, format.NullFloat(s.connections)/seconds/format.NullFloat(connections))
	if params.Admit > 0 {
		addLimit(result.AdmissionLimit, &q.Admission, params.Admit, admittedTime, format.NullFloat(s.admitted)/seconds/format.NullFloat(params.Admit))
	}

	// Requests that timed out in a queue would have needed a connection for as long as the others.
	served := r.Requests - r.Unfinished - r.Failed[strategies.Rejected] - r.Failed[strategies.PoolTimeout] - r.Failed[strategies.WaitTimeout]
	q.SuggestedPool = suggestPool(q, params, format.ComputeMeanMillis(min(s.counts[working]+s.counts[onNetwork], s.counts[ConnectionTime]), served))
	q.Description = r.DescribeBottleneck(strategy)
}

// suggestPool applies Little's law to the load offered. It returns 0 if no request was served.
func suggestPool(q *result.Queueing, params *config.Params, connectionTime format.Millis) int {
	if !connectionTime.IsKnown() || !q.ArrivalRate.IsKnown() {
		return 0
	}
	rate, maxConnections := params.Rate, math.Inf(1)
	if params.Load != config.Open {
		// Users who never queued for a connection would send as fast as the lock lets them.
		maxConnections = float64(params.Users)
		rate = maxConnections / (params.Think + max(1, connectionTime.Duration())).Seconds()
		if q.Lock.Capacity.IsKnown() {
			rate = min(rate, float64(max(q.Lock.Capacity, q.ArrivalRate)))
		}
	}
	connections := min(maxConnections, rate*connectionTime.Duration().Seconds()/targetUtilisation)
	return max(1, int(math.Ceil(connections/float64(params.Servers))))
}

// exceedsCapacity reports whether open load, less what is shed, is more than the smallest limit passes.
func exceedsCapacity(r *result.Result) bool {
	offered, capacity := format.NullFloat(r.Params.Rate)*format.ComputeRatio(r.Bought+r.Unfinished, r.Requests), r.Queueing.GetCapacity()
	// A queue that times out holds a fixed backlog, which is served in the drain and so counts as offered.
	shedCount := r.Failed[strategies.WaitTimeout] + r.Failed[strategies.PoolTimeout] + r.Failed[strategies.LockTimeout] + r.Failed[strategies.RetriesExhausted]
	shed := format.NullFloat(r.Params.Rate) * format.ComputeRatio(shedCount+r.Failed[strategies.Rejected], r.Requests)
	return r.Params.Load == config.Open && offered-shed > capacity && r.Throughput < max(capacity, 0.99*offered)
}

// hasGrowingBacklog detects overload that the limits miss, such as the hand-over between two holds.
// The backlog of a stable queue stays near its mean, and within a few square roots of the arrivals.
func (s *Stats) hasGrowingBacklog(r *result.Result) bool {
	runs := float64(s.countRuns())
	backlog := float64(s.arrivals-s.endings) / runs
	unqueued := r.Params.Rate * (r.Time[strategies.Working] + r.Time[strategies.OnNetwork] + r.Time[strategies.BackingOff]).Duration().Seconds()
	return r.Params.Load == config.Open && backlog > 1.5*float64(r.Queueing.InFlight) && backlog-unqueued > 3*math.Sqrt(float64(s.arrivals)/runs)
}
