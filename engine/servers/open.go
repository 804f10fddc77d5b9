package servers

import (
	"context"

	"lockscope/engine/backend"
	"lockscope/engine/config"
)

// openAttempt runs in the background, so that lanes share it and a caller's cancellation does not fail the others.
type openAttempt struct {
	done chan struct{}
	err  error
}

// getDatabase returns an open database. The first call connects to it, after starting it if the backend is local.
func (b *Backend) getDatabase(ctx context.Context, name config.Database) (*database, error) {
	db := b.databases[name]
	if db.isOpen() {
		return db, nil
	}
	attempt := b.startOpening(db)
	select {
	case <-attempt.done:
		return db, attempt.err
	case <-ctx.Done():
		return db, ctx.Err()
	}
}

func (b *Backend) openDatabases(ctx context.Context, names []config.Database) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = b.getDatabase(ctx, names[i])
	}
	return err
}

func (b *Backend) startOpening(db *database) *openAttempt {
	db.openMutex.Lock()
	defer db.openMutex.Unlock()
	if db.opening != nil {
		return db.opening
	}
	attempt := &openAttempt{done: make(chan struct{})}
	db.opening = attempt
	b.background.Go(func() {
		defer close(attempt.done)
		// A remote server may be up at the next attempt. A throwaway one would only fail again.
		if attempt.err = backend.RecoverPanic(func() error { return b.openDatabase(db) }); attempt.err != nil && b.local == nil {
			db.openMutex.Lock()
			defer db.openMutex.Unlock()
			db.opening = nil
		}
	})
	return attempt
}

func (b *Backend) openDatabase(db *database) (err error) {
	if b.local != nil {
		if db.address, err = b.local.startServer(b.ctx, db.kind.Installation); err != nil {
			return err
		}
	}
	if err := db.connect(b.ctx); err != nil {
		return err
	}
	if err := db.setUp(b.ctx); err != nil {
		_ = db.dropAndClose() // the first error is the one to report
		return err
	}
	b.updateInfo(func(info *backend.Info) { info.AddDatabase(db.info) })
	db.opened.Store(true)
	return nil
}
