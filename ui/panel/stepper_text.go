package panel

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

const unlimitedRows = math.MaxInt16

// clientSlots are the lane colours that are not confused with a warning or a failure.
var clientSlots = []int{0, 3, 2, 5, 6}

// getClientStyle returns a client's colour. The style after it is the same in reverse video.
func getClientStyle(client int) canvas.Style {
	return widget.GetLaneStyle(clientSlots[client%len(clientSlots)])
}

// keyword matches an upper-case word, or a script's command.
var keyword = regexp.MustCompile(`\b[A-Z][A-Z_]+\b|\\[a-z]+`)

// wrapStatement wraps text in the style of step, with keywords in the client's colour.
func wrapStatement(step *result.TraceStep, text string, width int) widget.Page {
	switch step.Kind {
	case result.FaultStep:
		return canvas.Wrap(widget.Warning, step.GetMark()+text, width)
	case result.ResumedStep:
		return canvas.Wrap(widget.Muted, step.GetMark()+text, width)
	}
	lines := canvas.Wrap(widget.Plain, text, width)
	for i, line := range lines {
		text, end := line[0].Text, 0
		lines[i] = nil
		for _, match := range keyword.FindAllStringIndex(text, -1) {
			lines[i], end = lines[i].Add(widget.Plain, text[end:match[0]]).Add(getClientStyle(step.Client), text[match[0]:match[1]]), match[1]
		}
		lines[i] = lines[i].Add(widget.Plain, text[end:])
	}
	return lines
}

func getOutcomeStyle(step *result.TraceStep) canvas.Style {
	switch {
	case step.Kind == result.BlockedStep || step.Kind == result.ErrorStep || step.Kind == result.FaultStep:
		return widget.Warning
	case step.IsViolation:
		return widget.Failure
	}
	return widget.Strong
}

// formatStepText returns a step's statement and result in 1 to maxRows rows, of at least 2.
// It cuts the middle of a long statement, because its end has the conditions and the locking clause.
func formatStepText(step *result.TraceStep, width, maxRows int) widget.Page {
	var outcome widget.Page
	if text := step.GetOutcome(); text != "" {
		text = ansi.Truncate(format.CollapseWhitespace(canvas.StripControls(text)), maxRows*width, "") // wrapping is slow
		outcome = limitRows(canvas.Wrap(getOutcomeStyle(step), "→ "+text, width), width, max(1, maxRows/2))
	}
	words := strings.Fields(canvas.StripControls(step.Statement))
	for budget := maxRows * width; ; budget -= 2 {
		lines := wrapStatement(step, joinWithin(words, budget), width)
		if last := len(lines) - 1; last >= 0 && len(outcome) == 1 && lines[last].GetWidth()+1+outcome[0].GetWidth() <= width {
			lines[last] = append(lines[last].Add(widget.Plain, " "), outcome[0]...)
		} else {
			lines = append(lines, outcome...)
		}
		if len(lines) <= maxRows || budget <= 0 {
			return append(limitRows(lines, width, maxRows), make(widget.Page, max(0, 1-len(lines)))...)
		}
	}
}

// joinWithin joins words in about width columns, with an ellipsis in place of those in the middle that do not fit.
func joinWithin(words []string, width int) string {
	headCount, tailCount, headWidth, tailWidth := 0, 0, 0, 0
	for headCount+tailCount < len(words) {
		if headWidth <= tailWidth {
			if headWidth += canvas.MeasureWidth(words[headCount]) + 1; headWidth+tailWidth > width+1 {
				break
			}
			headCount++
		} else {
			if tailWidth += canvas.MeasureWidth(words[len(words)-1-tailCount]) + 1; headWidth+tailWidth > width+1 {
				break
			}
			tailCount++
		}
	}
	switch {
	case headCount+tailCount == len(words):
		return strings.Join(words, " ")
	case headCount == 0:
		return ansi.TruncateWc(words[0], max(width, 1), canvas.Ellipsis)
	}
	return strings.Join(slices.Concat(words[:headCount], []string{canvas.Ellipsis}, words[len(words)-tailCount:]), " ")
}

