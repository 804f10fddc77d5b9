package panel

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// SQLView shows what was false in the focused lane of a script, and where its statements spend their time.
type SQLView struct{}

// GetTitle implements View.
func (SQLView) GetTitle() string { return "SQL" }

// Draw implements View.
func (SQLView) Draw(s *State, area canvas.Canvas, scroll *int) {
	drawLanePage(s, area, scroll, "Statements", "over "+s.GetLane().Total.Measured.String(), formatSQLPage)
}

// AdaptToWorkload gives a script the SQL view in place of the forecast, which needs the simulator, and several items their view.
func (v *Views) AdaptToWorkload(s *State) {
	v.adaptToItems(s)
	unavailable, replacement := View(SQLView{}), View(&v.Forecast)
	if s.GetTerms().IsUserDefined {
		unavailable, replacement = replacement, unavailable
	}
	if index := slices.Index(v.All, unavailable); index >= 0 {
		if v.All[index] = replacement; v.Current == unavailable {
			v.ShowView(&v.Graphs)
		}
	}
}

func formatSQLPage(s *State, width int) widget.Page {
	lane := s.GetLane()
	r := &lane.Total
	if len(r.Statements) == 0 {
		return canvas.Wrap(widget.Plain, "No statement has ended yet.", width)
	}
	var messages widget.Page
	for _, statement := range r.Statements {
		if statement.LastError != "" {
			messages = append(messages, canvas.Wrap(widget.Warning, fmt.Sprintf("line %d: %s", statement.Line, statement.LastError), width)...)
		}
	}
	return widget.JoinPages(formatStatementTable(r.Statements, widget.GetLaneStyle(lane.Slot), width), formatEvidence(r.Audit.Findings, width), messages)
}

// formatStatementTable has a bar for each statement's share of the time, and a row for its errors below it.
func formatStatementTable(statements []result.Statement, style canvas.Style, width int) widget.Page {
	const lineWidth, figuresWidth = 5, 22
	gaugeWidth := min(max(width/6, 13), 24)
	textWidth := max(8, width-lineWidth-figuresWidth-gaugeWidth)
	formatRow := func(line string, textStyle, figureStyle canvas.Style, text, calls, mean, p95 string) canvas.Line {
		row := canvas.StyleText(widget.Muted, fmt.Sprintf("%*s ", lineWidth-1, line)).Add(textStyle, ansi.Truncate(text, textWidth, canvas.Ellipsis))
		return row.Pad(lineWidth+textWidth).Add(figureStyle, fmt.Sprintf("%7s%7s%7s ", calls, mean, p95))
	}
	rows := widget.Page{append(formatRow("line", widget.Muted, widget.Muted, "statement", "calls", "mean", "p95"), widget.FormatField("time", "", gaugeWidth)...)}
	slowest := slices.MaxFunc(statements, result.CompareTimeShares)
	for _, statement := range statements {
		textStyle := widget.Plain
		if statement == slowest {
			textStyle = widget.Strong
		}
		row := formatRow(strconv.Itoa(statement.Line), textStyle, textStyle, statement.Text, formatCallCount(statement.Calls), statement.Mean.String(), statement.P95.String())
		share := float64(statement.TimeShare)
		rows = append(rows, append(row, widget.FormatGauge("", 0, share, style, fmt.Sprintf("%.0f%%", 100*share), gaugeWidth)...))
		if errors := statement.DescribeErrors(); errors != "" {
			rows = append(rows, canvas.Line(nil).Pad(lineWidth).Add(widget.Failure, "✗ "+formatCause(errors)))
		}
	}
	return rows
}

func formatCallCount(calls int64) string {
	if calls < 100_000 {
		return strconv.FormatInt(calls, 10)
	}
	return formatShortNumber(float64(calls))
}

// formatEvidence lists each false invariant and assertion, with its offending rows.
func formatEvidence(findings []result.Finding, width int) (lines widget.Page) {
	const indent = 2
	for _, finding := range findings {
		lines = append(lines, canvas.Wrap(widget.Failure, fmt.Sprintf("✗ line %d: %s", finding.Line, finding), width)...)
		for _, row := range finding.Rows {
			lines = append(lines, widget.WrapLabelled(nil, indent, finding.FormatRow(row), width)...)
		}
		if omitted := finding.RowCount - int64(len(finding.Rows)); omitted > 0 {
			lines = append(lines, canvas.Line(nil).Pad(indent).Add(widget.Muted, "and "+format.Count(omitted, "more row")))
		}
	}
	return lines
}
