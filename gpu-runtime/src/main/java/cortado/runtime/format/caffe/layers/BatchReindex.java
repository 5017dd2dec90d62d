package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;

/** Picks, along axis 0 of the first bottom, the items that the second names, in its order. */
final class BatchReindex implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.exactly(2);
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return bottom == 0;
  }

  @Override
  public void apply(CaffeContext context) {
    Value x = context.bottom(0);
    Value indices = context.bottom(1);
    context.requireRank(x, Arity.atLeast(1));
    context.requireRank(indices, Arity.ONE);
    context.require(
        x.dim(0) > 0 || indices.count() == 0,
        "it has " + indices.count() + " indices into the bottom " + x.shape() + "; expected none");
    context.route(0, (from, to) -> from == to && from > 0);
    context.top(0, Matrices.rows(x, indices.flat(), context.indexFault("index", x.dim(0))));
  }
}
