package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Role;

/** Half the squared distance between two bottoms, averaged over axis 0. Both take a gradient. */
final class EuclideanLoss implements Loss {
  @Override
  public Role role() {
    return Role.SQUARED_LOSS;
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return true;
  }

  @Override
  public void apply(CaffeContext context) {
    Value difference = difference(context);
    Value gaps = difference.detached();
    Value sum =
        difference.giving(
            RowSums.sum(context, gaps.times(gaps)).affine(0.5f, 0),
            dy -> RowSums.terms(context, gaps).times(dy));
    context.top(0, Loss.perItem(context, sum, 1));
  }

  /** Returns the first bottom minus the second, whose items may have another shape. */
  static Value difference(CaffeContext context) {
    Value x = context.bottom(0);
    context.requireRank(x, Arity.atLeast(1));
    context.requireRank(context.bottom(1), Arity.atLeast(1));
    context.requireShape(1, context.bottom(1).shape().with(0, x.dim(0)));
    return x.minus(context.matching(1, x.shape(), "one for each value in " + x.shape()));
  }
}
