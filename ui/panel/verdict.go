package panel

import (
	"fmt"
	"strings"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// getVerdictMark returns the one glyph that sums up a result's audit and safety. An unsafe lane never gets a tick.
func getVerdictMark(r *result.Result) (glyph string, style canvas.Style) {
	switch {
	case r.Audit.Verdict == result.Violated:
		return "✗", widget.Failure
	case r.Safety == result.Unsafe:
		return "!", widget.Warning
	case r.Audit.Verdict == result.Exact:
		return "✓", widget.Success
	}
	return "?", widget.Muted
}

// formatVerdict returns the mark, with as much of the audit and the safety as fits in width.
func formatVerdict(r *result.Result, width int) canvas.Line {
	glyph, style := getVerdictMark(r)
	observed, safety := string(r.Audit.Verdict), ""
	if r.Safety != result.SafetyUnknown {
		safety = ", " + string(r.Safety)
	}
	candidates := []string{observed + safety, observed}
	if r.Audit.Verdict == result.Violated { // "safe" beside a violation needs the explanation in the lane's notes
		candidates = []string{r.Audit.DescribeViolations(), observed}
	} else if r.Safety == result.Unsafe {
		candidates[1] = string(r.Safety)
	}
	for _, text := range candidates {
		if line := canvas.StyleText(style, "  "+glyph+" "+text); text != "" && line.GetWidth() <= width {
			return line
		}
	}
	return canvas.StyleText(style, " "+glyph)
}

// formatFindings describes each violated lane and then each unsafe one, in full if that fits in rows.
func formatFindings(s *State, width, rows int) widget.Page {
	var brief, full widget.Page
	for _, violated := range []bool{true, false} {
		for i := range s.Lanes {
			lane, key := &s.Lanes[i], controller.GetLaneKey(i)
			r := &lane.Recent
			if !s.IsCurrent(lane) || !r.IsDisqualified() || violated != (r.Audit.Verdict == result.Violated) {
				continue
			}
			finding, summary, reason := "no violation yet, but unsafe", " unsafe", r.SafetyReason
			if violated {
				finding, reason = r.Audit.DescribeViolations(), r.ExplainViolation()
				summary, _, _ = strings.Cut(": "+finding, ",")
			}
			glyph, style := getVerdictMark(r)
			brief = append(brief, canvas.StyleText(style, glyph+" ").Add(widget.GetLaneStyle(lane.Slot), key).Add(style, summary+": "+reason))
			full = append(full, canvas.Wrap(style, fmt.Sprintf("%s lane %s: %s: %s", glyph, key, finding, reason), width)...)
		}
	}
	if len(full) <= rows {
		return full
	}
	return brief[:min(len(brief), rows+1)]
}
