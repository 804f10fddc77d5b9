package panel

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// columnDurations holds the duration of one column at each zoom level.
var columnDurations = []time.Duration{
	100 * time.Microsecond, 200 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 20 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
}

const (
	defaultTimelineZoom = 5
	// stepColumns is the number of columns that one step moves the timeline.
	stepColumns    = 2
	rowNumberWidth = 5
)

// Timeline is the view with a row of activities for each client of the focused lane.
type Timeline struct {
	// Offset is how long before the present the timeline ends.
	Offset time.Duration
	// frozenLanes replaces the lanes' timelines while real servers are paused, since their clocks keep running.
	frozenLanes []result.LaneState
	zoom        int
}

// GetTitle implements View.
func (*Timeline) GetTitle() string { return "Timeline" }

// ResetPosition returns to the present. If frozenLanes is not nil, their timelines are shown until the next call.
func (t *Timeline) ResetPosition(frozenLanes []result.LaneState) {
	t.Offset, t.frozenLanes = 0, frozenLanes
}

// GetStepDuration returns the time that one step covers at the current zoom level.
func (t *Timeline) GetStepDuration() time.Duration { return stepColumns * columnDurations[t.zoom] }

// ScrollTime moves the timeline by delta steps; a negative delta goes back.
func (t *Timeline) ScrollTime(s *State, delta int) {
	t.Offset = min(max(t.Offset-time.Duration(delta)*t.GetStepDuration(), 0), t.getTimeline(s).Now)
}

func (t *Timeline) getTimeline(s *State) result.Timeline {
	lane := s.GetLane()
	if index := slices.IndexFunc(t.frozenLanes, func(l result.LaneState) bool { return l.Lane.Equal(lane.Lane) }); index >= 0 {
		return t.frozenLanes[index].Timeline
	}
	return lane.Timeline
}

// Draw implements View.
func (t *Timeline) Draw(s *State, area canvas.Canvas, scroll *int) {
	step := columnDurations[t.zoom]
	inside, ready := drawLaneFrame(s, area, "Timeline", t.formatSubtitle(s, step))
	if !ready {
		return
	}
	timeline := t.getTimeline(s)
	if len(timeline.Rows) == 0 {
		widget.DrawPlaceholder(inside, fmt.Sprintf("A recording keeps the figures, not what each %s did. c carries on live.", s.GetTerms().Buyer))
		return
	}
	columns := max(inside.GetWidth()-rowNumberWidth, 0)
	// Columns are fixed time buckets, so the timeline scrolls without changing shape.
	start := (timeline.Now - t.Offset).Truncate(step) - time.Duration(columns)*step
	rows := make([][]result.Activity, len(timeline.Rows))
	for i, spans := range timeline.Rows {
		rows[i] = sampleActivities(spans, start, step, columns)
	}
	holders, clients := inside.CutTop(1)
	drawHolderCounts(s, holders, rows)
	*scroll = max(0, min(*scroll, len(rows)-clients.GetHeight()))
	for y, row := range rows[*scroll:min(len(rows), *scroll+clients.GetHeight())] {
		drawActivities(s, clients.GetRow(y), *scroll+y+1, row)
	}
	widget.DrawScrollMarks(area, *scroll, clients.GetHeight(), len(rows))
	drawTimelineLegend(s, area)
}

func (t *Timeline) formatSubtitle(s *State, step time.Duration) string {
	subtitle := format.Duration(step) + " a column"
	if t.Offset > 0 {
		return fmt.Sprintf("%s back · %s", format.Duration(t.Offset), subtitle)
	}
	if params := s.GetLane().Lane.ResolveParams(s.Scenario.Params); params.Load != config.Open && params.Users > result.TimelineRows {
		return fmt.Sprintf("first %d %ss · %s", result.TimelineRows, s.GetTerms().Buyer, subtitle)
	}
	return subtitle
}

func drawActivities(s *State, row canvas.Canvas, number int, cells []result.Activity) {
	row.WriteRight(rowNumberWidth-1, 0, canvas.StyleText(widget.Muted, strconv.Itoa(number)))
	for x, activity := range cells {
		if activity != idle {
			symbol := getActivityStyle(s, activity)
			row.Set(rowNumberWidth+x, 0, symbol.glyph, symbol.style)
		}
	}
}

// drawHolderCounts draws, for each column, the number of clients that hold the lock or are working, in all rows.
func drawHolderCounts(s *State, row canvas.Canvas, rows [][]result.Activity) {
	row.Write(0, 0, canvas.StyleText(widget.Muted, " all"))
	for x := range rows[0] {
		count := 0
		for _, cells := range rows {
			if isHolding(cells[x]) {
				count++
			}
		}
		switch {
		case count == 1:
			row.Set(rowNumberWidth+x, 0, "━", widget.GetLaneStyle(s.GetLane().Slot))
		case count > 9:
			row.Set(rowNumberWidth+x, 0, "+", widget.Warning)
		case count > 1:
			row.Set(rowNumberWidth+x, 0, strconv.Itoa(count), widget.Warning)
		}
	}
}

func drawTimelineLegend(s *State, area canvas.Canvas) {
	var legend canvas.Line
	params := s.GetLane().Lane.ResolveParams(s.Scenario.Params)
	for activity := range idle {
		if symbol := getActivityStyle(s, activity); (activity != result.AdmissionWait || params.Admit > 0) && (activity != result.SoldOut || s.GetTerms().SoldOut != "") {
			legend = legend.Add(symbol.style, symbol.glyph).Add(widget.Muted, " "+symbol.name).Add(widget.Plain, " ")
		}
	}
	end := widget.WriteOnBorder(area, area.GetHeight()-1, legend[:len(legend)-1])
	keys := canvas.StyleText(widget.Accent, ", .").Add(widget.Muted, " step  ").Add(widget.Accent, "< >").Add(widget.Muted, " zoom  ").Add(widget.Accent, "J K").Add(widget.Muted, " scroll")
	widget.WriteOnBorderRight(area, area.GetHeight()-1, end, keys)
}
