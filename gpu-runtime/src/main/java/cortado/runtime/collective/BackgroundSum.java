package cortado.runtime.collective;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Sums a gradient's buckets on a thread of its own, while the backward pass goes on. With many
 * workers it joins neighbouring buckets, whose slices would be too small.
 */
public final class BackgroundSum implements AutoCloseable {
  private final Collective collective;
  private final Queue<Future<?>> sums = new ArrayDeque<>();

  /** The thread starts on first use, so a gradient of one bucket needs none. */
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(
          new DefaultThreadFactory("cortado-sum", /* daemon= */ true));

  /** The values that were offered but are not under way. They follow the next bucket. */
  private int held;

  private float[] gradient = new float[0];

  /**
   * Whether a sum has failed and left the connections out of step. Only the summing thread uses it.
   */
  private boolean broken;

  public BackgroundSum(Collective collective) {
    this.collective = collective;
  }

  /** Each bucket has to end where the one before began, and the last has to begin at 0. */
  public void offer(float[] values, int from, int to) {
    gradient = values;
    held += to - from;
    if (from > 0 && held >= collective.leastWorthSumming()) {
      int end = from + held;
      held = 0;
      sums.add(
          thread.submit(
              () -> {
                if (!broken) {
                  broken = true;
                  collective.sum(values, from, end);
                  broken = false;
                }
                return null;
              }));
    }
  }

  /** Waits until every bucket holds its sum. Nothing overlaps the last, so this thread sums it. */
  public void await() throws IOException {
    try {
      while (!sums.isEmpty()) {
        sums.remove().get();
      }
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException lost) {
        throw lost;
      }
      throw new IllegalStateException("a bucket could not be summed: " + e.getCause(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the wait for a sum was interrupted");
    }
    int count = held;
    held = 0;
    if (count > 0) {
      collective.sum(gradient, 0, count);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
