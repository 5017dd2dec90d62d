package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.LayerNormParameter;
import cortado.runtime.nn.Normalization;

/** Normalises the axes from {@code axis} on, and gives each of their values a scale and a shift. */
final class LayerNorm implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    LayerNormParameter p = context.options().getLayerNormParam();
    Value x = context.bottom(0);
    int axis = context.axis("axis", p.getAxis(), x);
    context.require(p.getEps() > 0, "eps is " + p.getEps() + "; expected more than 0");
    Shape each = x.shape().axes(axis, x.rank());
    Value scale = context.parameter(each, Fillers.constant(1));
    Value shift = context.parameter(each, Fillers.constant(0));
    context.combines(axis, x.rank());
    context.top(0, Normalization.layerNorm(x, axis, scale, shift, p.getEps()));
  }
}
