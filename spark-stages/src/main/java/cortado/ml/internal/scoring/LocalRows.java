package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.SparkInternals;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.View;

/**
 * Catalyst evaluates a projection of rows from {@code createDataFrame} on the driver, one row at a
 * time, before {@link ScoreRule} can see it. For more than a few rows, a job is faster.
 */
public final class LocalRows {
  private LocalRows() {}

  /** Returns the same rows in the same order, out of that rule's reach if they are over so many. */
  public static Dataset<?> inTasks(Dataset<?> data, int few) {
    LogicalPlan plan = data.queryExecution().analyzed();
    while (isFolded(plan)) {
      plan = plan.children().head();
    }
    // The rows would have no more partitions than this anyway.
    return plan instanceof LocalRelation local && !local.isStreaming() && local.data().size() > few
        ? data.coalesce(SparkInternals.context(data).defaultParallelism())
        : data;
  }

  private static boolean isFolded(LogicalPlan plan) {
    return Stream.of(
            Project.class,
            Filter.class,
            GlobalLimit.class,
            LocalLimit.class,
            SubqueryAlias.class,
            View.class)
        .anyMatch(kind -> kind.isInstance(plan));
  }
}
