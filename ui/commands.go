package ui

import (
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/controller"
)

// This file has the commands that involve both the controller and the selection.

func (m *model) moveSlider(delta int) { m.changeSlider(m.state.Scenario.StepValue, delta) }

func (m *model) scaleSlider(delta int) { m.changeSlider(m.state.Scenario.ScaleValue, delta) }

func (m *model) changeSlider(computeValue func(*config.Param, float64, int) float64, delta int) {
	param := m.state.GetParam()
	m.state.SliderUsedAt = m.state.WallTime
	m.controller.ShowError(m.controller.Editor.SetParam(param, computeValue(param, m.state.GetValue(param), delta)))
}

func (m *model) restoreDefault() {
	param, defaults := m.state.GetParam(), m.state.GetDefaults(m.state.Scenario.Params.Workload)
	m.controller.ShowError(m.controller.Editor.SetParam(param, param.Get(&defaults)))
}

func (m *model) toggleLane(index int) {
	if m.controller.Editor.ToggleLane(index) {
		m.state.LaneIndex = index
	}
}

func (m *model) addLane(lane config.Lane) error {
	index, err := m.controller.Editor.AddLane(lane)
	if err == nil {
		m.state.LaneIndex = index
	}
	return err
}

func (m *model) togglePause() {
	var frozenLanes []result.LaneState
	if !m.state.Paused && !m.state.Backend.Simulated {
		frozenLanes = m.state.Lanes
	}
	if m.controller.TogglePause() {
		m.views.Timeline.ResetPosition(frozenLanes)
	}
}

// stepTime advances a paused simulator. With a negative delta, or on real servers, it scrolls the timeline.
func (m *model) stepTime(delta int) {
	timeline := &m.views.Timeline
	switch advances := delta > 0 && timeline.Offset == 0 && m.state.Backend.Simulated; {
	case !m.state.Paused:
		m.togglePause()
	case advances && m.views.Current == timeline:
		m.controller.StepSimulator(timeline.GetStepDuration())
	case advances:
		m.controller.StepSimulator(result.SamplePeriod)
	case m.views.Current == timeline:
		timeline.ScrollTime(&m.state, delta)
	default:
		m.views.ShowView(timeline)
	}
}

// goLive continues a replay's scenario live. If the simulator cannot run it, the user chooses the servers.
func (m *model) goLive() {
	if m.state.GetTerms().IsSimulated() {
		m.controller.SwitchBackend(m.state.BackendName)
		return
	}
	m.dialog = newBackendPicker(m)
	m.controller.ShowNotice(controller.Info, "The "+m.state.Scenario.Params.Workload.String()+" workload is not simulated: choose real servers.")
}
