package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// slowdownThreshold is the fraction of the requested speed below which the header shows the actual speed.
const slowdownThreshold = 0.9

// Header is the top row: the backend, the clock and a tab for each view.
type Header struct{ Views *Views }

// Draw draws the header.
func (h Header) Draw(s *State, area canvas.Canvas) {
	name, status := canvas.StyleText(widget.Strong, " lockscope "), slices.Concat(formatBackendBadge(s), formatClockStatus(s), formatRecordingBadge(s))
	// The name gives way to the tabs.
	if area.GetWidth()-status.GetWidth()-measureTabs(h.Views.All, 1)-1 < name.GetWidth() {
		name = canvas.StyleText(widget.Plain, " ")
	}
	end := area.Write(0, 0, append(name, status...))
	_, available := area.CutLeft(end + 1)
	tabsStart := h.drawTabs(s, available)
	if servers := canvas.StyleText(widget.Muted, " "+formatServerNames(s)); servers.GetWidth() < tabsStart {
		available.Write(0, 0, servers)
	}
}

// formatBackendBadge names the source of the results.
func formatBackendBadge(s *State) canvas.Line {
	name := s.Backend.Name
	if s.Replaying {
		return canvas.StyleText(widget.Selected, " RECORDING ").Add(widget.Plain, " of "+name)
	}
	if name == "" {
		name = s.BackendName
	}
	return canvas.StyleText(widget.Selected, " "+strings.ToUpper(name)+" ")
}

func formatServerNames(s *State) string {
	info := s.Backend
	var databases []string
	for _, kind := range s.Scenario.ListDatabases() {
		// With the built-in timings, the default database goes without saying.
		if name := info.GetDatabase(kind).Database; name != "" || kind != config.MySQL || len(s.Scenario.ListDatabases()) > 1 {
			databases = append(databases, cmp.Or(name, kind.GetProductName()))
		}
	}
	names := strings.Trim(strings.Join(append(databases, info.Redis), " · "), " ·")
	if info.Simulated && names != "" {
		return "simulating " + names
	}
	return names
}

func formatClockStatus(s *State) canvas.Line {
	switch {
	case s.Backend.Name == "":
		return canvas.StyleText(widget.Warning, " starting…")
	case s.Replaying && s.ReplayPosition == s.ReplayLength:
		return canvas.StyleText(widget.Warning, " ‖ ended ").Add(widget.Plain, formatClock(s.Now))
	case s.Paused:
		return canvas.StyleText(widget.Warning, " ‖ paused ").Add(widget.Plain, formatPreciseClock(s.Now))
	case !s.Backend.Simulated && s.Speed == 1:
		return canvas.StyleText(widget.Success, " ▶ ").Add(widget.Plain, formatClock(s.Now))
	}
	line := canvas.StyleText(widget.Success, " ▶ ").Add(widget.Plain, formatSpeed(s.Speed)+" ")
	if s.Speed < 1 {
		line = line.Add(widget.Plain, formatPreciseClock(s.Now))
	} else {
		line = line.Add(widget.Plain, formatClock(s.Now))
	}
	if s.ActualSpeed < slowdownThreshold*s.Speed {
		line = line.Add(widget.Warning, fmt.Sprintf(" slowed to %s×", format.NullFloat(s.ActualSpeed)))
	}
	return line
}

func formatRecordingBadge(s *State) canvas.Line {
	if !s.Recording {
		return nil
	}
	return canvas.StyleText(widget.Warning, " ● REC")
}

func measureTabs(views []View, gap int) int {
	width := gap
	for _, v := range views {
		width += len(v.GetTitle()) + gap
	}
	return width
}

// drawTabs draws the tabs at the right, and returns their first column. If they do not all fit, it draws
// those around the current one, with an arrow on each side that has more.
func (h Header) drawTabs(s *State, area canvas.Canvas) int {
	all := h.Views.All
	for _, gap := range []int{2, 1} {
		if width := measureTabs(all, gap); width <= area.GetWidth() {
			h.drawTabRow(s, area, all, area.GetWidth()-width+gap, gap)
			return area.GetWidth() - width
		}
	}
	const arrowsWidth = 2
	current := slices.Index(all, h.Views.Current)
	first, end := current, current+1
	fits := func(first, end int) bool { return measureTabs(all[first:end], 1)+arrowsWidth <= area.GetWidth() }
	if end < len(all) && fits(first, end+1) { // the next tab is always in view
		end++
	}
	for first > 0 && fits(first-1, end) {
		first--
	}
	for end < len(all) && fits(first, end+1) {
		end++
	}
	start := max(0, area.GetWidth()-measureTabs(all[first:end], 1)-arrowsWidth)
	drawArrow := func(x int, glyph string, index int) {
		if index >= 0 && index < len(all) {
			area.Set(x, 0, glyph, widget.Accent)
			s.Regions.AddButton(area.CropArea(x, 0, 1, 1), ShowViewMsg{all[index]})
		}
	}
	h.drawTabRow(s, area, all[first:end], start+arrowsWidth, 1)
	drawArrow(start, "‹", first-1)
	drawArrow(area.GetWidth()-1, "›", end)
	return start
}

func (h Header) drawTabRow(s *State, area canvas.Canvas, views []View, x, gap int) {
	for _, v := range views {
		title := v.GetTitle()
		if padding := widget.RepeatGlyph(" ", gap-1); v == h.Views.Current {
			area.Write(x-len(padding), 0, canvas.StyleText(widget.Selected, padding+title+padding))
		} else {
			area.Write(x, 0, canvas.StyleText(widget.Muted, title))
		}
		s.Regions.AddButton(area.CropArea(x, 0, len(title), 1), ShowViewMsg{v})
		x += len(title) + gap
	}
}
