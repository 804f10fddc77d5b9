package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// invariantTimeout bounds one check of all invariants.
const invariantTimeout = time.Minute

// dataset implements workload.SandboxDataset.
type dataset struct {
	shape     workload.Shape
	program   *sqlscript.Program
	lane      *sqlscript.Lane
	sale      strategies.Sale // names its locks
	usesRedis bool
	seed      int64

	runtime      backend.ScriptRuntime
	params       *config.Params
	sandbox      backend.Sandbox
	auditSession backend.Session
	cancel       context.CancelFunc // of the running SetUp or Audit

	clients   clientPool
	deadlocks deadlockLog
	// findings has the first evidence for each invariant and \assert that was false.
	findings           []result.Finding
	failedAssertions   int64
	hasStoppedRequests bool
	wasConclusive      bool
}

func (d *dataset) Attach(runtime backend.ScriptRuntime, params *config.Params) {
	d.runtime, d.params = runtime, params
}

// getOptions returns the lane's current parameters, except that those of the set-up stay as this dataset was built.
func (d *dataset) getOptions() sqlscript.Options {
	values := d.params.GetScript().GetValues(d.params)
	copySetupValues(d.program, d.lane, values, d.shape.Params.ScriptValues[:])
	return sqlscript.Options{Seed: d.seed, Params: values}
}

// runInterruptibly runs a blocking call while the lane's other tasks continue.
func (d *dataset) runInterruptibly(call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d.cancel = cancel
	err := d.runtime.RunBlocking(func() error { return call(ctx) })
	if located, isLocated := errors.AsType[*sqlscript.Error](err); isLocated && backend.GetErrorKind(err) == backend.ConnectionLost {
		return located.Err // the script is not at fault
	}
	return err
}

func (d *dataset) Interrupt() { d.cancel() }

func (d *dataset) SetUp(store backend.Store, _ bool) error {
	options := d.getOptions()
	err := d.runInterruptibly(func(ctx context.Context) (err error) {
		if d.sandbox, err = d.runtime.OpenSandbox(ctx, d.program.Database); err != nil {
			d.sandbox = nil
			return err
		}
		if err := d.runSetup(ctx, options); err != nil {
			return err
		}
		if err := CheckLane(ctx, d.sandbox, d.program, d.lane); err != nil {
			return err
		}
		violations, err := d.checkInvariants(ctx, options)
		if len(violations) > 0 {
			return NewFalseInvariantError(violations[0])
		}
		return err
	})
	if err == nil && d.usesRedis {
		err = store.CreateLocks(d.sale.ID)
	}
	return err
}

// runSetup uses a session of its own, so that what a set-up sets there reaches no invariant.
func (d *dataset) runSetup(ctx context.Context, options sqlscript.Options) error {
	dump, err := d.shape.Params.GetScript().GetDump(d.shape.Params.Database)
	if err == nil && len(dump) > 0 {
		err = d.sandbox.LoadDump(ctx, dump)
	}
	if err != nil {
		return err
	}
	session, err := d.sandbox.OpenSession(ctx, backend.SessionOptions{})
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, session.Close)()
	return d.program.RunSetup(d.lane, executor{session, ctx}, options)
}

// CheckLane refuses a lane whose SQL the server cannot parse, or that reads a variable which no column assigns.
func CheckLane(ctx context.Context, sandbox backend.Sandbox, program *sqlscript.Program, lane *sqlscript.Lane) error {
	columns, err := sandbox.CheckSyntax(ctx, lane.Statements)
	if err != nil {
		return err
	}
	return program.CheckVariables(func(statement *sqlscript.Statement) []string { return columns[statement] })
}

