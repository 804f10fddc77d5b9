package uitest

import (
	"strings"

	"lockscope/engine/result"
)

// HostileText has markup, a formula and terminal commands, all of which must stay text.
const HostileText = "=<script>|**\x1b[2J\x1b]0;title\a\u202e"

// NewScriptTrace returns a counterexample of three clients, with a wait, a long statement and offending rows.
func NewScriptTrace() *result.Trace {
	variables := []result.NamedValue{{Name: "payer", Value: "1"}, {Name: "balance", Value: "1000"}}
	longSelect := "SELECT id,\n  " + strings.Repeat("COALESCE(balance, 0) AS amount, ", 20) + "owner FROM account WHERE id = 1"
	return &result.Trace{
		Finding: "the total balance is constant", Explanation: "A and B read the same balance, and B overwrote A's update.",
		Columns: []string{"total", "note"}, Rows: [][]string{{"2010", HostileText}},
		Steps: []result.TraceStep{
			{Client: 0, Kind: result.StatementStep, Line: 15, Statement: "BEGIN"},
			{Client: 0, Kind: result.StatementStep, Line: 16, Statement: "SELECT balance FROM account WHERE id = 1", Result: "1000", Values: variables},
			{Client: 1, Kind: result.StatementStep, Line: 16, Statement: "SELECT balance FROM account WHERE id = 1", Result: "1000", Values: variables},
			{Client: 2, Kind: result.StatementStep, Line: 30, Statement: longSelect, Result: "구매자 " + HostileText},
			{Client: 0, Kind: result.StatementStep, Line: 18, Statement: "UPDATE account SET balance = 1000 - 10 WHERE id = 1", Result: "1 row"},
			{Client: 1, Kind: result.BlockedStep, Line: 18, Statement: "UPDATE account SET balance = 1000 - 10 WHERE id = 1", Holders: []int{0}, Waiters: []int{1}},
			{Client: 0, Kind: result.StatementStep, Line: 20, Statement: "COMMIT"},
			{Client: 1, Kind: result.ResumedStep, Line: 18, Statement: "UPDATE account SET balance = 1000 - 10 WHERE id = 1", Result: "1 row", IsViolation: true},
			{Client: 1, Kind: result.StatementStep, Line: 20, Statement: "COMMIT"},
		},
	}
}

// NewScriptVerification returns a matrix of isolation levels with every verdict, a counterexample and a deadlock.
func NewScriptVerification() result.Verification {
	v := result.Verification{Version: result.VerificationVersion, Backend: "local", Bounds: result.VerifyBounds{Clients: 3, Values: 2}}
	for _, label := range []string{"unguarded", HostileText} {
		for _, level := range []string{"read-committed", "repeatable-read", "serializable"} {
			v.Results = append(v.Results, result.VerifyCell{
				Strategy: label, Label: label, Database: "postgres", Isolation: level, Column: level, Fault: result.NoFault,
				IsRequired: level == "read-committed", Verdict: result.VerifyHolds, Schedules: 1200,
			})
		}
	}
	deadlock := &result.Trace{Finding: "deadlock", Explanation: "Each waits for the other.", Steps: NewScriptTrace().Steps[4:6]}
	v.Results[0].Verdict, v.Results[0].Counterexample = result.VerifyViolated, NewScriptTrace()
	v.Results[1].SerializationFailure, v.Results[2].SerializationFailure = true, true
	for _, i := range []int{0, 3} {
		v.Results[i].Deadlock, v.Results[i].DeadlockTrace = true, deadlock
	}
	v.Results[5].Verdict, v.Results[5].Reason = result.VerifyUnknown, "the budget ran out after 1200 schedules"
	return v
}
