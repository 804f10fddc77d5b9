package ui

import (
	"slices"

	"lockscope/engine/config"
	"lockscope/presets"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

func newStrategyPicker(m *model) widget.Dialog {
	p := &widget.Picker{Title: "Add a lane", Verb: "add"}
	for _, strategy := range config.ListStrategies(m.state.Scenario.Params.Workload) {
		p.Items = append(p.Items, widget.Item{
			Name:     strategy.Name,
			InUse:    slices.ContainsFunc(m.state.Scenario.ListActiveLanes(), func(l config.Lane) bool { return l.Strategy == strategy }),
			Preview:  func(width int) widget.Page { return panel.FormatStrategyNotes(strategy, width) },
			OnChoose: func() { m.controller.ShowError(m.addLane(config.NewLane(strategy, m.state.Scenario.Params))) },
		})
	}
	p.Items = append(p.Items, widget.Item{
		Name:     "with overrides…",
		Preview:  widget.WrapParagraphs("Type a lane with settings of its own, which the sliders then leave alone.", "For example optimistic:jitter=fixed:retries=30"),
		OnChoose: func() { m.dialog = newLanePrompt(m) },
	})
	return p
}

var backendNotes = map[string]string{
	"sim":    "The built-in simulator. It needs nothing, and can be slowed down, sped up and stepped.",
	"local":  "A throwaway MySQL and Redis, started from the programs on PATH and deleted afterwards.",
	"remote": "The servers named by --mysql, --postgres and --redis, or else those of docker-compose.yml.",
}

func newBackendPicker(m *model) widget.Dialog {
	p := &widget.Picker{Title: "Backend", Verb: "change", Index: max(0, slices.Index(m.backendNames, m.state.BackendName))}
	for _, name := range m.backendNames {
		inUse := m.state.Live && name == m.state.BackendName
		p.Items = append(p.Items, widget.Item{
			Name: name, InUse: inUse,
			Preview: widget.WrapParagraphs(backendNotes[name], "The sliders and lanes stay; the graphs start anew."),
			OnChoose: func() {
				if !inUse {
					m.controller.SwitchBackend(name)
				}
			},
		})
	}
	return p
}

func newFaultPicker(m *model) widget.Dialog {
	p := &widget.Picker{Title: "Inject a fault", Verb: "inject"}
	for _, kind := range config.ListFaultKinds() {
		p.Items = append(p.Items, widget.Item{
			Name:     string(kind),
			Preview:  widget.WrapParagraphs(controller.FormatSentence(kind.Describe()), m.state.DescribeFaultTargets(kind)),
			OnChoose: func() { m.controller.InjectFault(kind) },
		})
	}
	return p
}

func newPresetPicker(m *model) widget.Dialog {
	list, err := presets.List()
	m.controller.ShowError(err) // the valid files are listed regardless
	p := &widget.Picker{Title: "Presets", Verb: "open"}
	for _, preset := range list {
		p.Items = append(p.Items, widget.Item{
			Name:     preset.Name,
			Preview:  func(width int) widget.Page { return panel.FormatPresetPreview(&m.state, preset, width) },
			OnChoose: func() { m.controller.ShowError(m.controller.LoadPreset(preset)) },
		})
	}
	return p
}

func newReplacePicker(m *model, path string, replace func()) widget.Dialog {
	preview := widget.WrapParagraphs("There is already a file " + path)
	return &widget.Picker{Title: "Replace it?", Verb: "choose", Items: []widget.Item{
		{Name: "use another name", Preview: preview, OnChoose: func() { m.dialog = newSavePrompt(m) }},
		{Name: "replace it", Preview: preview, OnChoose: replace},
	}}
}
