package servers

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"lockscope/engine/backend"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/sqlscript"
)

var (
	errSandboxClosed = &backend.StatementError{Kind: backend.ConnectionLost, Message: "the scratch database has been dropped"}
	// internalStatement describes the statements that lockscope sends on its own behalf.
	internalStatement = &sqlscript.Statement{Index: -1, Kind: sqlscript.KindSavepoint, PartCount: 1}
)

// scriptSession implements backend.Session on any dialect.
type scriptSession struct {
	sandbox *sandbox
	options backend.SessionOptions
	// conn is replaced only by ResetState.
	conn atomic.Pointer[dialect.ScriptConn]
	// inUse is held during a call to the server.
	inUse                       sync.Mutex
	isClosed, isCancelRequested atomic.Bool
	results                     dialect.ResultBuffer
}

func (s *sandbox) openSession(ctx context.Context, options backend.SessionOptions) (*scriptSession, error) {
	session := &scriptSession{sandbox: s, options: options}
	session.results.OnOverflow = func() {
		if session.Cancel(context.Background()) != nil {
			session.getConn().Abort()
		}
	}
	if err := session.connect(ctx); err != nil {
		return nil, err
	}
	return session, nil
}

func (s *scriptSession) connect(ctx context.Context) error {
	owner := s.sandbox
	if err := owner.db.sockets.GetOutage(); err != nil {
		return &backend.StatementError{Kind: backend.ConnectionLost, Message: err.Error()}
	}
	conn, err := owner.dialect.Connect(ctx, s.options)
	if err != nil {
		return owner.wrapError(err)
	}
	owner.mutex.Lock()
	defer owner.mutex.Unlock()
	if owner.sessions == nil || s.isClosed.Load() {
		conn.Close()
		return errSandboxClosed
	}
	s.conn.Store(&conn)
	owner.sessions[s] = struct{}{}
	return nil
}

func (s *scriptSession) getConn() dialect.ScriptConn { return *s.conn.Load() }

func (s *scriptSession) GetID() int64 { return s.getConn().GetID() }

func (s *scriptSession) Execute(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error) {
	if statement.Kind == sqlscript.KindDefinition && sql == statement.Text {
		sql = statement.GetTextWithoutDefiner()
	}
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.results.Reset(statement)
	err := s.getConn().Execute(statement, sql, &s.results)
	// PostgreSQL reports a statement_timeout as a cancellation, and now and then a lock_timeout too.
	if err != nil && err.Kind == backend.Cancelled && !s.isCancelRequested.Swap(false) {
		err.Kind = backend.LockTimeoutError
	}
	return s.results.Finish(err)
}

func (s *scriptSession) execStatements(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Execute(internalStatement, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *scriptSession) Rollback() error { return s.execStatements("ROLLBACK") }

func (s *scriptSession) BeginSnapshot() error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if err := s.getConn().BeginSnapshot(); err != nil {
		return err
	}
	return nil
}

func (s *scriptSession) parseStatement(sql string) ([]string, *backend.StatementError) {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	return s.getConn().Parse(sql)
}

func (s *scriptSession) ResetState(ctx context.Context) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if s.getConn().ResetState() {
		return nil
	}
	s.getConn().Close()
	return s.connect(ctx)
}

func (s *scriptSession) Cancel(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*transport.Timeout)
	defer cancel()
	s.isCancelRequested.Store(true)
	return s.sandbox.execStatements(ctx, s.sandbox.dialect.FormatCancel(s.GetID()))
}

func (s *scriptSession) Close() {
	if s.isClosed.Swap(true) {
		return
	}
	owner := s.sandbox
	owner.mutex.Lock()
	defer owner.mutex.Unlock()
	delete(owner.sessions, s)
	if s.inUse.TryLock() {
		s.getConn().Close()
		s.inUse.Unlock()
		return
	}
	s.getConn().Abort()
	needsCancel := owner.sessions != nil // otherwise dropping the account ends the statement
	owner.closing.Go(func() {
		s.inUse.Lock()
		s.getConn().Close()
		if s.inUse.Unlock(); needsCancel {
			// A server does not notice a closed socket while a statement runs. The session may have ended already.
			_ = s.Cancel(context.Background())
		}
	})
}

// locateError returns a *sqlscript.Error at the character that the server points at, or else at the statement's start.
func locateError(statement *sqlscript.Statement, err error) error {
	if statementErr, ok := errors.AsType[*backend.StatementError](err); ok && statementErr.Position > 0 {
		return statement.WrapErrorAt(err, statementErr.Position-1)
	}
	return statement.WrapError(err)
}
