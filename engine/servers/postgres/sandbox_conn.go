package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
)

// errorKinds is keyed by an SQLSTATE or by its class.
var errorKinds = map[string]backend.ErrorKind{
	deadlockDetected: backend.DeadlockError, serializationFailure: backend.SerializationFailure, lockNotAvailable: backend.LockTimeoutError,
	queryCanceled: backend.Cancelled, constraintViolationClass: backend.ConstraintViolation,
	"42": backend.InvalidStatement, "3F": backend.InvalidStatement, "0A": backend.InvalidStatement,
}

// scriptConn implements dialect.ScriptConn.
type scriptConn struct {
	session
	columns []string
}

func (s *sandbox) Connect(ctx context.Context, options backend.SessionOptions) (dialect.ScriptConn, error) {
	c := &scriptConn{session: session{server: s.server, deadlockTimeout: cmp.Or(options.DeadlockTimeout, s.server.deadlockTimeout)}}
	connConfig := s.server.config.Config.Copy()
	connConfig.User, connConfig.Password, connConfig.Database = s.Name, s.Password, s.Name
	connConfig.DialFunc, connConfig.OnPgError = pgconn.DialFunc(s.Dial), c.handleServerError
	// Settings that are sent at login survive DISCARD ALL. They replace those of the address, such as its search_path.
	connConfig.RuntimeParams = map[string]string{
		"application_name": "lockscope", "client_encoding": "UTF8",
		"default_transaction_isolation": strings.ReplaceAll(string(cmp.Or(options.Isolation, config.ReadCommitted)), "-", " "),
		"statement_timeout":             "0", "idle_session_timeout": "0", "idle_in_transaction_session_timeout": "0", "lock_timeout": "0",
	}
	if options.LockTimeout > 0 {
		connConfig.RuntimeParams["lock_timeout"] = strconv.FormatInt(toTimeoutSetting(options.LockTimeout), 10)
	}
	if options.SkipsFlush {
		connConfig.RuntimeParams["synchronous_commit"] = "off"
	}
	err := s.lockRole(ctx, options.DeadlockTimeout)
	if err != nil {
		return nil, err
	}
	defer s.roleMutex.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	if c.conn, err = pgconn.ConnectConfig(ctx, connConfig); strings.HasPrefix(getSQLState(err), "28") {
		return nil, fmt.Errorf("a script's temporary account cannot log in: %w; let pg_hba.conf accept a password from roles named lockscope_…, or use --backend local", simplifyConnectError(err))
	} else if err != nil {
		return nil, simplifyConnectError(err)
	}
	s.server.sessions.Store(c.GetID(), &c.session)
	return c, nil
}

func (c *scriptConn) Abort() { c.Cancel() }
func (c *scriptConn) Close() { _ = c.session.Close() }

func (c *scriptConn) Execute(statement *sqlscript.Statement, sql string, results *dialect.ResultBuffer) *backend.StatementError {
	c.recordStatement(sql)
	if statement.Kind == sqlscript.KindCopy {
		tag, err := c.conn.CopyFrom(context.Background(), strings.NewReader(statement.CopyData), sql)
		results.StartResult().RowCount = tag.RowsAffected()
		return c.convertError(err)
	}
	c.columns = c.columns[:0]
	reader := c.conn.Exec(context.Background(), sql)
	for reader.NextResult() {
		c.readResult(reader.ResultReader(), statement.NeedsRows, results)
	}
	return c.convertError(reader.Close())
}

func (c *scriptConn) readResult(rows *pgconn.ResultReader, needsRows bool, results *dialect.ResultBuffer) {
	result, fields := results.StartResult(), rows.FieldDescriptions()
	if needsRows {
		for _, field := range fields {
			c.columns = append(c.columns, field.Name)
		}
		result.Columns = c.columns[len(c.columns)-len(fields):]
	}
	for rows.NextRow() {
		texts, byteCount := rows.Values(), 0
		for _, text := range texts {
			byteCount += len(text)
		}
		values := results.AddRow(len(texts), byteCount)
		for index := range values {
			values[index] = convertValue(texts[index], fields[index].DataTypeOID)
		}
	}
	if tag, _ := rows.Close(); result.RowCount == 0 { // the outer reader returns the error
		result.RowCount = tag.RowsAffected()
	}
}

func convertValue(text []byte, typeOID uint32) expr.Value {
	if text == nil {
		return expr.NewNull()
	}
	switch typeOID {
	case pgtype.BoolOID:
		return expr.NewBool(text[0] == 't')
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		number, _ := strconv.ParseInt(string(text), 10, 64) // every value of these types fits
		return expr.NewInt(number)
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return expr.ParseNumber(string(text))
	}
	return expr.NewText(string(text))
}

func (c *scriptConn) Parse(sql string) (columns []string, _ *backend.StatementError) {
	description, err := c.conn.Prepare(context.Background(), "", sql, nil)
	if err != nil {
		return nil, c.convertError(err)
	}
	for _, field := range description.Fields {
		columns = append(columns, field.Name)
	}
	return columns, nil
}

func (c *scriptConn) BeginSnapshot() *backend.StatementError {
	return c.convertError(c.conn.Exec(context.Background(), "BEGIN ISOLATION LEVEL REPEATABLE READ").Close())
}

func (c *scriptConn) ResetState() bool {
	return c.conn.Exec(context.Background(), "DISCARD ALL").Close() == nil
}

func (c *scriptConn) convertError(err error) *backend.StatementError {
	if err == nil {
		return nil
	}
	reply, isReply := errors.AsType[*pgconn.PgError](err)
	if !isReply {
		return dialect.NewConnectionLostError(c.server.GetName())
	}
	converted := &backend.StatementError{
		Kind: cmp.Or(errorKinds[reply.Code], errorKinds[reply.Code[:2]], backend.OtherError), Code: reply.Code, Message: reply.Message, Position: int(reply.Position),
	}
	if reply.SeverityUnlocalized != "ERROR" {
		converted.Kind = backend.ConnectionLost
	}
	return converted
}
