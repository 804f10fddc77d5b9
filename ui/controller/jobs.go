package controller

import (
	"context"
	"sync"

	"lockscope/engine/backend"
)

// jobRunner runs slow work off the screen's goroutine. A job never touches
// the controller: it posts callbacks, which run on the next tick.
type jobRunner struct {
	ctx     context.Context
	cancel  context.CancelFunc
	onPanic func(error)
	running sync.WaitGroup

	mutex     sync.Mutex
	callbacks []func()
}

func newJobRunner(ctx context.Context, onPanic func(error)) *jobRunner {
	ctx, cancel := context.WithCancel(ctx)
	return &jobRunner{ctx: ctx, cancel: cancel, onPanic: onPanic}
}

// startJob runs job in a goroutine, and returns the function that cancels it.
func (j *jobRunner) startJob(job func(context.Context)) context.CancelFunc {
	ctx, cancel := context.WithCancel(j.ctx)
	j.running.Go(func() {
		defer cancel()
		if err := backend.RecoverPanic(func() error { job(ctx); return nil }); err != nil {
			j.postCallback(func() { j.onPanic(err) })
		}
	})
	return cancel
}

func (j *jobRunner) postCallback(callback func()) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.callbacks = append(j.callbacks, callback)
}

// runCallbacks runs the posted callbacks, and reports whether there were any.
func (j *jobRunner) runCallbacks() bool {
	j.mutex.Lock()
	callbacks := j.callbacks
	j.callbacks = nil
	j.mutex.Unlock()
	for _, callback := range callbacks {
		callback()
	}
	return len(callbacks) > 0
}

// cancelAndWait cancels every job and waits for it, and for the jobs that its callbacks start.
func (j *jobRunner) cancelAndWait() {
	j.cancel()
	for pending := true; pending; pending = j.runCallbacks() {
		j.running.Wait()
	}
}
