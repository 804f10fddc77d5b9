package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/strategies"
)

// snippet is a lane's settings for one library. Its code is empty if the lane has none for that library.
type snippet struct {
	library, language, code string
	// caveat states what the code cannot express.
	caveat string
}

// snippetHistory is what a report has printed so far.
type snippetHistory struct {
	covered strategies.Trait
	shown   []snippet
}

// writeSnippets writes the settings of those solutions that are the winner, the best lane that retries or the best that waits for a lock.
func (b tuneBuilder) writeSnippets(solutions []search.Solution) {
	for _, solution := range toPointers(solutions) {
		if !solution.IsMet() || b.terms.IsUserDefined { // the snippets are code around the built-in purchase
			continue
		}
		r, strategy := solution.GetResult(), solution.Lane.Strategy
		traits := strategy.Traits & (strategies.WaitsForLock | strategies.Leases)
		if r.Params.CanRetry(strategy) {
			traits |= strategies.Retries
		}
		if len(b.shown) > 0 && traits&^b.covered == 0 {
			continue
		}
		b.covered |= traits
		b.renderer.writeHeading(fmt.Sprintf("Settings to paste: %s (rank %d)", r.Label, solution.Rank))
		if solution.Starved {
			b.renderer.writeParagraph(newSpan(styleWarning, "! These settings are starved: they meet the goal by making a few requests wait very long."))
		}
		var repeated []string
		for _, s := range buildSnippets(measuredLane{strategy, r, b.Servers}) {
			if slices.Contains(b.shown, s) {
				repeated = append(repeated, s.library)
				continue
			}
			// Only a library's latest snippet can be referred to without ambiguity.
			b.shown = append(slices.DeleteFunc(b.shown, func(other snippet) bool { return other.library == s.library }), s)
			b.renderer.writeSubheading(s.library)
			b.renderer.writeCode(s.language, s.code)
			b.renderer.writeParagraph(newSpan(styleWarning, s.caveat))
		}
		if len(repeated) > 0 {
			b.renderer.writeParagraph(newSpan(styleWarning, "Also needed, as last printed above: "+strings.Join(repeated, "; ")+"."))
		}
	}
}

// measuredLane is the system that the snippets must reproduce.
type measuredLane struct {
	strategy *strategies.Strategy
	*result.Result
	backend backend.Info
}

func buildSnippets(lane measuredLane) []snippet {
	return slices.DeleteFunc([]snippet{
		buildSpringRetry(lane), buildJavaLock(lane), buildLockCommand(lane), buildHikariProperties(lane), buildJavaLimits(lane),
		buildGoLock(lane), buildGoPools(lane), buildGoLimits(lane), buildPurchaseSteps(lane),
	}, func(s snippet) bool { return s.code == "" })
}

// codeParams are the parameters that the snippets set in code.
var codeParams = []string{
	"retries", "backoff", "min-backoff", "jitter", "wait-time", "lease-time", "pool", "pool-timeout", "read-pool",
	"isolation", "lock-timeout", "deadlock-timeout", "admit", "admit-timeout", "timeout", "resends",
}

// formatConditions lists every other parameter that affected the lane, as comment lines that start with marker.
func (lane measuredLane) formatConditions(marker string) string {
	const lineWidth = 76
	lines := []string{marker + " For each app instance. Measured with"}
	for _, param := range config.ListWorkloadParams(lane.Params.Workload) {
		if slices.Contains(codeParams, param.Name) || !param.Affects(lane.strategy, &lane.Params) || param.SimulatorOnly && !lane.backend.Simulated {
			continue
		}
		setting := " " + param.Name + "=" + param.FormatCurrent(&lane.Params)
		if len(lines[len(lines)-1])+len(setting) > lineWidth {
			lines = append(lines, marker)
		}
		lines[len(lines)-1] += setting
	}
	if lane.Params.IsNoWait() {
		lines = append(lines, marker+" lock-timeout=0: add NOWAIT to every FOR UPDATE.")
	}
	return strings.Join(lines, "\n")
}

// connectionPool is one of an instance's pools.
type connectionPool struct {
	name, purpose string
	size          int
}

func (lane measuredLane) listPools() []connectionPool {
	p := &lane.Params
	pools := []connectionPool{{"main", "transactions", p.Pool}}
	if lane.strategy.Has(strategies.UsesLockPool) && p.Mistake != strategies.SharedLockPool {
		pools = append(pools, connectionPool{"lock", "named locks", p.Pool})
	}
	if p.Readers > 0 && p.ReadPool > 0 {
		pools = append(pools, connectionPool{"read", "plain reads", p.ReadPool})
	}
	return pools
}

// fairLimit is a semaphore that grants permits in order of arrival.
type fairLimit struct {
	name, comment string
	permits       int
	timeout       time.Duration
}

// listFairLimits returns the semaphores that the result depends on. Neither HikariCP nor database/sql serves waiters in order.
func (lane measuredLane) listFairLimits() (limits []fairLimit) {
	p := &lane.Params
	if p.Admit > 0 {
		limits = append(limits, fairLimit{"admission", "Admission: hold a permit for the whole request, retries included.", p.Admit, p.AdmitTimeout})
	}
	// Time excludes the readers' waits.
	if lane.Time[strategies.InPoolQueue] > 0 || p.Readers > 0 || p.PoolTimeout < minHikariTimeout {
		for _, pool := range lane.listPools() {
			comment := "The " + pool.name + " pool is not fair: hold a permit while using a connection."
			limits = append(limits, fairLimit{pool.name + "Pool", comment, pool.size, p.PoolTimeout})
		}
	}
	return limits
}

func (lane measuredLane) getAdmissionCaveat() string {
	if p := &lane.Params; p.Admit > 0 && p.Servers > 1 {
		return fmt.Sprintf("admit=%d is one limit shared by the %d app instances: apply it in the gateway in front of them.", p.Admit, p.Servers)
	}
	return ""
}

// getMutexScope describes the scope of an in-process lock. It is empty if the strategy has no such lock.
func (lane measuredLane) getMutexScope() string {
	switch s := lane.strategy; {
	case !s.Has(strategies.OneLock) || s.Has(strategies.UsesRedis|strategies.UsesLockPool):
		return ""
	case s.Has(strategies.PerInstance) && lane.Params.HasSeveralItems():
		return "One for each item, in each app instance"
	case s.Has(strategies.PerInstance):
		return "One in each app instance"
	}
	return "One for all writers, in a single process"
}

const clientTimeoutComment = "// For the caller. A timeout does not cancel the request on the server."

// buildLockCommand covers the locks that are a plain server command, which is the same from Java and from Go.
func buildLockCommand(lane measuredLane) snippet {
	switch s, lease := lane.strategy, lane.Params.LeaseTime; {
	case s.Has(strategies.UsesLockPool):
		return buildNamedLockCommand(lane)
	case s.Has(strategies.Leases) && !s.Has(strategies.WaitsForLock):
		caveat := "Redisson's spin lock cannot express these settings: it has its own sleeps and no count of retries. Retry this command instead."
		if lease == 0 {
			lease, caveat = strategies.WatchdogLease, caveat+" Renew the key every 10 s, as a watchdog would."
		}
		return snippet{library: "Redis", language: "text", code: fmt.Sprintf("SET name owner NX PX %d", lease.Milliseconds()), caveat: caveat}
	}
	return snippet{}
}
