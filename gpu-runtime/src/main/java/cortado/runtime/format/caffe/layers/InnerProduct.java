package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.InnerProductParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Affine;

/**
 * A dense layer over the axes from {@code axis} on, with weights [outputs, inputs] or their
 * transpose.
 */
final class InnerProduct implements LayerType {
  @Override
  public Role role() {
    return Role.DENSE;
  }

  @Override
  public void apply(CaffeContext context) {
    InnerProductParameter p = context.options().getInnerProductParam();
    Value x = context.bottom(0);
    int axis = context.axis("axis", p.getAxis(), x);
    int inputs = x.shape().count(axis, x.rank());
    int outputs = context.atLeast(1, "num_output", p.getNumOutput());
    Shape shape = p.getTranspose() ? Shape.of(inputs, outputs) : Shape.of(outputs, inputs);
    Value w = context.parameter(shape, p.getWeightFiller());
    Value bias = p.getBiasTerm() ? context.parameter(Shape.of(outputs), p.getBiasFiller()) : null;
    Value rows = x.in(Layout.ROW_MAJOR).reshape(x.shape().count(0, axis), inputs);
    context.combines(axis, x.rank());
    Affine.Linear product =
        (weights, offsets) ->
            Matrices.product(rows, p.getTranspose() ? weights : weights.permute(1, 0), offsets)
                .reshape(x.shape().axes(0, axis).concat(Shape.of(outputs)));
    context.top(0, product.with(w, bias));
    if (axis == 1) {
      context.offer(Affine.folding(product, w, p.getTranspose() ? 1 : 0, bias));
    }
  }
}
