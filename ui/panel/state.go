// Package panel has the parts of the explorer's screen. A panel reads a State and draws it;
// its only effects are the messages that its mouse regions return. It computes no metrics.
package panel

import (
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// State is a panel's read-only input for one frame.
type State struct {
	controller.State
	// LaneIndex is the focused lane. SliderIndex is the focused slider, as an index into GetVisibleParams.
	LaneIndex, SliderIndex int
	// SliderUsedAt is when the user last focused or moved a slider.
	SliderUsedAt time.Time
	// ShowMore shows the parameters beyond the main six. Enlarged hides the sliders and the scoreboard.
	ShowMore, Enlarged bool
	// TourHintUntil is when the hint about the tour disappears.
	TourHintUntil time.Time

	Width, Height int
	Monochrome    bool
	// Regions is where a panel registers its messages.
	Regions *widget.HitMap
}

// GetLane returns the focused lane.
func (s *State) GetLane() *result.LaneState { return &s.Lanes[s.LaneIndex] }

// GetParam returns the parameter of the focused slider.
func (s *State) GetParam() *config.Param { return s.GetVisibleParams()[s.SliderIndex] }

// GetMainParams returns the parameters that always have a slider.
func (s *State) GetMainParams() []*config.Param {
	if s.Layout.Sliders != "" {
		all, chosen := s.ListAllParams(), []*config.Param(nil)
		for name := range strings.SplitSeq(s.Layout.Sliders, ",") {
			if index := slices.IndexFunc(all, func(p *config.Param) bool { return p.Name == name }); index >= 0 && !slices.Contains(chosen, all[index]) {
				chosen = append(chosen, all[index])
			}
		}
		if len(chosen) > strings.Count(s.Layout.Sliders, ",") { // otherwise the layout is for another workload
			return chosen
		}
	}
	return config.ListMainParams(s.Scenario.Params.Workload)
}

// ListAllParams returns every parameter of the current workload.
func (s *State) ListAllParams() []*config.Param {
	return config.ListWorkloadParams(s.Scenario.Params.Workload)
}

func (s *State) getOtherParams() []*config.Param {
	main := s.GetMainParams()
	return config.SortByGroup(slices.DeleteFunc(s.ListAllParams(), func(p *config.Param) bool { return slices.Contains(main, p) }))
}

// GetDefaultSliderIndex returns the main slider that changes the most: the load's, or else the first.
func (s *State) GetDefaultSliderIndex() int {
	return max(0, slices.IndexFunc(s.GetMainParams(), func(p *config.Param) bool { return p.Group == config.LoadGroup && len(getAffectedLanes(s, p)) > 0 }))
}

// GetVisibleParams returns the parameters that have a slider at present.
func (s *State) GetVisibleParams() []*config.Param {
	if s.ShowMore {
		return append(s.GetMainParams(), s.getOtherParams()...)
	}
	return s.GetMainParams()
}
