package cortado.ml.internal.scoring;

import cortado.ml.internal.catalyst.Hardware;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.data.Batch;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.ScoringTask;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Scores one partition lazily, a batch at a time. From a heavy model's second batch on, the next
 * one is tokenized or decoded, and the last one's rows are handed on, while it is computed.
 */
final class ScoredRows implements Iterator<InternalRow> {
  /** Where the inputs and the kept columns stand in a row, and the schema of the result. */
  record Layout(
      ScoreFunction function,
      Hardware hardware,
      List<Integer> inputs,
      List<Integer> kept,
      StructType schema)
      implements Serializable {}

  /** A row's other columns, and its place in its batch. */
  private record Waiting(InternalRow kept, int place) {}

  /** The rows that were read into a batch, and the bytes of their other columns. */
  private record Read(List<Waiting> rows, Batch batch, long bytes) {}

  private record Started(Read read, Supplier<List<double[][]>> outputs) {}

  private static final int UNSCORED = -1;
  private static final int EVERY_ROW = -1;

  /** A batch fills up past the rows that are not scored, since each size needs its own program. */
  private static final int MAX_UNSCORED_ROWS = 1 << 16;

  /** No more rows than one batch are read ahead once their other columns take this much. */
  private static final long MAX_WAITING_BYTES = 64 << 20;

  /** Batches of texts double from this size, so that the first rows of a result come soon. */
  private static final int FIRST_TOKENS = 2048;

  private final ScoreFunction function;
  private final ScoringTask task;
  private final Placement placement;
  private final Iterator<InternalRow> rows;
  private final RowReader reader;
  private final int wanted;
  private final UnsafeProjection keep;
  private final UnsafeProjection finish;
  private final List<Batch> batches = new ArrayList<>();
  private final @Nullable ScoringThread thread;
  private final boolean byTokens;
  private final int mostPositions;
  private int positions;
  private long batchesRead;
  private boolean closed;
  private @Nullable Started ahead;
  private Iterator<Waiting> waiting = Collections.emptyIterator();
  private List<double[][]> outputs = List.of();

  ScoredRows(Layout layout, Iterator<InternalRow> rows) {
    this.rows = rows;
    function = layout.function;
    task = function.task();
    placement = layout.hardware.placement();
    int arity = function.arity();
    reader = function.reader(layout.inputs.stream().limit(arity).mapToInt(at -> at).toArray());
    wanted = layout.inputs.size() > arity ? layout.inputs.get(arity) : EVERY_ROW;
    byTokens = task.groupsByTokens();
    mostPositions = task.positionsAhead();
    positions = byTokens ? Math.min(FIRST_TOKENS, mostPositions) : mostPositions;
    keep =
        UnsafeProjection.create(
            SparkInternals.seq(
                IntStream.range(0, layout.kept.size())
                    .<Expression>mapToObj(
                        i ->
                            new BoundReference(
                                layout.kept.get(i), layout.schema.apply(i).dataType(), true))
                    .toList()));
    finish = UnsafeProjection.create(layout.schema);
    thread = function.isHeavy() ? new ScoringThread() : null;
    // A limit or a failure ends the task before the rows run out.
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) context -> close());
  }

  @Override
  public boolean hasNext() {
    if (!closed && !waiting.hasNext() && ahead == null && !rows.hasNext()) {
      // After a coalesce, the task goes on to any number of other partitions.
      close();
    }
    return !closed;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (!waiting.hasNext()) {
      advance();
    }
    Waiting row = waiting.next();
    var scores =
        new GenericInternalRow(
            new Object[] {row.place == UNSCORED ? null : ScoreFunction.stored(outputs, row.place)});
    return finish.apply(new JoinedRow(row.kept, scores));
  }

  private void advance() {
    waiting = Collections.emptyIterator();
    Started current = ahead == null ? start(read()) : ahead;
    boolean overlaps =
        thread != null && batchesRead > 1 && current.read.bytes < MAX_WAITING_BYTES / 2;
    Read following = overlaps && rows.hasNext() ? read() : null;
    outputs = current.outputs.get();
    waiting = current.read.rows.iterator();
    ahead = following == null ? null : start(following);
  }

  private Started start(Read read) {
    Batch batch = read.batch;
    int size = function.batchSize();
    if (batch.rows() == 0) {
      return new Started(read, List::of);
    }
    return new Started(
        read,
        thread == null
            ? () -> ScoreFunction.score(task, placement, batch, size)
            : thread.start(ExecutorRuntime.shared().scorer(placement, task), batch, size));
  }

  private Read read() {
    int turn = (int) (batchesRead++ % (thread == null ? 1 : 2));
    if (turn == batches.size()) {
      batches.add(function.newBatch());
    }
    Batch batch = batches.get(turn);
    List<Waiting> read = new ArrayList<>();
    int valid = 0;
    long bytes = 0;
    while (valid < batch.capacity()
        && read.size() - valid < MAX_UNSCORED_ROWS
        && (read.size() < function.batchSize() || bytes < MAX_WAITING_BYTES)
        && hasRoom(batch, valid)
        && rows.hasNext()) {
      InternalRow row = rows.next();
      boolean isWanted = wanted == EVERY_ROW || row.getBoolean(wanted);
      int place = isWanted && function.read(reader, row, batch, valid) ? valid++ : UNSCORED;
      UnsafeRow kept = keep.apply(row).copy();
      bytes += kept.getSizeInBytes();
      read.add(new Waiting(kept, place));
    }
    batch.setRows(valid);
    positions = (int) Math.min(2L * positions, mostPositions);
    return new Read(read, batch, bytes);
  }

  /**
   * Texts stop about two rows short, since a few tokens too many would need a group of their own.
   */
  private boolean hasRoom(Batch batch, int valid) {
    long used = batch.positions(valid);
    return used + (byTokens && valid > 0 ? 2 * used / valid : 0) < positions;
  }

  private void close() {
    if (closed) {
      return;
    }
    closed = true;
    if (thread != null) {
      thread.close();
    }
    batches.forEach(Batch::close);
    // The task's listener keeps this object.
    batches.clear();
    waiting = Collections.emptyIterator();
    outputs = List.of();
  }
}
