package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.SparkInternals;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;

/**
 * Catalyst evaluates a projection of rows from {@code createDataFrame} on the driver, one row at a
 * time, before {@link ScoreRule} can see it. For more than a few rows, a job is faster.
 */
public final class LocalRows {
  private LocalRows() {}

  /** Returns the same rows in the same order, out of that rule's reach if they are over so many. */
  public static Dataset<?> inTasks(Dataset<?> data, int few) {
    LogicalPlan plan = data.queryExecution().analyzed();
    while (plan.children().size() == 1 && !(plan instanceof RepartitionOperation)) {
      plan = plan.children().head();
    }
    // Coalescing to more partitions than there are changes none.
    return plan instanceof LocalRelation local && !local.isStreaming() && local.data().size() > few
        ? data.coalesce(
            Math.max(
                SparkInternals.classic(data).leafNodeDefaultParallelism(),
                data.sparkSession().sessionState().conf().numShufflePartitions()))
        : data;
  }
}
