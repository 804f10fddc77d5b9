package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
)

// sandbox implements backend.Sandbox on any dialect.
type sandbox struct {
	dialect dialect.Sandbox
	db      *database
	number  int64
	remove  func() error // runs once

	mutex    sync.Mutex
	sessions map[*scriptSession]struct{} // nil once the sandbox is closed
	// idleSessions serve the sandbox's own statements.
	idleSessions []*scriptSession
	// closing counts the sessions whose statement is being ended on the server.
	closing sync.WaitGroup
}

// sandboxSet is the open sandboxes of one run on one server.
type sandboxSet struct {
	mutex      sync.Mutex
	lastNumber int64
	open       []*sandbox
}

func formatSandboxName(prefix string, number int64) string {
	return fmt.Sprintf("%s_s%d", prefix, number)
}

// newSandboxDialect gives the account a password that satisfies the usual complexity rules.
func (db *database) newSandboxDialect(name string) dialect.Sandbox {
	return db.NewSandbox(dialect.SandboxConfig{Name: name, Password: rand.Text() + "-a1", Admin: db.admin, Dial: db.sockets.Dial})
}

// OpenSandbox implements backend.SandboxOpener.
func (b *Backend) OpenSandbox(ctx context.Context, kind sqlscript.Database) (backend.Sandbox, error) {
	db, err := b.getDatabase(ctx, config.Database(kind))
	if err != nil {
		return nil, err
	}
	s := &sandbox{db: db, sessions: map[*scriptSession]struct{}{}}
	s.remove = sync.OnceValue(s.closeAndDrop)
	// Concurrent changes of accounts can conflict on the server.
	db.sandboxes.mutex.Lock()
	err = s.create(ctx)
	if db.sandboxes.mutex.Unlock(); err != nil {
		_ = s.Close() // the first error is the one to report
		return nil, db.wrapError(err)
	}
	return s, nil
}

// OpenSandbox implements backend.ScriptRuntime.
func (r *laneRuntime) OpenSandbox(ctx context.Context, kind sqlscript.Database) (backend.Sandbox, error) {
	return r.backend.OpenSandbox(ctx, kind)
}

// SuspendDurability implements backend.DurabilitySwitch.
func (b *Backend) SuspendDurability(ctx context.Context, kind config.Database) (resume func() error, err error) {
	db, err := b.getDatabase(ctx, kind)
	if err != nil || b.local == nil {
		return func() error { return nil }, err
	}
	resume = func() error {
		return db.wrapError(dialect.ExecStatements(b.ctx, db.admin, db.GetSQL().ResumeDurability...))
	}
	return resume, db.wrapError(dialect.ExecStatements(ctx, db.admin, db.GetSQL().SuspendDurability...))
}

// create first records the sandbox in the run's stock table, which its account cannot write. That row is the proof for `clean`.
func (s *sandbox) create(ctx context.Context) error {
	set := &s.db.sandboxes
	set.lastNumber++
	s.number, set.open = set.lastNumber, append(set.open, s)
	s.dialect = s.db.newSandboxDialect(formatSandboxName(s.db.prefix, s.number))
	if err := ctx.Err(); err != nil {
		return err
	}
	// A statement that was abandoned could complete after the removal.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if _, err := s.db.admin.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s (sale, item, remaining) VALUES (0, %d, 0)", s.db.tables.Stock, s.number)); err != nil {
		return err
	}
	err := s.dialect.Create(ctx)
	if errors.Is(err, dialect.ErrMissingGrant) {
		// Without the right to create something, the account has none to drop it either, even if it does not exist.
		_ = s.dialect.Drop(ctx)
		set.open, s.remove = set.open[:len(set.open)-1], func() error { return nil }
		_ = s.db.deleteSandboxRecord(ctx, s.db.prefix, s.number) // or else it goes with the table
	}
	return err
}

func (s *sandbox) Close() error { return s.remove() }

