package panel

import (
	"fmt"
	"strconv"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// queueingView shows the focused lane as a queueing system. Little's law holds for long-run means, so it covers the time since the last change.
type queueingView struct{}

func (queueingView) GetTitle() string { return "Queueing" }

func (queueingView) Draw(s *State, area canvas.Canvas, scroll *int) {
	drawLanePage(s, area, scroll, "Queueing", s.GetLane().Total.Measured.String()+" at these settings", formatQueueingPage)
}

func formatQueueingPage(s *State, width int) widget.Page {
	const minWidth = 30
	r := &s.GetLane().Total
	blocks := widget.LayOutColumns(width, minWidth,
		func(width int) widget.Page { return formatLittlesLaw(&r.Queueing, width) },
		func(width int) widget.Page { return formatLimits(r, widget.GetLaneStyle(s.GetLane().Slot), width) },
	)
	return widget.JoinPages(append(blocks, canvas.Wrap(widget.Plain, r.Queueing.Description, width)...), formatLaneLimits(s, width))
}

func formatLittlesLaw(q *result.Queueing, width int) widget.Page {
	return widget.Page{
		widget.FormatHeading("Little's law"),
		widget.FormatField("arrival rate λ", q.ArrivalRate.String()+"/s", width),
		widget.FormatField("time in system W", q.TimeInSystem.String(), width),
		widget.FormatField("λ × W", q.LittlesLaw.String(), width),
		widget.FormatField("in flight L, measured", q.InFlight.String(), width),
	}
}

func formatLimits(r *result.Result, style canvas.Style, width int) widget.Page {
	const nameWidth, capacityWidth = 6, 10
	q := &r.Queueing
	lines := widget.Page{widget.FormatHeading("Utilisation").Pad(width-len("at most")).Add(widget.Muted, "at most")}
	limits := []result.Limit{q.Admission, q.Pool, q.Lock}
	for i, name := range []string{result.AdmissionLimit, result.PoolLimit, result.LockLimit} {
		limit, barStyle, capacity := limits[i], widget.Muted, ""
		if !limit.Utilisation.IsKnown() {
			lines = append(lines, canvas.StyleText(widget.Muted, getStageLabel(name)).Pad(nameWidth).Add(widget.Border, "none"))
			continue
		}
		if limit.Capacity.IsKnown() {
			capacity = formatShortNumber(float64(limit.Capacity)) + "/s"
		}
		if name == q.Bottleneck {
			barStyle, capacity = style, "▸"+capacity
		}
		line := widget.FormatGauge(getStageLabel(name), nameWidth, float64(limit.Utilisation), barStyle, limit.Utilisation.FormatPercent(), width-capacityWidth)
		lines = append(lines, line.Pad(width-canvas.MeasureWidth(capacity)).Add(widget.Plain, capacity))
	}
	if hottest := q.HottestItem; hottest != nil {
		lines = append(lines, widget.FormatField(fmt.Sprintf("the lock is item %d's", hottest.Item), hottest.Share.FormatPercent()+" need it", width))
	}
	if q.SuggestedPool > 0 {
		lines = append(lines, widget.FormatField("pool for 75% use", strconv.Itoa(q.SuggestedPool)+fmt.Sprintf(", now %d", r.Params.Pool), width))
	}
	return lines
}

func formatLaneLimits(s *State, width int) widget.Page {
	const columnWidth = 8
	indexes, nameWidth := getMeasuredLanes(s, max(width-6*columnWidth, minLabelWidth+nameIndent))
	row := func(name canvas.Line, style canvas.Style, cells ...string) canvas.Line {
		line := name.Pad(nameWidth)
		for _, cell := range cells {
			line = line.Add(style, fmt.Sprintf("%*s", columnWidth, cell))
		}
		return line
	}
	lines := widget.Page{row(widget.FormatHeading("Every lane"), widget.Muted, "λ", "W", "λ × W", "L", "limit", "used")}
	for _, i := range indexes {
		q := &s.Lanes[i].Total.Queueing
		used := "-"
		if limit, named := map[string]result.Limit{result.AdmissionLimit: q.Admission, result.PoolLimit: q.Pool, result.LockLimit: q.Lock}[q.Bottleneck]; named {
			used = limit.Utilisation.FormatPercent()
		}
		lines = append(lines, row(formatLaneNameWithin(s, i, nameWidth), widget.Plain,
			q.ArrivalRate.String(), q.TimeInSystem.String(), q.LittlesLaw.String(), q.InFlight.String(), getStageLabel(q.Bottleneck), used))
	}
	return lines
}
