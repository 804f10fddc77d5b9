package panel

import (
	"slices"

	"lockscope/engine/format"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// View is a panel that fills the lower part of the screen.
type View interface {
	// GetTitle returns the name of the view's tab, by which a lesson also selects it.
	GetTitle() string
	// Draw clamps *scroll to the view's content.
	Draw(s *State, area canvas.Canvas, scroll *int)
}

// Views is the list of views, and the selection among them.
type Views struct {
	All     []View
	Current View
	// Scroll is the first visible row of the current view.
	Scroll int
	// These views have keys of their own.
	Graphs   Graphs
	Timeline Timeline
	Forecast Forecast
	Log      Log
}

// NewViews returns the views in tab order, with the graphs selected.
func NewViews() *Views {
	v := &Views{Graphs: Graphs{zoom: defaultGraphZoom}, Timeline: Timeline{zoom: defaultTimelineZoom}}
	v.Current, v.All = &v.Graphs, []View{
		&v.Graphs,
		&v.Timeline,
		timeView{},
		queueingView{},
		deadlockView{},
		&v.Forecast,
		&v.Log,
	}
	return v
}

// FindView returns the view with this title, or nil.
func (v *Views) FindView(title string) View {
	if index := slices.IndexFunc(v.All, func(view View) bool { return format.IsSameName(view.GetTitle(), title) }); index >= 0 {
		return v.All[index]
	}
	return nil
}

// ShowView selects view, scrolled to the top.
func (v *Views) ShowView(view View) { v.Current, v.Scroll = view, 0 }

// GetAdjacentView returns the view delta tabs from the current one.
func (v *Views) GetAdjacentView(delta int) View {
	return v.All[(slices.Index(v.All, v.Current)+delta+len(v.All))%len(v.All)]
}

// ScrollView scrolls by delta steps. The next Draw applies the upper limit.
func (v *Views) ScrollView(delta int) {
	const rowsPerStep = 3
	v.Scroll = max(0, v.Scroll+rowsPerStep*delta)
}

// ZoomView changes the time scale of the timeline if it is current, and otherwise that of the graphs.
func (v *Views) ZoomView(delta int) {
	if v.Current == &v.Timeline {
		v.Timeline.zoom = min(max(v.Timeline.zoom+delta, 0), len(columnDurations)-1)
	} else {
		v.Graphs.zoom = min(max(v.Graphs.zoom+delta, 0), len(graphSpans)-1)
	}
}

// Draw draws the current view.
func (v *Views) Draw(s *State, area canvas.Canvas) {
	s.Regions.AddScrollArea(area)
	v.Current.Draw(s, area, &v.Scroll)
}

// drawLaneFrame draws the border of a view of the focused lane, and reports whether that lane has results.
func drawLaneFrame(s *State, area canvas.Canvas, title, subtitle string) (inside canvas.Canvas, ready bool) {
	lane := s.GetLane()
	inside = area.DrawBorder(widget.Border).Inset(1, 0)
	end := widget.WriteOnBorder(area, 0, append(canvas.StyleText(widget.Strong, title+"  "), formatLaneName(s, s.LaneIndex)...))
	if reason := controller.ExplainMissingData(lane); reason != "" {
		widget.DrawPlaceholder(inside, reason)
		return inside, false
	}
	if subtitle != "" {
		widget.WriteOnBorderRight(area, 0, end, canvas.StyleText(widget.Muted, subtitle))
	}
	return inside, true
}

// drawLanePage draws a view that is one scrollable page about the focused lane.
func drawLanePage(s *State, area canvas.Canvas, scroll *int, title, subtitle string, formatPage func(s *State, width int) widget.Page) {
	if inside, ready := drawLaneFrame(s, area, title, subtitle); ready && formatPage(s, inside.GetWidth()).Draw(area, inside, scroll) {
		widget.WriteOnBorderRight(area, area.GetHeight()-1, 0, widget.FormatKeyHint("J K", "scroll"))
	}
}
