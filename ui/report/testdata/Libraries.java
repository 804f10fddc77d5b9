// The signatures of Spring, Spring Retry and Redisson that the printed settings may use.
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;

class OptimisticLockingFailureException extends RuntimeException {}

@interface Backoff { long delay() default 0; long maxDelay() default 0; double multiplier() default 0; }
@interface Retryable { Class<? extends Throwable>[] retryFor(); int maxAttempts(); Backoff backoff() default @Backoff; }

interface RetryContext {}
interface BackOffContext {}
interface BackOffPolicy { BackOffContext start(RetryContext context); void backOff(BackOffContext context); }
interface RetryCallback<T, E extends Throwable> { T doWithRetry(RetryContext context) throws E; }
interface RetryTemplate {
  static RetryTemplateBuilder builder() { return null; }
  <T, E extends Throwable> T execute(RetryCallback<T, E> callback) throws E;
}
interface RetryTemplateBuilder {
  RetryTemplateBuilder maxAttempts(int attempts);
  RetryTemplateBuilder retryOn(Class<? extends Throwable> type);
  RetryTemplateBuilder customBackoff(BackOffPolicy policy);
  RetryTemplate build();
}

interface RLock extends Lock {
  boolean tryLock(long waitTime, long leaseTime, TimeUnit unit) throws InterruptedException;
  boolean isHeldByCurrentThread();
}
interface RFencedLock extends RLock { Long getToken(); }
interface RedissonClient { RLock getLock(String name); RLock getFairLock(String name); RFencedLock getFencedLock(String name); }
