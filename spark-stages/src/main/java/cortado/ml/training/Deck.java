package cortado.ml.training;

import cortado.ml.internals.Internals;
import cortado.runtime.Batch;
import cortado.runtime.Shard;
import cortado.runtime.spec.BadInputException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Iterator;
import java.util.SplittableRandom;

/** One worker's rows, on its executor's disk, in the order of the current epoch. */
final class Deck implements AutoCloseable {
  private final Schedule schedule;
  private final long seed;
  private final int worker;
  private final Shard shard;
  private final int[] order;
  private int epoch = -1;

  /** Spools the rows by way of {@code batch}. */
  Deck(Assignment assignment, int worker, Iterator<byte[]> rows, Batch batch) {
    this.worker = worker;
    schedule = assignment.schedule();
    seed = assignment.task().seed();
    order = new int[schedule.shardRows(worker)];
    shard = new Shard(batch.fields(), Internals.localFolder());
    boolean whole = false;
    try {
      while (rows.hasNext()) {
        Worker.stopIfKilled();
        spool(rows, batch);
      }
      whole = shard.rows() == order.length;
    } finally {
      if (!whole) {
        shard.close();
      }
    }
    if (!whole) {
      throw new BadInputException(
          "worker %d got %d rows; expected %d. The input changed between two readings; cache or checkpoint it"
              .formatted(worker, shard.rows(), order.length));
    }
  }

  /** Fills a batch with this worker's part of the schedule's batch of that number. */
  void fill(long number, Batch batch) {
    if (schedule.epochOf(number) != epoch) {
      epoch = schedule.epochOf(number);
      shuffle();
    }
    shard.gather(order, schedule.before(number, worker), schedule.rowsOf(number, worker), batch);
  }

  private void spool(Iterator<byte[]> rows, Batch batch) {
    int count = 0;
    for (; count < batch.capacity() && rows.hasNext(); count++) {
      FloatBuffer row = ByteBuffer.wrap(rows.next()).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
      for (int column = 0, at = 0; column < batch.fields().size(); column++) {
        int width = batch.fields().get(column).width();
        batch.cell(column, count).put(0, row, at, width);
        at += width;
      }
    }
    batch.setRows(count);
    shard.append(batch);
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
    shard.close();
  }
}
