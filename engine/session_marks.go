package engine

import (
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

const (
	// markMergeTime joins the moves of one drag into one mark.
	markMergeTime = time.Second
	maxMarks      = 500
)

// markChanges marks how the state's scenario differs from old.
func markChanges(state *result.Snapshot, old config.Scenario) {
	for _, setting := range state.Scenario.Params.Diff(old.Params) {
		marks := state.Marks
		if last := len(marks) - 1; last >= 0 && state.Now-marks[last].At < markMergeTime && strings.HasPrefix(marks[last].Text, setting.Param.Name+"=") {
			state.Marks = marks[:last]
		}
		addMark(state, result.SliderMark, setting.String())
	}
	before, after := old.ListActiveLanes(), state.Scenario.ListActiveLanes()
	if changes := append(listMissingLanes(after, before, "+"), listMissingLanes(before, after, "-")...); len(changes) > 0 {
		addMark(state, result.LanesMark, strings.Join(changes, " "))
	}
}

// listMissingLanes names, after prefix, the lanes that are not among others.
func listMissingLanes(lanes, others []config.Lane, prefix string) (names []string) {
	for _, spec := range lanes {
		if !slices.ContainsFunc(others, spec.Equal) {
			names = append(names, prefix+spec.Strategy.Name)
		}
	}
	return names
}

func addMark(state *result.Snapshot, kind result.MarkKind, text string) {
	kept := state.Marks[max(0, len(state.Marks)-maxMarks):]
	state.Marks = append(slices.Clip(kept), result.Mark{At: state.Now, Kind: kind, Text: text})
	state.Samples++
}
