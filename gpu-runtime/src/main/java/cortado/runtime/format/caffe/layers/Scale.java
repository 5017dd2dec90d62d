package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ScaleParameter;
import java.util.Optional;

/**
 * Multiplies or divides by a learned blob or a second bottom that covers some of the axes, and may
 * add a bias.
 */
final class Scale implements LayerType {
  @Override
  public Arity bottoms() {
    return new Arity(1, 2);
  }

  @Override
  public void apply(CaffeContext context) {
    ScaleParameter p = context.options().getScaleParam();
    SpreadBlob scale =
        SpreadBlob.of(
            context,
            p.getAxis(),
            p.getNumAxes(),
            p.hasFiller() ? p.getFiller() : Fillers.constant(1));
    Value shift = p.getBiasTerm() ? scale.learned(context, p.getBiasFiller()) : null;
    boolean perChannel = context.bottoms() == 1 && scale.axis() == 1 && scale.value().rank() == 1;
    Optional<Value> absorbed =
        perChannel && !p.getDivide()
            ? context.rescaled(scale.value(), shift == null ? zerosLike(scale.value()) : shift)
            : Optional.empty();
    context.top(
        0,
        absorbed.orElseGet(
            () -> {
              Value factor = scale.spread(scale.value());
              Value y =
                  p.getDivide() ? context.bottom(0).over(factor) : context.bottom(0).times(factor);
              return shift == null ? y : y.plus(scale.spread(shift));
            }));
  }

  /** Derived from the parameter, so that fixed weights make it a constant. */
  private static Value zerosLike(Value parameter) {
    return parameter.detached().map(UnaryFunction.Kind.STEP.of(0, 0));
  }
}
