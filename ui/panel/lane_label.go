package panel

import (
	"cmp"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

const minLabelWidth, nameIndent = 13, 3

// formatLaneName returns a lane's key and label in its colour, with a mark if it is violated or unsafe.
func formatLaneName(s *State, index int) canvas.Line {
	return formatLaneNameWithin(s, index, s.Width/2)
}

func formatLaneNameWithin(s *State, index, width int) canvas.Line {
	const keyAndMark = 4
	lane := &s.Lanes[index]
	name := canvas.StyleText(widget.GetLaneStyle(lane.Slot), controller.GetLaneKey(index)+" "+formatLaneTitle(s, index, max(width-keyAndMark, minLabelWidth)))
	if lane.Ready && lane.Recent.IsDisqualified() {
		glyph, style := getVerdictMark(&lane.Recent)
		return name.Add(style, " "+glyph)
	}
	return name
}

// getMeasuredLanes returns the indexes of the lanes that have results, and the width that their names need.
func getMeasuredLanes(s *State, maxWidth int) (indexes []int, nameWidth int) {
	for i := range s.Lanes {
		if lane := &s.Lanes[i]; controller.ExplainMissingData(lane) == "" {
			indexes, nameWidth = append(indexes, i), max(nameWidth, canvas.MeasureWidth(getLaneTitle(lane))+nameIndent+3)
		}
	}
	return indexes, min(nameWidth, maxWidth)
}

// getLaneTitle returns the name that a preset gave lane, or else its label.
func getLaneTitle(lane *result.LaneState) string { return cmp.Or(lane.Lane.Name, lane.Label) }

// formatLaneTitle fits the title of the lane at index to width.
func formatLaneTitle(s *State, index, width int) string {
	lane := &s.Lanes[index]
	if lane.Lane.Name != "" {
		return truncateText(lane.Lane.Name, width)
	}
	labels := make([]string, len(s.Lanes))
	for i := range s.Lanes {
		labels[i] = s.Lanes[i].Label
	}
	return shortenLabel(lane.Label, labels, width)
}
