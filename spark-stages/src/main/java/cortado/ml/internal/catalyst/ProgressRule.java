package cortado.ml.internal.catalyst;

import java.time.Duration;

/**
 * Tells a slow task from a hung one. Finished work is always progress. So is CPU time, which lets a
 * step take as long as it needs, until the step is out of all proportion to the earlier ones: an
 * endless loop burns CPU time too, and so does CUDA's wait for a kernel that never ends.
 *
 * <p>Time is counted in samples, so that a pause of the whole JVM counts as one.
 */
final class ProgressRule {
  /** A thread that only polls stays under these shares of a core, as does an idle executor. */
  private static final double THREAD_SHARE = 0.01;

  private static final double PROCESS_SHARE = 0.05;

  /** A step is endless once it has taken both this many timeouts and so many times the longest. */
  private static final int TIMEOUTS = 10;

  private static final int LONGEST_STEPS = 100;

  /**
   * A task's totals so far.
   *
   * @param threadNanos the CPU time of its thread, or -1 if the JVM does not measure it
   * @param processNanos that of its JVM, whose other threads may compute or feed for the task
   */
  record Sample(long steps, long work, long threadNanos, long processNanos) {}

  private final long period;
  private final long leastPatience;
  private Sample last = new Sample(0, 0, 0, 0);
  private long sinceWork;
  private long longest;

  ProgressRule(Duration period, Duration timeout) {
    this.period = period.toNanos();
    leastPatience = timeout.multipliedBy(TIMEOUTS).dividedBy(period);
  }

  /** Takes the next sample, a period after the last. */
  boolean seesProgress(Sample now) {
    Sample before = last;
    last = now;
    if (now.steps != before.steps || now.work != before.work) {
      longest = Math.max(longest, sinceWork + 1);
      sinceWork = 0;
      return true;
    }
    sinceWork++;
    if (now.steps > 0 && sinceWork > Math.max(leastPatience, LONGEST_STEPS * longest)) {
      return false;
    }
    return now.threadNanos < 0
        || now.threadNanos - before.threadNanos >= THREAD_SHARE * period
        || now.processNanos - before.processNanos >= PROCESS_SHARE * period;
  }
}
