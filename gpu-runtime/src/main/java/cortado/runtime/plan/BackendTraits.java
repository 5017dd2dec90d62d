package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Bfloat16Operands;
import cortado.kernels.Layout;
import cortado.runtime.autograd.Step;
import java.util.function.Function;

/**
 * What a program has to know about the backend that will run it.
 *
 * @param fixedWeights whether what is computed from the weights alone needs computing only once
 */
record BackendTraits(
    Layout images,
    Layout filters,
    boolean fixedWeights,
    boolean fusesGelu,
    Function<Step, Bfloat16Operands> bfloat16) {
  /** For a plan that only checks a net. */
  static final BackendTraits PLAIN = inFloats(Layout.ROW_MAJOR, false);

  static BackendTraits inFloats(Layout images, boolean fixedWeights) {
    return new BackendTraits(
        images, Layout.ROW_MAJOR, fixedWeights, false, step -> Bfloat16Operands.NONE);
  }

  static BackendTraits of(Backend backend, boolean fixedWeights) {
    return new BackendTraits(
        backend.imageLayout(),
        backend.filterLayout(),
        fixedWeights,
        backend.fusesGelu(),
        step -> backend.bfloat16Operands(step.op(), step.engine()));
  }
}
