package cortado.runtime.format.caffe.layers;

import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Role;

/**
 * A loss or an accuracy with {@code weighted: true}: one more bottom, the last, says how many times
 * each row counts. The layer itself applies the weights, through {@link RowSums}.
 */
record Weighted(LayerType layer) implements LayerType {
  @Override
  public Arity bottoms() {
    return role().isMeasure()
        ? new Arity(layer.bottoms().min() + 1, layer.bottoms().max() + 1)
        : layer.bottoms();
  }

  @Override
  public Arity tops(int bottoms) {
    return layer.tops(bottoms - 1);
  }

  @Override
  public Role role() {
    return layer.role();
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return bottom < bottoms - 1 && layer.takesGradient(bottom, bottoms - 1);
  }

  @Override
  public boolean needs(int top, int bottom, int bottoms) {
    return layer.needs(top, bottom, bottoms - 1);
  }

  @Override
  public boolean asksForOwnKernels(LayerParameter options) {
    return layer.asksForOwnKernels(options);
  }

  @Override
  public void apply(CaffeContext context) {
    context.require(
        role().isMeasure(), "it is weighted; expected that only of a loss or an accuracy");
    int axis = RowSums.rowAxis(context);
    context.route(context.bottoms() - 1, (from, to) -> from == 0 && to == axis);
    layer.apply(context);
  }
}
