package builtin

import (
	"slices"
	"time"

	"lockscope/strategies"
)

// claim is a client's request for a Redis lock. A lease runs down by its holder's own time alone: the simulator's clock
// stands still, and being overtaken by other clients is no delay.
type claim struct {
	request strategies.LockRequest
	// isGranted stays set when the lease is lost, since the client cannot know.
	isGranted bool
	remaining time.Duration
}

// watchdog is a function from RunPeriodically. It runs while its client's time passes.
type watchdog struct {
	period, sinceTick time.Duration
	tick              func(strategies.Redis) bool
	isStopped         bool
}

func (c *client) RunPeriodically(period time.Duration, tick func(strategies.Redis) bool) (stop func()) {
	w := &watchdog{period: period, tick: tick}
	c.watchdogs = append(c.watchdogs, w)
	return func() { w.isStopped = true }
}

func (c *client) hasWatchdog() bool {
	return slices.ContainsFunc(c.watchdogs, func(w *watchdog) bool { return !w.isStopped })
}

// renewingClient is the Redis of a watchdog. A renewal is no step: it changes only its own client's lease.
type renewingClient struct {
	strategies.Redis
	client *client
}

func (r renewingClient) Renew(request strategies.LockRequest) (bool, error) {
	isOwner, err := r.Redis.Renew(request)
	if isOwner {
		r.client.setClaim(request, true)
	}
	return isOwner, err
}

func (c *client) setClaim(request strategies.LockRequest, isGranted bool) {
	next := claim{request, isGranted, request.Lease}
	if index := slices.IndexFunc(c.claims, func(old claim) bool { return old.request.Key == request.Key }); index >= 0 {
		c.claims[index] = next
	} else {
		c.claims = append(c.claims, next)
	}
}

// removeClaim keeps the claim of a crashed client, whose release never reaches Redis.
func (c *client) removeClaim(key int64) {
	if !c.isCrashed {
		c.claims = slices.DeleteFunc(c.claims, func(old claim) bool { return old.request.Key == key })
	}
}

// findHeldClaim returns the most recent claim whose lock the client still holds in Redis, or nil.
func (c *client) findHeldClaim() *claim {
	for i := range slices.Backward(c.claims) {
		if c.execution.explorer.stepper.HoldsLease(c.claims[i].request) {
			return &c.claims[i]
		}
	}
	return nil
}

func (c *client) hasExpirableClaim() bool {
	return slices.ContainsFunc(c.claims, func(next claim) bool { return c.execution.explorer.stepper.CanExpire(next.request) })
}

// expireClaims ends the client's leases, and its entries at the head of a queue.
func (c *client) expireClaims() {
	for i := range c.claims {
		c.expireClaim(&c.claims[i])
	}
}

func (c *client) expireClaim(expired *claim) {
	if stepper := c.execution.explorer.stepper; stepper.CanExpire(expired.request) {
		stepper.Expire(expired.request)
	}
	expired.remaining = 0
}

// spendTime accounts for something that takes up to length. If a lease may not last that long, whether it does is a choice.
func (c *client) spendTime(length time.Duration) {
	x := c.execution
	if length <= 0 || len(c.claims) == 0 || c.isCrashed {
		return
	}
	canOutlast := !c.hasWatchdog() && slices.ContainsFunc(c.claims, func(next claim) bool {
		return next.remaining < length && x.explorer.stepper.HoldsLease(next.request)
	})
	if !canOutlast {
		c.ageLeases(length, true)
		return
	}
	c.history++ // this stop differs from the previous one, with no call in between
	if c.waitForTurn(); !c.isCrashed && x.chooseValue(2) == 0 {
		c.ageLeases(length, true)
		x.recordEvent(c, "outlasts its lease", "%s's work outlasted its lease")
	}
}

// ageLeases runs the client's leases down, and expires those that reach their end.
func (c *client) ageLeases(length time.Duration, runsWatchdogs bool) {
	for length > 0 {
		interval := length
		for _, w := range c.watchdogs {
			if runsWatchdogs && !w.isStopped {
				interval = min(interval, w.period-w.sinceTick)
			}
		}
		length -= interval
		for i := range c.claims {
			if next := &c.claims[i]; next.isGranted {
				if next.remaining -= interval; next.remaining < 0 {
					c.expireClaim(next)
				}
			}
		}
		for _, w := range c.watchdogs {
			if runsWatchdogs && !w.isStopped {
				if w.sinceTick += interval; w.sinceTick == w.period {
					w.sinceTick, w.isStopped = 0, !w.tick(renewingClient{c.App.GetRedis(), c})
				}
			}
		}
	}
}
