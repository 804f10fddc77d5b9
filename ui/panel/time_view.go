package panel

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// minBlockWidth fits three blocks side by side in 80 columns.
const minBlockWidth = 23

// timeView shows where the focused lane's requests spend their time, how they end and what they cost.
type timeView struct{}

func (timeView) GetTitle() string { return "Time" }

func (timeView) Draw(s *State, area canvas.Canvas, scroll *int) {
	drawLanePage(s, area, scroll, "Where the time goes", "last "+s.GetLane().Recent.Measured.String(), formatTimePage)
}

func formatTimePage(s *State, width int) widget.Page {
	r, style := &s.GetLane().Recent, widget.GetLaneStyle(s.GetLane().Slot)
	blocks := widget.LayOutColumns(width, minBlockWidth,
		func(width int) widget.Page {
			return append(formatPhases(r, style, width), formatOutcomes(s, r, width)...)
		},
		func(width int) widget.Page { return formatLatency(s, r, style, width) },
		func(width int) widget.Page { return formatCost(s, r, width) },
	)
	return widget.JoinPages(blocks, formatLanePhases(s, width))
}

func sumPhases(r *result.Result) (total format.Millis) {
	for _, spent := range r.Time {
		total += spent
	}
	return total
}

func formatPhases(r *result.Result, style canvas.Style, width int) widget.Page {
	const nameWidth = 8
	lines := widget.Page{widget.FormatHeading("The mean request")}
	for phase, spent := range r.Time {
		lines = append(lines, widget.FormatGauge(getStageLabel(strategies.Phase(phase).String()), nameWidth, float64(spent/sumPhases(r)), style, spent.String(), width))
	}
	return lines
}

func formatOutcomes(s *State, r *result.Result, width int) widget.Page {
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	lines := widget.Page{widget.FormatHeading(fmt.Sprintf("Of %d requests", r.Requests)), widget.FormatField(s.GetTerms().Bought, count(r.Bought), width)}
	for cause, failed := range r.Failed {
		if failed > 0 {
			const markAndGapWidth = 3
			name := formatShortCause(strategies.Failure(cause).Error(), width-markAndGapWidth-len(count(failed)))
			line := widget.FormatField("✗ "+name, count(failed), width)
			line[0].Style = widget.Failure
			lines = append(lines, line)
		}
	}
	if r.SoldOut > 0 {
		lines = append(lines, widget.FormatField(s.GetTerms().SoldOut, count(r.SoldOut), width))
	}
	return lines
}

func formatLatency(s *State, r *result.Result, style canvas.Style, width int) widget.Page {
	const nameWidth = 4
	l := r.Latency
	lines := widget.Page{widget.FormatHeading("Latency")}
	values := []format.Millis{l.P10, l.P25, l.P50, l.P75, l.P90, l.P95, l.P99, l.Max}
	for i, name := range []string{"p10", "p25", "p50", "p75", "p90", "p95", "p99", "max"} {
		lines = append(lines, widget.FormatGauge(name, nameWidth, float64(values[i]/l.Max), style, values[i].String(), width))
	}
	lines = append(lines, widget.FormatField("oldest waiter", r.OldestWait.String(), width))
	if r.SoldOut > 0 {
		lines = append(lines, widget.FormatField(s.GetTerms().SoldOut+", p95", r.SoldOutLatency.P95.String(), width))
	}
	return lines
}

func formatCost(s *State, r *result.Result, width int) widget.Page {
	lines := widget.Page{widget.FormatHeading("Cost")}
	add := func(name, value string, known bool) {
		if known {
			lines = append(lines, widget.FormatField(name, value, width))
		}
	}
	addTime := func(name string, value format.Millis) { add(name, value.String(), value.IsKnown()) }
	addCount := func(name string, count int64) { add(name, strconv.FormatInt(count, 10), count > 0) }
	request := s.GetTerms().Request
	add("attempts/request", r.Amplification.String(), true)
	add("SQL/"+request, r.Cost.SQLPerPurchase.String(), true)
	add("Redis/"+request, r.Cost.RedisPerPurchase.String(), s.GetLane().Lane.Strategy.Has(strategies.UsesRedis))
	addTime("lock held, mean", r.Lock.MeanHold)
	addTime("retry budget", r.Cost.MeanRetryBudget)
	addTime("  at its longest", r.Cost.LongestRetryBudget)
	addTime("wait in force", r.Lock.WaitInForce)
	addTime("txn, by server", r.Cost.ServerTransaction)
	if r.Readers != nil {
		addTime("readers' p95", r.Readers.Latency.P95)
		addCount("failed reads", r.Readers.Failed)
	}
	addCount("conflicts", r.Cost.Conflicts)
	addCount("deadlocks", r.Cost.Deadlocks)
	addCount("serialization failures", r.Cost.SerializationFailures)
	addCount("overlapping holds", r.Lock.Overlaps)
	addCount("leases lost", r.Lock.LeasesLost)
	return lines
}

// phaseStyles match the timeline's styles.
var phaseStyles = [strategies.PhaseCount]activityStyle{
	strategies.InAdmissionQueue: activityStyles[result.AdmissionWait],
	strategies.InPoolQueue:      activityStyles[result.PoolWait],
	strategies.WaitingForLock:   activityStyles[result.LockWait],
	strategies.BackingOff:       activityStyles[result.Backoff],
	strategies.Working:          {glyph: "█", style: widget.Success},
	strategies.OnNetwork:        {glyph: "▓", style: widget.Accent},
}

// formatLanePhases compares the lanes' mean requests on one scale.
func formatLanePhases(s *State, width int) widget.Page {
	indexes, nameWidth := getMeasuredLanes(s, width/2)
	indexes = slices.DeleteFunc(indexes, func(i int) bool { return !(sumPhases(&s.Lanes[i].Recent) > 0) })
	var longest format.Millis
	for _, i := range indexes {
		longest = max(longest, sumPhases(&s.Lanes[i].Recent))
	}
	title := widget.FormatHeading("Every lane").Pad(nameWidth)
	for phase, symbol := range phaseStyles {
		title = title.Add(symbol.style, symbol.glyph).Add(widget.Muted, " "+getStageLabel(strategies.Phase(phase).String())+" ")
	}
	lines := widget.Page{title}
	cellsPerMilli := float64(width-nameWidth-widget.ValueWidth-1) / float64(longest)
	for _, i := range indexes {
		r := &s.Lanes[i].Recent
		line, sum := formatLaneNameWithin(s, i, nameWidth-1).Pad(nameWidth), 0.0
		for phase, spent := range r.Time {
			sum += float64(spent)
			line = line.Add(phaseStyles[phase].style, widget.RepeatGlyph(phaseStyles[phase].glyph, nameWidth+int(math.Round(sum*cellsPerMilli))-line.GetWidth()))
		}
		lines = append(lines, line.Add(widget.Plain, " "+sumPhases(r).String()))
	}
	return lines
}
