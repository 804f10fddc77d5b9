package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
)

// sandbox implements dialect.Sandbox. The admin account never connects to the scratch database, where it could run the script's code.
type sandbox struct {
	dialect.SandboxConfig
	server *server

	// roleMutex is held, for reading, while a session logs in with the role's deadlockTimeout; 0 is the server's.
	roleMutex       sync.RWMutex
	deadlockTimeout time.Duration
}

func (s *server) NewSandbox(config dialect.SandboxConfig) dialect.Sandbox {
	return &sandbox{SandboxConfig: config, server: s}
}

// Create copies template0, since template1 may hold an extension, such as dblink, that reaches other databases.
// Rights that PUBLIC has in another database are of no use without a connection to it.
func (s *sandbox) Create(ctx context.Context) error {
	err := dialect.ExecStatements(ctx, s.Admin,
		// Membership lets the admin account give the role a database, and end its sessions.
		fmt.Sprintf("CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s'; GRANT %[1]s TO CURRENT_USER", s.Name, s.Password),
		fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE template0", s.Name),
		fmt.Sprintf("SET LOCAL ROLE %[1]s; REVOKE ALL ON DATABASE %[1]s FROM PUBLIC", s.Name))
	if getSQLState(err) == insufficientPrivilege {
		return dialect.NewGrantError(err, "ALTER ROLE "+pgx.Identifier{s.server.config.User}.Sanitize()+" CREATEDB CREATEROLE")
	}
	return err
}

func (s *sandbox) Drop(ctx context.Context) error {
	const isTemplate = "42809"
	dropDatabase := "DROP DATABASE IF EXISTS " + s.Name + " WITH (FORCE)"
	err := dialect.ExecStatements(ctx, s.Admin, dropDatabase)
	if getSQLState(err) == isTemplate {
		err = dialect.ExecStatements(ctx, s.Admin, "ALTER DATABASE "+s.Name+" IS_TEMPLATE false", dropDatabase)
	}
	if err != nil {
		return err
	}
	var exists bool // without CREATEROLE, even IF EXISTS is an error
	if err = s.Admin.QueryRowContext(ctx, "SELECT to_regrole('"+s.Name+"') IS NOT NULL").Scan(&exists); exists {
		err = dialect.ExecStatements(ctx, s.Admin, "DROP ROLE "+s.Name)
	}
	return err
}

// lockRole returns with a read lock on roleMutex. Only the admin account may set deadlock_timeout, so it sets the role's default.
func (s *sandbox) lockRole(ctx context.Context, deadlockTimeout time.Duration) (err error) {
	for s.roleMutex.RLock(); s.deadlockTimeout != deadlockTimeout; s.roleMutex.RLock() {
		s.roleMutex.RUnlock()
		value := "DEFAULT"
		if deadlockTimeout > 0 {
			value = strconv.FormatInt(toTimeoutSetting(deadlockTimeout), 10)
		}
		s.roleMutex.Lock()
		if err = dialect.ExecStatements(ctx, s.Admin, "ALTER ROLE "+s.Name+" SET deadlock_timeout TO "+value); err == nil {
			s.deadlockTimeout = deadlockTimeout
		}
		if s.roleMutex.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

func (*sandbox) FormatCancel(sessionID int64) string {
	return fmt.Sprintf("SELECT pg_cancel_backend(%d)", sessionID)
}

// ListResetStatements also restores the schema public, which a dump may have replaced.
func (*sandbox) ListResetStatements() []string {
	return []string{"DROP OWNED BY CURRENT_USER CASCADE; CREATE SCHEMA IF NOT EXISTS public"}
}

// CanIgnoreInDump accepts the setting of a newer version, the removal of what does not exist, and DDL on the schema public or plpgsql.
func (*sandbox) CanIgnoreInDump(statement *sqlscript.Statement, err *backend.StatementError) bool {
	const undefinedObject, duplicateSchema = "42704", "42P06"
	words := strings.Fields(strings.ToUpper(statement.Text[:min(len(statement.Text), 400)]))
	switch {
	case statement.Kind == sqlscript.KindSetting:
		return err.Code == undefinedObject
	case statement.Kind != sqlscript.KindDefinition:
		return false
	case words[0] == "DROP", words[0] == "ALTER" && slices.Contains(words, "DROP"):
		return slices.Contains([]string{undefinedObject, "42P01", "42883", "3F000"}, err.Code)
	}
	return err.Code == duplicateSchema || words[0] == "COMMENT" && err.Code == insufficientPrivilege
}

// lockWaitsQuery returns each waiter with each of its blockers. A blocker is only queued ahead if it holds no lock on the
// object, which is examined only where the queue could be part of a cycle: among three sessions or more.
const lockWaitsQuery = `SELECT waiter, blocker, CASE WHEN cardinality($1::int[]) < 3 OR is_snapshot THEN false ELSE NOT EXISTS (
		SELECT FROM pg_locks w, pg_locks h WHERE w.pid = waiter AND NOT w.granted AND h.pid = blocker AND h.granted
		AND (w.locktype, w.database, w.relation, w.page, w.tuple, w.virtualxid, w.transactionid::text, w.classid, w.objid, w.objsubid)
		IS NOT DISTINCT FROM (h.locktype, h.database, h.relation, h.page, h.tuple, h.virtualxid, h.transactionid::text, h.classid, h.objid, h.objsubid)) END
	FROM unnest($1::int[]) waiter, LATERAL (
		SELECT unnest(pg_blocking_pids(waiter)), false UNION ALL SELECT unnest(pg_safe_snapshot_blocking_pids(waiter)), true) b (blocker, is_snapshot)
	WHERE blocker = ANY ($1::int[])`

func (s *sandbox) ListLockWaits(ctx context.Context, sessionIDs []int64, _ int) (waits []backend.LockWait, err error) {
	rows, err := s.Admin.QueryContext(ctx, lockWaitsQuery, sessionIDs)
	if getSQLState(err) == insufficientPrivilege {
		return nil, fmt.Errorf("cannot see which statements wait for a lock: %w; run GRANT EXECUTE ON FUNCTION pg_blocking_pids, pg_safe_snapshot_blocking_pids TO %s, or use --backend local",
			err, pgx.Identifier{s.server.config.User}.Sanitize())
	} else if err != nil {
		return nil, err
	}
	var waiter, blocker int64
	var isQueued bool
	err = dialect.ScanRows(rows, func() {
		if len(waits) == 0 || waits[len(waits)-1].SessionID != waiter {
			waits = append(waits, backend.LockWait{SessionID: waiter})
		}
		wait := &waits[len(waits)-1]
		wait.BlockerIDs, wait.IsQueued = append(wait.BlockerIDs, blocker), wait.IsQueued || isQueued
	}, &waiter, &blocker, &isQueued)
	return waits, err
}

func (s *sandbox) ReadDeadlock(ctx context.Context, sessionIDs []int64) (*backend.Deadlock, error) {
	return s.server.ReadDeadlock(ctx, s.Admin, "", sessionIDs)
}
