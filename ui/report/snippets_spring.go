package report

import (
	"fmt"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/strategies"
)

// javaRetryable classifies by error code, because Spring can map a deadlock and a lock timeout to the same exception class,
// and maps MariaDB's 1020 to none. It takes a comment and the condition.
const javaRetryable = `static class RetryableException extends RuntimeException {}

%s
static void runAttempt(Runnable transaction) {
  try {
    transaction.run();
  } catch (RuntimeException e) {
    for (Throwable t = e; t != null; t = t.getCause())
      if (t instanceof OptimisticLockingFailureException
          || t instanceof SQLException sql &&
          (%s))
        throw (RetryableException) new RetryableException().initCause(e);
    throw e;
  }
}

`

// springAnnotation takes retries, the number of attempts, and the backoff argument.
const springAnnotation = `// maxAttempts counts the first try; Spring Framework 7 has maxRetries = %d.
@Retryable(retryFor = RetryableException.class, maxAttempts = %d%s)
public void runWithRetry(Runnable transaction) { runAttempt(transaction); }`

// springPolicy takes the number of attempts, the next state, and the sleep.
const springPolicy = `final RetryTemplate retry = RetryTemplate.builder()
    .maxAttempts(%d) // counts the first try
    .retryOn(RetryableException.class)
    .customBackoff(new BackOffPolicy() {
      class State implements BackOffContext { double ms; }
      public BackOffContext start(RetryContext c) { return new State(); }
      public void backOff(BackOffContext context) {
        State s = (State) context;
        s.ms = %s;
        LockSupport.parkNanos((long) (1e6 * %s));
      }
    }).build();

public void runWithRetry(Runnable transaction) {
  retry.execute(context -> { runAttempt(transaction); return null; });
}`

func buildSpringRetry(lane measuredLane) snippet {
	if !lane.Params.CanRetry(lane.strategy) {
		return snippet{}
	}
	p, rule := &lane.Params, retryRules[lane.Params.Database]
	s := snippet{library: "Spring Retry", language: "java", code: fmt.Sprintf(javaRetryable, rule.formatComment("a version conflict"), rule.javaCondition)}
	if lane.strategy.Has(strategies.Leases) && !lane.strategy.Has(strategies.WaitsForLock) {
		s.code = "// Throw this when SET NX finds the lock busy.\n" + s.code
	}
	switch backoff, unsupported := formatSpringBackoff(&p.Settings); {
	case p.Retries == 0:
		s.code += fmt.Sprintf(springAnnotation, 0, 1, "")
	case unsupported == "":
		s.code += fmt.Sprintf(springAnnotation, p.Retries, p.Retries+1, ",\n    backoff = @Backoff("+backoff+")")
	default:
		state, sleep := formatJavaSleep(&p.Settings)
		s.code += fmt.Sprintf(springPolicy, p.Retries+1, state, sleep)
		s.caveat = fmt.Sprintf("@Backoff cannot express %s, hence the policy. It can express the jitters fixed, uniform and exponential, in whole milliseconds from 1.", unsupported)
	}
	return s
}

// formatSpringBackoff gives the arguments of a @Backoff with exactly these sleeps, or else the setting that it cannot express.
func formatSpringBackoff(s *strategies.Settings) (arguments, unsupported string) {
	minDelay, maxDelay := min(s.MinBackoff, s.Backoff), s.Backoff
	if s.Jitter == strategies.Fixed {
		minDelay = maxDelay
	}
	switch {
	case s.Jitter != strategies.Fixed && s.Jitter != strategies.Uniform && s.Jitter != strategies.Exponential:
		return "", string(s.Jitter) + " jitter"
	case minDelay == 0 || minDelay%time.Millisecond != 0 || maxDelay%time.Millisecond != 0:
		return "", "these times"
	case minDelay == maxDelay: // with a multiplier, Spring would take such a maxDelay for none and grow to 30 s
		return fmt.Sprintf("delay = %d", maxDelay.Milliseconds()), ""
	}
	arguments = fmt.Sprintf("delay = %d, maxDelay = %d", minDelay.Milliseconds(), maxDelay.Milliseconds())
	if s.Jitter == strategies.Exponential {
		arguments += ", multiplier = 2"
	}
	return arguments, ""
}

// formatJavaSleep follows strategies.Backoff, in milliseconds.
func formatJavaSleep(s *strategies.Settings) (state, sleep string) {
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	minDelay, maxDelay := ms(min(s.MinBackoff, s.Backoff)), ms(s.Backoff)
	doubling := fmt.Sprintf("Math.min(%g, Math.max(%g, 2 * s.ms))", maxDelay, minDelay)
	switch s.Jitter {
	case strategies.Fixed:
		return fmt.Sprint(maxDelay), "s.ms"
	case strategies.Uniform:
		return fmt.Sprintf("%g + Math.random() * (%g - %[1]g)", minDelay, maxDelay), "s.ms"
	case strategies.Full:
		return doubling, "Math.random() * s.ms"
	case strategies.Equal:
		return doubling, "(1 + Math.random()) * s.ms / 2"
	case strategies.Decorrelated:
		return fmt.Sprintf("Math.min(%g,\n            %g + Math.random() * (3 * Math.max(%[2]g, s.ms) - %[2]g))", maxDelay, minDelay), "s.ms"
	}
	return doubling, "s.ms"
}

