package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ReductionParameter;

/** Reduces all axes from {@code axis} on to their sum, absolute sum, sum of squares or mean. */
final class Reduction implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    ReductionParameter p = context.options().getReductionParam();
    Value x = context.bottom(0);
    int axis = context.axis("axis", p.getAxis(), x);
    context.combines(axis, x.rank());
    Value terms =
        switch (p.getOperation()) {
          case SUM, MEAN -> x;
          case ASUM -> x.map(UnaryFunction.Kind.ABS.of());
          case SUMSQ -> x.times(x);
        };
    int divisor =
        p.getOperation() == ReductionParameter.ReductionOp.MEAN
            ? Math.max(x.shape().count(axis, x.rank()), 1)
            : 1;
    context.top(
        0, sums(terms, axis).affine(p.getCoeff() / divisor, 0).reshape(x.shape().axes(0, axis)));
  }

  /** Adds up the axes from {@code axis} on, which stay with extent 1. */
  static Value sums(Value x, int axis) {
    return x.sumTo(x.shape().axes(0, axis).concat(Shape.ones(x.rank() - axis)));
  }
}
