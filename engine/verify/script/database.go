package script

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sqlscript"
	scriptworkload "lockscope/engine/workload/script"
)

// seed is the value of :random_seed, and seeds the draws of the set-up.
const seed = 1

// database is a cell's sandbox and sessions, which it returns to the same state for every schedule.
type database struct {
	backend.Sandbox
	config *Config
	// control runs the set-up and the invariants.
	control backend.Session
	// sessions has one for each client, or nil where it must be opened.
	sessions []backend.Session
	// snapshot is nil if only running the set-up again restores the state.
	snapshot backend.Snapshot
}

// controlExecutor implements sqlscript.Executor.
type controlExecutor struct{ backend.Session }

func (controlExecutor) Sleep(time.Duration) error { return nil }

func (d *database) getOptions() sqlscript.Options {
	return sqlscript.Options{Seed: seed, Params: d.config.Params}
}

// runUntil ends call, and its statement on the server, at the deadline.
func (d *database) runUntil(parent context.Context, deadline time.Time, subject string, call func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(parent, deadline)
	defer cancel()
	defer context.AfterFunc(ctx, d.control.Close)()
	err := call(ctx)
	if err == nil || ctx.Err() == nil || parent.Err() != nil {
		return err
	}
	if located, isLocated := errors.AsType[*sqlscript.Error](err); isLocated {
		subject = fmt.Sprintf("line %d, in %s,", located.Line, subject)
	}
	return inconclusiveError{subject + " did not end in time, and was cancelled"}
}

// prepare runs the set-up, and refuses a script that could not be run.
func (d *database) prepare(ctx context.Context, deadline time.Time) (err error) {
	d.sessions = make([]backend.Session, d.config.ClientCount)
	if d.control, err = d.OpenSession(ctx, backend.SessionOptions{SkipsFlush: true}); err != nil {
		return err
	}
	if err := d.runUntil(ctx, deadline, "the set-up", func(ctx context.Context) error {
		if err := d.runSetup(ctx); err != nil {
			return err
		}
		return scriptworkload.CheckLane(ctx, d.Sandbox, d.config.Program, d.config.Lane)
	}); err != nil {
		return err
	}
	violation, err := d.checkInvariants(ctx, deadline)
	if violation != nil {
		return scriptworkload.NewFalseInvariantError(violation)
	} else if err != nil {
		return err
	}
	return d.runUntil(ctx, deadline, "the set-up", func(ctx context.Context) (err error) {
		d.snapshot, err = d.TakeSnapshot(ctx, d.config.Lane.Statements)
		return err
	})
}

func (d *database) runSetup(ctx context.Context) error {
	if err := d.LoadDump(ctx, d.config.Dump); err != nil {
		return err
	}
	if err := d.config.Program.RunSetup(d.config.Lane, controlExecutor{d.control}, d.getOptions()); err != nil {
		return err
	}
	return d.control.ResetState(ctx)
}

// reset restores the sessions first, since one may hold a lock on a table.
func (d *database) reset(ctx context.Context, deadline time.Time) error {
	return d.runUntil(ctx, deadline, "the set-up", func(ctx context.Context) (err error) {
		for index, session := range d.sessions {
			if session == nil {
				d.sessions[index], err = d.OpenSession(ctx, backend.SessionOptions{Isolation: d.config.Isolation, LockTimeout: time.Hour, SkipsFlush: true})
			} else {
				err = session.ResetState(ctx)
			}
			if err != nil {
				return err
			}
		}
		if d.snapshot != nil {
			// A row that the server does not take back, as under a constraint that is NOT VALID, leaves the slow way.
			if err = d.snapshot.Restore(ctx); err == nil || ctx.Err() != nil || backend.GetErrorKind(err) == backend.ConnectionLost {
				return err
			}
			d.snapshot = nil
		}
		if err := d.Reset(ctx); err != nil {
			return err
		}
		return d.runSetup(ctx)
	})
}

// checkInvariants returns the first that is false. No client runs, so they need no snapshot.
func (d *database) checkInvariants(ctx context.Context, deadline time.Time) (violation *sqlscript.Violation, _ error) {
	err := d.runUntil(ctx, deadline, "an invariant", func(context.Context) (err error) {
		for _, invariant := range d.config.Program.Invariants {
			if violation, err = d.config.Program.CheckInvariant(invariant, controlExecutor{d.control}, d.getOptions()); violation != nil || err != nil {
				break
			}
		}
		return err
	})
	return violation, err
}
