package cortado.ml.internal.catalyst;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ExecutorProcessLost;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Has any executor of a fit replaced whose heartbeats stop. Its tasks then fail like those of one
 * that died. Heartbeats come from a thread of their own, so a slow task is never taken for frozen,
 * and a hung one is left to {@link StallWatch}.
 *
 * <p>Time is counted in ticks, each a heartbeat interval after the last. A pause of the driver, in
 * which it hears no heartbeats, then counts as one tick however long it is.
 */
public final class Watchdog extends JobListener {
  final Heartbeats beats;
  private final Consumer<String> notes;
  private final Map<String, Integer> missedBeats = new ConcurrentHashMap<>();
  private final ScheduledExecutorService clock =
      Executors.newSingleThreadScheduledExecutor(
          new BasicThreadFactory.Builder().namingPattern("cortado-watchdog").daemon(true).build());

  private Watchdog(SparkContext context, Duration timeout, Consumer<String> notes) {
    super(context);
    this.notes = notes;
    beats = Heartbeats.of(context.getConf(), timeout);
  }

  /** Watches the executors that run the jobs that the calling thread starts from now on. */
  public static Watchdog start(SparkContext context, Duration timeout, Consumer<String> notes) {
    var watchdog = new Watchdog(context, timeout, notes);
    if (!context.isLocal()) {
      watchdog.watch();
    }
    return watchdog;
  }

  private void watch() {
    listen();
    long millis = beats.interval().toMillis();
    var unused = clock.scheduleWithFixedDelay(this::tick, millis, millis, TimeUnit.MILLISECONDS);
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    if (isWatched(event.stageId())) {
      missedBeats.putIfAbsent(event.taskInfo().executorId(), 0);
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    if (missedBeats.remove(event.executorId()) != null
        && event.reason().startsWith(Hardware.GPU_LOST)) {
      note(event.executorId(), event.reason());
    }
  }

  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    missedBeats.replace(event.execId(), 0);
  }

  private void tick() {
    for (String executor : List.copyOf(missedBeats.keySet())) {
      Integer missed = missedBeats.computeIfPresent(executor, (id, count) -> count + 1);
      if (missed != null && missed > beats.allowed() && missedBeats.remove(executor, missed)) {
        replace(executor, "no heartbeat for %d seconds".formatted(beats.timeout().toSeconds()));
      }
    }
  }

  private void note(String executor, String reason) {
    notes.accept("Had executor " + executor + " replaced: " + reason);
  }

  void replace(String executor, String reason) {
    note(executor, reason);
    try {
      context.killAndReplaceExecutor(executor);
    } catch (Exception e) { // It would stop the clock.
      LoggerFactory.getLogger(Watchdog.class).warn("Executor {} may still run", executor, e);
    }
    // Its tasks would otherwise fail only once its process is gone, which a dead host never
    // reports.
    if (context.schedulerBackend() instanceof CoarseGrainedSchedulerBackend backend) {
      backend.removeExecutor(executor, new ExecutorProcessLost(reason, Option.empty(), true));
    }
  }

  @Override
  public void close() {
    clock.shutdown();
    super.close();
  }
}
