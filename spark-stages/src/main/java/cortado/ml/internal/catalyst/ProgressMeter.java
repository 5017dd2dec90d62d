package cortado.ml.internal.catalyst;

import static java.util.Objects.requireNonNullElseGet;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * Tells the driver that a worker's task is getting on. It adds to an accumulator, which Spark's
 * heartbeats carry to the {@link StallWatch}, for as long as {@link ProgressRule} sees progress.
 */
public final class ProgressMeter implements AutoCloseable {
  static final String ACCUMULATOR = "Cortado: signs of progress";

  private static final ThreadLocal<@Nullable ProgressMeter> CURRENT = new ThreadLocal<>();

  private final Thread thread = Thread.currentThread();
  private final AtomicLong work = new AtomicLong();
  private final AtomicLong steps = new AtomicLong();
  private final List<LongSupplier> counters = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService clock =
      Executors.newSingleThreadScheduledExecutor(
          new BasicThreadFactory.Builder().namingPattern("cortado-progress").daemon(true).build());
  private volatile boolean waitsForSpark;

  private ProgressMeter() {}

  /** Makes the accumulator for one stage's tasks, on the driver. */
  public static LongAccumulator accumulator(SparkContext context) {
    return context.longAccumulator(ACCUMULATOR);
  }

  /** Measures the calling thread's task until it is closed. */
  public static ProgressMeter start(LongAccumulator signs, Duration timeout) {
    var meter = new ProgressMeter();
    // With two samples in each interval, every heartbeat has news of a task that gets on.
    Duration period = Heartbeats.of(SparkEnv.get().conf(), timeout).interval().dividedBy(2);
    var rule = new ProgressRule(period, timeout);
    signs.add(1); // Heartbeats leave out an accumulator that is 0.
    var unused =
        meter.clock.scheduleWithFixedDelay(
            () -> signs.add(rule.seesProgress(meter.sample()) ? 1 : 0),
            period.toNanos(),
            period.toNanos(),
            TimeUnit.NANOSECONDS);
    CURRENT.set(meter);
    return meter;
  }

  /** Returns the calling task's meter, or else one that nobody reads. */
  public static ProgressMeter current() {
    return requireNonNullElseGet(CURRENT.get(), ProgressMeter::new);
  }

  /** Counts a piece of work, such as a spooled row or a validated batch. */
  public void advance() {
    work.incrementAndGet();
  }

  /** Counts a batch that has been trained on. */
  public void endStep() {
    steps.incrementAndGet();
  }

  /** Takes every rise of a counter, such as of bytes moved, for progress. Another thread asks. */
  public void count(LongSupplier counter) {
    counters.add(counter);
  }

  /** Runs a call that Spark has time limits and retries for, such as fetching a shuffle. */
  public <T> T whileSparkWaits(Supplier<T> call) {
    waitsForSpark = true;
    try {
      return call.get();
    } finally {
      waitsForSpark = false;
    }
  }

  @SuppressWarnings("deprecation") // Java 17 has no Thread.threadId.
  private ProgressRule.Sample sample() {
    if (waitsForSpark) {
      advance();
    }
    return new ProgressRule.Sample(
        steps.get(),
        work.get() + counters.stream().mapToLong(LongSupplier::getAsLong).sum(),
        ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()),
        ProcessHandle.current().info().totalCpuDuration().map(Duration::toNanos).orElse(-1L));
  }

  @Override
  public void close() {
    CURRENT.remove();
    clock.shutdown();
  }
}
