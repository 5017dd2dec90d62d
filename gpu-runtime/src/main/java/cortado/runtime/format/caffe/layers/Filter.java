package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Role;

/** Keeps, of each bottom, the rows at which the last bottom is not 0. */
final class Filter implements LayerType {
  @Override
  public Role role() {
    return Role.FILTER;
  }

  @Override
  public Arity bottoms() {
    return Arity.atLeast(2);
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.exactly(bottoms - 1);
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return bottom < bottoms - 1;
  }

  @Override
  public boolean needs(int top, int bottom, int bottoms) {
    return bottom == top || bottom == bottoms - 1;
  }

  @Override
  public void apply(CaffeContext context) {
    int last = context.bottoms() - 1;
    Value selector = context.bottom(last);
    context.requireRank(selector, Arity.atLeast(1));
    int rows = selector.dim(0);
    context.requireShape(last, Shape.ones(selector.rank()).with(0, rows));
    // Only rows along axis 0 can be selected.
    context.combines(1, 2);
    Tensor fault = context.indexFault("row", rows);
    Value indices = context.selectRows(last);
    for (int i = 0; i < last; i++) {
      if (context.wants(i)) {
        Value x = context.bottom(i);
        context.requireRank(x, Arity.atLeast(1));
        context.requireShape(i, x.shape().with(0, rows));
        context.top(i, Matrices.rows(x, indices, fault));
      }
    }
  }
}
