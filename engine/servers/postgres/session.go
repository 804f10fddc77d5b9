package postgres

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/statement"
)

// commonSettings fix what results depend on, whatever the server's defaults. Not every version has every timeout.
// The tables are new, so their statistics are wrong. A sequential scan would read every lane's rows, and at SERIALIZABLE conflict with them.
const commonSettings = `SELECT set_config(name, '0', false) FROM pg_settings
		WHERE name IN ('statement_timeout', 'transaction_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout');
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;`

// buildConfig returns the configuration of a connection that applies its session settings.
func (s *server) buildConfig(dial dialect.DialFunc, isolation config.Isolation, lockTimeout time.Duration, settings string) *pgx.ConnConfig {
	settings = fmt.Sprintf("%s SET default_transaction_isolation = '%s'; SET lock_timeout = %d; %s",
		commonSettings, strings.ReplaceAll(string(isolation), "-", " "), toTimeoutSetting(lockTimeout), settings)
	built := s.config.Copy()
	built.DialFunc = pgconn.DialFunc(dial)
	built.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, settings).Close() }
	return built
}

// toTimeoutSetting returns whole milliseconds, and never 0, which disables the timeout.
func toTimeoutSetting(timeout time.Duration) int64 { return max(1, timeout.Milliseconds()) }

type adminConnector struct{ driver.Connector }

func (c adminConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	conn, err := c.Connector.Connect(ctx)
	return conn, simplifyConnectError(err)
}

func (s *server) NewAdminConnector(dial dialect.DialFunc) driver.Connector {
	return adminConnector{stdlib.GetConnector(*s.buildConfig(dial, config.ReadCommitted, 10*time.Second, ""))}
}

// session implements dialect.Session, with the simple query protocol: one round trip for each statement.
type session struct {
	server          *server
	conn            *pgconn.PgConn
	deadlockTimeout time.Duration
	// abortErr is the error that aborted the current transaction.
	abortErr error

	// mutex guards what other sessions read to describe a deadlock.
	mutex     sync.Mutex
	statement string
	sentAt    time.Time
	deadlock  *deadlockReport
}

func (s *server) OpenSession(ctx context.Context, dial dialect.DialFunc, params *config.Params) (dialect.Session, error) {
	opened, settings := &session{server: s, deadlockTimeout: s.deadlockTimeout}, ""
	if !params.DefaultDeadlockTimeout {
		opened.deadlockTimeout, settings = params.DeadlockTimeout, fmt.Sprint("SET deadlock_timeout = ", toTimeoutSetting(params.DeadlockTimeout))
	}
	connConfig := &s.buildConfig(dial, params.Isolation, params.GetSessionLockTimeout(), settings).Config
	connConfig.OnPgError = opened.handleServerError
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	var err error
	if opened.conn, err = pgconn.ConnectConfig(ctx, connConfig); err != nil {
		return nil, simplifyConnectError(err)
	}
	s.sessions.Store(opened.GetID(), opened)
	return opened, nil
}

// handleServerError runs as soon as an error arrives, when the other sessions of a deadlock are least likely to have moved on.
func (s *session) handleServerError(_ *pgconn.PgConn, reply *pgconn.PgError) (keepOpen bool) {
	if reply.Code == deadlockDetected {
		s.recordDeadlock(reply.Detail)
	}
	return reply.SeverityUnlocalized == "ERROR"
}

func (s *session) GetID() int64 { return int64(s.conn.PID()) }

// Cancel closes the socket. The driver then cancels the statement, since a waiting server process does not read its socket.
func (s *session) Cancel() {
	socket := s.conn.Conn()
	if encrypted, is := socket.(*tls.Conn); is {
		socket = encrypted.NetConn()
	}
	_ = socket.Close()
}

func (s *session) Close() error {
	s.server.sessions.CompareAndDelete(s.GetID(), s)
	return s.conn.Close(context.Background())
}

func (s *session) recordStatement(text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.statement, s.sentAt = text, time.Now()
}

// runStatement returns the command tag of the last statement in text, and reads the integer columns of its row.
func (s *session) runStatement(text string, row []int64) (tag pgconn.CommandTag, err error) {
	s.recordStatement(text)
	results := s.conn.Exec(context.Background(), text)
	for results.NextResult() {
		rows := results.ResultReader()
		if rows.NextRow() {
			for i := range row {
				row[i], _ = strconv.ParseInt(string(rows.Values()[i]), 10, 64) // NULL is 0
			}
		}
		tag, _ = rows.Close() // results.Close returns the error
	}
	// After an error, statements are refused and COMMIT rolls back, so the first error is the cause of those too.
	if err = results.Close(); s.abortErr != nil && (getSQLState(err) == inFailedTransaction || err == nil && text == statement.Commit) {
		err = s.abortErr
	}
	if s.abortErr = nil; s.conn.TxStatus() == 'E' {
		s.abortErr = err
	}
	return tag, err
}

func (s *session) Exec(text string) (int64, error) {
	tag, err := s.runStatement(text, nil)
	return tag.RowsAffected(), err
}

func (s *session) QueryRow(query string, row []int64) (bool, error) {
	tag, err := s.runStatement(query, row)
	return err == nil && tag.RowsAffected() > 0, err
}

// AcquireNamedLock takes a session-level advisory lock. With a timeout, it must be called outside a transaction, which the timeout would abort.
func (s *session) AcquireNamedLock(name string, timeout time.Duration) (bool, error) {
	acquired, err := s.QueryRow(statement.FormatNamedLock(config.Postgres, name, timeout), nil)
	if s.server.ClassifyError(err) == dialect.LockTimeout {
		// A lock that is granted just as the timeout expires stays held, although the statement fails.
		return false, s.ReleaseNamedLock(name)
	}
	return acquired, err
}

func (s *session) ReleaseNamedLock(name string) error {
	_, err := s.Exec(statement.FormatNamedUnlock(config.Postgres, name))
	return err
}
