package metrics

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// The limits of a result's statements, which every sample of a recording may hold.
const (
	maxStatements      = 100
	maxStatementLength = 300
)

// StatementID identifies a statement of a script. Index is its index in the lane, and negative for a command.
type StatementID struct{ Line, Index int }

// StatementStats accumulates the calls of one statement.
type StatementStats struct {
	id        StatementID
	text      string
	latency   histogram
	errors    result.Failures
	lastError string
}

// GetStatement returns the stats of a statement, which it creates for the first call.
// The live window has none, since it would merge a histogram for each statement and slice.
func (s *Stats) GetStatement(id StatementID, text string) *StatementStats {
	stats := s.statements[id]
	if stats == nil {
		if s.statements == nil {
			s.statements = map[StatementID]*StatementStats{}
		}
		stats = &StatementStats{id: id, text: format.ToSingleLine(text, maxStatementLength), latency: histogram{digits: coarseDigits}}
		s.statements[id] = stats
	}
	return stats
}

// RecordCall counts a call, failed or not.
func (s *StatementStats) RecordCall(elapsed time.Duration) { s.latency.record(elapsed) }

// RecordError counts a call's failure. message is the server's, or empty.
func (s *StatementStats) RecordError(cause strategies.Failure, message string) {
	if s.errors[cause]++; message != "" {
		s.lastError = message
	}
}

// summarizeStatements returns, in the script's order, the statements that took the most time.
func (s *Stats) summarizeStatements() (statements []result.Statement) {
	all := slices.SortedFunc(maps.Values(s.statements), func(a, b *StatementStats) int { return cmp.Compare(b.latency.sum, a.latency.sum) })
	var totalTime float64
	for _, stats := range all {
		totalTime += stats.latency.sum
	}
	all = all[:min(len(all), maxStatements)]
	slices.SortFunc(all, func(a, b *StatementStats) int { return cmp.Or(a.id.Line-b.id.Line, a.id.Index-b.id.Index) })
	for _, stats := range all {
		latency := &stats.latency
		statements = append(statements, result.Statement{
			Line: stats.id.Line, Text: stats.text, Calls: latency.count, Mean: format.ComputeMeanMillis(int64(latency.sum), latency.count),
			P95: latency.summarize().P95, TimeShare: format.NullFloat(latency.sum / totalTime),
			Errors: stats.errors, LastError: format.ToSingleLine(stats.lastError, maxStatementLength),
		})
	}
	return statements
}
