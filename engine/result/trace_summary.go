package result

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/format"
)

// HasSteps reports whether there is anything to show. The trace may be nil.
func (t *Trace) HasSteps() bool { return t != nil && len(t.Steps) > 0 }

// DescribeFinding returns Finding. An invariant's text says what should be true, so it gets a prefix.
func (t *Trace) DescribeFinding() string {
	if len(t.Rows) > 0 {
		return "invariant broken: " + t.Finding
	}
	return t.Finding
}

// CountClients returns the number of columns that the trace needs.
func (t *Trace) CountClients() (count int) {
	for _, step := range t.Steps {
		count = max(count, step.Client+1)
	}
	return count
}

// FormatClient returns the heading of the column of the client at index.
func (t *Trace) FormatClient(index int) string {
	if index < len(t.Clients) {
		return GetClientName(index) + ": " + t.Clients[index]
	}
	return "client " + GetClientName(index)
}

// IsScript reports whether the steps come from a script. Their Values are then the variables of each step's client.
func (t *Trace) IsScript() bool {
	return slices.ContainsFunc(t.Steps, func(s TraceStep) bool { return s.Line > 0 })
}

// ListChangingValues names the stored values that differ between two steps.
func (t *Trace) ListChangingValues() (names []string) {
	if len(t.Steps) == 0 || t.IsScript() {
		return nil
	}
	for _, last := range t.Steps[len(t.Steps)-1].Values {
		if slices.ContainsFunc(t.Steps, func(s TraceStep) bool { return s.GetValue(last.Name) != last.Value }) {
			names = append(names, last.Name)
		}
	}
	return names
}

// GetValue returns the value with this name, or an empty string.
func (s *TraceStep) GetValue(name string) string {
	if index := slices.IndexFunc(s.Values, func(v NamedValue) bool { return v.Name == name }); index >= 0 {
		return s.Values[index].Value
	}
	return ""
}

// GetMark returns the prefix of the statement of a fault, or of one that was sent in an earlier step.
func (s *TraceStep) GetMark() string {
	return map[StepKind]string{FaultStep: "◆ ", ResumedStep: "… "}[s.Kind]
}

// GetOutcome returns the step's result, or for a blocked step without one, that it waits.
func (s *TraceStep) GetOutcome() string {
	if s.Kind == BlockedStep && s.Result == "" {
		return "waits"
	}
	return s.Result
}

// IsLeaseExpired reports whether the holder's lease has run out.
func (s *TraceStep) IsLeaseExpired() bool { return s.Lease != nil && *s.Lease <= 0 }

// DescribeLock says who holds a lock and who waits after the step, such as "A holds, lease 40%; B waits".
func (s *TraceStep) DescribeLock() string {
	var holding, parts []string
	if len(s.Holders) > 0 {
		holding = append(holding, formatClientsWithVerb(s.Holders, "hold"))
	}
	if s.IsLeaseExpired() {
		holding = append(holding, "lease expired")
	} else if s.Lease != nil {
		holding = append(holding, fmt.Sprintf("lease %.0f%%", max(1, 100**s.Lease)))
	}
	if len(holding) > 0 {
		parts = append(parts, strings.Join(holding, ", "))
	}
	if len(s.Waiters) > 0 {
		parts = append(parts, formatClientsWithVerb(s.Waiters, "wait"))
	}
	return strings.Join(parts, "; ")
}

func formatClientsWithVerb(clients []int, verb string) string {
	names := make([]string, len(clients))
	for i, client := range clients {
		names[i] = GetClientName(client)
	}
	if len(clients) == 1 {
		verb += "s"
	}
	return format.JoinWords(names, "and") + " " + verb
}
