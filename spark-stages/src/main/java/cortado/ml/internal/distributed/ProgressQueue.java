package cortado.ml.internal.distributed;

import cortado.ml.internal.distributed.journal.Progress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The steps that a listener has yet to hear of, in order. Adding one never waits. */
final class ProgressQueue {
  static final int CAPACITY = 100_000;

  /** Those that outlasted a {@link #skip}. They come before all of {@link #recent}. */
  private final Deque<Progress> epochEnds = new ArrayDeque<>();

  private final Deque<Progress> recent = new ArrayDeque<>();

  synchronized void add(Progress progress) {
    recent.add(progress);
    if (recent.size() > CAPACITY) {
      skip();
    }
    notifyAll();
  }

  /** Drops all steps but the latest and those that end an epoch. */
  synchronized void skip() {
    while (recent.size() > 1) {
      Progress progress = recent.remove();
      if (progress.epoch() != recent.element().epoch() || !progress.validation().isEmpty()) {
        epochEnds.add(progress);
      }
    }
  }

  /** Returns the oldest step, or null if none comes in time. */
  @SuppressWarnings("WaitNotInLoop") // The caller asks again.
  synchronized @Nullable Progress poll(Duration limit) throws InterruptedException {
    if (size() == 0) {
      TimeUnit.NANOSECONDS.timedWait(this, limit.toNanos());
    }
    return epochEnds.isEmpty() ? recent.poll() : epochEnds.poll();
  }

  /** Whether any that an earlier {@link #skip} has kept are still waiting. */
  synchronized boolean hasEpochEnds() {
    return !epochEnds.isEmpty();
  }

  synchronized int size() {
    return epochEnds.size() + recent.size();
  }
}
