package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Layout;

/**
 * What a program has to know about the backend that will run it.
 *
 * @param concurrency how many kernels may run at once
 * @param fixedWeights whether what is computed from the weights alone needs computing only once
 */
record Target(Layout images, Layout filters, int concurrency, boolean fixedWeights) {
  /** For a plan that only checks a net. */
  static final Target PLAIN = new Target(Layout.ROW_MAJOR, Layout.ROW_MAJOR, 1, false);

  static Target of(Backend backend, boolean fixedWeights) {
    return new Target(
        backend.imageLayout(), backend.filterLayout(), backend.concurrency(), fixedWeights);
  }
}
