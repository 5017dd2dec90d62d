package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Role;

/**
 * EuclideanLoss for differences up to delta, and a straight line beyond, so that no outlier pulls
 * harder than delta.
 */
final class HuberLoss implements Loss {
  @Override
  public Role role() {
    return Role.HUBER_LOSS;
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return true;
  }

  @Override
  public void apply(CaffeContext context) {
    float delta = context.options().getHuberLossParam().getDelta();
    context.require(delta > 0, "delta is " + delta + "; expected more than 0");
    Value difference = EuclideanLoss.difference(context);
    Value gaps = difference.detached();
    // With c the clipped difference d, both pieces are c (d - c / 2).
    Value clipped = gaps.map(UnaryFunction.Kind.CLIP.of(-delta, delta));
    Value sum =
        difference.giving(
            RowSums.sum(context, clipped.times(gaps.minus(clipped.affine(0.5f, 0)))),
            dy -> RowSums.terms(context, clipped).times(dy));
    context.top(0, Loss.perItem(context, sum, 1));
  }
}
