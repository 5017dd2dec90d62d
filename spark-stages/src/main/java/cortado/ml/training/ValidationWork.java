package cortado.ml.training;

import cortado.runtime.Batch;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.spec.BadInputException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/** One task of the job that follows an epoch's last round: it measures the averaged weights. */
record ValidationWork(Assignment assignment, Broadcast<float[]> weights, Broadcast<Shelf> shelf)
    implements WorkerRdd.Work {
  /** A worker's sums, or a message for the user in their place. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Sums(double[] values, @Nullable String mistake) implements Serializable {
    void requireNoMistake() {
      if (mistake != null) {
        throw new BadInputException(mistake);
      }
    }
  }

  @Override
  public Sums run(int index, Supplier<Iterator<byte[]>> rows) {
    try {
      return new Sums(
          shelf
              .value()
              .lend(
                  index,
                  () -> deck(index, rows),
                  deck ->
                      deck.holdout().measure(weights.value(), assignment.hardware().placement())),
          null);
    } catch (RuntimeException e) {
      if (!ExecutorRuntime.isForUsers(e)) {
        throw e;
      }
      return new Sums(new double[0], String.valueOf(e.getMessage()));
    }
  }

  private Deck deck(int index, Supplier<Iterator<byte[]>> rows) {
    try (Batch batch =
        ExecutorRuntime.shared()
            .batch(assignment.task().fields(), assignment.schedule().largestShare())) {
      return new Deck(assignment, index, rows.get(), batch);
    }
  }
}
