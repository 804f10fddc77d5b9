package panel

import (
	"time"

	"lockscope/engine/config"
)

// The messages that the panels' mouse regions return.
type (
	// FocusLaneMsg focuses the lane with this index.
	FocusLaneMsg int
	// CycleLaneMsg moves the focus by this many lanes.
	CycleLaneMsg int
	// ToggleLaneMsg switches the lane with this index on or off.
	ToggleLaneMsg int
	// FocusSliderMsg focuses the slider with this index.
	FocusSliderMsg int
	// EditSliderMsg opens a prompt for the slider with this index.
	EditSliderMsg int
	// MoveSliderMsg moves a slider by Delta stops.
	MoveSliderMsg struct{ Index, Delta int }
	// DragSliderMsg sets a slider to Value.
	DragSliderMsg struct {
		Index int
		Param *config.Param
		Value float64
	}
	// ToggleMoreMsg shows or hides the other parameters.
	ToggleMoreMsg struct{}
	// ShowViewMsg selects a view.
	ShowViewMsg struct{ View View }
	// SeekMsg moves the replay to this position.
	SeekMsg time.Duration
)
