package panel

import (
	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// SeekBar shows the position of a replay.
type SeekBar struct{}

// Draw draws the seek bar.
func (SeekBar) Draw(s *State, area canvas.Canvas) {
	length := float64(s.ReplayLength)
	track, _ := area.CutLeft(area.WriteRight(area.GetWidth(), 0, canvas.StyleText(widget.Muted, " "+formatClock(s.ReplayLength))))
	widget.DrawTrack(track, float64(s.ReplayPosition)/max(length, 1), widget.Accent)
	s.Regions.Add(track, widget.Region{Drag: func(fraction float64) tea.Msg { return SeekMsg(fraction * length) }})
}
