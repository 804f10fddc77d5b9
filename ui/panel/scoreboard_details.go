package panel

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// drawDetails fills the scoreboard's unused rows and bottom border with details, most important first.
func drawDetails(s *State, area, unused canvas.Canvas, t table) {
	findings := formatFindings(s, unused.GetWidth(), unused.GetHeight())
	rest := slices.DeleteFunc(widget.Page{formatFailureCauses(s, t.hasCauses()), formatFullLabel(s, t.label), formatHiddenSettings(s), formatSaleProgress(s), formatSoldOutLatency(s)}, func(l canvas.Line) bool { return l == nil })
	lines := slices.Concat(findings, rest)
	if len(lines) == 0 {
		return
	}
	// The border takes the first line that is not a finding, or else the first that the rows cannot.
	onBorder := min(len(findings), unused.GetHeight(), len(lines)-1)
	widget.WriteOnBorder(area, area.GetHeight()-1, lines[onBorder])
	lines = slices.Delete(lines, onBorder, onBorder+1)
	_, unused = unused.CutTop(max(0, unused.GetHeight()-len(lines)))
	unused.WriteLines(lines)
}

// formatFailureCauses groups the lanes by their main cause of failure, unless a column has it.
func formatFailureCauses(s *State, inColumn bool) canvas.Line {
	if inColumn {
		return nil
	}
	var causes []string
	keys := map[string]canvas.Line{}
	for i := range s.Lanes {
		lane := &s.Lanes[i]
		if cause := s.GetShownResult(lane).Failed.GetMainCause(); cause != "" && s.IsCurrent(lane) {
			if keys[cause] == nil {
				causes = append(causes, cause)
			}
			keys[cause] = keys[cause].Add(widget.GetLaneStyle(lane.Slot), " "+controller.GetLaneKey(i))
		}
	}
	var line canvas.Line
	for _, cause := range causes {
		if line != nil {
			line = line.Add(widget.Muted, " · ")
		}
		line = append(line.Add(widget.Plain, formatCause(cause)+":"), keys[cause]...)
	}
	return line
}

// formatFullLabel returns the focused lane's label if its row truncates it or shows a name.
func formatFullLabel(s *State, labelWidth int) canvas.Line {
	if lane := s.GetLane(); len(lane.Label) > labelWidth || lane.Lane.Name != "" && lane.Lane.Name != lane.Label {
		return canvas.StyleText(widget.GetLaneStyle(lane.Slot), controller.GetLaneKey(s.LaneIndex)+" "+lane.Label)
	}
	return nil
}

// formatSaleProgress describes the current sale of the focused lane.
func formatSaleProgress(s *State) canvas.Line {
	lane := s.GetLane()
	if controller.ExplainMissingData(lane) != "" || lane.Sale == 0 || lane.Size == 0 {
		return nil
	}
	text := fmt.Sprintf(", %s %d: %d/%d left", s.GetTerms().Sale, lane.Sale, lane.Remaining, lane.Size)
	if total := &lane.Total; total.IsSingleSale() && total.SoldOut > 0 {
		if total.SellOutTime != nil {
			text = " sold out in " + total.SellOutTime.String()
		}
		if total.FillRate.IsKnown() {
			text += ", fill rate " + total.FillRate.FormatPercent()
		}
	} else if r := s.GetShownResult(lane); r.FillRate.IsKnown() {
		text += ", fill rate " + r.FillRate.FormatPercent()
	} else if r.SoldOut > 0 {
		text += ", " + r.SoldOutShare.FormatPercent() + " too late"
	}
	return canvas.StyleText(widget.GetLaneStyle(lane.Slot), "lane "+controller.GetLaneKey(s.LaneIndex)).Add(widget.Muted, text)
}

// formatSoldOutLatency describes the focused lane's sold-out answers, which are most of a single sale's traffic.
func formatSoldOutLatency(s *State) canvas.Line {
	total := &s.GetLane().Total
	if !total.IsSingleSale() || total.SoldOut == 0 {
		return nil
	}
	return canvas.StyleText(widget.Muted, fmt.Sprintf("%s told sold out, with a p95 of %s", total.SoldOutShare.FormatPercent(), total.SoldOutLatency.P95))
}

func formatHiddenSettings(s *State) canvas.Line {
	settings := getHiddenSettings(s)
	if len(settings) == 0 {
		return nil
	}
	return canvas.StyleText(widget.Muted, "with ").Add(widget.Plain, controller.FormatSettings(settings))
}

// getHiddenSettings lists the parameters that differ from their defaults, affect a lane, and are not among the main sliders.
func getHiddenSettings(s *State) []config.Setting {
	others := s.getOtherParams()
	return slices.DeleteFunc(s.Scenario.Params.Diff(s.GetDefaults(s.Scenario.Params.Workload)), func(setting config.Setting) bool {
		return !s.Scenario.IsFollowed(setting.Param) || !slices.Contains(others, setting.Param) || setting.Param.SimulatorOnly && !s.Backend.Simulated
	})
}
