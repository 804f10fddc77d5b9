package calibrate

import (
	"math"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
)

// commitTracker is the state of the commit log that the clients can observe.
type commitTracker struct {
	inFlight     int
	lastResponse time.Duration
}

// commitAndTrack also records the gap since the previous commit response. A stall delays many commits, but is one gap.
func (h *harness) commitAndTrack(conn backend.Conn, samples *purchaseSamples) error {
	log, sent := &h.commits, h.runtime.Now()
	if log.inFlight++; log.inFlight > 1 {
		samples.overlappingCommits++
	}
	err := conn.Commit()
	now := h.runtime.Now()
	samples.responseGaps.add(now - max(sent, log.lastResponse))
	log.inFlight, log.lastResponse = log.inFlight-1, now
	return err
}

// fitStalls counts the response gaps that no flush or CPU wait explains. They differ by a factor of ten or more, so there
// are two classes.
func (s *probeResults) fitStalls(p *sim.Profile) {
	const minShortStall, minLongStall = float64(3 * time.Millisecond), float64(30 * time.Millisecond)
	var short, long sample
	var commits float64
	for i, samples := range &s.patterns {
		if loadPatterns[i].oneRow { // the row lock serialises most commits
			continue
		}
		commits += samples.overlappingCommits
		explained := max(minShortStall, 2.5*float64(samples.commit.getMean()))
		for _, gap := range samples.responseGaps {
			switch {
			case gap >= max(explained, minLongStall):
				long = append(long, gap)
			case gap >= explained:
				short = append(short, gap)
			}
		}
	}
	fit := func(stalls sample) (duration sim.Time, probability float64) {
		if len(stalls) == 0 {
			return 0, 0
		}
		return min(stalls.getMean()-p.Commit, sim.Time(time.Second)), min(1, math.Round(1e6*float64(len(stalls))/commits)/1e6)
	}
	p.ShortStall, p.ShortStallProbability = fit(short)
	p.LongStall, p.LongStallProbability = fit(long)
}
