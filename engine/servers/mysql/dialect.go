// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
)

// Kind identifies this database in flags.
const Kind = "mysql"

var errUnsupportedVersion = errors.New("lockscope needs MySQL 8.0 or MariaDB 10.11, or later")

// SQL is the dialect's statements.
var SQL = dialect.SQL{
	NoOp:          "DO 0",
	LockRun:       "DO GET_LOCK('%s', 0)",
	IsRunLocked:   "SELECT IS_USED_LOCK('%s') IS NOT NULL",
	ListTables:    "SHOW TABLES",
	ListColumns:   "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = '%s' ORDER BY ordinal_position",
	CreateTable:   "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = InnoDB",
	AutoIncrement: "AUTO_INCREMENT",
	TransactionTotals: `SELECT PROCESSLIST_ID, COUNT_STAR, SUM_TIMER_WAIT DIV 1000
		FROM performance_schema.events_transactions_summary_by_thread_by_event_name JOIN performance_schema.threads USING (THREAD_ID)
		WHERE PROCESSLIST_ID IN (%s)`,
	// A table with a file of its own is flushed when it is created or truncated.
	SuspendDurability:  []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL sync_binlog = 0, GLOBAL innodb_file_per_table = OFF"},
	ResumeDurability:   []string{"SET GLOBAL innodb_flush_log_at_trx_commit = DEFAULT, GLOBAL sync_binlog = DEFAULT, GLOBAL innodb_file_per_table = DEFAULT"},
	RequiredPrivileges: "CREATE, DROP, REFERENCES, SELECT, INSERT, UPDATE and DELETE",
}

// server implements dialect.Dialect.
type server struct {
	config  *mysql.Config
	product string
}

// NewDialect parses an address. It does not connect.
func NewDialect(address string) (dialect.Dialect, error) {
	config, err := ParseAddress(address)
	if err != nil {
		return nil, err
	}
	// Like Connector/J, an UPDATE reports the rows that it matched. No statement has arguments, so none is prepared.
	config.ClientFoundRows, config.Logger = true, &mysql.NopLogger{}
	config.ReadTimeout, config.WriteTimeout = 0, 0 // a statement may wait for the whole lock-timeout
	return &server{config: config, product: "MySQL"}, nil
}

// CheckRights refuses nothing, since every account may change the session variables of the parameters.
func (s *server) CheckRights(backend.ResourceRequirements) error { return nil }

func (s *server) GetName() string {
	if s.config.Net == "unix" {
		return s.product
	}
	return s.product + " at " + s.config.Addr
}

func (s *server) Inspect(ctx context.Context, admin *sql.DB) (info backend.DatabaseInfo, limits []dialect.ConnectionLimit, err error) {
	var version string
	limits = []dialect.ConnectionLimit{
		{Description: "the server's max_connections", UsageQuery: "SHOW GLOBAL STATUS LIKE 'Threads_connected'"},
		{Description: "the account's max_user_connections", UsageQuery: `SELECT '', COUNT(*) FROM information_schema.processlist
			WHERE user = (SELECT user FROM information_schema.processlist WHERE id = CONNECTION_ID())`},
	}
	if err := admin.QueryRowContext(ctx, "SELECT VERSION(), @@max_connections, @@max_user_connections").Scan(&version, &limits[0].Maximum, &limits[1].Maximum); err != nil {
		return info, nil, err
	}
	if limits[1].Maximum <= 0 {
		limits = limits[:1]
	}
	isMySQL, oldestVersion := !strings.Contains(version, "MariaDB"), 800
	if !isMySQL {
		s.product, oldestVersion = "MariaDB", 1011
		_ = admin.QueryRowContext(ctx, "SELECT @@innodb_snapshot_isolation").Scan(&info.SnapshotIsolation) // an older server has no such variable
	}
	var major, minor, patch int
	_, err = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	info.Kind, info.Database = config.MySQL, fmt.Sprintf("%s %d.%d.%d", s.product, major, minor, patch)
	info.WholeSecondWaits, info.BlockersFirst = isMySQL, isMySQL
	if err != nil || 100*major+minor < oldestVersion {
		return info, nil, fmt.Errorf("the server is %s; %w", info.Database, errUnsupportedVersion)
	}
	return info, limits, nil
}

func (s *server) ClassifyError(err error) dialect.ErrorClass {
	switch reply, isReply := errors.AsType[*mysql.MySQLError](err); {
	case isReply && (reply.Number == 1205 || reply.Number == 3572): // 3572 is MySQL's NOWAIT
		return dialect.LockTimeout
	case isReply && (reply.Number == 1213 || reply.Number == 3058): // 3058 is a cycle of named locks
		return dialect.Deadlock
	case isReply && reply.Number == 1020: // innodb_snapshot_isolation
		return dialect.SerializationFailure
	case isReply && (string(reply.SQLState[:2]) == "23" || reply.Number == 3819): // MySQL gives a failed CHECK no SQLSTATE of its own
		return dialect.ConstraintViolation
	case isReply, errors.Is(err, errUnsupportedVersion), errors.Is(err, mysql.ErrNoTLS), errors.Is(err, errCertificate):
		return dialect.Rejected
	case errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn):
		return dialect.ConnectionLost
	}
	return dialect.Unclassified
}
