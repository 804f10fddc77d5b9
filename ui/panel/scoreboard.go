package panel

import (
	"fmt"
	"slices"

	"lockscope/engine/format"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// Scoreboard is the table of the lanes' recent results.
type Scoreboard struct{ scroll int }

// Draw draws the scoreboard.
func (b *Scoreboard) Draw(s *State, area canvas.Canvas) {
	lanes := s.Lanes
	longest := 0
	for i := range lanes {
		longest = max(longest, canvas.MeasureWidth(getLaneTitle(&lanes[i])))
	}
	inside := area.DrawBorder(widget.Border)
	t := fitTable(listColumns(s), inside.GetWidth(), longest)
	t.drawTitles(area.Inset(1, 0), formatWindow(s))

	b.scroll = widget.ScrollIntoView(b.scroll, s.LaneIndex, inside.GetHeight(), len(lanes))
	shown := min(len(lanes)-b.scroll, inside.GetHeight())
	s.Regions.Add(area, widget.Region{Wheel: func(delta int) tea.Msg { return CycleLaneMsg(delta) }})
	for y := range shown {
		drawLaneRow(s, inside.GetRow(y), b.scroll+y, t)
	}
	widget.DrawScrollMarks(area, b.scroll, inside.GetHeight(), len(lanes))

	_, surplus := inside.CutTop(shown)
	drawDetails(s, area, surplus.Inset(1, 0), t)
}

// formatWindow returns the time that the results cover, as a range if the lanes differ.
func formatWindow(s *State) string {
	var windows []format.Millis
	for i := range s.Lanes {
		if lane := &s.Lanes[i]; lane.Ready {
			windows = append(windows, s.GetShownResult(lane).Measured)
		}
	}
	if len(windows) == 0 {
		return ""
	}
	seconds := func(window format.Millis) string {
		if window < 950 {
			return fmt.Sprintf("%.1f", float64(window)/1000)
		}
		return fmt.Sprintf("%.0f", float64(window)/1000)
	}
	shortest, longest := seconds(slices.Min(windows)), seconds(slices.Max(windows))
	if shortest == longest {
		return longest + "s"
	}
	return shortest + "-" + longest + "s"
}

func drawLaneRow(s *State, row canvas.Canvas, index int, t table) {
	lane := &s.Lanes[index]
	nameStyle, chipStyle := widget.GetLaneStyle(lane.Slot), widget.GetKeyStyle(lane.Slot)
	if lane.Lane.Off {
		nameStyle, chipStyle = widget.Muted, widget.Muted
	}
	if index == s.LaneIndex {
		row.Set(0, 0, "›", widget.Strong)
	}
	row.Write(1, 0, canvas.StyleText(chipStyle, controller.GetLaneKey(index)).Add(nameStyle, " "+formatLaneTitle(s, index, t.label)))
	s.Regions.AddButton(row, FocusLaneMsg(index))
	s.Regions.AddButton(row.CropArea(1, 0, 1, 1), ToggleLaneMsg(index))

	_, cells := row.CutLeft(nameIndent + t.label)
	switch {
	case lane.Lane.Off:
		cells.Write(3, 0, canvas.StyleText(widget.Muted, "off"))
	case !lane.Ready:
		cells.Write(3, 0, canvas.StyleText(widget.Muted, "no figures yet"))
	case lane.ServerError != "":
		cells.Write(3, 0, canvas.StyleText(widget.Failure, "✗ server trouble"))
	case !s.IsCurrent(lane):
		t.drawValues(cells, s.GetShownResult(lane), widget.Muted)
	default:
		x := t.drawValues(cells, s.GetShownResult(lane), widget.Plain)
		cells.Write(x, 0, formatVerdict(&lane.Recent, t.audit))
	}
}
