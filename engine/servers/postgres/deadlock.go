package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
)

// The patterns use only what lc_messages does not translate.
var (
	processID    = regexp.MustCompile(`\d+`)
	tupleLock    = regexp.MustCompile(`\(\d+,\d+\)`)
	advisoryLock = regexp.MustCompile(`\[\d+,\d+,\d+,\d+\]`)
	insertedKey  = regexp.MustCompile(`\(k\) VALUES \((\d+)\)`)
	stockItem    = regexp.MustCompile(`\bitem = (\d+)`)
)

const unknownStatement = "a statement that only the server's log names"

// deadlockReport is a cycle of waits. The first is the victim's, and each is blocked by the next.
type deadlockReport struct {
	waits []lockWait
	at    time.Time
	// isComplete is set if every statement is known.
	isComplete bool
}

// lockWait is a line of the error's DETAIL, and the statement that was waiting.
type lockWait struct {
	detail, statement string
	sessionID         int64
}

func (r *deadlockReport) isPreferredTo(other *deadlockReport) bool {
	return other == nil || r.isComplete && !other.isComplete || r.isComplete == other.isComplete && r.at.After(other.at)
}

// recordDeadlock adds the statements, which the server does not send to a client, from the sessions themselves.
func (s *session) recordDeadlock(detail string) {
	// The server found the cycle no sooner than this. A statement that was sent later may have followed the one that waited.
	earliestCheck := s.sentAt.Add(s.deadlockTimeout)
	report := &deadlockReport{at: time.Now(), isComplete: true}
	for line := range strings.Lines(detail) {
		id, _ := strconv.ParseInt(processID.FindString(line), 10, 64) // 0 matches no session
		wait := lockWait{line, unknownStatement, id}
		if waiter := s.server.findSession(id); waiter != nil {
			if waiter.mutex.Lock(); waiter.sentAt.Before(earliestCheck) {
				wait.statement = waiter.statement
			}
			waiter.mutex.Unlock()
		}
		report.waits, report.isComplete = append(report.waits, wait), report.isComplete && wait.statement != unknownStatement
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(report.waits) > 1 && report.isPreferredTo(s.deadlock) {
		s.deadlock = report
	}
}

func (s *server) findSession(id int64) *session {
	value, _ := s.sessions.Load(id)
	found, _ := value.(*session)
	return found
}

// ReadDeadlock sends no query, since the server describes a deadlock only to its victim.
func (s *server) ReadDeadlock(_ context.Context, _ *sql.DB, tablePrefix string, sessionIDs []int64) (*backend.Deadlock, error) {
	var latest *deadlockReport
	for _, id := range sessionIDs {
		if victim := s.findSession(id); victim != nil {
			if victim.mutex.Lock(); victim.deadlock != nil && victim.deadlock.isPreferredTo(latest) {
				latest = victim.deadlock
			}
			victim.mutex.Unlock()
		}
	}
	if latest == nil {
		return nil, nil
	}
	parties := make([]backend.DeadlockTransaction, len(latest.waits))
	for i, wait := range latest.waits {
		blocker := (i + 1) % len(parties)
		held, requested := wait.describeLock(blocker + 1)
		parties[i].Statement, parties[i].WaitsFor, parties[i].RolledBack = dialect.ShortenNames(wait.statement, tablePrefix), requested, i == 0
		parties[i].SessionID, parties[blocker].Holds = wait.sessionID, []string{held}
	}
	return &backend.Deadlock{Transactions: parties}, nil
}

// describeLock returns what the blocker holds, and what the waiter requests. Transactions are numbered from 1.
func (w lockWait) describeLock(blockerNumber int) (held, requested string) {
	row := "a row"
	if match := insertedKey.FindStringSubmatch(w.statement); match != nil {
		row = "key " + match[1]
	} else if match := stockItem.FindStringSubmatch(w.statement); match != nil {
		row = "item " + match[1] + " in the table stock"
	}
	switch {
	case advisoryLock.MatchString(w.detail):
		return "an advisory lock", fmt.Sprintf("the advisory lock of transaction %d", blockerNumber)
	case tupleLock.MatchString(w.detail):
		return "a tuple lock: it is ahead in the queue for " + row, fmt.Sprintf("%s, for which it is queued behind transaction %d", row, blockerNumber)
	}
	return row + ", which it has written or locked and not committed", fmt.Sprintf("%s: it waits for transaction %d to end", row, blockerNumber)
}
