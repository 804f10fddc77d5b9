package script

import (
	"fmt"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
)

// The limits of a finding, which every sample of a recording may hold.
const (
	maxTextLength  = 200
	maxColumns     = 8
	maxValueLength = 40
)

// NewFalseInvariantError reports an invariant that is false before any request.
func NewFalseInvariantError(violation *sqlscript.Violation) error {
	return violation.Invariant.WrapError(fmt.Errorf("the invariant is already false after the set-up: %s", NewInvariantFinding(violation).DescribeEvidence()))
}

// NewInvariantFinding makes a violation's text and first rows fit for display.
func NewInvariantFinding(violation *sqlscript.Violation) result.Finding {
	finding := result.Finding{Kind: result.InvariantFinding, Line: violation.Invariant.Line, Text: format.ToSingleLine(violation.Invariant.Text, maxTextLength)}
	if violation.Assertion != nil {
		values := newAssertionFinding(violation.Assertion)
		finding.Columns, finding.Rows, finding.RowCount = values.Columns, values.Rows, values.RowCount
		return finding
	}
	finding.RowCount = violation.RowCount
	for _, column := range violation.Columns[:min(len(violation.Columns), maxColumns)] {
		finding.Columns = append(finding.Columns, format.ToSingleLine(column, maxValueLength))
	}
	for _, row := range violation.Rows {
		var texts []string
		for _, value := range row[:min(len(row), maxColumns)] {
			texts = append(texts, format.ToSingleLine(value.String(), maxValueLength))
		}
		finding.Rows = append(finding.Rows, texts)
	}
	return finding
}

// newAssertionFinding has one row: the values of the expression's variables.
func newAssertionFinding(assertion *sqlscript.Assertion) result.Finding {
	finding := result.Finding{
		Kind: result.AssertionFinding, Line: assertion.Line, Text: format.ToSingleLine(assertion.Text, maxTextLength), Rows: [][]string{nil}, RowCount: 1,
	}
	for _, variable := range assertion.Variables[:min(len(assertion.Variables), maxColumns)] {
		finding.Columns = append(finding.Columns, format.ToSingleLine(variable.Name, maxValueLength))
		finding.Rows[0] = append(finding.Rows[0], format.ToSingleLine(variable.Value.String(), maxValueLength))
	}
	return finding
}
