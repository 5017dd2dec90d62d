package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.PReLUParameter;
import cortado.runtime.nn.Rectifiers;

/** A rectifier with a learned slope below 0, for each channel or for all. */
final class PRelu implements LayerType {
  private static final float DEFAULT_SLOPE = 0.25f;

  @Override
  public void apply(CaffeContext context) {
    PReLUParameter p = context.options().getPreluParam();
    context.requireRank(context.bottom(0), Arity.atLeast(2));
    if (!p.getChannelShared()) {
      context.combines(1, 2);
    }
    Value slopes =
        context.parameter(
            p.getChannelShared() ? Shape.SCALAR : Shape.of(context.bottom(0).dim(1)),
            p.hasFiller() ? p.getFiller() : Fillers.constant(DEFAULT_SLOPE));
    context.top(0, Rectifiers.parametric(context.bottom(0), slopes));
  }
}
