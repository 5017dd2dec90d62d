package cortado.runtime.program;

import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Report;
import cortado.runtime.layout.SparseRows;
import java.util.List;
import java.util.function.Consumer;

/** How one worker's sums become the sums over all workers. Every worker makes the same calls. */
public interface Exchange {
  /** For a worker that has the whole batch and tells no one. */
  Exchange ALONE = alone(report -> {});

  /** For a worker that has the whole batch. Its reports come in order, but may come late. */
  static Exchange alone(Consumer<float[]> listener) {
    return new Exchange() {
      @Override
      public boolean isShared() {
        return false;
      }

      @Override
      public Gathered gather(float[] own) {
        return new Gathered(own, 0);
      }

      @Override
      public void sumReport(float[] report) {
        listener.accept(report);
      }

      @Override
      public void offerGradient(float[] gradient, int from, int to) {}

      @Override
      public void awaitGradient() {}

      @Override
      public List<SparseRows> sumRows(List<SparseRows> gradients) {
        return gradients;
      }
    };
  }

  /** Whether there are other workers. If not, the report stays as it is and no gradient is sent. */
  boolean isShared();

  /** All workers' values in worker order, and where this worker's start among them. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Gathered(float[] all, int from) {}

  /** Shares any number of values. It comes before the report, if a layer compares rows. */
  Gathered gather(float[] own);

  /** Replaces this worker's report with all workers', joined by {@link Report#merge}. */
  void sumReport(float[] report);

  /**
   * Starts to replace one of {@link GradientLayout#buckets} with the sum of all, while the backward
   * pass goes on. The buckets come in that list's order.
   */
  void offerGradient(float[] gradient, int from, int to);

  /** Waits until every offered bucket holds the sum. */
  void awaitGradient();

  /**
   * Returns all workers' sum of the gradients of {@link GradientLayout#tables}. It follows {@link
   * #awaitGradient}, if there are such tables.
   */
  List<SparseRows> sumRows(List<SparseRows> gradients);
}
