package lane

import (
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/engine/result"
	"lockscope/strategies"
)

const spansPerRow = 256

var phaseActivities = [strategies.PhaseCount]result.Activity{
	result.AdmissionWait, result.PoolWait, result.LockWait, result.Backoff, result.Busy, result.Busy,
}

// trace records a live lane for its timeline.
type trace struct {
	rows [result.TimelineRows][]result.Span // only appended to or replaced, so that timelines can share them
}

// findRow is negative for a client that the timeline does not follow.
func (t *trace) findRow(client int, params *config.Params) int {
	if params.Load == config.Open {
		client %= result.TimelineRows
		if spans := t.rows[client]; len(spans) > 0 && spans[len(spans)-1].Activity < result.Bought {
			return -1
		}
	}
	if client >= result.TimelineRows {
		return -1
	}
	return client
}

func (t *trace) addSpan(row int, start time.Duration, activity result.Activity) {
	spans := t.rows[row]
	if last := len(spans) - 1; last >= 0 && spans[last].Activity == activity {
		return
	}
	if len(spans) >= 2*spansPerRow {
		spans = slices.Clone(spans[spansPerRow:])
	}
	t.rows[row] = append(spans, result.Span{Start: start, Activity: activity})
}

func (t *trace) recordPhase(a *attempt) {
	activity := phaseActivities[a.phase]
	if a.hold.isActive && a.phase != strategies.BackingOff {
		activity = result.Holding
	}
	t.addSpan(a.traceRow, a.phaseSince, activity)
}

func (t *trace) recordOutcome(row int, now time.Duration, outcome metrics.Outcome) {
	activity := result.Failed
	switch outcome {
	case metrics.Bought:
		activity = result.Bought
	case metrics.SoldOut:
		activity = result.SoldOut
	}
	t.addSpan(row, now, activity)
}

func (t *trace) getTimeline(now time.Duration, params *config.Params) result.Timeline {
	rowCount := result.TimelineRows
	if params.Load != config.Open {
		rowCount = min(rowCount, params.Users)
	}
	return result.Timeline{Now: now, Rows: slices.Clone(t.rows[:rowCount])}
}
