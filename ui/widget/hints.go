package widget

import (
	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
)

// HintGap is the number of columns between two hints.
const HintGap = 2

// Hint is a key and its label in the footer. Click may be nil.
type Hint struct {
	Key, Label string
	Click      tea.Msg
}

// GetWidth returns the number of columns that the hint takes.
func (h Hint) GetWidth() int { return FormatKeyHint(h.Key, h.Label).GetWidth() }

// DrawHints draws the hints that fit, and returns the column after them.
func DrawHints(area canvas.Canvas, regions *HitMap, hints []Hint) (x int) {
	for _, hint := range hints {
		if x+hint.GetWidth() > area.GetWidth() {
			break
		}
		regions.AddButton(area.CropArea(x, 0, hint.GetWidth(), 1), hint.Click)
		x = area.Write(x, 0, FormatKeyHint(hint.Key, hint.Label)) + HintGap
	}
	return x
}
