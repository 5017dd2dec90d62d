package cortado.ml.internal.distributed;

import cortado.runtime.BadInputException;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.layout.StateLayout;

/** Refuses a fit that the driver's heap cannot hold, since running out of it would end Spark. */
final class HeapCheck {
  /** What Spark, the rows' cache and the pieces in transit take. */
  private static final long RESERVE = 300L << 20;

  private static final long MOST_STATE_BYTES = Float.BYTES * (Integer.MAX_VALUE - 8L);

  /** In rounds the driver has the state, its broadcast, a result as bytes, and that result. */
  private static final int ROUND_STATES = 4;

  private HeapCheck() {}

  /** {@code localWorkers} are those that run in the driver's own JVM. */
  static void require(TrainingTask task, boolean rounds, int localWorkers, long heap) {
    long state = Float.BYTES * task.stateSize();
    if (state > MOST_STATE_BYTES) {
      throw new BadInputException(
          "the trained weights and the solver's state take %d bytes; the limit is 8 GiB"
              .formatted(state));
    }
    StateLayout layout = task.blueprint().state();
    long weights = (long) Float.BYTES * layout.weightsSize();
    long needed =
        RESERVE + (task.hasWeightsOffHeap() ? 0 : weights + (long) Float.BYTES * layout.size());
    if (rounds) {
      needed += state * (ROUND_STATES + 2L * localWorkers);
    } else if (localWorkers > 1) {
      needed += (long) Float.BYTES * task.blueprint().gradient().size() * localWorkers;
    }
    if (needed > heap) {
      throw new BadInputException(
          "a fit of %d MiB of weights needs about %d MiB of the driver's heap, which has %d; start Spark with spark.driver.memory=%dg, or train fewer weights"
              .formatted(weights >> 20, needed >> 20, heap >> 20, ((needed * 5 / 4) >> 30) + 1));
    }
  }
}
