package panel

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// sliderHintDuration is how long after a slider's use its hint takes precedence over a warning, if they share a line.
const sliderHintDuration = 3 * time.Second

// Status explains the focused slider, and warns of anything that makes the results unreliable.
type Status struct{}

// Draw draws the status lines.
func (Status) Draw(s *State, area canvas.Canvas) {
	area = area.Inset(1, 0)
	lines := widget.Page{formatSliderHelp(s, area.GetWidth()), explainIdleSlider(s), formatAlert(s)}
	if area.GetHeight() < len(lines) && len(lines[2]) > 0 {
		if recentlyUsed := s.WallTime.Sub(s.SliderUsedAt) < sliderHintDuration; !recentlyUsed || len(lines[1]) == 0 || s.ScriptError+getServerError(s)+describeActivity(s) != "" {
			lines[1] = lines[2]
		}
	}
	area.WriteLines(lines)
}

func formatSliderHelp(s *State, width int) canvas.Line {
	param := s.GetParam()
	name := param.Label
	if s.Enlarged { // the sliders are hidden, but keys still move them
		name += " = " + param.FormatForDisplay(s.GetValue(param))
	}
	line := canvas.StyleText(widget.Accent, name).Add(widget.Plain, ": "+param.Help)
	named, separator := line, " · affects "
	for _, i := range getAffectedLanes(s, param) {
		lane := &s.Lanes[i]
		named, separator = named.Add(widget.Muted, separator).Add(widget.GetLaneStyle(lane.Slot), getLaneTitle(lane)), ", "
	}
	if named.GetWidth() <= width {
		return named
	}
	return line
}

// explainIdleSlider returns the reason why the focused slider has no effect at its value, or nil.
func explainIdleSlider(s *State) canvas.Line {
	param := s.GetParam()
	affected := getAffectedLanes(s, param)
	switch {
	case s.Backend.Name == "":
		return nil
	case param.SimulatorOnly && !s.Backend.Simulated:
		return canvas.StyleText(widget.Muted, "No effect: these servers are real.")
	case len(affected) == 0:
		return canvas.StyleText(widget.Muted, "No effect: no running lane uses it with these settings.")
	}
	reason := ""
	for _, i := range affected {
		lane := &s.Lanes[i]
		if reason = s.GetShownResult(lane).ExplainIdleParam(param); reason == "" || !s.IsCurrent(lane) {
			return nil
		}
	}
	return canvas.StyleText(widget.Muted, "Here "+reason+".")
}

// formatAlert returns the message with the highest priority, or nil.
func formatAlert(s *State) canvas.Line {
	if s.ScriptError != "" {
		return canvas.StyleText(widget.Failure, "✗ not reloaded: ").Add(widget.Plain, s.ScriptError)
	}
	if serverError := getServerError(s); serverError != "" {
		return canvas.StyleText(widget.Failure, "✗ server trouble: ").Add(widget.Plain, serverError)
	}
	if activity := describeActivity(s); activity != "" {
		return canvas.StyleText(widget.Warning, activity+"…")
	}
	if warning := formatWarning(s); warning != nil {
		return warning
	}
	if s.Live && s.WallTime.Before(s.TourHintUntil) {
		return canvas.StyleText(widget.Strong, "New here? ").Add(widget.Selected, " T ").Add(widget.Strong, " starts a two-minute tour.")
	}
	if notes := s.GetLane().Recent.Notes; s.GetLane().Ready && len(notes) > 0 {
		return canvas.StyleText(widget.Muted, s.GetLane().Label+": "+strings.Join(notes, "; "))
	}
	return nil
}

// describeActivity names the background job that the user is waiting for.
func describeActivity(s *State) string {
	switch {
	case s.OpeningBackend != "":
		return "Starting the backend " + s.OpeningBackend
	case s.Calibrating:
		return "Measuring the servers for the simulator, with the lanes paused"
	case s.TuningLane != "":
		return fmt.Sprintf("Tuning %s for %s", s.TuningLane, s.Goal)
	}
	return ""
}

func getServerError(s *State) string {
	for i := range s.Lanes {
		if lane := &s.Lanes[i]; lane.Ready && lane.ServerError != "" {
			return lane.ServerError
		}
	}
	return ""
}

// formatWarning reports that lockscope itself may distort the results. The remedy comes first, since the reason may be truncated.
func formatWarning(s *State) canvas.Line {
	warnings := listWarnings(s)
	if len(warnings) == 0 {
		return nil
	}
	line := canvas.StyleText(widget.Warning, "! ")
	if s.Live && len(s.Scenario.ListActiveLanes()) > 1 {
		line = line.Add(widget.Accent, "s").Add(widget.Warning, " solo · ")
	}
	return line.Add(widget.Accent, "i").Add(widget.Warning, " more · "+warnings[0])
}

// listWarnings returns the warnings for all lanes, then those of the focused lane or else of the next lane that has any.
func listWarnings(s *State) (warnings []string) {
	if simulating := s.TuningLane != "" || s.Forecast != nil && !s.Forecast.Done; simulating && !s.Backend.Simulated {
		warnings = append(warnings, "the simulator is at work on this machine, which may slow the live lanes")
	}
	if s.Interference != "" {
		warnings = append(warnings, s.Interference)
	}
	for offset := range s.Lanes {
		lane := &s.Lanes[(s.LaneIndex+offset)%len(s.Lanes)]
		if lane.Ready && len(lane.Recent.Warnings) > 0 {
			return slices.Concat(warnings, lane.Recent.Warnings)
		}
	}
	return warnings
}
