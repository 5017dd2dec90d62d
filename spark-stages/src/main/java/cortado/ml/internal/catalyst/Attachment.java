package cortado.ml.internal.catalyst;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.jspecify.annotations.Nullable;

/**
 * An object that rides on top of a frame's plan, from one step of a Spark Connect request to the
 * next. The server passes only the plan between them.
 *
 * @param value null if the frame has none
 * @param data the frame without it
 */
public record Attachment(@Nullable Object value, Dataset<Row> data) {
  private static final TreeNodeTag<Object> TAG = new TreeNodeTag<>("cortado.attachment");

  /** Returns the same rows with an object attached, over any others. */
  public static Dataset<Row> attach(Dataset<?> data, Object value) {
    Dataset<Row> carrier = data.toDF().as("cortado");
    carrier.queryExecution().analyzed().setTagValue(TAG, value);
    return carrier;
  }

  /** Takes off the object that was attached last. */
  public static Attachment detach(Dataset<?> data) {
    LogicalPlan plan = data.queryExecution().logical();
    if (plan instanceof SubqueryAlias carrier && plan.getTagValue(TAG).isDefined()) {
      return new Attachment(
          plan.getTagValue(TAG).get(),
          org.apache.spark.sql.classic.Dataset.ofRows(
              SparkInternals.classic(data), carrier.child()));
    }
    return new Attachment(null, data.toDF());
  }
}
