package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
)

// errorKinds has the error numbers whose SQLSTATE does not give their kind.
var errorKinds = map[uint16]backend.ErrorKind{
	1213: backend.DeadlockError, 3058: backend.DeadlockError, // 3058 is among GET_LOCK calls
	1020: backend.SerializationFailure,
	1205: backend.LockTimeoutError, 3572: backend.LockTimeoutError,
	3819: backend.ConstraintViolation, // CHECK
	1317: backend.Cancelled,
	1052: backend.InvalidStatement, 1136: backend.InvalidStatement, 1193: backend.InvalidStatement, 1364: backend.InvalidStatement,
	1093: backend.InvalidStatement, 1111: backend.InvalidStatement, 1045: backend.InvalidStatement, 3948: backend.InvalidStatement,
	4166: backend.InvalidStatement, 1419: backend.InvalidStatement,
	1927: backend.ConnectionLost, 4031: backend.ConnectionLost,
}

var syntaxErrorPattern = regexp.MustCompile(`(?s)^You have an error in your SQL syntax.*? near '(.*)' at line (\d+)$`)

// scriptConn implements dialect.ScriptConn.
type scriptConn struct {
	session
	serverName string
	row        []driver.Value
	// mayHaveState is true once a statement may have changed more of the session than ResetState restores.
	mayHaveState bool
}

func (s *sandbox) Connect(ctx context.Context, options backend.SessionOptions) (dialect.ScriptConn, error) {
	c, settings := &scriptConn{serverName: s.server.GetName()}, ""
	if options.LockTimeout > 0 {
		settings = fmt.Sprintf(", innodb_lock_wait_timeout = %[1]d, lock_wait_timeout = %[1]d", max(1, options.LockTimeout/time.Second))
	}
	captureSocket := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		c.socket, err = s.Dial(ctx, network, address)
		return c.socket, err
	}
	conn, err := s.newConnector(captureSocket, cmp.Or(options.Isolation, config.RepeatableRead), settings).Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.driverConn = conn.(driverConn)
	if _, err := c.QueryRow("SELECT CONNECTION_ID()", c.id[:]); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

func (c *scriptConn) Abort() { c.Cancel() }
func (c *scriptConn) Close() { _ = c.session.Close() }

func (c *scriptConn) Execute(statement *sqlscript.Statement, sql string, results *dialect.ResultBuffer) *backend.StatementError {
	result := results.StartResult()
	var err error
	switch statement.Kind {
	case sqlscript.KindQuery:
		err = c.readRows(sql, statement.NeedsRows, result, results)
	case sqlscript.KindWrite:
		// MariaDB's RETURNING gives rows instead of a count.
		if statement.NeedsRows || strings.Contains(sql, "RETURNING") || strings.Contains(sql, "returning") {
			err = c.readRowsOrCount(sql, statement.NeedsRows, result, results)
		} else {
			result.RowCount, err = c.Exec(sql)
		}
	case sqlscript.KindBegin, sqlscript.KindCommit, sqlscript.KindRollback, sqlscript.KindSavepoint:
		_, err = c.Exec(sql)
	default:
		c.mayHaveState = true
		if statement.NeedsRows || statement.Kind == sqlscript.KindCall || statement.Kind == sqlscript.KindOther {
			err = c.readRows(sql, statement.NeedsRows, result, results)
		} else {
			_, err = c.Exec(sql)
		}
	}
	c.mayHaveState = c.mayHaveState || strings.IndexByte(sql, '@') >= 0
	return c.convertError(err, sql)
}

// readRowsOrCount costs a second round trip if the statement returns no result set, since the driver then hides the count.
func (c *scriptConn) readRowsOrCount(sql string, needsRows bool, result *sqlscript.Result, results *dialect.ResultBuffer) error {
	err := c.readRows(sql, needsRows, result, results)
	if err == nil && len(c.row) == 0 {
		var count [1]int64
		_, err = c.QueryRow("SELECT ROW_COUNT()", count[:])
		result.RowCount = count[0]
	}
	return err
}

