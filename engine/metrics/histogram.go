package metrics

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

const (
	// Histograms keep microseconds to this many digits: fewer where they are refilled often.
	fineDigits   = 3
	coarseDigits = 2
	// unbucketed keeps the values themselves. Recording a short interval's values again is far cheaper than a merge, which visits every bucket.
	unbucketed = 0
	// maxLatency is where the histograms end. A longer one is recorded as this; the mean and the maximum stay exact.
	maxLatency = 2 * time.Hour
)

// histogram holds latencies. Its buckets are allocated for the first value.
type histogram struct {
	digits  int
	buckets *hdrhistogram.Histogram
	values  []time.Duration // if digits is unbucketed
	count   int64
	sum     float64 // nanoseconds
	longest time.Duration
}

func (h *histogram) record(latency time.Duration) {
	if h.digits == unbucketed {
		h.values = append(h.values, latency)
		return
	}
	if h.buckets == nil {
		h.buckets = hdrhistogram.New(1, maxLatency.Microseconds(), h.digits)
	}
	_ = h.buckets.RecordValue(min(max(latency, 0), maxLatency).Microseconds()) // in range, so it cannot fail
	h.count++
	h.sum += float64(latency)
	h.longest = max(h.longest, latency)
}

// add requires that other is unbucketed.
func (h *histogram) add(other *histogram) {
	for _, latency := range other.values {
		h.record(latency)
	}
}

// clear returns an empty histogram that reuses the memory.
func (h *histogram) clear() histogram {
	if h.count > 0 {
		h.buckets.Reset()
	}
	return histogram{digits: h.digits, buckets: h.buckets, values: h.values[:0]}
}

func (h *histogram) summarize() result.Latency {
	unknown := format.Millis(format.NaN())
	summary := result.Latency{Mean: format.Millis(h.sum / float64(h.count) / float64(time.Millisecond)), Max: unknown}
	percentiles := [...]*format.Millis{&summary.P10, &summary.P25, &summary.P50, &summary.P75, &summary.P90, &summary.P95, &summary.P99}
	if h.count == 0 {
		for _, percentile := range percentiles {
			*percentile = unknown
		}
		return summary
	}
	for i, micros := range h.buckets.ValueAtPercentilesSlice([]float64{10, 25, 50, 75, 90, 95, 99}) {
		*percentiles[i] = format.ToMillis(min(h.longest, time.Duration(micros)*time.Microsecond))
	}
	summary.Max = format.ToMillis(h.longest)
	return summary
}
