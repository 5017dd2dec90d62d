package cortado.ml.internal.distributed.journal;

import java.io.Serializable;

/**
 * Which rows each batch takes. An epoch's positions are cut into batches, and position p belongs to
 * worker p mod workers, so every batch is shared as evenly as it can be.
 */
public record Schedule(long rows, int batchSize, int workers, int iterSize, long batches)
    implements Serializable {
  public static long batchesPerEpoch(long rows, int batchSize) {
    return (rows + batchSize - 1) / batchSize;
  }

  long batchesPerEpoch() {
    return batchesPerEpoch(rows, batchSize);
  }

  public long steps() {
    return stepsIn(batches);
  }

  /** Returns the steps that so many batches make. Only the fit's last step may lack some. */
  public long stepsIn(long done) {
    return (done + iterSize - 1) / iterSize;
  }

  boolean endsStep(long done) {
    return done % iterSize == 0 || done == batches;
  }

  /** Whether the step that ends with so many batches done holds the last batch of an epoch. */
  boolean endsEpoch(long done) {
    return epochOf(done) > epochOf((stepsIn(done) - 1) * iterSize);
  }

  /** Whether the batch just done ends a step, and that step an epoch or the fit. */
  boolean closesEpoch(long done) {
    return endsStep(done) && (endsEpoch(done) || done == batches);
  }

  /** Returns the batches done after a round. It is cut short by the step that ends an epoch. */
  public long roundEnd(long done, int localSteps) {
    long epochEnd = stepsIn((epochOf(done) + 1L) * batchesPerEpoch());
    return Math.min(Math.min(stepsIn(done) + localSteps, epochEnd) * iterSize, batches);
  }

  /** Returns the epoch of a batch. Both count from 0. */
  public int epochOf(long batch) {
    return (int) (batch / batchesPerEpoch());
  }

  /** Returns the rows of a batch, over all workers. */
  int rowsOf(long batch) {
    return (int) (end(batch) - start(batch));
  }

  /** Returns how many of a worker's rows the earlier batches of the epoch have taken. */
  public int before(long batch, int worker) {
    return shareBelow(start(batch), worker);
  }

  public int rowsOf(long batch, int worker) {
    return shareBelow(end(batch), worker) - before(batch, worker);
  }

  /** Returns the most rows that any worker has in a batch. */
  public int largestShare() {
    return rowsOf(0, 0);
  }

  public int shardRows(int worker) {
    return shareBelow(rows, worker);
  }

  private long start(long batch) {
    return batch % batchesPerEpoch() * batchSize;
  }

  private long end(long batch) {
    return Math.min(start(batch) + batchSize, rows);
  }

  /** Returns a worker's share of that many rows, dealt in turn. */
  public int shareBelow(long position, int worker) {
    return Math.toIntExact((position - worker + workers - 1) / workers);
  }
}
