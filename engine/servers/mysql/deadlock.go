package mysql

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
)

var (
	transactionLine = regexp.MustCompile(`^TRANSACTION (\d+),`)
	threadLine      = regexp.MustCompile(`^(?:MySQL|MariaDB) thread id (\d+),`)
	lockLine        = regexp.MustCompile("^RECORD LOCKS .* index `?([^` ]+)`? of table `[^`]*`\\.`([^`]+)` trx id (\\d+) lock.mode ([SX])(.*)")
	firstFieldLine  = regexp.MustCompile(`^ 0: len \d+; hex ([0-9a-f]+);`)
	victimLine      = regexp.MustCompile(`^\*\*\* WE ROLL BACK TRANSACTION \((\d+)\)`)
)

const supremumHex = "73757072656d756d"

// reportedLock is a lock in InnoDB's report.
type reportedLock struct {
	index, table, transaction, mode, flags string
	requested                              bool
	// records holds the first field of each record that it covers, in hex.
	records []string
}

func (s *server) ReadDeadlock(ctx context.Context, admin *sql.DB, tablePrefix string, sessionIDs []int64) (*backend.Deadlock, error) {
	var status string
	err := admin.QueryRowContext(ctx, "SHOW ENGINE INNODB STATUS").Scan(new(string), new(string), &status)
	if s.ClassifyError(err) == dialect.Rejected {
		return &backend.Deadlock{Unavailable: "InnoDB's report of the deadlock needs the PROCESS privilege, which this account lacks"}, nil
	}
	// The server keeps only its latest, which may be another lane's or another program's.
	if deadlock, threads := parseDeadlock(status, tablePrefix); slices.ContainsFunc(threads, func(id int64) bool { return slices.Contains(sessionIDs, id) }) {
		return deadlock, nil
	}
	return nil, err
}

// parseDeadlock reads the latest deadlock from SHOW ENGINE INNODB STATUS, with its threads' ids.
// It returns nil unless every lock in it is on a table with the prefix, if there is one.
//
// MySQL lists what each transaction holds. MariaDB lists what each wait conflicts with.
// Both name a lock's transaction, so locks are grouped by that and not by their heading.
func parseDeadlock(status, prefix string) (*backend.Deadlock, []int64) {
	_, section, _ := strings.Cut(status, "LATEST DETECTED DEADLOCK\n")
	section, _, _ = strings.Cut(section, "\nTRANSACTIONS\n")
	var (
		parties                           []backend.DeadlockTransaction
		transactions                      []string
		threads                           []int64
		locks                             []*reportedLock
		inWaitingSection, statementIsNext bool
	)
	for line := range strings.SplitSeq(section, "\n") {
		last := len(parties) - 1
		if match := transactionLine.FindStringSubmatch(line); match != nil {
			parties, transactions = append(parties, backend.DeadlockTransaction{}), append(transactions, match[1])
		} else if match := threadLine.FindStringSubmatch(line); match != nil && last >= 0 {
			id, _ := strconv.ParseInt(match[1], 10, 64) // one that is out of range matches no connection
			threads, statementIsNext, parties[last].SessionID = append(threads, id), true, id
		} else if statementIsNext = statementIsNext && !strings.HasPrefix(line, "*** "); statementIsNext {
			parties[last].Statement = dialect.ShortenNames(parties[last].Statement+" "+line, prefix)
		} else if match := lockLine.FindStringSubmatch(line); match != nil {
			locks = append(locks, &reportedLock{match[1], match[2], match[3], match[4], match[5], inWaitingSection, nil})
		} else if match := firstFieldLine.FindStringSubmatch(line); match != nil && len(locks) > 0 {
			locks[len(locks)-1].records = append(locks[len(locks)-1].records, match[1])
		} else if match := victimLine.FindStringSubmatch(line); match != nil {
			if victim, err := strconv.Atoi(match[1]); err == nil && victim >= 1 && victim <= len(parties) {
				parties[victim-1].RolledBack = true
			}
		} else if strings.HasPrefix(line, "***") {
			inWaitingSection = strings.Contains(line, "WAITING FOR")
		}
	}
	if len(parties) < 2 || len(locks) == 0 || slices.ContainsFunc(locks, func(l *reportedLock) bool { return prefix != "" && !strings.HasPrefix(l.table, prefix+"_") }) {
		return nil, nil
	}
	for _, lock := range locks {
		if owner := slices.Index(transactions, lock.transaction); owner >= 0 {
			lock.moveContendedRecordFirst(locks)
			lock.addToParty(&parties[owner], prefix)
		}
	}
	return &backend.Deadlock{Transactions: parties}, threads
}

func (l *reportedLock) addToParty(party *backend.DeadlockTransaction, prefix string) {
	description := l.describeLock(prefix)
	if strings.Contains(l.flags, "waiting") && !l.requested {
		description = "a queued request for " + description
	}
	if l.requested {
		party.WaitsFor = description
	} else if !slices.Contains(party.Holds, description) {
		party.Holds = append(party.Holds, description)
	}
}

func (l *reportedLock) describeLock(prefix string) string {
	mode := "a shared"
	if l.mode == "X" {
		mode = "an exclusive"
	}
	record, index := l.describeRecords(), "the unique index"
	switch {
	case !strings.Contains(l.table, "_feed"):
		record, index = "a row", "the table "+dialect.ShortenNames(l.table, prefix)
	case l.index == "PRIMARY":
		index = "the primary key"
	}
	atEnd := len(l.records) > 0 && l.records[0] == supremumHex
	switch {
	case strings.Contains(l.flags, "insert intention") && atEnd:
		return "an insert intention lock: permission to insert at the end of " + index
	case strings.Contains(l.flags, "insert intention"):
		return "an insert intention lock: permission to insert into the gap before " + record + " in " + index
	case atEnd:
		return mode + " gap lock: no other transaction may insert at the end of " + index
	case strings.Contains(l.flags, "locks gap before rec"):
		return mode + " gap lock: no other transaction may insert just before " + record + " in " + index
	case strings.Contains(l.flags, "rec but not gap"):
		return mode + " record lock on " + record + " in " + index
	}
	return mode + " next-key lock on " + record + " and the gap before it, in " + index
}

func (l *reportedLock) describeRecords() string {
	if len(l.records) == 0 {
		return "a row"
	}
	// InnoDB stores a signed INT with its top bit flipped.
	stored, err := strconv.ParseUint(l.records[0], 16, 32)
	if err != nil {
		return "a row"
	}
	description := "key " + strconv.Itoa(int(int32(stored^1<<31)))
	if len(l.records) > 1 {
		description += " (and " + strconv.Itoa(len(l.records)-1) + " more)"
	}
	return description
}

// moveContendedRecordFirst makes a lock on several records name the one that a transaction is waiting for.
func (l *reportedLock) moveContendedRecordFirst(locks []*reportedLock) {
	for i, record := range l.records {
		if slices.ContainsFunc(locks, func(other *reportedLock) bool { return other.requested && slices.Contains(other.records, record) }) {
			l.records[0], l.records[i] = record, l.records[0]
			return
		}
	}
}