// redissonLock takes the lock's type and getter, a comment on the lease, tryLock's times, and the statements under the lock.
const redissonLock = `boolean runLocked(RedissonClient redisson, String name, %s transaction)
    throws InterruptedException {
  %s lock = redisson.%s(name);
  // %s
  if (!lock.tryLock(%s, TimeUnit.MILLISECONDS)) return false;
  try {
    %s
    return true;
  } finally {
    try { lock.unlock(); } catch (IllegalMonitorStateException leaseExpired) {}
  }
}`

// fencedTransaction checks the holder after reading the token: after an expiry, getToken returns the next holder's.
const fencedTransaction = `long token = lock.getToken();
    if (!lock.isHeldByCurrentThread()) return false; // the lease expired
    transaction.accept(token);`

func buildJavaLock(lane measuredLane) snippet {
	if scope := lane.getMutexScope(); scope != "" {
		code := "// " + scope + ". Fair, which synchronized is not.\nfinal ReentrantLock lock = new ReentrantLock(true);"
		return snippet{library: "Java, lock", language: "java", code: code}
	}
	if !lane.strategy.Has(strategies.Leases) || !lane.strategy.Has(strategies.WaitsForLock) {
		return snippet{}
	}
	p, s := &lane.Params, snippet{library: "Redisson", language: "java"}
	times, comment := fmt.Sprint(p.WaitTime.Milliseconds()), "waitTime. With no lease, the watchdog renews the lock."
	if p.LeaseTime > 0 {
		times, comment = fmt.Sprintf("%s, %d", times, p.LeaseTime.Milliseconds()), "waitTime, leaseTime. A stated lease turns the watchdog off."
	}
	callback, lockType, getter, body := "Runnable", "RLock", "getLock", "transaction.run();"
	switch lane.strategy.Name {
	case "redis-fair":
		getter = "getFairLock"
	case "redis-fenced":
		callback, lockType, getter, body = "LongConsumer", "RFencedLock", "getFencedLock", fencedTransaction
		s.caveat = "Commit the token to the row before reading it, and write only where it is still yours. " +
			"Reading and checking the token adds two Redis round trips to the measured hold."
	}
	s.code = fmt.Sprintf(redissonLock, callback, lockType, getter, comment, times, body)
	return s
}

// minHikariTimeout is the lowest connection-timeout that HikariCP accepts. The fair semaphore enforces a lower pool-timeout.
const minHikariTimeout = 250 * time.Millisecond

func buildHikariProperties(lane measuredLane) snippet {
	p, lines := &lane.Params, []string{lane.formatConditions("#")}
	separator := ", "
	if p.Database == config.Postgres {
		separator = "; SET "
	}
	for i, pool := range lane.listPools() {
		prefix := "spring.datasource.hikari."
		if i > 0 {
			prefix = "app.datasource." + pool.name + "."
			lines = append(lines, "# A HikariDataSource for "+pool.purpose+", bound with @ConfigurationProperties")
		}
		lines = append(lines,
			fmt.Sprintf("%smaximum-pool-size=%d", prefix, pool.size),
			fmt.Sprintf("%sconnection-timeout=%d", prefix, max(p.PoolTimeout, minHikariTimeout).Milliseconds()),
			prefix+"transaction-isolation=TRANSACTION_"+strings.ToUpper(strings.ReplaceAll(string(p.Isolation), "-", "_")),
			prefix+"connection-init-sql=SET "+strings.Join(lane.listSessionSettings(), separator))
	}
	return snippet{library: "HikariCP", language: "properties", code: strings.Join(lines, "\n"), caveat: lane.getSessionCaveat()}
}

const javaFairLimit = `record FairLimit(Semaphore permits, Duration timeout) {
  <T> T call(Callable<T> task) throws Exception {
    if (!permits.tryAcquire(timeout.toNanos(), TimeUnit.NANOSECONDS))
      throw new TimeoutException();
    try { return task.call(); } finally { permits.release(); }
  }
}`

func buildJavaLimits(lane measuredLane) snippet {
	var lines []string
	for _, limit := range lane.listFairLimits() {
		lines = append(lines, "// "+limit.comment,
			fmt.Sprintf("final FairLimit %s =\n    new FairLimit(new Semaphore(%d, true), %s);", limit.name, limit.permits, formatJavaDuration(limit.timeout)))
	}
	if len(lines) > 0 {
		lines = append(lines, javaFairLimit)
	}
	if p := &lane.Params; p.Timeout > 0 {
		lines = append(lines, clientTimeoutComment, "static final Duration CLIENT_TIMEOUT = "+formatJavaDuration(p.Timeout)+";",
			fmt.Sprintf("static final int CLIENT_RESENDS = %d;", p.Resends))
	}
	return snippet{library: "Java, limits", language: "java", code: strings.Join(lines, "\n"), caveat: lane.getAdmissionCaveat()}
}

func formatJavaDuration(d time.Duration) string {
	if d%time.Millisecond == 0 {
		return fmt.Sprintf("Duration.ofMillis(%d)", d.Milliseconds())
	}
	return fmt.Sprintf("Duration.ofNanos(%dL)", d.Nanoseconds())
}