// limitRows cuts lines to maxRows, and ends them with an ellipsis if that removes any.
func limitRows(lines widget.Page, width, maxRows int) widget.Page {
	if len(lines) <= maxRows {
		return lines
	}
	return append(lines[:maxRows-1:maxRows-1], truncateLine(lines[maxRows-1], width))
}

// truncateLine ends line with an ellipsis, within width.
func truncateLine(line canvas.Line, width int) (truncated canvas.Line) {
	for _, span := range line {
		text := ansi.TruncateWc(span.Text, max(0, width-1-truncated.GetWidth()), "")
		if truncated = truncated.Add(span.Style, text); text != span.Text {
			break
		}
	}
	return truncated.Add(widget.Muted, canvas.Ellipsis)
}

func restyleLine(line canvas.Line, style canvas.Style) (restyled canvas.Line) {
	for _, span := range line {
		restyled = restyled.Add(style, span.Text)
	}
	return restyled
}

// formatLockCell returns the holders' letters and what is left of the lease.
func formatLockCell(step *result.TraceStep) (line canvas.Line) {
	const gaugeWidth = 5
	if step.IsLeaseExpired() {
		return canvas.StyleText(widget.Warning, "expired")
	}
	for _, holder := range step.Holders {
		line = line.Add(getClientStyle(holder), result.GetClientName(holder))
	}
	if step.Lease == nil {
		return line
	}
	return append(line.Add(widget.Plain, " "), formatLeaseGauge(step, gaugeWidth)...)
}

func formatLeaseGauge(step *result.TraceStep, width int) canvas.Line {
	filled, style := min(int(math.Ceil(*step.Lease*float64(width))), width), widget.Plain
	if len(step.Holders) > 0 {
		style = getClientStyle(step.Holders[0])
	}
	return canvas.StyleText(style, widget.RepeatGlyph("━", filled)).Add(widget.Border, widget.RepeatGlyph("─", width-max(filled, 0)))
}

// formatLockState says who holds a lock and who waits, after a gauge of the lease.
func formatLockState(step *result.TraceStep) canvas.Line {
	const gaugeWidth = 8
	text, style := step.DescribeLock(), widget.Plain
	if step.IsLeaseExpired() {
		style = widget.Warning
	}
	switch {
	case text == "":
		return nil
	case step.Lease == nil:
		return canvas.StyleText(style, text)
	}
	return formatLeaseGauge(step, gaugeWidth).Add(style, " "+text)
}

// formatOffendingRows returns the rows that broke an invariant as a table, in at most maxRows rows with its headings.
func formatOffendingRows(trace *result.Trace, maxRows int) widget.Page {
	const headingRows, maxCellWidth = 2, 40
	if len(trace.Rows) == 0 {
		return nil
	}
	rows, title := trace.Rows[:min(len(trace.Rows), max(1, maxRows-headingRows))], canvas.StyleText(widget.Failure, "✗ rows that break the invariant")
	if hiddenCount := len(trace.Rows) - len(rows); hiddenCount > 0 {
		title = title.Add(widget.Muted, fmt.Sprintf("  enter shows %d more", hiddenCount))
	}
	lines, x := make(widget.Page, 1+len(rows)), 2
	for column, name := range trace.Columns {
		lines[0] = lines[0].Pad(x).Add(widget.Muted, name)
		for i, row := range rows {
			if column < len(row) {
				lines[i+1] = lines[i+1].Pad(x).Add(widget.Strong, ansi.Truncate(canvas.StripControls(row[column]), maxCellWidth, canvas.Ellipsis))
			}
		}
		for _, line := range lines {
			x = max(x, line.GetWidth()+2)
		}
	}
	return append(widget.Page{title}, lines...)
}
