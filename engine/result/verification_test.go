package result

import (
	"slices"
	"strings"
	"testing"
)

// buildVerification returns one lane. Each of outcomes is a verdict's initial, then d for a deadlock or s for a serialization failure.
func buildVerification(database string, columns []string, outcomes string) *Verification {
	v := &Verification{}
	for i, outcome := range strings.Fields(outcomes) {
		cell := VerifyCell{
			Label: "lane", Database: database, Column: columns[i], Fault: columns[i], IsRequired: i == 0,
			Verdict:  map[byte]VerifyVerdict{'h': VerifyHolds, 'v': VerifyViolated, 'u': VerifyUnknown}[outcome[0]],
			Deadlock: strings.Contains(outcome, "d"), SerializationFailure: strings.Contains(outcome, "s"),
		}
		if columns[0] != NoFault {
			cell.Isolation, cell.Fault = cell.Column, NoFault
		}
		if cell.Verdict == VerifyViolated {
			cell.Counterexample = &Trace{Finding: "broken", Effect: map[bool]string{true: "strands tickets", false: "oversells"}[cell.Fault == "crash"]}
		}
		v.Results = append(v.Results, cell)
	}
	return v
}

var (
	faultColumns     = []string{NoFault, "stall", "crash", "lose-key", "drop-message"}
	isolationColumns = []string{"read-committed", "repeatable-read", "serializable"}
)

func TestAdviceFollowsTheCells(t *testing.T) {
	for _, test := range []struct {
		database           string
		columns            []string
		outcomes, expected string
	}{
		{"postgres", isolationColumns, "v v hs", "holds at serializable only; retry on 40001"},
		{"postgres", isolationColumns, "vd hs hs", "holds at repeatable-read and serializable only; retry on 40001"},
		{"postgres", isolationColumns, "hd hd hds", "holds at every isolation level; retry on 40001 at serializable, and on a deadlock (40P01)"},
		{"mysql", isolationColumns, "v v hd", "holds at serializable only; retry on a deadlock (1213)"},
		{"mysql", isolationColumns, "v v v", "violated at every isolation level; change the transaction"},
		{"mysql", isolationColumns, "v u h", "holds at serializable; violated at read-committed; unknown at repeatable-read"},
		{"mysql", isolationColumns, "h", "holds at read-committed"},
		{"mysql", isolationColumns, "v", "violated at read-committed"},
		{"mysql", faultColumns, "h h h h h", "holds under every fault"},
		{"mysql", faultColumns, "h h", "holds with no fault, and with a stall"},
		{"mysql", faultColumns, "h", "holds with no fault"},
		{"mysql", faultColumns, "v v v v v", "oversells even with no fault; do not use it"},
		{"mysql", faultColumns, "h v v v u", "holds with no fault; a stall or a lost key oversells; a crash strands tickets; unknown with a lost message"},
		{"mysql", faultColumns, "u u", "unknown with no fault or a stall"},
	} {
		if actual := buildVerification(test.database, test.columns, test.outcomes).ListLanes()[0].FormatAdvice(); actual != test.expected {
			t.Errorf("%s: the advice is %q, expected %q", test.outcomes, actual, test.expected)
		}
	}
}

func TestOnlyRequiredCellsAreUnmet(t *testing.T) {
	for outcomes, expected := range map[string][]int{"h vd u": {0, 0}, "hd h h": {0, 1}, "u h h": {1, 1}, "v h h": {1, 1}} {
		v := buildVerification("mysql", isolationColumns, outcomes)
		if actual := []int{len(v.ListUnmet(false)), len(v.ListUnmet(true))}; !slices.Equal(actual, expected) {
			t.Errorf("%s: %v cells are unmet without and with forbidDeadlocks, expected %v", outcomes, actual, expected)
		}
	}
}
