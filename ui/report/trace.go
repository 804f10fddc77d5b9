package report

import (
	"strconv"
	"strings"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

// numberedStep is a row of a trace's table.
type numberedStep struct {
	*result.TraceStep
	number int
}

// writeTrace writes what the stepper shows, as one table with a column for each client.
func (b *reportBuilder) writeTrace(trace *result.Trace, style textStyle) {
	mark := "✗"
	if style != styleError {
		mark = "!"
	}
	b.renderer.writeList([]span{newSpan(style, mark+" "+trace.DescribeFinding())})
	b.renderer.writeParagraph(newSpan(stylePlain, trace.Explanation))

	steps := make([]numberedStep, len(trace.Steps))
	for i := range steps {
		steps[i] = numberedStep{&trace.Steps[i], i + 1}
	}
	fields := []field[numberedStep]{{column{title: "#"}, func(s numberedStep) span {
		if s.IsViolation {
			return newSpan(style, mark+" "+strconv.Itoa(s.number))
		}
		return newSpan(styleMuted, strconv.Itoa(s.number))
	}}}
	for client := range trace.CountClients() {
		fields = append(fields, field[numberedStep]{column{title: trace.FormatClient(client), isText: true, isCode: true}, func(s numberedStep) span {
			if s.Client != client {
				return span{}
			}
			return newSpan(getStepStyle(s.TraceStep, style), formatStep(s.TraceStep))
		}})
	}
	stepTable := buildTable(steps, append(fields, b.listStateFields(trace)...)...)
	stepTable.class = "trace"
	b.renderer.writeTables(stepTable)
	b.renderer.writeTables(buildOffendingRows(trace))
}

func (b *reportBuilder) listStateFields(trace *result.Trace) []field[numberedStep] {
	fields := []field[numberedStep]{
		{column{title: "line"}, func(s numberedStep) span { return newSpan(styleMuted, formatNonZero(int64(s.Line))) }},
		{column{title: "lock", isText: true}, func(s numberedStep) span {
			if b.detailed {
				return newSpan(styleMuted, s.DescribeLock())
			}
			return newSpan(styleMuted, abbreviateLock(s.TraceStep))
		}},
	}
	for _, name := range trace.ListChangingValues() {
		fields = append(fields, field[numberedStep]{column{title: name}, func(s numberedStep) span { return newSpan(stylePlain, s.GetValue(name)) }})
	}
	if trace.IsScript() && b.detailed {
		fields = append(fields, field[numberedStep]{column{title: "variables", isText: true}, func(s numberedStep) span {
			pairs := make([]string, len(s.Values))
			for i, value := range s.Values {
				pairs[i] = value.Name + "=" + value.Value
			}
			return newSpan(styleMuted, strings.Join(pairs, " "))
		}})
	}
	return fields
}

// abbreviateLock returns the holders' letters, or that the lease has expired.
func abbreviateLock(step *result.TraceStep) (text string) {
	if step.IsLeaseExpired() {
		return "expired"
	}
	for _, holder := range step.Holders {
		text += result.GetClientName(holder)
	}
	return text
}

func getStepStyle(step *result.TraceStep, violationStyle textStyle) textStyle {
	switch {
	case step.IsViolation:
		return violationStyle
	case step.Kind == result.BlockedStep || step.Kind == result.ErrorStep || step.Kind == result.FaultStep:
		return styleWarning
	}
	return stylePlain
}

// formatStep returns a step's statement and result on one line.
func formatStep(step *result.TraceStep) string {
	return joinNonEmpty(" → ", format.CollapseWhitespace(step.GetMark()+step.Statement), format.CollapseWhitespace(step.GetOutcome()))
}

// formatTraceLine returns a trace's steps on one line, or nothing for nil.
func formatTraceLine(trace *result.Trace) string {
	if trace == nil {
		return ""
	}
	steps := make([]string, len(trace.Steps))
	for i := range steps {
		steps[i] = result.GetClientName(trace.Steps[i].Client) + ": " + formatStep(&trace.Steps[i])
	}
	return strings.Join(steps, " | ")
}

func buildOffendingRows(trace *result.Trace) table {
	rows := table{caption: "Rows that break the invariant"}
	for _, name := range trace.Columns {
		rows.columns = append(rows.columns, column{title: name, isText: true})
	}
	for _, values := range trace.Rows {
		row := make([]span, len(trace.Columns))
		for i := range min(len(row), len(values)) {
			row[i] = newSpan(stylePlain, values[i])
		}
		rows.rows = append(rows.rows, row)
	}
	return rows
}