func (s *sandbox) closeAndDrop() error {
	s.mutex.Lock()
	sessions := s.sessions
	s.sessions, s.idleSessions = nil, nil
	s.mutex.Unlock()
	for session := range sessions {
		session.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	defer s.closing.Wait()
	if err := s.db.dropSandbox(ctx, s.db.prefix, s.number); err != nil {
		return fmt.Errorf("could not drop the database and account %s from %w; `lockscope clean` will", formatSandboxName(s.db.prefix, s.number), s.db.describeError(err))
	}
	set := &s.db.sandboxes
	set.mutex.Lock()
	defer set.mutex.Unlock()
	set.open = slices.DeleteFunc(set.open, func(other *sandbox) bool { return other == s })
	return nil
}

// dropSandbox deletes the proof last.
func (db *database) dropSandbox(ctx context.Context, prefix string, number int64) error {
	if err := db.newSandboxDialect(formatSandboxName(prefix, number)).Drop(ctx); err != nil {
		return err
	}
	return db.deleteSandboxRecord(ctx, prefix, number)
}

func (db *database) deleteSandboxRecord(ctx context.Context, prefix string, number int64) error {
	_, err := db.admin.ExecContext(ctx, fmt.Sprintf("DELETE FROM %s_stock WHERE sale = 0 AND item = %d", prefix, number))
	return err
}

// closeSandboxes also makes another attempt at those that could not be dropped before.
func (db *database) closeSandboxes(ctx context.Context) (allErrors error) {
	db.sandboxes.mutex.Lock()
	open := slices.Clone(db.sandboxes.open)
	db.sandboxes.mutex.Unlock()
	for _, s := range open {
		if err := s.Close(); err != nil && db.dropSandbox(ctx, db.prefix, s.number) != nil {
			allErrors = errors.Join(allErrors, err)
		}
	}
	return allErrors
}

func (s *sandbox) GetInfo() backend.DatabaseInfo { return s.db.info }

func (s *sandbox) OpenSession(ctx context.Context, options backend.SessionOptions) (backend.Session, error) {
	session, err := s.openSession(ctx, options)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// runInSession lends call a session. Cancelling ctx ends the session and its statement.
func (s *sandbox) runInSession(ctx context.Context, isReusable bool, call func(*scriptSession) error) (err error) {
	var session *scriptSession
	s.mutex.Lock()
	if last := len(s.idleSessions) - 1; isReusable && last >= 0 {
		session, s.idleSessions = s.idleSessions[last], s.idleSessions[:last]
	}
	s.mutex.Unlock()
	wasIdle := session != nil
	if !wasIdle {
		if session, err = s.openSession(ctx, backend.SessionOptions{}); err != nil {
			return err
		}
	}
	stop := context.AfterFunc(ctx, session.Close)
	err = call(session)
	if stop() && isReusable && err == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.idleSessions = append(s.idleSessions, session)
		return nil
	}
	switch session.Close(); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case wasIdle && backend.GetErrorKind(err) == backend.ConnectionLost: // an outage may have closed it long ago
		return s.runInSession(ctx, isReusable, call)
	}
	return err
}

func (s *sandbox) execStatements(ctx context.Context, statements ...string) error {
	return s.runInSession(ctx, true, func(session *scriptSession) error { return session.execStatements(statements...) })
}

func (s *sandbox) Reset(ctx context.Context) error {
	return s.execStatements(ctx, s.dialect.ListResetStatements()...)
}

func (s *sandbox) ListLockWaits(ctx context.Context, sessionIDs []int64, runningCount int) ([]backend.LockWait, error) {
	waits, err := s.dialect.ListLockWaits(ctx, sessionIDs, runningCount)
	return waits, s.wrapError(err)
}

// wrapError marks an error of a server that did not answer as backend.ConnectionLost.
func (s *sandbox) wrapError(err error) error {
	if err == nil || s.db.ClassifyError(err) == dialect.Rejected || backend.GetErrorKind(err) != "" {
		return s.db.wrapError(err)
	}
	return &backend.StatementError{Kind: backend.ConnectionLost, Message: s.db.wrapError(err).Error()}
}

func (s *sandbox) GetLatestDeadlock(ctx context.Context) *backend.Deadlock {
	s.mutex.Lock()
	sessions := slices.Collect(maps.Keys(s.sessions))
	s.mutex.Unlock()
	ids := make([]int64, len(sessions))
	for index, session := range sessions {
		ids[index] = session.GetID()
	}
	deadlock, _ := s.dialect.ReadDeadlock(ctx, ids) // the health check reports an outage
	return deadlock
}
