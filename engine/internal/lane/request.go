package lane

import (
	"errors"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// maxInFlight bounds the backlog of an open load and of abandoned attempts. What exceeds it is rejected and counted.
const maxInFlight = 20_000

const rejected, serverError = metrics.Outcome(strategies.Rejected), metrics.Outcome(strategies.ServerError)

// request is what a caller waits for, from when it was due until it has an outcome.
type request struct {
	link     node[*request]
	lane     *Lane
	client   int
	traceRow int // negative for none
	due      time.Duration
	dataset  *dataset
	cart     []int
	index    int            // among the dataset's requests
	period   *metrics.Stats // in which it was due; nil during a warm-up
}

func classifyOutcome(err error) metrics.Outcome {
	switch {
	case err == nil:
		return metrics.Bought
	case errors.Is(err, strategies.ErrSoldOut):
		return metrics.SoldOut
	case errors.Is(err, errStopped):
		return metrics.Unfinished
	}
	if failure, is := errors.AsType[strategies.Failure](err); is {
		return metrics.Outcome(failure)
	}
	return serverError
}

// register resets r to a request that has just arrived, and registers it with the current dataset.
func (r *request) register(l *Lane, client int, due time.Duration) {
	d := l.datasets.current
	*r = request{lane: l, client: client, traceRow: -1, due: due, dataset: d, index: d.RequestCount, period: l.meter.GetPeriod()}
	if r.cart = d.drawCart(); r.index == 0 {
		d.FirstRequestAt = due
	}
	if l.trace != nil {
		if r.traceRow = l.trace.findRow(client, &l.params); r.traceRow >= 0 {
			l.trace.addSpan(r.traceRow, due, result.Busy)
		}
	}
	d.ActiveCount++
	if d.RequestCount++; d.RequestCount == d.shape.RequestLimit {
		l.datasets.rotate()
	}
	l.requests.pushBack(&r.link, r)
	l.meter.RecordArrival(l.Runtime.Now(), due)
	if l.load.quota--; l.load.quota == 0 {
		l.load.stop()
	}
}

// serve runs the request to its end and returns its outcome.
func (r *request) serve(task backend.Task) (outcome metrics.Outcome) {
	switch {
	case r.lane.params.Timeout > 0:
		outcome = r.sendWithTimeout(task)
	case r.lane.attempts.length >= maxInFlight:
		outcome = r.rejectOverflow()
	default:
		outcome = r.runAttempt(r.startAttempt(task))
	}
	r.finish(outcome)
	return outcome
}

func (r *request) finish(outcome metrics.Outcome) {
	l, now := r.lane, r.lane.Runtime.Now()
	l.requests.remove(&r.link)
	l.meter.RecordOutcome(r.period, now, now-r.due, outcome, r.dataset.shape.UnitsPerRequest)
	for _, item := range r.cart {
		l.meter.AddItemCounts(r.period, item, metrics.ItemCounts{Requests: 1})
	}
	if l.health.hasAnswered = outcome != serverError; outcome == serverError && l.health.err != nil {
		l.health.failureCount++
	}
	if r.traceRow >= 0 {
		l.trace.recordOutcome(r.traceRow, now, outcome)
	}
	l.datasets.release(r.dataset)
	if l.requests.length == 0 {
		l.Notify()
	}
}

func (r *request) rejectOverflow() metrics.Outcome {
	r.lane.meter.AddCounts(r.period, metrics.Counts{metrics.Attempts: 1, metrics.Overflow: 1})
	return rejected
}

func (r *request) startAttempt(task backend.Task) *attempt {
	a := newAttempt(r.lane, task, r.dataset, r.client, r.index)
	a.counts[metrics.Attempts], a.traceRow, a.period, a.request.Cart = 1, r.traceRow, r.period, r.cart
	if r.lane.tracer != nil && !r.lane.tracer.isFrozen {
		a.startTrace()
	}
	return a
}

// runAttempt runs the strategy behind the admission limiter.
func (r *request) runAttempt(a *attempt) metrics.Outcome {
	l := r.lane
	err := l.datasets.waitForSuperseded(a)
	if err == nil {
		err = a.acquire(&l.admissionLimiter, strategies.InAdmissionQueue, l.params.AdmitTimeout, strategies.Rejected)
	}
	if err == nil {
		l.meter.Admitted.Add(a.enterPhase(strategies.OnNetwork), 1)
		err = l.strategy.ServeRequest(&a.request)
		l.meter.Admitted.Add(a.enterPhase(strategies.OnNetwork), -1)
		l.admissionLimiter.release(1)
	}
	outcome := classifyOutcome(err)
	if outcome != serverError || !isFailure(err) { // a script's statement that the server refused has had no effect
		a.dataset.recordOutcome(r.index, outcome)
	}
	if a.dataset == l.datasets.current && (outcome == metrics.SoldOut || a.request.TookLast) && l.params.Load != config.Burst && !a.dataset.shape.IsOnDemand && !a.dataset.shape.IsSingle {
		l.datasets.rotate()
	}
	if a.recordHottestHolds(outcome); outcome == metrics.Bought {
		a.dataset.LastSuccessAt = a.phaseSince
	}
	l.meter.RecordAttempt(r.period, &a.counts, a.hold.longest, outcome)
	a.end()
	return outcome
}

// sendWithTimeout is a caller that times out and resends. The attempt that it abandons keeps running.
func (r *request) sendWithTimeout(caller backend.Task) metrics.Outcome {
	l := r.lane
	for resendCount := 0; ; resendCount++ {
		if l.attempts.length >= maxInFlight {
			return r.rejectOverflow()
		}
		var (
			a                       = r.startAttempt(nil)
			outcome                 metrics.Outcome
			isAnswered, isAbandoned bool
			sent                    = *r // the caller reuses r for its next request
		)
		l.Runtime.Go(func(task backend.Task) {
			a.task = task
			outcome, isAnswered = sent.runAttempt(a), true
			switch {
			case !isAbandoned:
				caller.Wake()
			case outcome == metrics.Bought:
				l.meter.AddCounts(sent.period, metrics.Counts{metrics.LatePurchases: 1})
			}
		})
		if caller.Wait(l.params.Timeout); isAnswered {
			return outcome
		}
		isAbandoned, a.traceRow = true, -1
		if a.cancelReason != nil {
			return classifyOutcome(a.cancelReason)
		}
		if resendCount >= l.params.Resends || l.params.Timeout == 0 {
			return metrics.Outcome(strategies.Timeout)
		}
	}
}
