package cortado.ml.internal.catalyst;

import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;

/**
 * Listens to the jobs that one thread starts until it closes this. All such listeners share a
 * thread, so none may block.
 */
public abstract class JobListener extends SparkListener implements AutoCloseable {
  final SparkContext context;
  final String jobTag = "cortado-" + UUID.randomUUID();
  private final Set<Integer> stages = new HashSet<>();

  JobListener(SparkContext context) {
    this.context = context;
  }

  final void listen() {
    context.addJobTag(jobTag);
    // In the shared queue, a user's slow listener could have events dropped.
    context.listenerBus().addToQueue(this, "cortado");
  }

  /** Whether a stage belongs to those jobs, and is still running. */
  final boolean isWatched(int stage) {
    return stages.contains(stage);
  }

  @Override
  public final void onStageSubmitted(SparkListenerStageSubmitted event) {
    if (event.properties() != null
        && event.properties().getProperty("spark.job.tags", "").contains(jobTag)) {
      stages.add(event.stageInfo().stageId());
    }
  }

  @Override
  public final void onStageCompleted(SparkListenerStageCompleted event) {
    stages.remove(event.stageInfo().stageId());
  }

  @Override
  public void close() {
    context.removeJobTag(jobTag);
    SparkInternals.cleanUp(context, () -> context.removeSparkListener(this));
  }
}
