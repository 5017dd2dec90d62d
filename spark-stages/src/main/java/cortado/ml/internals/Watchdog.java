package cortado.ml.internals;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ExecutorProcessLost;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import scala.Option;

/**
 * Has any executor of a fit replaced whose heartbeats stop. Its tasks then fail like those of one
 * that died. Heartbeats come from a thread of their own, so a slow task is never taken for frozen.
 *
 * <p>The driver's own heartbeats are the clock. A pause of the driver, or a queue of events, then
 * delays both alike and accuses no one.
 */
public final class Watchdog extends SparkListener implements AutoCloseable {
  private static final String DRIVER = "driver";

  private final SparkContext context;
  private final String jobTag;
  private final Consumer<String> notes;
  private final Duration interval;
  private final long allowedBeats;
  private final Set<Integer> stages = new HashSet<>();
  private final Map<String, Integer> missedBeats = new HashMap<>();
  private long lastBeat = System.nanoTime();

  private Watchdog(SparkContext context, String jobTag, Duration timeout, Consumer<String> notes) {
    this.context = context;
    this.jobTag = jobTag;
    this.notes = notes;
    long millis = context.getConf().getTimeAsMs("spark.executor.heartbeatInterval", "10s");
    interval = Duration.ofMillis(millis);
    // A new executor's first heartbeat takes up to two intervals.
    allowedBeats = Math.max((timeout.toMillis() + millis - 1) / millis, 2);
  }

  /** Watches the executors that run tasks of the jobs with that tag. */
  public static Watchdog start(
      SparkContext context, String jobTag, Duration timeout, Consumer<String> notes) {
    var watchdog = new Watchdog(context, jobTag, timeout, notes);
    if (!context.isLocal()) {
      // In the shared queue, a user's slow listener could have heartbeats dropped.
      context.listenerBus().addToQueue(watchdog, "cortado");
    }
    return watchdog;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    if (event.properties() != null
        && event.properties().getProperty("spark.job.tags", "").contains(jobTag)) {
      stages.add(event.stageInfo().stageId());
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    stages.remove(event.stageInfo().stageId());
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    if (stages.contains(event.stageId())) {
      missedBeats.putIfAbsent(event.taskInfo().executorId(), 0);
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    missedBeats.remove(event.executorId());
  }

  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    if (!event.execId().equals(DRIVER)) {
      missedBeats.replace(event.execId(), 0);
    } else if (System.nanoTime() - lastBeat >= interval.toNanos() / 2) {
      lastBeat = System.nanoTime();
      for (String executor : List.copyOf(missedBeats.keySet())) {
        if (missedBeats.merge(executor, 1, Integer::sum) > allowedBeats) {
          missedBeats.remove(executor);
          replace(executor);
        }
      }
    }
  }

  private void replace(String executor) {
    String reason =
        "no heartbeat for %d seconds".formatted(interval.multipliedBy(allowedBeats).toSeconds());
    notes.accept("Had executor " + executor + " replaced: " + reason);
    context.killAndReplaceExecutor(executor);
    // Its tasks would otherwise fail only once its process is gone, which a dead host never
    // reports.
    if (context.schedulerBackend() instanceof CoarseGrainedSchedulerBackend backend) {
      backend.removeExecutor(executor, new ExecutorProcessLost(reason, Option.empty(), true));
    }
  }

  @Override
  public void close() {
    Internals.cleanUp(context, () -> context.removeSparkListener(this));
  }
}
