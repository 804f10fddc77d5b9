package lane

import (
	"cmp"
	"errors"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/redact"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/strategies"
)

// recoveryTime is how long a lane must go without a server error to count as recovered.
const recoveryTime = time.Second

// Monitor samples a running lane.
type Monitor struct{ lane *Lane }

// NewMonitor starts the lane's live window and its traces anew. hasTimeline also follows its first buyers.
func NewMonitor(l *Lane, hasTimeline bool) Monitor {
	if hasTimeline {
		l.trace = &trace{}
	}
	if l.tracer == nil {
		l.tracer = &tracer{lane: l}
	}
	l.tracer.restart()
	monitor := Monitor{l}
	monitor.RestartWindow()
	return monitor
}

// RestartWindow drops the recent figures.
func (m Monitor) RestartWindow() { m.lane.meter.RestartWindow(m.lane.Runtime.Now()) }

// GetWindowAge returns the time since the live window was restarted.
func (m Monitor) GetWindowAge() time.Duration { return m.lane.meter.GetWindowAge(m.lane.Runtime.Now()) }

// TakeSample closes a slice of the live window. The caller fills in At.
func (m Monitor) TakeSample(total *Measurement, spec config.Lane, shared config.Params, backendErr error) result.Sample {
	l, now := m.lane, m.lane.Runtime.Now()
	l.FlushMeter()
	recent := *total
	recent.Stats = l.meter.SlideWindow(now)
	sample := result.Sample{
		Lane: spec, Label: spec.FormatLabel(shared), Ready: true, Recent: l.BuildResult(&recent, spec, shared), Total: l.BuildResult(total, spec, shared),
	}
	sample.Recent.OldestWait, sample.Traces = 0, l.tracer.getTraces(total.deadlock)
	if oldest := l.requests.first; oldest != nil {
		sample.Recent.OldestWait = format.ToMillis(now - oldest.value.due)
	}
	if latest := l.datasets.latest; latest != nil {
		sample.Sale, sample.Remaining, sample.Size = latest.number, latest.remaining, latest.shape.Size
	}
	if located, isInScript := errors.AsType[*sqlscript.Error](l.health.err); isInScript && backendErr == nil {
		sample.ServerError = located.FormatSummary()
	} else if err := cmp.Or(backendErr, l.health.err); err != nil {
		sample.ServerError = redact.Passwords(err.Error())
	}
	return sample
}

// FreezeTraces stops tracing if the lane already has a trace of each kind that its settings allow with no fault.
// Tracing cannot resume, because it follows the store through every commit.
func (m Monitor) FreezeTraces(total *result.Result) {
	l, t := m.lane, m.lane.tracer
	hasTrace := func(kind result.TraceKind) bool { return t.selections[kind].first != nil }
	canDeadlock := total.Cost.Deadlocks > 0 || l.params.CanRetry(l.strategy) && !l.strategy.Has(strategies.Retries)
	if !t.isFrozen && hasTrace(result.SampleTrace) && (total.Safety == result.Safe || hasTrace(result.ViolationTrace)) && (!canDeadlock || hasTrace(result.DeadlockTrace)) {
		t.isFrozen, t.generation = true, t.generation+1
	}
}

// GetTimeline returns what the first buyers did lately.
func (m Monitor) GetTimeline() result.Timeline {
	return m.lane.trace.getTimeline(m.lane.Runtime.Now(), &m.lane.params)
}

// RestartMeasurement returns a new Measurement that takes over at once, and gets the audits after the next.
func (m Monitor) RestartMeasurement() *Measurement {
	l, next := m.lane, NewMeasurement(false)
	l.datasets.nextMeasurement = next
	l.tracer.restart()
	if m.RestartWindow(); l.IsMeasuring() {
		l.Measure(next)
	}
	l.Runtime.Go(func(task backend.Task) {
		if l.datasets.requestAudit(task); !l.isClosing && l.datasets.nextMeasurement == next {
			l.datasets.setMeasurement(next)
		}
	})
	return next
}

// CheckRecovery reports whether a server's errors have just stopped.
func (m Monitor) CheckRecovery(backendErr error) bool {
	l, health := m.lane, &m.lane.health
	switch now := l.Runtime.Now(); {
	case health.hasNewError || backendErr != nil && health.err != nil:
		health.hasNewError, health.lastErrorAt = false, now
		l.datasets.rotateIfUsed() // a server that restarts may have lost the dataset
	case health.err != nil && health.hasAnswered && now-health.lastErrorAt >= recoveryTime:
		health.err = nil
		m.RestartWindow()
		return true
	}
	return false
}

// Abandon pauses the lane for good, whatever its requests are doing.
func (m Monitor) Abandon() {
	m.lane.isClosing = true
	for _, d := range m.lane.datasets.opened {
		d.IsAbandoned = d.ActiveCount > 0
	}
	m.lane.Pause()
}

// IsAbandoned reports whether Abandon was called.
func (m Monitor) IsAbandoned() bool { return m.lane.isClosing }
