package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/statement"
)

// commonSettings fix the variables that results depend on, whatever the server's defaults. Each product executes only
// its own versioned comment. wait_timeout is the largest that every platform accepts.
const commonSettings = "autocommit = 1, completion_type = 0, foreign_key_checks = 1, unique_checks = 1, sql_safe_updates = 0, " +
	"sql_select_limit = 18446744073709551615, sql_big_selects = 1, wait_timeout = 2147483 /*!80000 , max_execution_time = 0 */ " +
	"/*M!101100 , max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */"

// connector opens connections and applies their session settings.
type connector struct {
	config    *mysql.Config
	dial      dialect.DialFunc
	isolation config.Isolation
	settings  string
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

func (connector) Driver() driver.Driver { return mysql.MySQLDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	config := c.config.Clone()
	config.DialFunc = c.dial
	driverConnector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errInvalidAddress
	}
	conn, err := driverConnector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, setting := range []string{"TRANSACTION ISOLATION LEVEL " + strings.ReplaceAll(string(c.isolation), "-", " "), commonSettings + c.settings} {
		if _, err := conn.(driverConn).ExecContext(ctx, "SET SESSION "+setting, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

func (s *server) NewAdminConnector(dial dialect.DialFunc) driver.Connector {
	return connector{s.config, dial, config.ReadCommitted, ", lock_wait_timeout = 10, innodb_lock_wait_timeout = 10"}
}

// session implements dialect.Session.
type session struct {
	driverConn
	socket net.Conn
	id     [1]int64
	values [4]driver.Value
}

func (s *server) OpenSession(ctx context.Context, dial dialect.DialFunc, params *config.Params) (dialect.Session, error) {
	opened := &session{}
	captureSocket := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		opened.socket, err = dial(ctx, network, address)
		return opened.socket, err
	}
	settings := fmt.Sprintf(", innodb_lock_wait_timeout = %d", params.GetSessionLockTimeout()/time.Second)
	conn, err := connector{s.config, captureSocket, params.Isolation, settings}.Connect(ctx)
	if err != nil {
		return nil, err
	}
	opened.driverConn = conn.(driverConn)
	if _, err := opened.QueryRow("SELECT CONNECTION_ID()", opened.id[:]); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return opened, nil
}

func (s *session) GetID() int64 { return s.id[0] }

// Cancel closes the socket. The server rolls back when it detects that, so no KILL is needed.
func (s *session) Cancel() { _ = s.socket.Close() }

func (s *session) Exec(statement string) (int64, error) {
	result, err := s.ExecContext(context.Background(), statement, nil)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *session) QueryRow(query string, row []int64) (bool, error) {
	rows, err := s.QueryContext(context.Background(), query, nil)
	if err != nil {
		return false, err
	}
	if err = rows.Next(s.values[:len(row)]); errors.Is(err, io.EOF) {
		return false, rows.Close()
	}
	for i := range row {
		row[i], _ = s.values[i].(int64) // NULL is 0
	}
	return err == nil, errors.Join(err, rows.Close())
}

func (s *session) AcquireNamedLock(name string, timeout time.Duration) (bool, error) {
	var acquired [1]int64
	_, err := s.QueryRow(statement.FormatNamedLock(config.MySQL, name, timeout), acquired[:])
	if err == nil && s.values[0] == nil {
		err = errors.New("GET_LOCK was interrupted")
	}
	return err == nil && acquired[0] == 1, err
}

func (s *session) ReleaseNamedLock(name string) error {
	_, err := s.QueryRow(statement.FormatNamedUnlock(config.MySQL, name), make([]int64, 1))
	return err
}
