package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// writeScriptDetails writes the evidence of each violation, and each lane's statements. Of several results of a
// lane, as in a sweep, it takes the last violated one, and the statements of the last.
func (b *reportBuilder) writeScriptDetails() {
	for _, r := range b.listLatestResults(func(r *result.Result) bool { return len(r.Audit.Findings) > 0 }) {
		b.renderer.writeHeading("What was false in " + b.formatResultName(r))
		for _, finding := range r.Audit.Findings {
			b.renderer.writeParagraph(newSpan(styleError, fmt.Sprintf("✗ line %d: %s", finding.Line, finding)))
			b.renderer.writeTables(buildEvidenceTable(finding))
		}
	}
	for _, r := range b.listLatestResults(func(r *result.Result) bool { return len(r.Statements) > 0 }) {
		b.renderer.writeHeading("The statements of " + b.formatResultName(r))
		b.renderer.writeTables(b.buildStatementTable(r.Statements))
		if !b.detailed {
			b.renderer.writeList(listStatementErrors(r.Statements))
		}
	}
}

// listLatestResults returns each lane's last result that matches.
func (b *reportBuilder) listLatestResults(matches func(*result.Result) bool) (latest []*result.Result) {
	for _, r := range b.listResults() {
		if !matches(r) {
			continue
		}
		if i := slices.IndexFunc(latest, func(seen *result.Result) bool { return seen.Label == r.Label }); i >= 0 {
			latest[i] = r
		} else {
			latest = append(latest, r)
		}
	}
	return latest
}

// formatResultName adds the cell's settings to the lane's name, in a sweep.
func (b *reportBuilder) formatResultName(r *result.Result) string {
	name := formatLaneName(r).text
	if b.Sweep != nil {
		var cell []config.Setting
		for _, axis := range b.Sweep.Axes {
			cell = append(cell, config.Setting{Param: axis.Param, Value: axis.Param.Get(&r.Params)})
		}
		name += ", at " + search.FormatSettings(cell)
	}
	return name
}

func buildEvidenceTable(finding result.Finding) table {
	var fields []field[[]string]
	for i, name := range finding.Columns {
		fields = append(fields, newTextField(name, func(row []string) string { return strings.Join(row[min(i, len(row)):min(i+1, len(row))], "") }))
	}
	t := buildTable(finding.Rows, fields...)
	if finding.RowCount > int64(len(finding.Rows)) {
		t.caption = fmt.Sprintf("The first %d of %d rows", len(finding.Rows), finding.RowCount)
	}
	return t
}

// buildStatementTable fits a terminal unless the report is detailed: it then shortens the texts, and only counts the errors.
func (b *reportBuilder) buildStatementTable(statements []result.Statement) table {
	const figuresWidth = 46
	textLength, errorField := max(b.Width, 80)-figuresWidth, newNumberField("errors", 0, func(s result.Statement) string { return formatNonZero(s.Errors.GetTotal()) })
	if b.detailed {
		textLength, errorField = 1000, newTextField("errors", result.Statement.DescribeErrors)
	}
	slowest := slices.MaxFunc(statements, result.CompareTimeShares)
	return buildTable(statements,
		newNumberField("line", 0, func(s result.Statement) string { return strconv.Itoa(s.Line) }),
		field[result.Statement]{column{title: "statement", isText: true, isCode: true}, func(s result.Statement) span {
			if s == slowest {
				return newSpan(styleStrong, format.ToSingleLine(s.Text, textLength))
			}
			return newSpan(stylePlain, format.ToSingleLine(s.Text, textLength))
		}},
		newNumberField("calls", 0, func(s result.Statement) string { return strconv.FormatInt(s.Calls, 10) }),
		newNumberField("mean", 0, func(s result.Statement) string { return s.Mean.String() }),
		newNumberField("p95", 0, func(s result.Statement) string { return s.P95.String() }),
		newNumberField("time", 1, func(s result.Statement) string { return fmt.Sprintf("%.0f%%", 100*float64(s.TimeShare)) }),
		errorField,
	)
}

func listStatementErrors(statements []result.Statement) (items []span) {
	for _, statement := range statements {
		if errors := statement.DescribeErrors(); errors != "" {
			items = append(items, newSpan(stylePlain, fmt.Sprintf("· line %d: %s", statement.Line, errors)))
		}
	}
	return items
}

// addScriptDetails puts a result's findings and statements in a cell each, so that a row stays a result.
func (r *csvRow) addScriptDetails(laneResult *result.Result) {
	var findings, statements []string
	for _, finding := range laneResult.Audit.Findings {
		findings = append(findings, fmt.Sprintf("line %d: %s (%s)", finding.Line, finding, finding.DescribeEvidence()))
	}
	for _, s := range laneResult.Statements {
		figures := fmt.Sprintf("line %d: calls=%d mean_ms=%.3f p95_ms=%.3f", s.Line, s.Calls, float64(s.Mean), float64(s.P95))
		statements = append(statements, joinNonEmpty(" errors=", figures, s.DescribeErrors()))
	}
	r.addText("findings", strings.Join(findings, "; "))
	r.addText("statements", strings.Join(statements, "; "))
}
