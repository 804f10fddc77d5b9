package widget

import (
	"math"

	"lockscope/ui/canvas"
)

// DrawTrack draws a slider's track, with the knob at a fraction from 0 to 1.
func DrawTrack(track canvas.Canvas, fraction float64, style canvas.Style) {
	knob := int(math.Round(fraction * float64(track.GetWidth()-1)))
	track.Fill("─", Border)
	track.CropArea(0, 0, knob, 1).Fill("━", style)
	track.Set(knob, 0, "●", style)
}
