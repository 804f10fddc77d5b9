package lane

import (
	"errors"
	"math"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/statement"
	"lockscope/strategies"
)

// tracedApp wraps an attempt, and logs what its strategy does. A lane without a tracer creates none, and so pays nothing.
type tracedApp struct {
	*attempt
	log *eventLog
}

// startTrace has the attempt's strategy run against a tracedApp.
func (a *attempt) startTrace() {
	a.traced = &tracedApp{attempt: a}
	a.request.App = a.traced
	a.traced.startLog(nil)
}

func (t *tracedApp) startLog(previous *eventLog) {
	const typicalEventCount = 8
	t.log = &eventLog{
		client: t.client, instance: t.instance.index, dataset: t.dataset.number, generation: t.lane.tracer.generation,
		tryNumber: 1, startedAt: t.lane.tracer.sequence, previous: previous, events: make([]event, 0, typicalEventCount),
	}
	if previous != nil {
		t.log.tryNumber, t.log.startedAt = previous.tryNumber+1, previous.startedAt
	}
}

func (t *tracedApp) takeMoment() moment {
	t.lane.tracer.sequence++
	return moment{t.Now(), t.lane.tracer.sequence, t.dataset.store}
}

// startEvent is called before a statement is sent.
func (t *tracedApp) startEvent(role eventRole, resource int64) event {
	e := event{role: role, resource: resource, sent: t.takeMoment()}
	if role == rowLockEvent {
		t.log.pending = e
	}
	return e
}

// endEvent logs e with its answer, and returns err.
func (t *tracedApp) endEvent(e event, isSuccess bool, err error, describe describeFunc) error {
	e.answered, e.isSuccess, e.err, e.describe = t.takeMoment(), isSuccess && err == nil, err, describe
	if e.role == rowLockEvent {
		t.log.pending = event{}
	}
	if t.log.addEvent(e); err != nil && errors.Is(err, strategies.Deadlock) {
		t.lane.tracer.recordDeadlock(t.log, &e)
	}
	return err
}

func describeAs(text, outcome string) describeFunc {
	return func(*statement.Display) (string, string) { return text, outcome }
}

func describeDuration(verb string, duration time.Duration) describeFunc {
	return func(*statement.Display) (string, string) {
		return verb + " for " + format.RoundedDuration(duration), ""
	}
}

// recordFault logs a fault that hits the attempt. The receiver may be nil.
func (t *tracedApp) recordFault(fault *ScheduledFault) {
	if t == nil || fault == nil {
		return
	}
	e := t.startEvent(faultEvent, 0)
	describe := describeAs("its instance crashes", "")
	switch e.fault = fault.Kind; {
	case fault.Kind == config.Stall:
		describe = describeDuration("stalls", fault.GetStallLength(&t.lane.params))
	case fault.Kind == config.LoseKey && t.lane.strategy.Has(strategies.StockInRedis):
		describe = describeAs("Redis loses a decrement", "")
		t.lane.tracer.lostFrom, t.lane.tracer.lostUntil = e.sent.sequence, math.MaxInt64 // until Work returns
	case fault.Kind == config.LoseKey:
		describe = describeAs("Redis loses the lock's key", "")
	}
	_ = t.endEvent(e, true, nil, describe) // there is no error
}

func (t *tracedApp) Record(recorded strategies.Event) {
	if t.attempt.Record(recorded); recorded == strategies.Retried {
		ended := t.log
		ended.previous = nil
		t.lane.tracer.endLog(ended)
		t.startLog(ended)
	}
}

func (t *tracedApp) Work() error {
	e := t.startEvent(plainEvent, 0)
	err := t.attempt.Work()
	if events := t.log.events; len(events) > 0 && events[len(events)-1].fault == config.LoseKey {
		t.lane.tracer.lostUntil = t.lane.tracer.sequence
	}
	if duration := t.Now() - e.sent.at; duration > 0 || err != nil {
		return t.endEvent(e, true, err, describeDuration("works", duration))
	}
	return nil
}

func (t *tracedApp) Sleep(phase strategies.Phase, duration time.Duration) error {
	if phase != strategies.BackingOff {
		return t.attempt.Sleep(phase, duration)
	}
	e := t.startEvent(plainEvent, 0)
	_ = t.endEvent(e, true, nil, describeDuration("backs off", duration)) // it is shown when it starts
	return t.attempt.Sleep(phase, duration)
}

func (t *tracedApp) Lock(mutex strategies.Mutex) error {
	e := t.startEvent(lockEvent, mutex.Key)
	return t.endEvent(e, true, t.attempt.Lock(mutex), describeAs("mutex.Lock()", "acquired"))
}

func (t *tracedApp) Unlock(mutex strategies.Mutex) {
	_ = t.endEvent(t.startEvent(unlockEvent, mutex.Key), true, nil, describeAs("mutex.Unlock()", "")) // there is no error
	t.attempt.Unlock(mutex)
}

func (t *tracedApp) Borrow(kind strategies.Pool) (strategies.Conn, error) {
	borrowed, err := t.attempt.Borrow(kind)
	if err != nil {
		return nil, t.endEvent(t.startEvent(plainEvent, 0), false, err, describeAs("borrows a connection", ""))
	}
	return &tracedConn{Conn: borrowed, app: t}, nil
}

func (t *tracedApp) Return(borrowed strategies.Conn) { t.attempt.Return(borrowed.(*tracedConn).Conn) }

func (t *tracedApp) GetRedis() strategies.Redis { return tracedRedis{t.attempt.GetRedis(), t} }

func (t *tracedApp) RunPeriodically(period time.Duration, tick func(strategies.Redis) bool) (stop func()) {
	own := *t.attempt // the attempt is reused when its request ends, which a renewal can outlast
	background := &tracedApp{&own, t.log}
	return t.attempt.RunPeriodically(period, func(redis strategies.Redis) bool { return tick(tracedRedis{redis, background}) })
}

func (t *tracedApp) Subscribe(channel strategies.Channel, timeout time.Duration) (strategies.Subscription, error) {
	e := t.startEvent(plainEvent, channel.Key)
	subscription, err := t.attempt.Subscribe(channel, timeout)
	return tracedSubscription{subscription, t}, t.endEvent(e, true, err, func(*statement.Display) (string, string) {
		return "SUBSCRIBE " + statement.GetDisplayKeys(channel.Key).FormatChannel(channel.Owner), ""
	})
}

type tracedSubscription struct {
	strategies.Subscription
	app *tracedApp
}

func (s tracedSubscription) Wait(timeout time.Duration) error {
	e, outcome := s.app.startEvent(waitEvent, 0), "a message"
	err := s.Subscription.Wait(timeout)
	if s.app.Now()-e.sent.at >= timeout {
		outcome = "timed out"
	}
	return s.app.endEvent(e, true, err, describeAs("awaits the unlock message", outcome))
}
