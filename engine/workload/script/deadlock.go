package script

import (
	"slices"
	"strings"

	"lockscope/engine/backend"
)

// sentStatement is a statement as one session sent it.
type sentStatement struct {
	sessionID int64
	line      int
	sql       string
}

// statementHistory holds a client's latest statements, newest first. When a deadlock's victim gets its error,
// the other transaction may be a few statements further.
type statementHistory [3]sentStatement

func (h *statementHistory) add(statement sentStatement) {
	copy(h[1:], h[:])
	h[0] = statement
}

// maxLoggedDeadlocks covers those that occur while the server's report of one is read.
const maxLoggedDeadlocks = 8

// deadlockLog finds the script's lines for the statements in a server's report. The text alone would not
// do, because two lines can send the same text.
type deadlockLog struct {
	// suspects has the statements around each recent deadlock, newest first.
	suspects      [][]sentStatement
	hasUnreported bool
}

func (l *deadlockLog) record(victim *client, clients []*client) {
	suspects := []sentStatement{victim.history[0]}
	for age := range victim.history {
		for _, c := range clients {
			if c != victim && c.history[age].line > 0 && (c.session != nil || len(clients) <= maxIdleSuspects) {
				suspects = append(suspects, c.history[age])
			}
		}
	}
	l.suspects, l.hasUnreported = slices.Insert(l.suspects[:min(len(l.suspects), maxLoggedDeadlocks-1)], 0, suspects), true
}

// maxIdleSuspects is the number of clients above which those without a connection are not logged.
const maxIdleSuspects = 200

// addLines sets the line of each transaction whose statement it finds. deadlock may be nil.
func (l *deadlockLog) addLines(deadlock *backend.Deadlock) *backend.Deadlock {
	if deadlock == nil {
		return nil
	}
	l.hasUnreported = false
	located := *deadlock
	located.Transactions = slices.Clone(deadlock.Transactions)
	suspects := slices.Concat(l.suspects...)
	for i := range located.Transactions {
		if index := slices.IndexFunc(suspects, func(s sentStatement) bool { return s.isReportedAs(located.Transactions[i]) }); index >= 0 {
			located.Transactions[i].Line = suspects[index].line
		}
	}
	return &located
}

// isReportedAs allows for a server that changes white space, and truncates a long statement.
func (s sentStatement) isReportedAs(transaction backend.DeadlockTransaction) bool {
	removeSpaces := func(text string) string { return strings.Join(strings.Fields(text), "") }
	reported := strings.TrimRight(removeSpaces(transaction.Statement), ".…")
	return (transaction.SessionID == 0 || transaction.SessionID == s.sessionID) && reported != "" && strings.HasPrefix(removeSpaces(s.sql), reported)
}
