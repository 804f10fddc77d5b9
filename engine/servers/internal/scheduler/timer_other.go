//go:build !linux

package scheduler

import (
	"os"
	"time"

	"lockscope/engine/backend"
)

// timer is a Go timer, which is precise enough where the runtime does not wait with epoll.
type timer struct {
	inner  *time.Timer
	closed chan struct{}
}

func newTimer() (*timer, error) {
	return &timer{time.NewTimer(backend.Forever), make(chan struct{})}, nil
}

func (t *timer) reset(after time.Duration) { t.inner.Reset(after) }

func (t *timer) wait() error {
	select {
	case <-t.inner.C:
		return nil
	case <-t.closed:
		return os.ErrClosed
	}
}

func (t *timer) close() { close(t.closed) }
