package cortado.ml.internal.catalyst;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Cancels an attempt at training in which no task makes progress, though its executors are alive.
 * One hung worker or one cut link soon brings all workers to a halt, and while any of them still
 * gets on, the others may be waiting for it with good reason.
 *
 * <p>Nor does anyone have to say who waits for whom: once the job is cancelled, the healthy tasks
 * end, and those that stay are the hung ones.
 */
public final class StallWatch extends JobListener {
  /** The heartbeats within which a healthy task of a cancelled job ends, or shows progress. */
  private static final int GRACE_BEATS = 2;

  /** A running task. It has no signs before its {@link ProgressMeter} starts, if it has one. */
  private static final class Task {
    final String executor;
    @Nullable Object signs;
    long idleBeats;

    Task(String executor) {
      this.executor = executor;
    }
  }

  private final Watchdog watchdog;
  private final Heartbeats beats;
  private final BooleanSupplier driverIsBusy;
  private final Map<Long, Task> tasks = new HashMap<>();
  private boolean over;

  private StallWatch(Watchdog watchdog, BooleanSupplier driverIsBusy) {
    super(watchdog.context);
    this.watchdog = watchdog;
    this.driverIsBusy = driverIsBusy;
    beats = watchdog.beats;
  }

  /**
   * Watches the jobs that the calling thread starts from now on.
   *
   * @param driverIsBusy whether the workers are waiting for the driver's own work
   */
  public static StallWatch start(Watchdog watchdog, BooleanSupplier driverIsBusy) {
    var watch = new StallWatch(watchdog, driverIsBusy);
    watch.listen();
    return watch;
  }

  /** Returns why it cancels a job. */
  public String reason() {
    return "no worker made progress for %d seconds (workerTimeoutSeconds)"
        .formatted(beats.timeout().toSeconds());
  }

  public boolean hasCaused(CancellationException cancellation) {
    return String.valueOf(cancellation.getMessage()).contains(reason());
  }

  @Override
  public synchronized void onTaskStart(SparkListenerTaskStart event) {
    if (isWatched(event.stageId()) && !event.taskInfo().speculative()) {
      tasks.put(event.taskInfo().taskId(), new Task(event.taskInfo().executorId()));
    }
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd event) {
    tasks.remove(event.taskInfo().taskId());
    notifyAll();
  }

  @Override
  public synchronized void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    tasks.values().removeIf(task -> task.executor.equals(event.executorId()));
    notifyAll();
  }

  @Override
  public synchronized void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    for (var update : SparkInternals.list(event.accumUpdates().toList())) {
      Task task = tasks.get((Long) update._1());
      for (AccumulableInfo accumulator : SparkInternals.list(update._4().toList())) {
        if (task != null && accumulator.name().equals(Option.apply(ProgressMeter.ACCUMULATOR))) {
          Object signs = accumulator.update().get();
          task.idleBeats = signs.equals(task.signs) ? task.idleBeats + 1 : 0;
          task.signs = signs;
        }
      }
    }
    if (driverIsBusy.getAsBoolean()) {
      tasks.values().forEach(task -> task.idleBeats = 0);
    }
    if (!over && !tasks.isEmpty() && tasks.values().stream().allMatch(this::isIdle)) {
      over = true;
      context.cancelJobsWithTag(jobTag, "because " + reason());
    }
    notifyAll();
  }

  /**
   * After a failed attempt, waits for its workers to end, and has the executors of the hung ones
   * replaced: they would keep their slots and their memory for ever.
   */
  public void replaceHungWorkers() throws InterruptedException {
    List<String> executors = awaitHungWorkers();
    if (!executors.isEmpty() && context.isLocal()) {
      throw new IllegalStateException(
          reason() + ", and a worker's task hangs; local mode has no executor to replace");
    }
    executors.forEach(executor -> watchdog.replace(executor, "a worker's task hangs"));
    // The next attempt must not count on their slots.
    await(() -> tasks.values().stream().noneMatch(task -> executors.contains(task.executor)));
  }

  /** A worker that is still in a slow step after the timeout is left to end by itself. */
  private synchronized List<String> awaitHungWorkers() throws InterruptedException {
    over = true;
    tasks.values().removeIf(task -> task.signs == null);
    for (Task task : tasks.values()) {
      task.idleBeats = Math.min(task.idleBeats, beats.allowed() - GRACE_BEATS - 1);
    }
    await(() -> tasks.values().stream().allMatch(this::isIdle));
    return tasks.values().stream()
        .filter(this::isIdle)
        .map(task -> task.executor)
        .distinct()
        .toList();
  }

  /** The limit also covers events that Spark has dropped. */
  private synchronized void await(BooleanSupplier condition) throws InterruptedException {
    long left = beats.interval().multipliedBy(beats.allowed() + 2 * GRACE_BEATS).toNanos();
    long deadline = System.nanoTime() + left;
    while (left > 0 && !condition.getAsBoolean()) {
      TimeUnit.NANOSECONDS.timedWait(this, left);
      left = deadline - System.nanoTime();
    }
  }

  private boolean isIdle(Task task) {
    return task.idleBeats >= beats.allowed();
  }
}
