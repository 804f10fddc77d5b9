package result

import (
	"fmt"
	"math"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

const (
	saturated = 0.85
	// HighSoldOutShare is the share of sold-out answers above which figures are qualified.
	HighSoldOutShare = 0.25
)

// The values of Queueing.Bottleneck, as stored files spell them.
const (
	AdmissionLimit = "door"
	PoolLimit      = "pool"
	LockLimit      = "lock"
)

// FormatStageName returns the name of a limit or a phase for people. Stored files spell the admission queue differently.
func FormatStageName(storedName string) string {
	if storedName == AdmissionLimit {
		return "admission"
	}
	return storedName
}

// Queueing looks at a lane as a system of queues.
type Queueing struct {
	// ArrivalRate is λ, a second. TimeInSystem is W, over all requests.
	ArrivalRate  format.NullFloat `json:"arrival_rate"`
	TimeInSystem format.Millis    `json:"time_in_system_ms"`
	// InFlight is L as measured over time. LittlesLaw is λ × W, which it should equal.
	InFlight   format.NullFloat `json:"in_flight"`
	LittlesLaw format.NullFloat `json:"littles_law"`

	Admission Limit `json:"door"`
	Pool      Limit `json:"pool"`
	Lock      Limit `json:"lock"`
	// HottestItem is set in a sale of several items. Lock's capacity is then the rate of all requests at which that item is saturated.
	HottestItem *HottestItem `json:"hottest_item,omitempty"`
	// Bottleneck names the smallest limit: AdmissionLimit, PoolLimit or LockLimit. Description says it in words.
	Bottleneck  string `json:"bottleneck"`
	Description string `json:"sentence"`
	// Servers and Service describe the smallest limit as an M/M/c queue: c, and the time for which a request holds one.
	Servers int           `json:"servers"`
	Service format.Millis `json:"service_ms"`
	// SuggestedPool is each instance's pool at 75% utilisation under the load offered, not counting connections held while waiting for a lock.
	SuggestedPool int `json:"suggested_pool"`
	// Overloaded is set if open load exceeds what the lane serves. Its queue then grows for as long
	// as the run lasts, so the success rate and the latency hold for no longer run.
	Overloaded bool `json:"overloaded"`
}

// Limit is one thing that requests queue for. Its figures are NaN where the lane does not have it.
type Limit struct {
	Utilisation format.NullFloat `json:"utilisation"`
	// Capacity is the requests a second that it could pass if nothing behind it made them wait.
	Capacity format.NullFloat `json:"capacity"`
}

// GetCapacity returns the requests a second that the smallest limit passes.
func (q *Queueing) GetCapacity() format.NullFloat { return ComputeCapacity(q.Servers, q.Service) }

// EstimateCorrelation returns how many consecutive requests of open load carry the evidence of one independent request.
// A queue forgets its state after about ρ(1 + c²)/(1 − ρ)² requests. A full limit gives 1: its queue sheds load or grows.
func (r *Result) EstimateCorrelation() float64 {
	const maxUtilisation = 0.999
	utilisation := r.Params.Rate / float64(r.Queueing.GetCapacity())
	if r.Params.Load != config.Open || math.IsNaN(utilisation) || utilisation >= 1 {
		return 1
	}
	idleShare := 1 - min(utilisation, maxUtilisation)
	return 1 + utilisation*(1+r.Params.ComputeWorkVariability())/(idleShare*idleShare)
}

// ComputeCapacity returns the requests a second that a queue passes, given its server count and service time.
func ComputeCapacity(servers int, service format.Millis) format.NullFloat {
	return format.NullFloat(servers) * 1000 / format.NullFloat(service)
}

// DescribeBottleneck returns Queueing.Description.
func (r *Result) DescribeBottleneck(strategy *strategies.Strategy) string {
	q := &r.Queueing
	var (
		limit Limit
		what  string
	)
	switch q.Bottleneck {
	case LockLimit:
		limit, what = q.Lock, fmt.Sprintf("the lock: held %s at a time", q.Service)
		if hottest := q.HottestItem; hottest != nil {
			what = fmt.Sprintf("item %d, the hottest: needed by %s of requests and held %s at a time", hottest.Item, hottest.Share.FormatPercent(), hottest.Hold)
		} else if q.Servers > 1 {
			what = fmt.Sprintf("the lock: with one on each of %d instances, held %s at a time", q.Servers, q.Service)
		} else if !strategy.Has(strategies.OneLock) {
			what = fmt.Sprintf("the one row: taken for %s at a time", q.Service)
		}
	case PoolLimit:
		limit, what = q.Pool, fmt.Sprintf("the pool: with %d connections needed %s each", q.Servers, q.Service)
	case AdmissionLimit:
		limit, what = q.Admission, fmt.Sprintf("the admission queue: with %d admitted for %s each", q.Servers, q.Service)
	default:
		return "No request has been served in this time, so no limit can be named."
	}
	sentence := fmt.Sprintf("The smallest limit is %s, it passes at most %s a second", what, limit.Capacity)
	if r.SoldOutShare > HighSoldOutShare && r.SoldOutTerm == soldOutTerm {
		sentence += " while tickets last"
	}
	switch waited := r.Time[strategies.WaitingForLock]; {
	case limit.Utilisation >= saturated:
		return sentence + ". It is full: raising any other only moves the queue."
	case q.Bottleneck == LockLimit && r.Params.Load != config.Burst && q.HottestItem == nil && limit.Utilisation < 0.5 && waited > 10*q.Service:
		return fmt.Sprintf("%s. It is %.0f%% used, yet requests wait %s for it: it is kept for somebody who has gone.", sentence, 100*float64(limit.Utilisation), waited)
	}
	return fmt.Sprintf("%s. It is %.0f%% used.", sentence, 100*float64(limit.Utilisation))
}

// ComputeMeanWait returns the mean wait in an M/M/c queue (Erlang C) with arrivals a second. It is NaN from full load on.
func ComputeMeanWait(rate float64, servers int, service format.Millis) format.Millis {
	offered, serverCount := rate*float64(service)/1000, float64(servers)
	if offered >= serverCount {
		return format.Millis(format.NaN())
	}
	blocking := 1.0 // Erlang B, by its recurrence
	for n := 1.0; n <= serverCount; n++ {
		blocking = offered * blocking / (n + offered*blocking)
	}
	waits := blocking / (1 - offered/serverCount*(1-blocking))
	return format.Millis(waits/(serverCount-offered)) * service
}
