package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.LabelledReader;
import cortado.ml.internal.input.statistics.RowFold;
import cortado.ml.internal.metrics.Measurement;
import cortado.runtime.BadInputException;
import java.util.Iterator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;

/** Measures the scored rows of a DataFrame, in one pass. */
public final class Measuring implements RowFold<Measurement> {
  private static final long serialVersionUID = 1;

  private final LabelledReader labels;
  private final Measurement.Plan plan;

  private Measuring(LabelledReader labels, Measurement.Plan plan) {
    this.labels = labels;
    this.plan = plan;
  }

  /** {@code scores} has a Vector in each row. Rows without one are left out. */
  public static Measurement of(
      Dataset<?> data, Column scores, LabelledReader labels, Measurement.Plan plan) {
    return new Measuring(labels, plan)
        .over(
            SparkInternals.rows(
                data.select(
                    scores.as("scores"), labels.label().column(), labels.weight().column())),
            Measurement.class);
  }

  @Override
  public Measurement ofPartition(Iterator<InternalRow> rows) {
    Measurement measured = plan.start();
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      if (row.isNullAt(0)) {
        continue;
      }
      float[] label;
      float weight;
      try {
        label = labels.label(row, 1);
        weight = labels.weight(row, 2);
      } catch (BadInputException e) {
        if (labels.skip()) {
          continue;
        }
        throw e;
      }
      measured.add(SparkInternals.vector(row, 0).toArray(), label, weight);
    }
    return measured;
  }

  @Override
  public Measurement merge(Measurement first, Measurement second) {
    first.add(second);
    return first;
  }
}
