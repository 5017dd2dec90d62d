package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Layout;

/**
 * What a program has to know about the backend that will run it.
 *
 * @param fixedWeights whether what is computed from the weights alone needs computing only once
 */
record Target(Layout images, Layout filters, boolean fixedWeights) {
  /** For a plan that only checks a net. */
  static final Target PLAIN = new Target(Layout.ROW_MAJOR, Layout.ROW_MAJOR, false);

  static Target of(Backend backend, boolean fixedWeights) {
    return new Target(backend.imageLayout(), backend.filterLayout(), fixedWeights);
  }
}
