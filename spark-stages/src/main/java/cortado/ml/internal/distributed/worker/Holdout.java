package cortado.ml.internal.distributed.worker;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Validation;
import cortado.ml.internal.metrics.Measure;
import cortado.runtime.FloatSource;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.Shard;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Scorer;
import cortado.runtime.exec.ScoringTask;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;

/** One worker's validation rows, on its executor's disk. */
final class Holdout implements AutoCloseable {
  /** The most rows in a batch. It is no larger than a training batch, so it needs less memory. */
  private static final int BATCH_ROWS = 256;

  private final ExecutorRuntime runtime = ExecutorRuntime.shared();
  private final Validation validation;
  private final int batchRows;
  private final Shard shard;
  private final int[] order;

  /** Spools the next {@code count} rows. */
  Holdout(Assignment assignment, Iterator<ByteBuffer> rows, int count) {
    validation = requireNonNull(assignment.validation());
    batchRows =
        validation.task().blueprint().takesOneRow()
            ? 1
            : Math.min(assignment.schedule().largestShare(), BATCH_ROWS);
    shard = Spooler.spool(rows, count, validation.fields());
    // Rows of one length then meet in a batch.
    order =
        validation.fields().stream().anyMatch(Field::isRagged)
            ? IntStream.range(0, count)
                .boxed()
                .sorted(Comparator.comparingInt(shard::size))
                .mapToInt(row -> row)
                .toArray()
            : IntStream.range(0, count).toArray();
  }

  /** Returns this worker's sums for the train phase's flat weights. */
  double[] measure(FloatSource weights, Placement placement) {
    ScoringTask task = validation.task().at(weights);
    Measure measure = validation.measure();
    double[] reported = new double[task.blueprint().report().size()];
    double[] measured = new double[validation.size() - reported.length];
    int label = validation.fields().size() - 2;
    try (Scorer scorer = runtime.scorer(placement, task);
        Batch batch = runtime.batch(validation.fields(), batchRows)) {
      for (int from = 0; from < order.length; from += batchRows) {
        Worker.stopIfKilled();
        shard.gather(order, from, Math.min(batchRows, order.length - from), batch);
        List<double[][]> outputs = scorer.score(batch);
        Arrays.setAll(reported, i -> reported[i] + scorer.report()[i]);
        for (int row = 0; measure != null && row < batch.rows(); row++) {
          double[] scores = outputs.get(0)[row];
          if (scores != null) {
            float[] labels = new float[validation.fields().get(label).width()];
            batch.cell(label, row).get(labels);
            measure.add(measured, scores, labels, batch.cell(label + 1, row).get(0));
          }
        }
      }
    } finally {
      runtime.unload(task);
    }
    return ArrayUtils.addAll(reported, measured);
  }

  @Override
  public void close() {
    shard.close();
  }
}
