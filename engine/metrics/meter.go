package metrics

import (
	"time"

	"lockscope/strategies"
)

// Meter records a lane's events in Stats. A request counts in the period in which it was due,
// and in the slice of the live window in which it ended.
type Meter struct {
	Admitted, Connections, Holders Gauge
	inFlight                       Gauge

	period      *Stats // nil during a warm-up and once arrivals have stopped
	lastPeriod  *Stats
	periodStart timeIntegrals
	total       timeIntegrals // getIntegrals fills in its elapsed time and the gauges
	window      *window       // nil unless the lane is sampled

	// The clock is paused while lockscope sets up the next burst, which is no part of what is measured.
	isPaused             bool
	pausedAt, pausedTime time.Duration
}

// Gauge integrates a count over time.
type Gauge struct {
	level int
	since time.Duration
	area  float64 // nanoseconds
	busy  time.Duration
}

// Add changes the count.
func (g *Gauge) Add(now time.Duration, change int) {
	if g.level > 0 {
		g.area += float64(g.level) * float64(now-g.since)
		g.busy += now - g.since
	}
	g.level += change
	g.since = now
}

func (m *Meter) getIntegrals(now time.Duration) timeIntegrals {
	const second = float64(time.Second)
	for _, g := range [...]*Gauge{&m.inFlight, &m.Admitted, &m.Connections, &m.Holders} {
		g.Add(now, 0)
	}
	total := m.total
	if m.isPaused {
		now = m.pausedAt
	}
	total.elapsed, total.lockBusy = now-m.pausedTime, m.Holders.busy.Seconds()
	total.inFlight, total.admitted, total.connections = m.inFlight.area/second, m.Admitted.area/second, m.Connections.area/second
	return total
}

// GetPeriod returns the open period, or nil.
func (m *Meter) GetPeriod() *Stats { return m.period }

// SwitchPeriod closes the open period, if any, and opens next, which may be nil or the same.
func (m *Meter) SwitchPeriod(now time.Duration, next *Stats) {
	total := m.getIntegrals(now)
	if m.period != nil {
		m.period.timeIntegrals.add(total, 1)
		m.period.timeIntegrals.add(m.periodStart, -1)
	}
	m.period, m.periodStart = next, total
	if next != nil {
		m.lastPeriod = next
	}
}

func (m *Meter) listTargets(period *Stats) [2]*Stats {
	if m.window == nil {
		return [2]*Stats{period}
	}
	return [2]*Stats{period, m.window.getOpenSlice()}
}

// PauseUntilArrival stops the clock until the next request arrives.
func (m *Meter) PauseUntilArrival(now time.Duration) {
	if !m.isPaused {
		m.isPaused, m.pausedAt = true, now
	}
}

// RecordArrival counts a request that was due at the given time.
func (m *Meter) RecordArrival(now, due time.Duration) {
	if m.isPaused {
		m.isPaused, m.pausedTime = false, m.pausedTime+now-m.pausedAt
	}
	m.total.arrivals++
	m.total.lateness += now - due
	m.inFlight.Add(now, 1)
}

// RecordOutcome counts the end of a request. units is what it adds to the throughput if it succeeded.
func (m *Meter) RecordOutcome(period *Stats, now, latency time.Duration, outcome Outcome, units int64) {
	m.inFlight.Add(now, -1)
	if m.total.endings++; outcome == Bought {
		m.total.units += units
	}
	for _, s := range m.listTargets(period) {
		if s == nil {
			continue
		}
		s.outcomes[outcome]++
		if s.longestWait = max(s.longestWait, latency); s.LatencyLimit > 0 && latency > s.LatencyLimit {
			s.lateCount++
		}
		s.allLatency.record(latency) // the age of an unfinished request is a lower bound of its latency
		switch outcome {
		case SoldOut:
			s.soldOutLatency.record(latency)
			continue
		case Bought:
			s.purchaseLatency.record(latency)
		}
		s.latency.record(latency)
		if s.runs != nil {
			s.runs.latency.record(latency)
		}
	}
}

// RecordAttempt adds what one attempt counted.
func (m *Meter) RecordAttempt(period *Stats, counts *Counts, longestHold time.Duration, outcome Outcome) {
	for _, s := range m.listTargets(period) {
		if s == nil {
			continue
		}
		s.counts.add(counts)
		if s.longestHold = max(s.longestHold, longestHold); outcome == SoldOut {
			s.soldOutCounts.add(counts)
		}
	}
}

// AddCounts adds counts that belong to no attempt.
func (m *Meter) AddCounts(period *Stats, counts Counts) {
	m.RecordAttempt(period, &counts, 0, Outcome(strategies.Rejected))
}

// RecordServerTransactions adds the server's own statistics, which arrive late, to the last period that was open.
func (m *Meter) RecordServerTransactions(count int64, total time.Duration) {
	m.AddCounts(m.lastPeriod, Counts{ServerTransactions: count, ServerTransactionTime: int64(total)})
}

// RecordRead counts the end of a reader's request.
func (m *Meter) RecordRead(period *Stats, latency time.Duration, outcome Outcome) {
	for _, s := range m.listTargets(period) {
		if s == nil {
			continue
		}
		if s.readLatency.record(latency); outcome != Bought {
			s.failedReads++
		}
	}
}
