package panel

import (
	"slices"
	"strings"

	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// Log is the view of the results so far, newest first.
type Log struct{}

// GetTitle implements View.
func (*Log) GetTitle() string { return "Log" }

// Draw implements View.
func (*Log) Draw(s *State, area canvas.Canvas, scroll *int) {
	inside := widget.DrawFrame(area, widget.FormatHeading("Log").Add(widget.Muted, "  newest first; printed on exit")).Inset(1, 0)
	if len(s.Log) == 0 {
		widget.DrawPlaceholder(inside, "The results of tuning, verdicts, faults and saved files are kept here.")
		return
	}
	var lines widget.Page
	for _, entry := range slices.Backward(s.Log) {
		if len(lines) > *scroll+inside.GetHeight() {
			break
		}
		lines = append(lines, FormatLogEntry(entry, inside.GetWidth())...)
	}
	if lines.Draw(area, inside, scroll) {
		widget.WriteOnBorderRight(area, area.GetHeight()-1, 0, widget.FormatKeyHint("J K", "scroll"))
	}
}

// FormatLogEntry wraps an entry beside its time.
func FormatLogEntry(entry controller.LogEntry, width int) (lines widget.Page) {
	clock := canvas.StyleText(widget.Muted, formatClock(entry.At)+" ").Pad(len("00:00 "))
	indent := clock.GetWidth()
	headline, details, _ := strings.Cut(entry.Text, "\n")
	for _, line := range canvas.Wrap(noticeStyles[entry.Level], headline, width-indent) {
		lines, clock = append(lines, append(clock.Pad(indent), line...)), nil
	}
	return append(lines, widget.WrapLabelled(nil, indent+2, details, width)...)
}
