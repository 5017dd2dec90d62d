package cortado.ml.training;

import static java.util.Objects.requireNonNull;

import cortado.ml.TrainingProgress;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;

/**
 * Runs a fit on a thread of its own and brings its progress to the calling thread. The fit never
 * waits for the listener, which may itself be waiting for the workers' slots.
 */
final class Relay {
  private static final int BACKLOG = 100_000;
  private static final int POLL_MILLIS = 10;

  private final SparkContext context;
  private final String jobTag = "cortado-" + UUID.randomUUID();
  private final BlockingQueue<TrainingProgress> unheard = new LinkedBlockingQueue<>(BACKLOG);

  private volatile boolean stopping;

  Relay(SparkContext context) {
    this.context = context;
  }

  /** Returns the tag that all of the fit's Spark jobs have. */
  String jobTag() {
    return jobTag;
  }

  /** A listener that is too far behind misses the oldest steps. */
  void announce(TrainingProgress progress) {
    // A file system's client may have swallowed the interrupt.
    if (stopping) {
      throw new CancellationException("the fit was interrupted");
    }
    while (!unheard.offer(progress)) {
      unheard.poll();
    }
  }

  /** However this ends, the fit's thread has ended and its jobs are cancelled. */
  <T> T run(Callable<T> fit, Consumer<TrainingProgress> listener) {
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
      while (!outcome.isDone() || !unheard.isEmpty()) {
        TrainingProgress progress = unheard.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
        if (progress != null) {
          listener.accept(progress);
        }
      }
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
