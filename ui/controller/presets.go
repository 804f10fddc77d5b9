package controller

import (
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/servers"
	"lockscope/engine/sim"
	"lockscope/presets"
)

// ResolvePreset returns the initial scenario of preset, and its player if it is a lesson.
func (s *State) ResolvePreset(preset *presets.Preset) (config.Scenario, *presets.Player) {
	workload := preset.GetWorkload()
	return newPlayer(preset, preset.BuildScenario(presets.Layers{Profile: s.GetDefaults(workload).Diff(config.NewDefaultParams(workload))}))
}

func newPlayer(preset *presets.Preset, start config.Scenario) (config.Scenario, *presets.Player) {
	if preset == nil || len(preset.Steps) == 0 {
		return start, nil
	}
	player := presets.NewPlayer(preset, start)
	return player.GetInitialScenario(), player
}

// NeedsRecording reports whether preset would play its recording, for lack of real servers.
func (s *State) NeedsRecording(preset *presets.Preset) bool {
	return preset.HasRecording() && (!s.Live || s.Backend.Simulated)
}

// LoadPreset replaces the current scenario, lesson or replay with preset.
func (c *Controller) LoadPreset(preset *presets.Preset) error {
	if err := c.state.checkIdle(); err != nil {
		return err
	}
	if c.state.NeedsRecording(preset) {
		source, err := preset.OpenRecording()
		if err == nil {
			c.startReplay(source)
		}
		return err
	}
	request := runRequest{backend: c.state.BackendName, isPreset: true}
	if preset.Script != nil && request.backend == sim.Name {
		request.backend = servers.LocalName
	}
	if request.scenario, request.player = c.state.ResolvePreset(preset); request.player == nil {
		request.faults = preset.Faults
		c.ShowNotice(Info, strings.TrimSpace(preset.Title+"\n"+preset.Summary))
	}
	if c.live == nil || request.backend != c.state.BackendName {
		c.state.Layout = preset.GetInitialLayout()
		c.startRun(request)
		return nil
	}
	if err := c.Editor.setScenario(request.scenario); err != nil {
		return err
	}
	c.Editor.markPresetLoaded()
	c.state.Layout, c.state.Paused = preset.GetInitialLayout(), false
	c.live.session.SetPaused(false)
	c.ResetRun()
	for _, fault := range request.faults {
		c.live.session.InjectFault(fault)
	}
	c.Lesson.setPlayer(request.player)
	c.emitEvent(Event{Kind: PresetLoaded})
	return nil
}

// StartTour loads the built-in tour.
func (c *Controller) StartTour() {
	tour, err := presets.Load(presets.Tour)
	if err == nil {
		err = c.LoadPreset(tour)
	}
	c.ShowError(err)
}
