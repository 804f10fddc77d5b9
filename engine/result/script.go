package result

import (
	"cmp"
	"fmt"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// MaxFindings is the number of findings that an audit keeps.
const MaxFindings = 8

// FindingKind is what was false in a script.
type FindingKind string

// The values of FindingKind.
const (
	InvariantFinding FindingKind = "invariant"
	AssertionFinding FindingKind = "assert"
)

// Finding is the first evidence that an invariant or an \assert of a script was false. Its texts are single lines.
type Finding struct {
	Kind FindingKind `json:"kind"`
	Line int         `json:"line"`
	Text string      `json:"text"`
	// Rows are the first of RowCount offending rows. An assertion has one: the values of its variables.
	Columns  []string   `json:"columns"`
	Rows     [][]string `json:"rows"`
	RowCount int64      `json:"row_count"`
}

// HasSameSource reports whether both findings are of one invariant or assertion.
func (f Finding) HasSameSource(other Finding) bool {
	return f.Kind == other.Kind && f.Line == other.Line
}

// String says what was false.
func (f Finding) String() string {
	if f.Kind == AssertionFinding {
		return fmt.Sprintf(`\assert %s failed`, f.Text)
	}
	return fmt.Sprintf(`"%s" is false`, f.Text)
}

// FormatRow spells one of Rows as name=value pairs.
func (f Finding) FormatRow(row []string) string {
	var pairs []string
	for i := range min(len(row), len(f.Columns)) {
		pairs = append(pairs, f.Columns[i]+"="+row[i])
	}
	return strings.Join(pairs, ", ")
}

// DescribeEvidence returns the first offending row, and how many others there are.
func (f Finding) DescribeEvidence() string {
	if len(f.Rows) == 0 || len(f.Columns) == 0 {
		return "no values"
	}
	if f.RowCount > 1 {
		return fmt.Sprintf("%s, the first of %d rows", f.FormatRow(f.Rows[0]), f.RowCount)
	}
	return f.FormatRow(f.Rows[0])
}

// Statement is what was measured for one statement of a script, or one \lock or \work.
type Statement struct {
	Line  int           `json:"line"`
	Text  string        `json:"text"`
	Calls int64         `json:"calls"`
	Mean  format.Millis `json:"mean_ms"`
	P95   format.Millis `json:"p95_ms"`
	// TimeShare is its part of the time of all statements.
	TimeShare format.NullFloat `json:"time_share"`
	// Errors counts those that were retried too. LastError is the server's message for the latest that was not.
	Errors    Failures `json:"errors"`
	LastError string   `json:"last_error,omitempty"`
}

// DescribeErrors lists the errors by kind, as in "3 deadlock, 1 lock_timeout". It is empty if there are none.
func (s Statement) DescribeErrors() string {
	var parts []string
	for cause, count := range s.Errors {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, getFailureName(cause)))
		}
	}
	return strings.Join(parts, ", ")
}

// FindStrategy returns the strategy that produced the result, or nil if it is unknown.
func (r *Result) FindStrategy() *strategies.Strategy {
	strategy, _ := config.FindWorkloadStrategy(r.Params.Workload, r.Strategy)
	return strategy
}

// CompareTimeShares orders statements by the time that they took in all.
func CompareTimeShares(a, b Statement) int { return cmp.Compare(a.TimeShare, b.TimeShare) }
