package cortado.ml.training;

import static java.util.Objects.requireNonNull;

import cortado.ml.internals.Internals;
import cortado.runtime.Batch;
import cortado.runtime.BatchFeed;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.Shard;
import cortado.runtime.Trainer;
import cortado.runtime.spec.BadInputException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.SplittableRandom;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** One worker's rows, on its executor's disk, in the order of the current epoch. */
final class Deck implements AutoCloseable {
  private final Schedule schedule;
  private final long seed;
  private final int worker;
  private final Shard shard;
  private final @Nullable Holdout holdout;
  private final int[] order;
  private int epoch = -1;

  /** Spools the rows by way of {@code batch}. */
  Deck(Assignment assignment, int worker, Iterator<byte[]> rows, Batch batch) {
    this.worker = worker;
    schedule = assignment.schedule();
    seed = assignment.task().seed();
    order = new int[schedule.shardRows(worker)];
    holdout =
        assignment.validation() == null
            ? null
            : new Holdout(assignment, rows, schedule.shareBelow(assignment.heldRows(), worker));
    try {
      shard = spool(rows, order.length, batch);
    } catch (RuntimeException e) {
      if (holdout != null) {
        holdout.close();
      }
      throw e;
    }
    if (rows.hasNext()) {
      close();
      throw changed("more than " + order.length, order.length);
    }
  }

  /** Spools the next {@code count} rows by way of {@code batch}. */
  static Shard spool(Iterator<byte[]> rows, int count, Batch batch) {
    var spooled = new Shard(batch.fields(), Internals.localFolder());
    boolean whole = false;
    try {
      while (spooled.rows() < count) {
        Worker.stopIfKilled();
        if (!rows.hasNext()) {
          throw changed(String.valueOf(spooled.rows()), count);
        }
        read(rows, Math.min(count - spooled.rows(), batch.capacity()), batch);
        spooled.append(batch);
      }
      whole = true;
      return spooled;
    } finally {
      if (!whole) {
        spooled.close();
      }
    }
  }

  Holdout holdout() {
    return requireNonNull(holdout);
  }

  /** Fills a batch with this worker's part of the schedule's batch of that number. */
  void fill(long number, Batch batch) {
    int[] rows = rowsOf(number);
    shard.gather(rows, 0, rows.length, batch);
  }

  /** Supplies a trainer with all of its remaining batches, ahead of time. */
  BatchFeed feed(Trainer trainer) {
    return ExecutorRuntime.shared()
        .feed(trainer, shard, schedule.largestShare(), this::rowsOf, schedule.batches());
  }

  private int[] rowsOf(long number) {
    if (schedule.epochOf(number) != epoch) {
      epoch = schedule.epochOf(number);
      shuffle();
    }
    int from = schedule.before(number, worker);
    return Arrays.copyOfRange(order, from, from + schedule.rowsOf(number, worker));
  }

  private static BadInputException changed(String found, int expected) {
    return new BadInputException(
        "worker %d got %s rows; expected %d. The input changed between two readings; cache or checkpoint it"
            .formatted(TaskContext.getPartitionId(), found, expected));
  }

  private static void read(Iterator<byte[]> rows, int most, Batch batch) {
    int count = 0;
    for (; count < most && rows.hasNext(); count++) {
      FloatBuffer row = ByteBuffer.wrap(rows.next()).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
      for (int column = 0, at = 0; column < batch.fields().size(); column++) {
        int width = batch.fields().get(column).width();
        batch.cell(column, count).put(0, row, at, width);
        at += width;
      }
    }
    batch.setRows(count);
  }

  /** An epoch's order depends on nothing but the seed, the epoch and the worker. */
  private void shuffle() {
    var random =
        new SplittableRandom(
            new SplittableRandom(seed).nextLong() + ((long) epoch << Integer.SIZE) + worker);
    for (int i = 0; i < order.length; i++) {
      int other = random.nextInt(i + 1);
      order[i] = order[other];
      order[other] = i;
    }
  }

  @Override
  public void close() {
    try (holdout) {
      shard.close();
    }
  }
}
