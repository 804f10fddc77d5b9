package metrics

import (
	"time"

	"lockscope/engine/result"
)

// Live figures cover minWindow, widened as far as maxWindow to reach minSamples.
const (
	minWindow  = 2 * time.Second
	maxWindow  = 10 * time.Second
	minSamples = 100
)

// window is a ring buffer of Stats, one for each sample period.
type window struct {
	slices [maxWindow/result.SamplePeriod + 1]*Stats
	head   int // the open slice
	filled int
	start  timeIntegrals
	sum    *Stats
	// restartedAt is in the runtime's time, which runs on between bursts.
	restartedAt time.Duration
}

func (w *window) getOpenSlice() *Stats { return w.slices[w.head] }

// RestartWindow empties the live window, which it creates on the first call.
func (m *Meter) RestartWindow(now time.Duration) {
	if m.window == nil {
		m.window = &window{sum: newStats(coarseDigits)}
		for i := range m.window.slices {
			m.window.slices[i] = newStats(unbucketed)
		}
	}
	m.window.getOpenSlice().reset()
	m.window.filled, m.window.start, m.window.restartedAt = 0, m.getIntegrals(now), now
}

// GetWindowAge returns the time since RestartWindow.
func (m *Meter) GetWindowAge(now time.Duration) time.Duration { return now - m.window.restartedAt }

// SlideWindow closes the open slice and returns the sum over the window, valid until the next call.
func (m *Meter) SlideWindow(now time.Duration) *Stats {
	w, total := m.window, m.getIntegrals(now)
	w.getOpenSlice().timeIntegrals = total
	w.getOpenSlice().timeIntegrals.add(w.start, -1)
	w.filled, w.start = min(w.filled+1, len(w.slices)-1), total

	w.sum.reset()
	for age := range w.filled {
		if w.sum.elapsed > minWindow-result.SamplePeriod/2 && w.sum.CountSamples() >= minSamples {
			break
		}
		w.sum.add(w.slices[(w.head-age+len(w.slices))%len(w.slices)])
	}
	w.head = (w.head + 1) % len(w.slices)
	w.getOpenSlice().reset()
	return w.sum
}
