package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"lockscope/strategies"
)

// goSleeps follow strategies.Backoff. Each sets sleep, the pause before the next retry.
var goSleeps = map[strategies.Jitter]string{
	strategies.Fixed:        "sleep = backoff",
	strategies.Uniform:      "sleep = minBackoff + rand.N(backoff-minBackoff+1)",
	strategies.Exponential:  "sleep = min(backoff, max(minBackoff, 2*sleep))",
	strategies.Full:         "ceiling = min(backoff, max(minBackoff, 2*ceiling))\n        sleep = rand.N(ceiling + 1)",
	strategies.Equal:        "ceiling = min(backoff, max(minBackoff, 2*ceiling))\n        sleep = ceiling/2 + rand.N(ceiling/2+1)",
	strategies.Decorrelated: "spread := 3*max(minBackoff, sleep) - minBackoff\n        sleep = min(backoff, minBackoff+rand.N(spread+1))",
}

// goRetry takes the cause of errConflict, a comment, the variables, and the statements that set isAborted and sleep.
const goRetry = `var errConflict = errors.New("%s") // for attempt to return

%s
func runWithRetry(attempt func() error) error {
    var %s time.Duration
    for retried := 0; ; retried++ {
        err := attempt()
        %s
        if retried == retries || !isAborted && !errors.Is(err, errConflict) {
            return err
        }
        %s
        time.Sleep(sleep)
    }
}`

func buildGoLock(lane measuredLane) snippet {
	p, strategy, s := &lane.Params, lane.strategy, snippet{library: "Go", language: "go"}
	var lines []string
	if scope := lane.getMutexScope(); scope != "" {
		lines = append(lines, "// "+scope+". Fair, which sync.Mutex is not.", "var lock = semaphore.NewWeighted(1)")
	}
	if strategy.Has(strategies.WaitsForLock) {
		lines = append(lines, "const waitTime = "+formatGoDuration(lane.Lock.WaitInForce.Duration()))
	}
	conflict := "version conflict"
	if strategy.Has(strategies.Leases) {
		conflict = "lock is busy"
		lines = append(lines, "const leaseTime = "+formatGoDuration(cmp.Or(p.LeaseTime, strategies.WatchdogLease)))
		if p.LeaseTime == 0 {
			lines = append(lines, "const renewInterval = leaseTime / 3 // while the lock is held")
		}
		if strategy.Has(strategies.WaitsForLock) {
			s.caveat = "These figures need a lock that waits on pub/sub, as Redisson does. redsync and redislock poll: tune redis-spin for those."
		}
	}
	if p.CanRetry(strategy) {
		lines = append(lines, fmt.Sprintf("const retries = %d // after the first attempt", p.Retries), "const backoff = "+formatGoDuration(p.Backoff))
		sleep, variables := goSleeps[p.Jitter], "sleep"
		if strings.Contains(sleep, "minBackoff") {
			lines = append(lines, "const minBackoff = "+formatGoDuration(min(p.MinBackoff, p.Backoff)))
		}
		if strings.Contains(sleep, "ceiling") {
			variables = "ceiling, sleep"
		}
		rule := retryRules[p.Database]
		lines = append(lines, fmt.Sprintf(goRetry, conflict, rule.formatComment("errConflict"), variables, rule.goStatements, sleep))
	}
	s.code = strings.Join(lines, "\n")
	return s
}

// goPools takes the conditions, the DSN options, pool-timeout, the pools' names and their limits.
const goPools = `%s
const dsnOptions = %s
const poolTimeout = %s // for db.Conn(ctx) only

func configurePools(%s *sql.DB) {
%s}`

func buildGoPools(lane measuredLane) snippet {
	var names []string
	var limits strings.Builder
	for _, pool := range lane.listPools() {
		names = append(names, pool.name+"DB")
		fmt.Fprintf(&limits, "    %sDB.SetMaxOpenConns(%d) // for %s\n    %[1]sDB.SetMaxIdleConns(%[2]d)\n", pool.name, pool.size, pool.purpose)
	}
	code := fmt.Sprintf(goPools, lane.formatConditions("//"), lane.formatDSNOptions(), formatGoDuration(lane.Params.PoolTimeout),
		strings.Join(names, ", "), limits.String())
	return snippet{library: "Go, database/sql", language: "go", code: code, caveat: lane.getSessionCaveat()}
}

// goFairLimit tries first without a context, because Acquire fails on an expired one even if a permit is free.
const goFairLimit = `
type fairLimit struct {
    permits *semaphore.Weighted // golang.org/x/sync: first come, first served
    timeout time.Duration
}

func (l fairLimit) run(ctx context.Context, task func() error) error {
    if !l.permits.TryAcquire(1) {
        ctx, cancel := context.WithTimeout(ctx, l.timeout)
        defer cancel()
        if err := l.permits.Acquire(ctx, 1); err != nil {
            return err
        }
    }
    defer l.permits.Release(1)
    return task()
}`

func buildGoLimits(lane measuredLane) snippet {
	var lines []string
	for _, limit := range lane.listFairLimits() {
		lines = append(lines, "// "+limit.comment,
			fmt.Sprintf("var %s = fairLimit{semaphore.NewWeighted(%d), %s}", limit.name, limit.permits, formatGoDuration(limit.timeout)))
	}
	if len(lines) > 0 {
		lines = append(lines, goFairLimit)
	}
	if p := &lane.Params; p.Timeout > 0 {
		lines = append(lines, clientTimeoutComment, "const clientTimeout = "+formatGoDuration(p.Timeout), fmt.Sprintf("const clientResends = %d", p.Resends))
	}
	return snippet{library: "Go, limits", language: "go", code: strings.Join(lines, "\n"), caveat: lane.getAdmissionCaveat()}
}

func formatGoDuration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Second, "Second"}, {time.Millisecond, "Millisecond"}, {time.Microsecond, "Microsecond"}} {
		if d%unit.size == 0 {
			return fmt.Sprintf("%d * time.%s", d/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}
