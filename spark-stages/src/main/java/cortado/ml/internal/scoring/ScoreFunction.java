package cortado.ml.internal.scoring;

import static cortado.ml.internal.catalyst.SparkInternals.VECTOR;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Batch;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Scorer;
import cortado.runtime.exec.ScoringTask;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * A model as a named UDF from a struct of inputs to an array of output Vectors. That alone is right
 * wherever Catalyst puts it, one row at a time; {@link ScoreRule} then swaps it for a batched node.
 *
 * <p>A boolean may follow the inputs. Where it is false, the row is not read, and the array is
 * null.
 */
public final class ScoreFunction implements UDF1<Row, Vector @Nullable []> {
  private static final long serialVersionUID = 1;

  /** Spark wraps a Java UDF in a closure of its own, so the rule finds the function by its name. */
  private static final Map<String, WeakReference<ScoreFunction>> BY_NAME =
      new ConcurrentHashMap<>();

  private static final AtomicLong NEXT = new AtomicLong();

  private final String name = "cortado_score_" + NEXT.incrementAndGet();
  private final Broadcast<ScoringTask> task;
  private final List<ColumnReader> readers;
  private final Hardware hardware;
  private final int batchSize;
  private final @Nullable LongAccumulator invalidRows;

  private ScoreFunction(RowScorer scorer, @Nullable LongAccumulator invalidRows) {
    this.invalidRows = invalidRows;
    task = scorer.task();
    readers = scorer.readers();
    hardware = scorer.hardware();
    batchSize = scorer.batchSize();
  }

  /**
   * Returns a column with an array of the task's outputs, each null where a Filter drops the row.
   *
   * @param invalidRows if given, it counts the rows that cannot be read, whose array is null;
   *     otherwise they are errors
   */
  public static Column outputs(
      Dataset<?> data, RowScorer scorer, @Nullable LongAccumulator invalidRows) {
    ScoreRule.install(SparkInternals.classic(data));
    var function = new ScoreFunction(scorer, invalidRows);
    BY_NAME.values().removeIf(reference -> reference.get() == null);
    BY_NAME.put(function.name, new WeakReference<>(function));
    return functions
        .udf(function, DataTypes.createArrayType(VECTOR))
        .withName(function.name)
        .apply(inputs(scorer.readers()));
  }

  /** Returns a struct of the readers' columns. */
  public static Column inputs(List<ColumnReader> readers) {
    // Catalyst keeps an alias that has metadata, and each use of the call would then be another
    // call.
    return functions.struct(
        IntStream.range(0, readers.size())
            .mapToObj(i -> readers.get(i).column().as("input" + i, Metadata.empty()))
            .toArray(Column[]::new));
  }

  /** Scores a row of one column on this JVM. Returns null if a Filter drops it. */
  public static @Nullable Vector scoreHere(
      ScoringTask task, List<ColumnReader> readers, StructType schema, Row row, String device) {
    var reader = new RowReader(readers, task.ragged(), new int[readers.size()]);
    try (Batch batch = ExecutorRuntime.shared().batch(ColumnReader.fields(readers), 1)) {
      batch.put(0, reader.read(stored(schema, row)));
      batch.setRows(1);
      Placement placement = new Hardware(device, 1, TaskContext.get() == null).placement();
      return vectors(score(task, placement, batch, 1), 0)[0];
    }
  }

  static @Nullable ScoreFunction named(String name) {
    WeakReference<ScoreFunction> reference = BY_NAME.get(name);
    return reference == null ? null : reference.get();
  }

  @Override
  public Vector @Nullable [] call(Row inputs) {
    if (inputs.size() > arity() && !inputs.getBoolean(arity())) {
      return null;
    }
    InternalRow row = stored(inputs.schema(), inputs);
    try (Batch batch = ExecutorRuntime.shared().batch(ColumnReader.fields(readers), 1)) {
      if (!read(reader(IntStream.range(0, readers.size()).toArray()), row, batch, 0)) {
        return null;
      }
      batch.setRows(1);
      return vectors(score(task(), hardware.placement(), batch, batchSize), 0);
    }
  }

  /** Returns the number of inputs. */
  int arity() {
    return readers.size();
  }

  List<ColumnReader> readers() {
    return readers;
  }

  Batch newBatch() {
    return ExecutorRuntime.shared()
        .batch(ColumnReader.fields(readers), task().rowsAhead(batchSize));
  }

  /** Returns what reads the inputs that a row has at {@code ordinals}. */
  RowReader reader(int[] ordinals) {
    return new RowReader(readers, task().ragged(), ordinals);
  }

  /** Writes a row to a place in the batch. Returns false for an invalid row that is let through. */
  boolean read(RowReader reader, InternalRow row, Batch batch, int place) {
    try {
      batch.put(place, reader.read(row));
      return true;
    } catch (BadInputException e) {
      if (invalidRows == null) {
        throw e;
      }
      invalidRows.add(1);
      return false;
    }
  }

  /** Returns how many rows are computed at once, at most. */
  int batchSize() {
    return batchSize;
  }

  ScoringTask task() {
    return task.value();
  }

  /** Whether a row takes long to read or to compute, so that more threads pay. */
  boolean isHeavy() {
    return task().isLarge() || readers.stream().anyMatch(ColumnReader::readsImages);
  }

  /** Returns what each task of a stage of so many gets. */
  Hardware hardware(SparkContext context, int tasks) {
    return isHeavy() ? hardware.amongTasks(context, tasks) : hardware;
  }

  /** Returns one row's outputs as Catalyst stores them. */
  static GenericArrayData stored(List<double[][]> outputs, int row) {
    Vector[] vectors = vectors(outputs, row);
    Object[] stored = new Object[vectors.length];
    Arrays.setAll(stored, i -> vectors[i] == null ? null : VECTOR.serialize(vectors[i]));
    return new GenericArrayData(stored);
  }

  static InternalRow stored(StructType schema, Row row) {
    return (InternalRow) CatalystTypeConverters.createToCatalystConverter(schema).apply(row);
  }

  static List<double[][]> score(ScoringTask task, Placement placement, Batch batch, int rows) {
    try (Scorer scorer = ExecutorRuntime.shared().scorer(placement, task)) {
      return scorer.score(batch, rows);
    }
  }

  private static Vector[] vectors(List<double[][]> outputs, int row) {
    Vector[] vectors = new Vector[outputs.size()];
    for (int i = 0; i < vectors.length; i++) {
      double[] values = outputs.get(i)[row];
      if (values != null) {
        vectors[i] = Vectors.dense(values);
      }
    }
    return vectors;
  }

  @Override
  public String toString() {
    return name;
  }
}
