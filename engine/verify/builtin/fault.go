package builtin

import (
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

// appendFaultSteps lists where the fault can occur now. It omits those that would change nothing.
func (x *execution) appendFaultSteps(steps []schedule.Step) []schedule.Step {
	if x.hasFault {
		return steps
	}
	for _, c := range x.clients {
		offer := func(action int, isPossible bool) {
			if isPossible {
				steps, x.explorer.hasOfferedFault = append(steps, schedule.Step{Client: c.index, Action: action}), true
			}
		}
		switch x.explorer.Fault {
		case config.Stall:
			offer(stallAction, c.isActive() && c.hasExpirableClaim())
			offer(pauseAction, c.isActive() && c.hasWatchdog())
		case config.Crash:
			offer(crashAction, c.isActive())
		case config.LoseKey:
			offer(loseKeyAction, x.lastDecrementer == c.index || c.findHeldClaim() != nil)
		case config.DropMessage:
			offer(dropMessageAction, c.status == ready && c.isReleasing && slices.ContainsFunc(x.clients, func(other *client) bool { return other.subscriptionCount > 0 }))
		}
	}
	return steps
}

func (x *execution) injectFault(c *client, action int) {
	x.hasFault = true
	switch action {
	case stallAction, pauseAction:
		x.stallClient(c, action == pauseAction)
	case crashAction:
		for _, other := range x.listInstanceClients(c) {
			other.crash()
		}
		x.recordFault(c, "its instance crashes", "%s's instance crashed")
	case loseKeyAction:
		x.loseRedisWrite(c)
	case dropMessageAction:
		x.recordFault(c, "its next unlock message is lost", "%s's unlock message was lost")
		x.harness.SetDropsMessages(true)
		x.continueClient(c)
	}
}

// stallClient holds one request up until its leases would have expired. A pause stops its whole process, watchdogs included.
func (x *execution) stallClient(c *client, isPause bool) {
	params := x.explorer.Params
	if params.LeaseTime == 0 {
		params.LeaseTime = strategies.WatchdogLease
	}
	length, stalled := config.Fault{Kind: config.Stall}.GetStallLength(&params), []*client{c}
	event, cause := "stalls for ", "%s stalled until its lease expired"
	if isPause {
		event, cause, stalled = "its process pauses for ", "%s's process paused, watchdog included, until its lease expired", x.listInstanceClients(c)
	}
	for _, other := range stalled {
		other.clock += length
		if other.ageLeases(length, !isPause); !other.hasWatchdog() || isPause {
			other.expireClaims()
		}
	}
	x.recordFault(c, event+format.Duration(length), cause)
}

// loseRedisWrite undoes the client's latest write, as a failover does. The simulator's commands cannot fail.
func (x *execution) loseRedisWrite(c *client) {
	redis := x.explorer.stepper.GetRedis()
	if held := c.findHeldClaim(); held != nil {
		_ = redis.DeleteLock(held.request.Sale, held.request.Key)
		x.recordFault(c, "Redis loses the lock's key", "Redis lost %s's lock")
		return
	}
	_ = redis.ReturnTicket(c.sale, x.lastDecrementedItem)
	x.lastDecrementer = -1
	x.recordFault(c, "Redis loses the decrement", "Redis lost %s's decrement")
}

// listInstanceClients lists the active clients of c's instance.
func (x *execution) listInstanceClients(c *client) []*client {
	instanceCount := x.explorer.laneParams.Servers
	return slices.DeleteFunc(slices.Clone(x.clients), func(other *client) bool {
		return !other.isActive() || other.index%instanceCount != c.index%instanceCount
	})
}
