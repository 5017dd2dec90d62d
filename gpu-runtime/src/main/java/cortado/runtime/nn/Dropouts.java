package cortado.runtime.nn;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import org.jspecify.annotations.Nullable;

/** Regularisation by dropping values. */
public final class Dropouts {
  private Dropouts() {}

  /** Returns the dropout of an attention's probabilities, which only training has. */
  public static Attention.@Nullable Drops ofAttention(LayerContext context, float ratio) {
    return context.training() && ratio > 0
        ? new Attention.Drops(ratio, context.randomSource())
        : null;
  }

  /** In training, {@link #dropped}; otherwise the values as they are. */
  public static Value dropout(LayerContext context, Value x, float ratio) {
    return context.training() ? dropped(context, x, ratio) : x;
  }

  /** Zeroes a random share of the values, and scales the rest up to keep the mean. */
  public static Value dropped(LayerContext context, Value x, float ratio) {
    return x.times(
        context.random(x.tensor()).map(UnaryFunction.Kind.STEP.of(ratio, 1 / (1 - ratio))));
  }
}