// checkInvariants reads one snapshot.
func (d *dataset) checkInvariants(ctx context.Context, options sqlscript.Options) (violations []*sqlscript.Violation, err error) {
	if len(d.program.Invariants) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, invariantTimeout)
	defer cancel()
	session := d.auditSession
	if d.auditSession = nil; session == nil {
		if session, err = d.sandbox.OpenSession(ctx, backend.SessionOptions{}); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, session.Close)()
	err = session.BeginSnapshot()
	for i := 0; i < len(d.program.Invariants) && err == nil; i++ {
		var violation *sqlscript.Violation
		if violation, err = d.program.CheckInvariant(d.program.Invariants[i], executor{session, ctx}, options); violation != nil {
			violations = append(violations, violation)
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = d.program.Invariants[i].WrapError(fmt.Errorf("the invariants took longer than the limit of %.0fs", invariantTimeout.Seconds()))
		}
	}
	if err == nil {
		err = session.Rollback()
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	d.auditSession = session
	return violations, nil
}

func (d *dataset) OpenSession() (session backend.Session, err error) {
	options := backend.SessionOptions{Isolation: d.shape.Params.Isolation, LockTimeout: d.params.GetSessionLockTimeout()}
	if !d.params.DefaultDeadlockTimeout {
		options.DeadlockTimeout = d.params.DeadlockTimeout
	}
	err = d.runtime.RunBlocking(func() (err error) {
		session, err = d.sandbox.OpenSession(context.Background(), options)
		return err
	})
	return session, err
}

func (d *dataset) SetInput(request *strategies.Request, _ int) {
	request.Sale, request.Script = &d.sale, &d.clients
}

func (d *dataset) MarkUncertain(int) { d.hasStoppedRequests = true }

// Audit keeps every finding: data that was wrong for a moment was wrong.
func (d *dataset) Audit(_ backend.Store, usage *workload.Usage, isFinal bool) (workload.Reading, error) {
	var (
		violations []*sqlscript.Violation
		deadlock   *backend.Deadlock
	)
	options, before, needsDeadlock := d.getOptions(), *usage, d.deadlocks.hasUnreported
	// Between the transactions of one request an invariant may be false, and so it may stay if a stop ends the request there.
	canCheck := !d.shape.IsAuditedAtEnd || usage.ActiveCount == 0
	if err := d.runInterruptibly(func(ctx context.Context) (err error) {
		if needsDeadlock {
			deadlock = d.sandbox.GetLatestDeadlock(ctx)
		}
		if canCheck {
			violations, err = d.checkInvariants(ctx, options)
		}
		return err
	}); err != nil {
		return workload.Reading{}, err
	}
	isReliable := !d.shape.IsAuditedAtEnd || canCheck && usage.RequestCount == before.RequestCount && (len(violations) == 0 || !d.hasStoppedRequests)
	for i := 0; i < len(violations) && isReliable; i++ {
		d.addFinding(NewInvariantFinding(violations[i]))
	}
	reading := workload.Reading{
		IsConclusive: isReliable && (len(d.program.Invariants) > 0 || d.lane.UsesAssert),
		IsOutdated:   !isReliable && !isFinal && d.wasConclusive,
		Evidence:     slices.Clone(d.findings), Deadlock: d.deadlocks.addLines(deadlock),
	}
	d.wasConclusive = d.wasConclusive || reading.IsConclusive
	reading.Findings[workload.FailedAssertions] = d.failedAssertions
	for _, finding := range d.findings {
		if finding.Kind == result.InvariantFinding {
			reading.Findings[workload.FalseInvariants]++
		}
	}
	return reading, nil
}

func (d *dataset) addFinding(finding result.Finding) {
	if !slices.ContainsFunc(d.findings, finding.HasSameSource) {
		d.findings = append(d.findings, finding)
	}
}

func (d *dataset) TearDown(store backend.Store) error {
	if d.sandbox == nil {
		return nil
	}
	if d.auditSession != nil {
		d.auditSession.Close()
		d.auditSession = nil
	}
	return cmp.Or(d.runtime.RunBlocking(d.sandbox.Close), store.DeleteLocks(d.sale.ID))
}

// executor implements sqlscript.Executor for a set-up or an invariant.
type executor struct {
	backend.Session
	ctx context.Context
}

func (e executor) Sleep(duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-e.ctx.Done():
		return e.ctx.Err()
	}
}
