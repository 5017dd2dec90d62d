package cortado.ml.internal.distributed;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.distributed.journal.Progress;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;

/**
 * Runs a fit on a thread of its own and brings its progress to the calling thread. The fit never
 * waits for the listener, which may itself be waiting for the workers' slots. A listener that falls
 * behind skips steps, but never an epoch's end or the last step.
 */
final class ProgressRelay {
  private static final Duration POLL = Duration.ofMillis(10);

  /** A listener is behind once it has worked this long without catching up. */
  static final Duration ALLOWED_LAG = Duration.ofSeconds(1);

  private final SparkContext context;
  private final String jobTag = "cortado-" + UUID.randomUUID();
  private final ProgressQueue pending = new ProgressQueue();

  private volatile boolean stopping;

  ProgressRelay(SparkContext context) {
    this.context = context;
  }

  void announce(Progress progress) {
    // A file system's client may have swallowed the interrupt.
    if (stopping) {
      throw new CancellationException("the fit was interrupted");
    }
    pending.add(progress);
  }

  /** However this ends, the fit's thread has ended and its jobs are cancelled. */
  <T> T run(Callable<T> fit, Consumer<Progress> listener) {
    var outcome =
        new FutureTask<>(
            () -> {
              context.addJobTag(jobTag);
              return fit.call();
            });
    // The thread inherits the caller's job group, tags and scheduler pool.
    var thread = new Thread(outcome, "cortado-fit");
    thread.setDaemon(true);
    thread.start();
    try {
      deliver(outcome, listener);
      return outcome.get();
    } catch (ExecutionException e) {
      throw ExceptionUtils.asRuntimeException(requireNonNull(e.getCause()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the fit was interrupted");
    } finally {
      stop(thread, outcome);
    }
  }

  private void deliver(Future<?> fit, Consumer<Progress> listener) throws InterruptedException {
    long lag = 0;
    while (!fit.isDone() || pending.size() > 0) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (lag > ALLOWED_LAG.toNanos()) {
        // Without a rest, it would take a whole core from the workers or the aggregator.
        if (!fit.isDone() && !pending.hasEpochEnds()) {
          Thread.sleep(POLL.toMillis());
        }
        pending.skip();
      }
      if (pending.size() == 0) {
        lag = 0;
      }
      Progress progress = pending.poll(POLL);
      if (progress != null) {
        long start = System.nanoTime();
        listener.accept(progress);
        lag += System.nanoTime() - start;
      }
    }
  }

  private void stop(Thread thread, Future<?> outcome) {
    stopping = true;
    boolean interrupted = false;
    while (thread.isAlive()) {
      // Again and again, because a file system's client may swallow an interrupt.
      if (!outcome.isDone()) {
        thread.interrupt();
      }
      try {
        thread.join(1000);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (!context.isStopped()) {
      context.cancelJobsWithTag(jobTag);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
