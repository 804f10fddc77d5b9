package panel

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/strategies"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

const noteLabelWidth = 12

// FormatStrategyNotes describes what strategy guarantees, what it assumes and when it breaks.
func FormatStrategyNotes(strategy *strategies.Strategy, width int) widget.Page {
	note := func(label, text string) widget.Page {
		if text == "" { // a script's lane
			return nil
		}
		return widget.WrapLabelled(canvas.StyleText(widget.Muted, label), noteLabelWidth, text, width)
	}
	notes := slices.Concat(note("Guarantees", strategy.Guarantees), note("Assumes", strategy.Assumes), note("Breaks", strategy.Breaks))
	if strategy.OnlyStock != "" {
		notes = append(notes, note("Needs", "stock="+string(strategy.OnlyStock)+", because "+strategy.OnlyStockReason)...)
	}
	return widget.JoinPages(canvas.Wrap(widget.Strong, controller.FormatSentence(strategy.Summary), width), notes)
}

// FormatLaneNotes returns, in full, what the scoreboard and the status lines truncate for the focused lane.
func FormatLaneNotes(s *State, width int) widget.Page {
	lane := s.GetLane()
	var findings widget.Page
	add := func(style canvas.Style, label string, texts ...string) {
		for _, text := range texts {
			findings = append(findings, widget.WrapLabelled(canvas.StyleText(style, label), noteLabelWidth, text, width)...)
		}
	}
	if s.ScriptError != "" {
		add(widget.Failure, "✗ Script", s.ScriptError)
	}
	if serverError := getServerError(s); serverError != "" {
		add(widget.Failure, "✗ Server", serverError)
	}
	if r := &lane.Recent; s.IsCurrent(lane) {
		switch r.Audit.Verdict {
		case result.Violated:
			add(widget.Failure, "✗ Audit", r.Audit.DescribeViolations()+": "+r.ExplainViolation())
		case result.Exact:
			add(widget.Muted, "Audit", "exact: no violation has occurred at these settings")
		default:
			add(widget.Muted, "Audit", "unknown: no reading of the store has been conclusive yet")
		}
		switch r.Safety {
		case result.Safe:
			add(widget.Muted, "Safety", "safe unless a fault is injected: "+r.SafetyReason)
		case result.Unsafe:
			add(widget.Warning, "! Safety", "unsafe: "+r.SafetyReason)
		default:
			add(widget.Muted, "Safety", "unknown: "+r.SafetyReason)
		}
		add(widget.Muted, "Note", r.Notes...)
	}
	add(widget.Warning, "! Warning", listWarnings(s)...)
	name := canvas.Wrap(widget.GetLaneStyle(lane.Slot), controller.GetLaneKey(s.LaneIndex)+" "+lane.Label, width)
	return widget.JoinPages(append(name, FormatStrategyNotes(lane.Lane.Strategy, width)...), findings, formatEvidence(lane.Total.Audit.Findings, width))
}

// FormatPresetPreview describes preset for the picker.
func FormatPresetPreview(s *State, preset *presets.Preset, width int) widget.Page {
	const labelWidth = 8
	var fields widget.Page
	add := func(label, text string) {
		if text != "" {
			fields = append(fields, widget.WrapLabelled(canvas.StyleText(widget.Muted, label), labelWidth, text, width)...)
		}
	}
	scenario, player := s.ResolvePreset(preset)
	if s.NeedsRecording(preset) {
		add("Plays", "a recording of a real run, since the simulator cannot run it")
	}
	var lanes, steps []string
	for _, lane := range scenario.ListActiveLanes() {
		lanes = append(lanes, lane.FormatLabel(scenario.Params))
	}
	for _, step := range preset.Steps {
		steps = append(steps, step.Title)
	}
	add("Lanes", strings.Join(lanes, ", "))
	add("With", controller.FormatSettings(scenario.Params.Diff(s.GetDefaults(scenario.Params.Workload))))
	if player != nil {
		add("Lesson", fmt.Sprintf("%d steps in %s: %s", len(steps), formatClock(preset.GetTotalDuration()), strings.Join(steps, " · ")))
	}
	add("Credit", preset.Credit)
	add("File", preset.Path)
	return widget.JoinPages(append(canvas.Wrap(widget.Strong, preset.Title, width), canvas.Wrap(widget.Plain, preset.Summary, width)...), fields)
}
