package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
)

// ListLockWaits avoids information_schema.innodb_trx, which the server serves from a cache while it is polled.
func (s *sandbox) ListLockWaits(ctx context.Context, sessionIDs []int64, runningCount int) (waits []backend.LockWait, err error) {
	grant := "SELECT ON performance_schema.*"
	if s.server.product == "MariaDB" {
		grant = "PROCESS ON *.*"
		waits, err = s.listMariaDBWaits(ctx, sessionIDs, runningCount)
	} else {
		waits, err = s.listMySQLWaits(ctx, sessionIDs, runningCount)
	}
	if s.server.ClassifyError(err) == dialect.Rejected {
		return nil, fmt.Errorf("cannot see which statements wait for a lock: %w; run GRANT %s TO the_account, or use --backend local", err, grant)
	}
	return waits, err
}

// mapThreads returns the sessions by their thread in performance_schema.
func (s *sandbox) mapThreads(ctx context.Context, sessionIDs []int64) (map[int64]int64, error) {
	sessions := map[int64]int64{}
	for _, id := range sessionIDs {
		threadID, isKnown := s.threadIDs.Load(id)
		if !isKnown {
			var found int64
			if err := dialect.ForEachRow(ctx, s.Admin, fmt.Sprint("SELECT thread_id FROM performance_schema.threads WHERE processlist_id = ", id), func() {}, &found); err != nil {
				return nil, err
			}
			if found == 0 {
				return nil, &backend.StatementError{Kind: backend.OtherError, Message: "cannot see which statements wait for a lock, because performance_schema is off; turn it on, or use --backend local"}
			}
			threadID = found
			s.threadIDs.Store(id, threadID)
		}
		sessions[threadID.(int64)] = id
	}
	return sessions, nil
}

// listMySQLWaits identifies a transaction by its table lock, since a waiting row lock can carry the holder's thread.
func (s *sandbox) listMySQLWaits(ctx context.Context, sessionIDs []int64, runningCount int) ([]backend.LockWait, error) {
	sessionsByThread, err := s.mapThreads(ctx, sessionIDs)
	if err != nil {
		return nil, err
	}
	var (
		transaction, thread int64
		isTable, isWaiting  bool
		waiting             []int64
	)
	sessions := map[int64]int64{} // by transaction
	if err := dialect.ForEachRow(ctx, s.Admin, `SELECT engine_transaction_id, COALESCE(thread_id, 0), lock_type = 'TABLE', lock_status = 'WAITING'
		FROM performance_schema.data_locks WHERE object_schema = '`+s.Name+`' AND (lock_type = 'TABLE' OR lock_status = 'WAITING')`, func() {
		if id, isOwn := sessionsByThread[thread]; isOwn && isTable {
			sessions[transaction] = id
		}
		if isWaiting {
			waiting = append(waiting, transaction)
		}
	}, &transaction, &thread, &isTable, &isWaiting); err != nil {
		return nil, err
	}
	blockers := map[int64][]int64{}
	if len(waiting) > 1 { // only a cycle needs them
		var blocker int64
		if err := dialect.ForEachRow(ctx, s.Admin, "SELECT requesting_engine_transaction_id, blocking_engine_transaction_id FROM performance_schema.data_lock_waits", func() {
			if id, isOwn := sessions[blocker]; isOwn {
				blockers[transaction] = append(blockers[transaction], id)
			}
		}, &transaction, &blocker); err != nil {
			return nil, err
		}
	}
	var waits []backend.LockWait
	for _, transaction := range waiting {
		if id, isOwn := sessions[transaction]; isOwn {
			waits = append(waits, backend.LockWait{SessionID: id, BlockerIDs: blockers[transaction]})
		}
	}
	if len(waits) == runningCount {
		return waits, nil
	}
	return s.appendMetadataWaits(ctx, waits, sessionsByThread)
}

// appendMetadataWaits adds the waits of GET_LOCK, LOCK TABLES and DDL. A request stays PENDING until its thread wakes,
// so it counts only while another session holds a lock on the same object.
func (s *sandbox) appendMetadataWaits(ctx context.Context, waits []backend.LockWait, sessionsByThread map[int64]int64) ([]backend.LockWait, error) {
	type metadataLock struct {
		object            string
		thread            int64
		isPending, isUser bool
	}
	var lock metadataLock
	var locks []metadataLock
	err := dialect.ForEachRow(ctx, s.Admin, `SELECT CONCAT_WS('.', object_type, object_name), owner_thread_id, lock_status = 'PENDING', object_schema IS NULL
		FROM performance_schema.metadata_locks WHERE object_schema = '`+s.Name+`' OR object_type = 'USER LEVEL LOCK'`,
		func() { locks = append(locks, lock) }, &lock.object, &lock.thread, &lock.isPending, &lock.isUser)
	for _, request := range locks {
		wait := backend.LockWait{SessionID: sessionsByThread[request.thread], MayBeStale: !request.isUser}
		for _, holder := range locks {
			if id, isOwn := sessionsByThread[holder.thread]; isOwn && id != wait.SessionID && holder.object == request.object && !holder.isPending {
				wait.BlockerIDs = append(wait.BlockerIDs, id)
			}
		}
		if request.isPending && wait.SessionID != 0 && len(wait.BlockerIDs) > 0 {
			waits = append(waits, wait)
		}
	}
	return waits, err
}

// listMariaDBWaits reads only the list of transactions, since the report of the latest deadlock also says LOCK WAIT.
func (s *sandbox) listMariaDBWaits(ctx context.Context, sessionIDs []int64, runningCount int) (waits []backend.LockWait, err error) {
	var status string
	if err := s.Admin.QueryRowContext(ctx, "SHOW ENGINE INNODB STATUS").Scan(new(string), new(string), &status); err != nil {
		return nil, err
	}
	_, status, _ = strings.Cut(status, "\nLIST OF TRANSACTIONS FOR EACH SESSION:")
	for transaction := range strings.SplitSeq(status, "\n---TRANSACTION ") {
		header, thread, _ := strings.Cut(transaction, "\nMariaDB thread id ")
		if !strings.Contains(header, "\nLOCK WAIT") {
			continue
		}
		idText, _, _ := strings.Cut(thread, ",")
		if id, _ := strconv.ParseInt(idText, 10, 64); slices.Contains(sessionIDs, id) {
			waits = append(waits, backend.LockWait{SessionID: id})
		}
	}
	if len(waits) == runningCount {
		return waits, nil
	}
	var id int64
	err = dialect.ForEachRow(ctx, s.Admin, "SELECT id FROM information_schema.processlist WHERE user = '"+s.Name+"' AND (state = 'User lock' OR state LIKE 'Waiting for%lock')", func() {
		if slices.Contains(sessionIDs, id) {
			waits = append(waits, backend.LockWait{SessionID: id, MayBeStale: true})
		}
	}, &id)
	return waits, err
}
