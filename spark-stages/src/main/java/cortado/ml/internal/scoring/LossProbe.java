package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.RowReader;
import cortado.ml.internal.input.statistics.RowFold;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Batch;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Scorer;
import cortado.runtime.exec.ScoringTask;
import java.io.Serializable;
import java.nio.DoubleBuffer;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * A net's loss on all rows, and how alike its outputs are on the first rows of each partition.
 *
 * @param lossSum each batch's loss times its rows
 * @param compared the rows whose outputs were looked at
 * @param alike those of them that have their partition's commonest output
 */
public record LossProbe(long rows, double lossSum, long compared, long alike)
    implements Serializable {
  private static final int BATCH_ROWS = 32;
  private static final int COMPARED_ROWS = 256;

  /** The task has losses and one output. */
  public static LossProbe of(
      Dataset<?> data, ScoringTask task, List<ColumnReader> readers, String device) {
    SparkContext context = SparkInternals.context(data);
    return new Pass(
            RowScorer.broadcast(context, task), readers, Hardware.forScoring(context, device))
        .over(ColumnReader.rows(data, readers), LossProbe.class);
  }

  public double loss() {
    return lossSum / (double) rows;
  }

  /** Returns about the share of the rows that get the commonest output. */
  public double commonest() {
    return (double) alike / (double) compared;
  }

  private record Pass(Broadcast<ScoringTask> task, List<ColumnReader> readers, Hardware hardware)
      implements RowFold<LossProbe> {
    @Override
    public LossProbe ofPartition(Iterator<InternalRow> rows) {
      return of(rows, task.value(), readers, hardware);
    }

    @Override
    public LossProbe merge(LossProbe first, LossProbe second) {
      return new LossProbe(
          first.rows + second.rows,
          first.lossSum + second.lossSum,
          first.compared + second.compared,
          first.alike + second.alike);
    }
  }

  private static LossProbe of(
      Iterator<InternalRow> rows, ScoringTask task, List<ColumnReader> readers, Hardware hardware) {
    ExecutorRuntime runtime = ExecutorRuntime.shared();
    Map<DoubleBuffer, Integer> outputs = new HashMap<>();
    var reader = new RowReader(readers, task.ragged());
    long count = 0;
    long compared = 0;
    double loss = 0;
    try (Scorer scorer = runtime.scorer(hardware.placement(), task);
        Batch batch = runtime.batch(ColumnReader.fields(readers), task.batchRows(BATCH_ROWS))) {
      while (fill(batch, rows, reader)) {
        for (double[] output : scorer.score(batch).get(0)) {
          if (output != null && compared < COMPARED_ROWS) {
            compared++;
            outputs.merge(DoubleBuffer.wrap(output), 1, Integer::sum);
          }
        }
        count += batch.rows();
        loss += batch.rows() * task.blueprint().report().loss(scorer.report());
      }
    } catch (BadInputException notFinite) {
      return new LossProbe(1, Double.POSITIVE_INFINITY, 0, 0);
    }
    return new LossProbe(count, loss, compared, outputs.values().stream().reduce(0, Math::max));
  }

  /** Fills the batch with the next valid rows, and returns whether there were any. */
  private static boolean fill(Batch batch, Iterator<InternalRow> rows, RowReader reader) {
    int count = 0;
    while (count < batch.capacity() && rows.hasNext()) {
      InternalRow row = rows.next();
      try {
        batch.put(count, reader.read(row));
        count++;
      } catch (BadInputException skippedByTheFit) {
        // The next row takes its place.
      }
    }
    batch.setRows(count);
    return count > 0;
  }
}
