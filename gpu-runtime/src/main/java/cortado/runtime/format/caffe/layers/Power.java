package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.PowerParameter;
import cortado.runtime.graph.Role;

/** {@code (shift + scale x) ^ power}. */
final class Power implements LayerType {
  @Override
  public Role role() {
    return Role.PRESENTATION;
  }

  @Override
  public void apply(CaffeContext context) {
    PowerParameter p = context.options().getPowerParam();
    Value x = context.bottom(0);
    if (p.getPower() == 0 || p.getScale() == 0) {
      context.top(
          0, context.tape().filled((float) Math.pow(p.getShift(), p.getPower()), x.shape()));
    } else {
      Value base = x.affine(p.getScale(), p.getShift());
      context.top(0, p.getPower() == 1 ? base : base.power(p.getPower()));
    }
  }
}
