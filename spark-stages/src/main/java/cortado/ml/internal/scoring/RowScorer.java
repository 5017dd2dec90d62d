package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SerializedBroadcast;
import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Scorer;
import cortado.runtime.exec.ScoringTask;
import java.io.Serializable;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Row;

/**
 * What a Spark task needs to score rows. {@link ScoreFunction} gives it a frame's rows, and {@link
 * #score} takes made-up ones, each as the bytes of its fields.
 *
 * @param readers one for each of the task's fields, in their order
 */
public record RowScorer(
    Broadcast<ScoringTask> task, List<ColumnReader> readers, Hardware hardware, int batchSize)
    implements Serializable {
  /** Sends a task to the executors, with its weights in Spark's blocks. */
  public static Broadcast<ScoringTask> broadcast(SparkContext context, ScoringTask task) {
    return SerializedBroadcast.of(
        context, ScoringTask.class, task.with(StoredFloats.of(context, task.weights())));
  }

  public List<Field> fields() {
    return ColumnReader.fields(readers);
  }

  /** Reads a struct of the readers' columns. */
  public byte[][] read(Row inputs) {
    return new RowReader(readers, task.value().ragged())
        .read(ScoreFunction.stored(inputs.schema(), inputs))
        .toFields();
  }

  /**
   * Asks for {@code count} rows in order, and gives each one's first output with its index, unless
   * a Filter drops it.
   */
  public void score(int count, IntFunction<byte[][]> rows, ObjIntConsumer<double[]> scores) {
    ScoringTask planned = task.value();
    List<Field> fields = fields();
    List<String> columns = readers.stream().map(ColumnReader::name).toList();
    var row = new RowBuffer(fields);
    int positionsAhead = planned.positionsAhead();
    ExecutorRuntime runtime = ExecutorRuntime.shared();
    try (Scorer scorer = runtime.scorer(hardware.placement(), planned);
        Batch batch = runtime.batch(fields, planned.rowsAhead(batchSize))) {
      for (int first = 0; first < count; ) {
        int filled = 0;
        while (filled < Math.min(batch.capacity(), count - first)
            && batch.positions(filled) < positionsAhead) {
          row.setFields(rows.apply(first + filled));
          planned.ragged().require(row, columns);
          batch.put(filled++, row);
        }
        // Each batch size needs a plan of its own, so copies fill a short batch up to a power of 2.
        int padded = filled;
        while (planned.ragged().isEmpty()
            && padded < batch.capacity()
            && Integer.bitCount(padded) > 1) {
          batch.put(padded++, row);
        }
        batch.setRows(padded);
        double[][] outputs = scorer.score(batch, batchSize).get(0);
        for (int i = 0; i < filled; i++) {
          if (outputs[i] != null) {
            scores.accept(outputs[i], first + i);
          }
        }
        first += filled;
      }
    }
  }
}