func (c *scriptConn) readRows(sql string, needsRows bool, result *sqlscript.Result, results *dialect.ResultBuffer) error {
	rows, err := c.QueryContext(context.Background(), sql, nil)
	if err != nil {
		return err
	}
	columns := rows.Columns()
	if c.row = slices.Grow(c.row[:0], len(columns))[:len(columns)]; needsRows {
		result.Columns = columns
	}
	for err = rows.Next(c.row); err == nil; err = rows.Next(c.row) {
		byteCount := 0
		for _, value := range c.row {
			text, _ := value.([]byte)
			byteCount += len(text)
		}
		values := results.AddRow(len(c.row), byteCount)
		for index := range values {
			values[index] = convertValue(c.row[index], rows.(driver.RowsColumnTypeDatabaseTypeName), index)
		}
	}
	if closeErr := rows.Close(); errors.Is(err, io.EOF) {
		return closeErr
	}
	return err
}

func convertValue(value driver.Value, types driver.RowsColumnTypeDatabaseTypeName, index int) expr.Value {
	switch value := value.(type) {
	case int64:
		return expr.NewInt(value)
	case float32:
		return expr.ParseNumber(strconv.FormatFloat(float64(value), 'g', -1, 32))
	case float64:
		return expr.ParseNumber(strconv.FormatFloat(value, 'g', -1, 64))
	case []byte:
		switch name := types.ColumnTypeDatabaseTypeName(index); {
		case strings.HasSuffix(name, "DECIMAL"), name == "UNSIGNED BIGINT":
			return expr.ParseNumber(string(value))
		case name == "BIT":
			var bits uint64
			for _, part := range value {
				bits = bits<<8 | uint64(part)
			}
			if bits <= math.MaxInt64 {
				return expr.NewInt(int64(bits))
			}
		}
		return expr.NewText(string(value))
	}
	return expr.NewNull()
}

// Parse returns no columns, because the driver does not expose those of a prepared statement.
func (c *scriptConn) Parse(sql string) ([]string, *backend.StatementError) {
	prepared, err := c.Prepare(sql)
	if err == nil {
		err = prepared.Close()
	}
	return nil, c.convertError(err, sql)
}

func (c *scriptConn) BeginSnapshot() *backend.StatementError {
	_, err := c.Exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	if err == nil {
		_, err = c.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	return c.convertError(err, "")
}

// ResetState releases the locks even before a reconnection, since the server closes a session asynchronously.
func (c *scriptConn) ResetState() bool {
	_, err := c.Exec("DO RELEASE_ALL_LOCKS(), LAST_INSERT_ID(0)")
	if c.mayHaveState {
		_, _ = c.Exec("UNLOCK TABLES")
	}
	return err == nil && !c.mayHaveState
}

func (c *scriptConn) convertError(err error, sql string) *backend.StatementError {
	if err == nil {
		return nil
	}
	reply, isReply := errors.AsType[*mysql.MySQLError](err)
	if !isReply {
		if c.Abort(); strings.HasSuffix(err.Error(), "is not registered") { // the driver's refusal of LOAD DATA LOCAL
			return &backend.StatementError{Kind: backend.InvalidStatement, Message: "a script cannot read files"}
		}
		return dialect.NewConnectionLostError(c.serverName)
	}
	classKinds := map[string]backend.ErrorKind{"23": backend.ConstraintViolation, "42": backend.InvalidStatement, "08": backend.ConnectionLost}
	converted := &backend.StatementError{
		Kind: cmp.Or(errorKinds[reply.Number], classKinds[string(reply.SQLState[:2])], backend.OtherError), Code: strconv.Itoa(int(reply.Number)), Message: reply.Message,
	}
	if match := syntaxErrorPattern.FindStringSubmatch(reply.Message); match != nil {
		line, _ := strconv.Atoi(match[2])
		near, _, _ := strings.Cut(strings.TrimSpace(match[1]), "\n")
		converted.Message, converted.Position = "syntax error near '"+near+"'", findPosition(sql, match[1], line)
		if match[1] == "" {
			converted.Message = "syntax error at the end of the statement"
		}
	} else if reply.Number == 1419 {
		converted.Message = "with the binary log on, a trigger or function needs log_bin_trust_function_creators = 1; set it, or use --backend local"
	}
	return converted
}

// findPosition returns the character, from 1, at which the text that a syntax error quotes starts on its line.
func findPosition(sql, quoted string, line int) int {
	if strings.HasSuffix(sql, quoted) {
		return utf8.RuneCountInString(sql) - utf8.RuneCountInString(quoted) + 1
	}
	start := 0
	for range line - 1 {
		start += strings.IndexByte(sql[start:], '\n') + 1
	}
	offset := strings.Index(sql[start:], strings.TrimSuffix(quoted, "...")) // a long text is truncated
	return utf8.RuneCountInString(sql[:start+max(offset, 0)]) + 1
}
