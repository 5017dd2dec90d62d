package cortado.ml.internal.distributed.worker;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.runtime.data.Shard;
import cortado.runtime.exec.BatchFeed;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Trainer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** One worker's rows, on its executor's disk, in the order of the current epoch. */
public final class ShuffledShard implements AutoCloseable {
  private final Schedule schedule;
  private final long seed;
  private final int worker;
  private final Shard shard;
  private final @Nullable Holdout holdout;
  private final int[] order;
  private int epoch = -1;

  /** Spools all rows: any that are held out, and then those to train on. */
  ShuffledShard(Assignment assignment, int worker, Iterator<ByteBuffer> rows) {
    this.worker = worker;
    schedule = assignment.schedule();
    seed = assignment.task().seed();
    order = new int[schedule.shardRows(worker)];
    holdout =
        assignment.validation() == null
            ? null
            : new Holdout(assignment, rows, schedule.shareBelow(assignment.heldRows(), worker));
    try {
      shard = Spooler.spool(rows, order.length, assignment.fields());
    } catch (RuntimeException e) {
      if (holdout != null) {
        holdout.close();
      }
      throw e;
    }
    if (rows.hasNext()) {
      close();
      throw Spooler.changed("more than " + order.length, order.length);
    }
  }

  Holdout holdout() {
    return requireNonNull(holdout);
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
