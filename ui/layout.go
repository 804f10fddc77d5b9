package ui

import (
	"fmt"

	"lockscope/ui/canvas"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// The layout is budgeted for 80×24. Extra space goes to the view.
const (
	minWidth, minHeight = 72, 20
	// The top panels take up to standardTopRows, which fit six sliders. They shrink to minTopRows, and scroll,
	// to leave the view minViewRows, and grow for more lanes only if it keeps spaciousViewRows.
	minTopRows, standardTopRows   = 5, 8
	minViewRows, spaciousViewRows = 7, 18
	// tallHeight is the minimum height with a third status line.
	tallHeight = 32

	minSliderWidth, maxSliderWidth = 30, 48
	minMoreWidth                   = 35
)

func isTooSmall(s *panel.State) bool { return s.Width < minWidth || s.Height < minHeight }

// drawSizeNotice reports whether screen is below the minimum size, and then says so on it.
func drawSizeNotice(screen canvas.Canvas) bool {
	width, height := screen.GetWidth(), screen.GetHeight()
	if width >= minWidth && height >= minHeight {
		return false
	}
	text := fmt.Sprintf("q quits. lockscope needs %d×%d; this terminal is %d×%d.", minWidth, minHeight, width, height)
	screen.WriteLines(canvas.Wrap(widget.Plain, text, width))
	return true
}

// drawScreen lays out the panels and draws them from a copy of the state.
func (m *model) drawScreen() canvas.Canvas {
	s := new(m.state)
	s.Monochrome = m.theme.Monochrome
	s.Regions.Clear()
	screen := canvas.New(s.Width, s.Height)
	if drawSizeNotice(screen) {
		return screen
	}
	header, rest := screen.CutTop(1)
	body, footer := rest.CutTop(rest.GetHeight() - 1)
	panel.Header{Views: m.views}.Draw(s, header)
	m.drawBody(s, body)
	if m.dialog != nil {
		s.Regions.Clear()
		m.dialog.Draw(body, s.Regions)
	}
	m.drawFooter(s, footer)
	panel.Toast{}.Draw(s, body)
	return screen
}

func (m *model) drawBody(s *panel.State, area canvas.Canvas) {
	sliderWidth, statusRows := min(max(minSliderWidth+(s.Width-80)/6, minSliderWidth), maxSliderWidth), getStatusRows(s)
	if !s.Enlarged {
		var top canvas.Canvas
		top, area = area.CutTop(computeTopRows(s, area.GetHeight()-statusRows-m.caption.MeasureHeight(s)))
		sliders, lanes := top.CutLeft(sliderWidth)
		m.mainSliders.Draw(s, sliders)
		m.scoreboard.Draw(s, lanes)
	}
	status, area := area.CutTop(statusRows)
	panel.Status{}.Draw(s, status)
	if s.Slide.Text != "" {
		area = m.caption.Draw(s, area, &m.views.Scroll, statusRows < 2)
	}
	if s.ShowMore && !s.Enlarged {
		var more canvas.Canvas
		more, area = area.CutLeft(max(sliderWidth, minMoreWidth))
		m.moreSliders.Draw(s, more)
	}
	m.views.Draw(s, area)
}

// computeTopRows divides available between the top panels and the view.
func computeTopRows(s *panel.State, available int) int {
	const borderRows, detailRows = 2, 2
	sliderRows, laneRows := len(s.GetMainParams())+borderRows, len(s.Lanes)+borderRows
	rows := max(sliderRows, min(laneRows+1, standardTopRows), min(laneRows+detailRows, available-spaciousViewRows))
	return max(minTopRows, min(rows, available-minViewRows))
}

func getStatusRows(s *panel.State) int {
	switch {
	case s.Height >= tallHeight:
		return 3
	case s.Slide.Text != "" && s.Enlarged: // the line shows the slider that the keys move
		return 1
	case s.Slide.Text != "":
		return 0
	}
	return 2
}
