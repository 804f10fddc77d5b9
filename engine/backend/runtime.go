package backend

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// Forever is a wait with no timeout.
const Forever = time.Duration(math.MaxInt64 / 2)

// Runtime is the clock, tasks and server connections of one lane.
//
// Only one task of a runtime runs at a time, and it yields only where it waits
// or calls a server. Engine code therefore needs no locks on any backend.
type Runtime interface {
	Now() time.Duration
	Go(func(Task))
	// Configure sets the parameters that later connections and round trips depend on.
	Configure(config.Params)
	Connect() (Conn, error)
	GetRedis() strategies.Redis
	Listen(Listener) Subscriber
	GetStore() Store

	Driver
}

// Driver is the part of a runtime that code outside its tasks may call.
type Driver interface {
	// Do runs f as if it were a task. f must not wait or call a server.
	Do(f func())
	// Advance lets tasks run until the given time. It may return early, so that
	// the caller stays responsive. Its error is a task's panic.
	Advance(until time.Duration) error
	// GetCPUUsage returns this process's recent share of the machine's cores; 0 if simulated.
	GetCPUUsage() float64
	// Close waits for the tasks, which must have been told to end.
	Close()
}

// Task is a thread of control in a runtime.
type Task interface {
	// Wait blocks for the given time, and reports whether Wake interrupted it.
	Wait(time.Duration) (woken bool)
	// Wake ends the task's Wait. It does nothing to a task that is not in one.
	Wake()
}

// Conn is a database connection that the engine owns.
type Conn interface {
	strategies.Conn
	// Close drops the connection as a crash would, without blocking. A running statement fails.
	Close()
}

// Subscriber is one instance's pub/sub connection. No method blocks.
type Subscriber interface {
	Subscribe(strategies.Channel)
	Unsubscribe(strategies.Channel)
	Close()
}

// Listener is notified of what a Subscriber receives. Its methods must not block.
type Listener interface {
	Subscribed(strategies.Channel)
	Message(strategies.Channel)
}

// PollPeriod is how often a headless caller polls a real runtime. Each poll wakes the process and warms
// its caches, so calibration must poll no more often than a run does.
const PollPeriod = 20 * time.Millisecond

// RecoverPanic runs f and returns its panic as an error, so that the caller can still clean up.
func RecoverPanic(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error: %v\n%s", value, debug.Stack())
		}
	}()
	return f()
}

// RunTask runs script as a task of the runtime, and closes the runtime when it has returned.
func RunTask(runtime Runtime, script func(Task) error) error {
	var scriptErr error
	err := RunPolledTask(runtime, func(task Task) { scriptErr = script(task) }, PollPeriod, func() {})
	return cmp.Or(err, scriptErr)
}

// RunPolledTask is RunTask that also calls poll, inside Do, after each period while the script runs. Its error is a task's panic.
func RunPolledTask(runtime Runtime, script func(Task), period time.Duration, poll func()) error {
	defer runtime.Close()
	returned := false
	runtime.Do(func() {
		runtime.Go(func(task Task) {
			script(task)
			returned = true
		})
	})
	for done := false; !done; {
		if panicked := runtime.Advance(runtime.Now() + period); panicked != nil {
			return panicked
		}
		runtime.Do(func() {
			if done = returned; !done {
				poll()
			}
		})
	}
	return nil
}
