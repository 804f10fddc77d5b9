package widget

import (
	"image"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
)

// Region is an area that turns mouse input into messages. Any of its exported fields may be nil.
type Region struct {
	Click tea.Msg
	// Drag receives the pointer's position along the region, from 0 to 1.
	Drag func(fraction float64) tea.Msg
	// Wheel receives -1 for up and 1 for down.
	Wheel  func(delta int) tea.Msg
	bounds image.Rectangle
}

// ScrollMsg scrolls the open dialog, or else the view, by this many steps.
type ScrollMsg int

// ClickOutsideMsg is the message for a click that hits no region.
type ClickOutsideMsg struct{}

// HitMap holds the regions of the frame on screen. Later regions lie on top.
type HitMap struct {
	regions []Region
	dragged *Region
}

// Clear removes every region. A drag in progress continues.
func (h *HitMap) Clear() { h.regions = h.regions[:0] }

// EndDrag releases the region that is being dragged.
func (h *HitMap) EndDrag() { h.dragged = nil }

// Add registers region over area.
func (h *HitMap) Add(area canvas.Canvas, region Region) {
	region.bounds = area.GetBounds()
	h.regions = append(h.regions, region)
}

// AddButton makes a click on area return msg.
func (h *HitMap) AddButton(area canvas.Canvas, msg tea.Msg) { h.Add(area, Region{Click: msg}) }

// AddScrollArea makes the wheel over area return a ScrollMsg.
func (h *HitMap) AddScrollArea(area canvas.Canvas) {
	h.Add(area, Region{Wheel: func(delta int) tea.Msg { return ScrollMsg(delta) }})
}

// HandleMouse returns the message of the region that a mouse event hits, or nil.
func (h *HitMap) HandleMouse(msg tea.MouseMsg) tea.Msg {
	event := msg.Mouse()
	switch msg.(type) {
	case tea.MouseClickMsg:
		if event.Button == tea.MouseLeft {
			return h.handleClick(event)
		}
	case tea.MouseMotionMsg:
		return h.handleDrag(event)
	case tea.MouseWheelMsg:
		delta := 1
		if event.Button == tea.MouseWheelUp || event.Button == tea.MouseWheelRight {
			delta = -1
		}
		if region, found := h.findRegion(event, func(r Region) bool { return r.Wheel != nil }); found {
			return region.Wheel(delta)
		}
	}
	return nil
}

func (h *HitMap) findRegion(event tea.Mouse, accepts func(Region) bool) (Region, bool) {
	for _, region := range slices.Backward(h.regions) {
		if image.Pt(event.X, event.Y).In(region.bounds) && accepts(region) {
			return region, true
		}
	}
	return Region{}, false
}

func (h *HitMap) handleClick(event tea.Mouse) tea.Msg {
	region, found := h.findRegion(event, func(r Region) bool { return r.Click != nil || r.Drag != nil })
	switch {
	case !found:
		return ClickOutsideMsg{}
	case region.Drag != nil:
		h.dragged = &region
		return h.handleDrag(event)
	}
	return region.Click
}

func (h *HitMap) handleDrag(event tea.Mouse) tea.Msg {
	if h.dragged == nil {
		return nil
	}
	bounds := h.dragged.bounds
	return h.dragged.Drag(min(max(float64(event.X-bounds.Min.X)/float64(max(bounds.Dx()-1, 1)), 0), 1))
}
