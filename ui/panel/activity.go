package panel

import (
	"cmp"
	"slices"
	"time"

	"lockscope/engine/result"
	"lockscope/strategies"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

type activityStyle struct {
	glyph, name string
	style       canvas.Style
}

// activityStyles differ in glyph as well as in colour. Holding takes the lane's colour.
var activityStyles = [...]activityStyle{
	result.AdmissionWait: {"░", "admission", widget.Border},
	result.PoolWait:      {"~", "pool", widget.Border},
	result.LockWait:      {"─", "lock", widget.Muted},
	result.Backoff:       {"·", "backoff", widget.Warning},
	result.Busy:          {"▬", "busy", widget.Plain},
	result.Holding:       {"█", "holding", widget.Plain},
	result.Bought:        {"✓", "", widget.Success},
	result.SoldOut:       {"○", "sold out", widget.Muted},
	result.Failed:        {"✗", "failed", widget.Failure},
}

const (
	// idle is a column in which a client has no known activity.
	idle = result.Failed + 1 + iota
	// boughtAndHolding is a column in which a client completed a purchase, and at whose end it holds the lock again.
	boughtAndHolding
)

func isHolding(activity result.Activity) bool {
	return activity == result.Holding || activity == boughtAndHolding
}

// sampleActivities returns a client's activity at the end of each column. Sampling one instant never shows
// two holders where there was one. The outcome of a request takes precedence, so that none is missed.
func sampleActivities(spans []result.Span, start, step time.Duration, columns int) []result.Activity {
	row := make([]result.Activity, columns)
	next, _ := slices.BinarySearchFunc(spans, start+1, func(s result.Span, t time.Duration) int { return cmp.Compare(s.Start, t) })
	for x := range row {
		ending := idle
		for end := start + time.Duration(x+1)*step; next < len(spans) && spans[next].Start <= end; next++ {
			if activity := spans[next].Activity; activity >= result.Bought && ending != result.Failed {
				ending = activity
			}
		}
		row[x] = ending
		if next > 0 && spans[next-1].Activity < result.Bought && (ending == idle || spans[next-1].Activity == result.Holding && ending != result.Failed) {
			if row[x] = spans[next-1].Activity; ending == result.Bought {
				row[x] = boughtAndHolding
			}
		}
	}
	return row
}

func getActivityStyle(s *State, activity result.Activity) activityStyle {
	if activity == boughtAndHolding {
		activity = result.Bought
	}
	symbol := activityStyles[activity]
	switch activity {
	case result.Holding:
		symbol.style = widget.GetLaneStyle(s.GetLane().Slot)
		if !s.GetLane().Lane.Strategy.Has(strategies.OneLock) {
			symbol.name = "at work" // with its row, which it may not have locked
		}
	case result.Bought:
		symbol.name = s.GetTerms().Bought
	case result.SoldOut:
		symbol.name = s.GetTerms().SoldOut
	}
	return symbol
}
