// Package metrics accumulates what a lane measures, and computes results from it.
package metrics

import (
	"time"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// Outcome is a strategies.Failure, or one of the three other ways in which a request ends.
type Outcome uint8

// The outcomes that are no Failure.
const (
	Bought Outcome = strategies.FailureCount + iota
	SoldOut
	Unfinished
	outcomeCount
)

// Counter indexes Counts. Times are in nanoseconds.
type Counter uint8

// The counters. The first strategies.PhaseCount hold the time in each phase; see GetPhaseCounter.
const (
	Attempts Counter = strategies.PhaseCount + iota
	SQLCalls
	RedisCalls
	Conflicts
	SerializationFailures
	Deadlocks
	Overlaps
	LeasesLost
	Holds
	HoldTime
	ConflictedHolds // the part of Holds that ended in a version conflict
	ConflictedHoldTime
	ConnectionTime
	Sleeps
	Oversleep
	Overflow
	LatePurchases
	DatasetWait
	ServerTransactions
	ServerTransactionTime
	counterCount
)

// GetPhaseCounter returns the counter of the time spent in a phase.
func GetPhaseCounter(phase strategies.Phase) Counter { return Counter(phase) }

const working, onNetwork = Counter(strategies.Working), Counter(strategies.OnNetwork)

// Counts holds sums. An int64 of nanoseconds holds 20,000 waiters for five days.
type Counts [counterCount]int64

func (c *Counts) add(other *Counts) {
	for i, n := range other {
		c[i] += n
	}
}

// Stats is everything measured in one interval of a lane's time.
type Stats struct {
	// LatencyLimit, if set, is the latency above which CountLate counts a request.
	LatencyLimit time.Duration
	lateCount    int64

	outcomes [outcomeCount]int64
	counts   Counts
	// soldOutCounts is the part of counts that belongs to sold-out answers.
	soldOutCounts Counts
	items         [listedItemCount + 1]ItemCounts
	longestHold   time.Duration
	longestWait   time.Duration

	// latency leaves out sold-out answers, and allLatency does not.
	latency, allLatency, purchaseLatency, soldOutLatency, readLatency histogram
	failedReads                                                       int64
	// runs is set where several runs are pooled.
	runs       *runSeries
	statements map[StatementID]*StatementStats

	timeIntegrals
}

// timeIntegrals cover what happened while the Stats were open, whenever it was due.
type timeIntegrals struct {
	elapsed  time.Duration
	arrivals int64
	endings  int64
	lateness time.Duration // of arrivals, behind their due times
	units    int64
	// In seconds.
	inFlight, admitted, connections, lockBusy float64
}

// NewStats returns empty Stats. If isPooled, call EndRun after each run, and the result has confidence intervals.
func NewStats(isPooled bool) *Stats {
	s := newStats(fineDigits)
	if isPooled {
		s.runs = &runSeries{latency: histogram{digits: coarseDigits}}
	}
	return s
}

func newStats(digits int) *Stats {
	empty := histogram{digits: digits}
	return &Stats{latency: empty, allLatency: empty, purchaseLatency: empty, soldOutLatency: empty, readLatency: empty}
}

func (s *Stats) reset() {
	*s = Stats{
		latency: s.latency.clear(), allLatency: s.allLatency.clear(), purchaseLatency: s.purchaseLatency.clear(),
		soldOutLatency: s.soldOutLatency.clear(), readLatency: s.readLatency.clear(),
	}
}

func (s *Stats) add(other *Stats) {
	for i, n := range other.outcomes {
		s.outcomes[i] += n
	}
	s.counts.add(&other.counts)
	for i, counts := range other.items {
		s.items[i].add(counts)
	}
	s.soldOutCounts.add(&other.soldOutCounts)
	s.longestHold, s.longestWait = max(s.longestHold, other.longestHold), max(s.longestWait, other.longestWait)
	s.purchaseLatency.add(&other.purchaseLatency)
	s.latency.add(&other.latency)
	s.allLatency.add(&other.allLatency)
	s.soldOutLatency.add(&other.soldOutLatency)
	s.readLatency.add(&other.readLatency)
	s.failedReads += other.failedReads
	s.timeIntegrals.add(other.timeIntegrals, 1)
}

func (t *timeIntegrals) add(other timeIntegrals, sign int64) {
	t.elapsed += time.Duration(sign) * other.elapsed
	t.arrivals += sign * other.arrivals
	t.endings += sign * other.endings
	t.lateness += time.Duration(sign) * other.lateness
	t.units += sign * other.units
	t.inFlight += float64(sign) * other.inFlight
	t.admitted += float64(sign) * other.admitted
	t.connections += float64(sign) * other.connections
	t.lockBusy += float64(sign) * other.lockBusy
}

// CountSamples returns the number of requests behind the success rate and the latency: all but sold-out answers.
func (s *Stats) CountSamples() (sum int64) {
	for _, n := range s.outcomes {
		sum += n
	}
	return sum - s.CountSoldOut()
}

// CountFailures returns the number of requests that have failed.
func (s *Stats) CountFailures() int64 { return s.CountSamples() - s.outcomes[Bought] }

// CountLate returns the number of requests that have ended after more than LatencyLimit.
func (s *Stats) CountLate() int64 { return s.lateCount }

// CountSoldOut returns the number of sold-out answers.
func (s *Stats) CountSoldOut() int64 { return s.outcomes[SoldOut] }

func (s *Stats) computeSuccessRate() format.NullFloat {
	return format.ComputeRatio(s.outcomes[Bought], s.CountSamples())
}

func (s *Stats) computeThroughput() format.NullFloat { return format.ComputeRate(s.units, s.elapsed) }

// countWithoutSoldOut leaves out sold-out answers, which would understate a hold.
func (s *Stats) countWithoutSoldOut(c Counter) int64 { return s.counts[c] - s.soldOutCounts[c] }
