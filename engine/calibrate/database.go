package calibrate

import (
	"cmp"
	"math"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// The idle times after which caches are partly cold, and almost fully cold.
const (
	shortIdleTime = 3 * time.Millisecond
	longIdleTime  = 16 * time.Millisecond
)

// purchaseSamples holds the latencies of a purchase's statements.
type purchaseSamples struct {
	begin, read, idleTime, update, insert, commit, transaction sample
	// For stall detection: the time without any commit response before each commit's, and the number of overlapping commits.
	responseGaps       sample
	overlappingCommits float64
}

func (t *purchaseSamples) sumMeans() sim.Time {
	return t.begin.getMean() + t.read.getMean() + t.update.getMean() + t.insert.getMean() + t.commit.getMean()
}

// transactionKind selects the statements of a probe's transaction.
type transactionKind int

const (
	fullPurchase transactionKind = iota
	// insertOnly has few statements per commit, which separates the log's latency from theirs.
	insertOnly
	// lockAndRollback locks its row and rolls back, as after a version conflict. That separates the handoff latency from the log's.
	lockAndRollback
)

func (h *harness) runPurchase(task backend.Task, conn backend.Conn, idleTime time.Duration, samples *purchaseSamples) error {
	return h.runTransaction(task, conn, 1, idleTime, fullPurchase, samples)
}

func (h *harness) runTransaction(task backend.Task, conn backend.Conn, item int, idleTime time.Duration, kind transactionKind, samples *purchaseSamples) error {
	start := h.runtime.Now()
	defer func() { samples.transaction.add(h.runtime.Now() - start) }()
	begin, commit := timedStep{&samples.begin, conn.Begin}, timedStep{&samples.commit, func() error { return h.commitAndTrack(conn, samples) }}
	wait := timedStep{&samples.idleTime, func() error { task.Wait(idleTime); return nil }}
	insert := timedStep{&samples.insert, func() error { return h.insertOrder(conn) }}
	read := timedStep{&samples.read, func() error { return h.readRow(conn, item) }}
	switch kind {
	case insertOnly:
		return h.runSteps(begin, wait, insert, commit)
	case lockAndRollback:
		return h.runSteps(begin, read, wait, timedStep{&samples.update, func() error { return h.lockUnchanged(conn, item) }}, timedStep{&samples.commit, conn.Rollback})
	}
	return h.runSteps(begin, read, wait, timedStep{&samples.update, func() error { return h.updateRow(conn, item) }}, insert, commit)
}

// warmUpConnections uses every connection once, because a first use can stall for tens of milliseconds.
func (h *harness) warmUpConnections() (err error) {
	for _, conn := range h.conns {
		err = cmp.Or(err, h.runPurchase(h.task, conn, 0, &purchaseSamples{}))
	}
	return err
}

// measurePurchases interleaves the idle times, so that drift in the machine's speed does not bias the curve.
func measurePurchases(h *harness) error {
	buy := func(idleTime time.Duration, samples *purchaseSamples) error {
		return h.runPurchase(h.task, h.getNextConn(), idleTime, samples)
	}
	return h.repeatForDuration(func() error {
		return cmp.Or(runSeries(40, 0, &h.warm, buy), runSeries(12, shortIdleTime, &h.shortIdle, buy), runSeries(5, longIdleTime, &h.longIdle, buy))
	})
}

// runSeries discards its first iteration, which is still affected by the previous series' idle time.
func runSeries[Samples purchaseSamples | lockSamples](count int, idleTime time.Duration, samples *Samples, iterate func(time.Duration, *Samples) error) (err error) {
	for i, target := 0, new(Samples); i < count && err == nil; i, target = i+1, samples {
		err = iterate(idleTime, target)
	}
	return err
}

// soldSeatCount is the number of sold seats that measureRangeReads makes a read scan.
const soldSeatCount = 100

func measureRangeReads(h *harness) error {
	// A sale is half sold on average.
	const lastSold, firstSold = probeSeatCount / 2, probeSeatCount/2 - soldSeatCount + 1
	conn := h.conns[0]
	err := conn.Begin()
	for seat := firstSold; seat <= lastSold && err == nil; seat++ {
		_, err = conn.WriteStock(h.sale.ID, strategies.Write{Read: strategies.Row{Item: seat, Remaining: 1}})
	}
	// Each read has a transaction of its own, since the first statement in one costs more than the rest.
	read := func(target *sample, from, to int) error {
		return h.runSteps(timedStep{nil, conn.Begin}, timedStep{target, func() error { return h.lockRows(conn, from, to) }}, timedStep{nil, conn.Rollback})
	}
	return cmp.Or(err, conn.Commit(), h.repeatForDuration(func() error {
		return cmp.Or(read(&h.pointRead, 2, 2), read(&h.rangeRead, lastSold+2, probeSeatCount), read(&h.soldRead, firstSold, probeSeatCount))
	}))
}

func (s *probeResults) fitWarmLatencies(p *sim.Profile) {
	t := &s.warm
	p.RoundTrip, p.Read, p.Update, p.Insert = max(microsecond, t.begin.getMean()), t.read.getMean(), t.update.getMean(), t.insert.getMean()
	p.RangeRead = p.Read + max(0, s.rangeRead.getMean()-s.pointRead.getMean())
	p.RowStep = max(0, s.soldRead.getMean()-s.rangeRead.getMean()) / soldSeatCount
	p.Commit = max(microsecond, t.commit.getMean()-p.RoundTrip)
	// The autocovariance of nearby purchases is the machine-wide noise. The remaining variance is per call.
	sigma := func(variance float64) float64 { return roundToHundredths(math.Sqrt(max(0, variance))) }
	noiseVariance := t.transaction.getLogAutocovariance(2)
	p.NoiseSigma, p.RoundTripSigma, p.CommitSigma = sigma(noiseVariance), sigma(t.read.getLogVariance()-noiseVariance), sigma(t.commit.getLogVariance()-noiseVariance)
}

// fitColdPenalties fits the added latency after idle time. Two idle times determine the curve of sim.ComputeColdFraction.
func (s *probeResults) fitColdPenalties(p *sim.Profile) {
	short, long, warm := &s.shortIdle, &s.longIdle, s.warm.sumMeans()
	const a, b = float64(shortIdleTime), float64(longIdleTime)
	ratio := min(max(float64(short.sumMeans()-warm)/float64(max(1, long.sumMeans()-warm)), 0.5), 1)
	squared := ratio * ratio
	p.ColdHalfTime = sim.Time(time.Duration(a * b * (1 - squared) / (squared*b - a) / 3).Round(time.Microsecond))

	p.ColdRoundTrip, p.ColdRead = extrapolateColdPenalty(p, long.begin, p.RoundTrip), extrapolateColdPenalty(p, long.read, p.Read)
	p.ColdUpdate, p.ColdInsert = extrapolateColdPenalty(p, long.update, p.Update), extrapolateColdPenalty(p, long.insert, p.Insert)
	p.ColdCommit = extrapolateColdPenalty(p, long.commit, p.RoundTrip+p.Commit)
	p.TimerOvershoot = max(0, short.idleTime.getMean()-sim.Time(shortIdleTime))
}

// extrapolateColdPenalty returns the penalty after an infinite idle time, given the latencies after longIdleTime.
func extrapolateColdPenalty(p *sim.Profile, afterLongIdle sample, warm sim.Time) sim.Time {
	extra := float64(max(0, afterLongIdle.getMean()-warm)) / sim.ComputeColdFraction(longIdleTime, p.ColdHalfTime.Duration())
	return sim.Time(time.Duration(extra).Round(time.Microsecond))
}
