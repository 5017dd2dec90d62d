package cortado.runtime.format.caffe.layers;

import cortado.runtime.graph.Role;

/** Gives its bottom several names. The gradients of all of them add up. */
final class SplitLayer implements LayerType {
  @Override
  public Role role() {
    return Role.IDENTITY;
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.atLeast(1);
  }

  @Override
  public void apply(CaffeContext context) {
    for (int i = 0; i < context.options().getTopCount(); i++) {
      context.top(i, context.bottom(0));
    }
  }
}
