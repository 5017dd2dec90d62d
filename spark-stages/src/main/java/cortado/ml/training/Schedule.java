package cortado.ml.training;

import java.io.Serializable;

/**
 * Which rows each step takes. An epoch's positions are cut into batches, and position p belongs to
 * worker p mod workers, so every step is shared as evenly as it can be.
 */
public record Schedule(long rows, int batchSize, int workers, int epochs) implements Serializable {
  public long stepsPerEpoch() {
    return (rows + batchSize - 1) / batchSize;
  }

  public long steps() {
    return stepsPerEpoch() * epochs;
  }

  /** Returns the epoch of a step. Both count from 0. */
  public int epochOf(long step) {
    return (int) (step / stepsPerEpoch());
  }

  /** Returns the rows of a step, over all workers. */
  public int rowsOf(long step) {
    return (int) (end(step) - start(step));
  }

  /** Returns how many of a worker's rows the earlier steps of the epoch have taken. */
  int before(long step, int worker) {
    return shareBelow(start(step), worker);
  }

  int rowsOf(long step, int worker) {
    return shareBelow(end(step), worker) - before(step, worker);
  }

  /** Returns the most rows that any worker has in a step. */
  int largestShare() {
    return rowsOf(0, 0);
  }

  int shardRows(int worker) {
    return shareBelow(rows, worker);
  }

  private long start(long step) {
    return step % stepsPerEpoch() * batchSize;
  }

  private long end(long step) {
    return Math.min(start(step) + batchSize, rows);
  }

  private int shareBelow(long position, int worker) {
    return Math.toIntExact((position - worker + workers - 1) / workers);
  }
}
