package result

import (
	"slices"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// Unit is what a metric measures.
type Unit uint8

// The units.
const (
	ShareUnit  Unit = iota // 0 to 1, written as a percentage
	MillisUnit             // milliseconds, written as a duration
	NumberUnit
	CountUnit
)

// Metric is a figure that requirements, expectations and captions can name.
type Metric struct {
	Name     string
	Unit     Unit
	Help     string
	GetValue func(*Result) format.NullFloat
	// IsAudited marks a count that the audit reads from the store.
	IsAudited bool
	// IsLatency marks a time for which requests wait. quantile is the share of them that it covers; 0 for the mean.
	IsLatency bool
	quantile  float64
	ofLatency func(*Latency) format.Millis
}

// ListMetrics lists every metric.
func ListMetrics() []*Metric { return slices.Clone(metricTable) }

// FindMetric looks a metric up by name.
func FindMetric(name string) (*Metric, error) {
	if format.IsSameName(name, "success_rate") { // its name in the JSON
		name = "success"
	} else if format.IsSameName(name, "door_use") { // its name in the CSV
		name = "admission_use"
	}
	return format.Find("metric", name, metricTable, func(m *Metric) string { return m.Name })
}

// Format formats a value of the metric for people.
func (m *Metric) Format(value format.NullFloat) string {
	switch {
	case m.Unit == ShareUnit:
		return value.FormatPercent()
	case m.Unit == MillisUnit:
		return format.Millis(value).String()
	case m.Unit == CountUnit && value.IsKnown():
		text, _ := value.MarshalJSON()
		return string(text)
	}
	return value.String()
}

var metricTable = append([]*Metric{
	newMetric("success", ShareUnit, "bought / (bought + failed + unfinished)", func(r *Result) format.NullFloat { return r.SuccessRate }),
	newMetric("throughput", NumberUnit, "purchases, or rows, a second", func(r *Result) format.NullFloat { return r.Throughput }),
	newLatencyMetric("mean", "mean latency", 0, func(l *Latency) format.Millis { return l.Mean }),
	newLatencyMetric("p50", "median latency", 0.5, func(l *Latency) format.Millis { return l.P50 }),
	newLatencyMetric("p90", "90th percentile of latency", 0.9, func(l *Latency) format.Millis { return l.P90 }),
	newLatencyMetric("p95", "95th percentile of latency", 0.95, func(l *Latency) format.Millis { return l.P95 }),
	newLatencyMetric("p99", "99th percentile of latency", 0.99, func(l *Latency) format.Millis { return l.P99 }),
	newLatencyMetric("max", "longest latency", 1, func(l *Latency) format.Millis { return l.Max }),
	newWaitMetric("oldest_wait", "longest wait of any request, sold out or unfinished ones too", 1, func(r *Result) format.Millis { return r.OldestWait }),
	newMetric("fill_rate", ShareUnit, "tickets sold / min(requests, tickets), for bursts and single sales", func(r *Result) format.NullFloat { return r.FillRate }),
	newTimeMetric("sell_out", "time until a single sale has sold out", (*Result).GetSellOutTime),
	newTimeMetric("sold_out_p95", "p95 of the sold-out answers", func(r *Result) format.Millis { return r.SoldOutLatency.P95 }),
	newMetric("hottest_share", ShareUnit, "share of requests for the most popular of several items", (*Result).GetHottestShare),
	newMetric("contention", NumberUnit, "users / tickets, for bursts", func(r *Result) format.NullFloat { return r.Contention }),
	newMetric("amplification", NumberUnit, "attempts / requests", func(r *Result) format.NullFloat { return r.Amplification }),
	newWaitMetric("readers_p95", "p95 of the readers' requests", 0.95, func(r *Result) format.Millis {
		if r.Readers == nil {
			return format.Millis(format.NaN())
		}
		return r.Readers.Latency.P95
	}),
	newTimeMetric("hold", "mean time for which the lock is held", func(r *Result) format.Millis { return r.Lock.MeanHold }),
	newTimeMetric("retry_budget", "mean total sleep of a request that uses every retry", func(r *Result) format.Millis { return r.Cost.MeanRetryBudget }),
	newMetric("sql_calls", NumberUnit, "SQL statements for each purchase", func(r *Result) format.NullFloat { return r.Cost.SQLPerPurchase }),
	newMetric("redis_calls", NumberUnit, "Redis calls for each purchase", func(r *Result) format.NullFloat { return r.Cost.RedisPerPurchase }),
	newMetric("arrival_rate", NumberUnit, "requests arriving a second", func(r *Result) format.NullFloat { return r.Queueing.ArrivalRate }),
	newMetric("in_flight", NumberUnit, "mean number of requests under way", func(r *Result) format.NullFloat { return r.Queueing.InFlight }),
	newMetric("littles_law", NumberUnit, "arrival rate times time in system", func(r *Result) format.NullFloat { return r.Queueing.LittlesLaw }),
	newMetric("lock_use", ShareUnit, "utilisation of the lock", func(r *Result) format.NullFloat { return r.Queueing.Lock.Utilisation }),
	newMetric("pool_use", ShareUnit, "utilisation of the pools", func(r *Result) format.NullFloat { return r.Queueing.Pool.Utilisation }),
	newMetric("admission_use", ShareUnit, "utilisation of the admission limit", func(r *Result) format.NullFloat { return r.Queueing.Admission.Utilisation }),
	newCountMetric("requests", "requests", func(r *Result) int64 { return r.Requests }),
	newCountMetric("bought", "requests that bought, or pages stored", func(r *Result) int64 { return r.Bought }),
	newCountMetric("sold_out", "requests told that it is sold out", func(r *Result) int64 { return r.SoldOut }),
	newCountMetric("failed", "requests that failed", func(r *Result) int64 { return r.Failed.GetTotal() }),
	newCountMetric("unfinished", "requests cut off by the stop", func(r *Result) int64 { return r.Unfinished }),
	newCountMetric("late_purchases", "purchases made after their caller gave up", func(r *Result) int64 { return r.LatePurchases }),
	newAuditMetric("oversold", "orders beyond the tickets", func(r *Result) int64 { return r.Audit.Oversold }),
	newAuditMetric("lost_updates", "orders minus the drop in stock", func(r *Result) int64 { return r.Audit.LostUpdates }),
	newAuditMetric("double_booked", "orders for a seat that already has one", func(r *Result) int64 { return r.Audit.DoubleBooked }),
	newAuditMetric("missing_rows", "keys of an import that are not stored", func(r *Result) int64 { return r.Audit.MissingRows }),
	newCountMetric("conflicts", "failed version checks", func(r *Result) int64 { return r.Cost.Conflicts }),
	newCountMetric("deadlocks", "deadlocks, retried or not", func(r *Result) int64 { return r.Cost.Deadlocks }),
	newCountMetric("serialization_failures", "serialization failures, retried or not", func(r *Result) int64 { return r.Cost.SerializationFailures }),
	newCountMetric("overlaps", "acquisitions while another buyer held the lock", func(r *Result) int64 { return r.Lock.Overlaps }),
	newCountMetric("leases_lost", "releases that found the lease gone", func(r *Result) int64 { return r.Lock.LeasesLost }),
}, listFailureMetrics()...)

func newMetric(name string, unit Unit, help string, of func(*Result) format.NullFloat) *Metric {
	return &Metric{Name: name, Unit: unit, Help: help, GetValue: of}
}

func newTimeMetric(name, help string, of func(*Result) format.Millis) *Metric {
	return newMetric(name, MillisUnit, help, func(r *Result) format.NullFloat { return format.NullFloat(of(r)) })
}

func newWaitMetric(name, help string, quantile float64, of func(*Result) format.Millis) *Metric {
	metric := newTimeMetric(name, help, of)
	metric.IsLatency, metric.quantile = true, quantile
	return metric
}

func newLatencyMetric(name, help string, quantile float64, of func(*Latency) format.Millis) *Metric {
	metric := newWaitMetric(name, help, quantile, func(r *Result) format.Millis { return of(&r.Latency) })
	metric.ofLatency = of
	return metric
}

func newCountMetric(name, help string, of func(*Result) int64) *Metric {
	return newMetric(name, CountUnit, help, func(r *Result) format.NullFloat { return format.NullFloat(of(r)) })
}

func newAuditMetric(name, help string, of func(*Result) int64) *Metric {
	metric := newCountMetric(name, help, of)
	metric.IsAudited = true
	return metric
}

func listFailureMetrics() (metrics []*Metric) {
	for cause := range strategies.FailureCount {
		name := getFailureName(cause)
		metrics = append(metrics, newCountMetric("failed_"+name, "requests that failed with "+name, func(r *Result) int64 { return r.Failed[cause] }))
	}
	return metrics
}
