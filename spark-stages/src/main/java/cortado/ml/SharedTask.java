package cortado.ml;

import cortado.runtime.ScoringTask;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/** A model's scoring task, planned once and broadcast once for each choice of outputs. */
final class SharedTask {
  private @Nullable Object key;
  private @Nullable ScoringTask task;
  private @Nullable SparkContext context;
  private @Nullable Broadcast<ScoringTask> broadcast;

  /** {@code outputs} is whatever the task depends on. */
  synchronized ScoringTask get(Object outputs, Supplier<ScoringTask> plan) {
    if (task == null || !outputs.equals(key)) {
      task = plan.get();
      key = outputs;
      broadcast = null;
    }
    return task;
  }

  synchronized Broadcast<ScoringTask> broadcast(SparkContext in, ScoringTask value) {
    if (broadcast == null || !in.equals(context) || task == null || !task.id().equals(value.id())) {
      context = in;
      broadcast = JavaSparkContext.fromSparkContext(in).broadcast(value);
    }
    return broadcast;
  }
}
