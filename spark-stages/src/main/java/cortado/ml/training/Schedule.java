package cortado.ml.training;

import java.io.Serializable;

/**
 * Which rows each batch takes. An epoch's positions are cut into batches, and position p belongs to
 * worker p mod workers, so every batch is shared as evenly as it can be.
 */
public record Schedule(long rows, int batchSize, int workers, long batches)
    implements Serializable {
  static long batchesPerEpoch(long rows, int batchSize) {
    return (rows + batchSize - 1) / batchSize;
  }

  long batchesPerEpoch() {
    return batchesPerEpoch(rows, batchSize);
  }

  /** Returns the epoch of a batch. Both count from 0. */
  public int epochOf(long batch) {
    return (int) (batch / batchesPerEpoch());
  }

  /** Returns the rows of a batch, over all workers. */
  public int rowsOf(long batch) {
    return (int) (end(batch) - start(batch));
  }

  /** Returns how many of a worker's rows the earlier batches of the epoch have taken. */
  int before(long batch, int worker) {
    return shareBelow(start(batch), worker);
  }

  int rowsOf(long batch, int worker) {
    return shareBelow(end(batch), worker) - before(batch, worker);
  }

  /** Returns the most rows that any worker has in a batch. */
  int largestShare() {
    return rowsOf(0, 0);
  }

  int shardRows(int worker) {
    return shareBelow(rows, worker);
  }

  private long start(long batch) {
    return batch % batchesPerEpoch() * batchSize;
  }

  private long end(long batch) {
    return Math.min(start(batch) + batchSize, rows);
  }

  private int shareBelow(long position, int worker) {
    return Math.toIntExact((position - worker + workers - 1) / workers);
  }
}
