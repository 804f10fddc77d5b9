package panel

import (
	"math"
	"slices"
	"sync"

	"lockscope/engine/config"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

const minTrackWidth = 4

// MainSliders is the panel of the parameters that are always visible.
type MainSliders struct{ scroll int }

// Draw draws the sliders.
func (p *MainSliders) Draw(s *State, area canvas.Canvas) {
	params := s.GetMainParams()
	inside := widget.DrawFrame(area, canvas.StyleText(widget.Strong, "Controls"))
	p.scroll = widget.ScrollIntoView(p.scroll, min(s.SliderIndex, len(params)-1), inside.GetHeight(), len(params))
	for y := range min(len(params), inside.GetHeight()) {
		drawSlider(s, inside.GetRow(y), params[p.scroll+y], p.scroll+y, getLabelWidth(params))
	}
	widget.DrawScrollMarks(area, p.scroll, inside.GetHeight(), len(params))
	bottom := area.GetHeight() - 1
	more := widget.FormatKeyHint("m", "more")
	if s.ShowMore {
		more = widget.FormatKeyHint("m", "less")
	}
	button := widget.WriteOnBorderRight(area, bottom, 0, more)
	s.Regions.AddButton(button, ToggleMoreMsg{})
	widget.WriteOnBorder(area.CropArea(0, 0, area.GetWidth()-button.GetWidth(), area.GetHeight()), bottom, formatAffectedLanes(s))
}

// formatAffectedLanes lists the keys of the lanes that the focused slider affects.
func formatAffectedLanes(s *State) canvas.Line {
	affected := getAffectedLanes(s, s.GetParam())
	switch len(affected) {
	case 0:
		return canvas.StyleText(widget.Muted, "affects none")
	case len(s.Scenario.ListActiveLanes()):
		return canvas.StyleText(widget.Muted, "affects all")
	}
	line := canvas.StyleText(widget.Muted, "affects")
	for _, i := range affected {
		line = line.Add(widget.GetLaneStyle(s.Lanes[i].Slot), " "+controller.GetLaneKey(i))
	}
	return line
}

// getAffectedLanes returns the indexes of the running lanes that param affects.
func getAffectedLanes(s *State, param *config.Param) (indexes []int) {
	if param.SimulatorOnly && !s.Backend.Simulated {
		return nil
	}
	for i, lane := range s.Scenario.Lanes {
		if !lane.Off && lane.Follows(param, s.Scenario.Params) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// MoreSliders is the scrollable panel of the other parameters, under the headings of their groups.
type MoreSliders struct{ scroll int }

// listSliderRows returns, for each row of the panel, an index into params. A heading is the row before its group, with the same index.
func listSliderRows(params []*config.Param) (rows []int) {
	for i, param := range params {
		if i == 0 || param.Group != params[i-1].Group {
			rows = append(rows, i)
		}
		rows = append(rows, i)
	}
	return rows
}

// GetFirstVisible returns the slider index of the panel's top row.
func (p *MoreSliders) GetFirstVisible(s *State) int {
	rows := listSliderRows(s.getOtherParams())
	return len(s.GetMainParams()) + rows[min(p.scroll, len(rows)-1)]
}

// Draw draws the sliders.
func (p *MoreSliders) Draw(s *State, area canvas.Canvas) {
	params, offset := s.getOtherParams(), len(s.GetMainParams())
	rows, labelWidth := listSliderRows(params), getLabelWidth(params)
	inside := widget.DrawFrame(area, canvas.StyleText(widget.Strong, "More"))
	for row, index := range rows {
		if index == max(s.SliderIndex-offset, 0) { // the heading, if any, and then the slider
			p.scroll = widget.ScrollIntoView(p.scroll, row, inside.GetHeight(), len(rows))
		}
	}
	for row := p.scroll; row < min(len(rows), p.scroll+inside.GetHeight()); row++ {
		if index := rows[row]; row+1 < len(rows) && rows[row+1] == index {
			inside.Write(1, row-p.scroll, widget.FormatHeading(params[index].Group.String()))
		} else {
			drawSlider(s, inside.GetRow(row-p.scroll), params[index], offset+index, labelWidth)
		}
	}
	widget.DrawScrollMarks(area, p.scroll, inside.GetHeight(), len(rows))
	widget.WriteOnBorderRight(area, area.GetHeight()-1, 0, widget.FormatKeyHint(":", "find by name"))
	// Over the names the wheel scrolls the list; over a track it moves that slider.
	s.Regions.Add(area.CropArea(0, 0, labelWidth+2, area.GetHeight()), widget.Region{Wheel: func(delta int) tea.Msg {
		return FocusSliderMsg(min(max(s.SliderIndex+delta, offset), offset+len(params)-1))
	}})
}

func getLabelWidth(params []*config.Param) (width int) {
	for _, param := range params {
		width = max(width, len(param.Label))
	}
	return width
}

func drawSlider(s *State, row canvas.Canvas, param *config.Param, index, labelWidth int) {
	marker, style, trackStyle := " ", widget.Plain, widget.Muted
	switch {
	case index == s.SliderIndex:
		marker, style, trackStyle = "▸", widget.Accent, widget.Accent
	case len(getAffectedLanes(s, param)) == 0:
		style, trackStyle = widget.Muted, widget.Border
	}
	row.Write(0, 0, canvas.StyleText(style, marker+param.Label))
	s.Regions.Add(row, widget.Region{Click: FocusSliderMsg(index), Wheel: func(delta int) tea.Msg { return MoveSliderMsg{index, -delta} }})

	text := param.FormatForDisplay(s.GetValue(param))
	labelWidth = max(len(param.Label), min(labelWidth, row.GetWidth()-len(text)-minTrackWidth-4)) // a long value moves its track left
	control := row.CropArea(labelWidth+2, 0, row.GetWidth()-labelWidth-3, 1)
	if param.Kind == config.ChoiceKind {
		control = row.CropArea(len(param.Label)+2, 0, row.GetWidth()-len(param.Label)-3, 1)
		start := control.WriteRight(control.GetWidth(), 0, canvas.StyleText(trackStyle, "‹").Add(style, text).Add(trackStyle, "›"))
		previous, next := control.CropArea(start, 0, control.GetWidth(), 1).CutLeft(len(text)/2 + 1)
		s.Regions.AddButton(previous, MoveSliderMsg{index, -1})
		s.Regions.AddButton(next, MoveSliderMsg{index, 1})
		return
	}
	track, value := control.CutLeft(max(control.GetWidth()-max(widget.ValueWidth, len(text))-1, minTrackWidth))
	widget.DrawTrack(track, getSliderPosition(param, s.GetValue(param)), trackStyle)
	value.WriteRight(value.GetWidth(), 0, canvas.StyleText(style, " "+text))
	s.Regions.AddButton(value, EditSliderMsg(index))
	s.Regions.Add(track, widget.Region{Drag: func(fraction float64) tea.Msg { return DragSliderMsg{index, param, getStopAt(param, fraction)} }})
}

// stopsByParam caches the sliders' stops, which every frame reads many times.
var stopsByParam sync.Map

func getStops(param *config.Param) []float64 {
	stops, cached := stopsByParam.Load(param)
	if !cached {
		stops, _ = stopsByParam.LoadOrStore(param, param.ListStops())
	}
	return stops.([]float64)
}

// getSliderPosition returns the position of value on the slider of param, from 0 to 1.
func getSliderPosition(param *config.Param, value float64) float64 {
	stops := getStops(param)
	index, _ := slices.BinarySearch(stops, value)
	return min(float64(index)/float64(len(stops)-1), 1)
}

func getStopAt(param *config.Param, fraction float64) float64 {
	stops := getStops(param)
	return stops[int(math.Round(fraction*float64(len(stops)-1)))]
}
