package cortado.runtime.format.caffe.layers;

import cortado.runtime.format.schema.Caffe.LogParameter;
import cortado.runtime.graph.Role;

/** The logarithm of {@code shift + scale x} to a base. */
final class Log implements LayerType {
  @Override
  public Role role() {
    return Role.PRESENTATION;
  }

  @Override
  public void apply(CaffeContext context) {
    LogParameter p = context.options().getLogParam();
    float log = Exp.logOfBase(context, p.getBase());
    context.require(log != 0, "base is " + p.getBase() + "; expected a base other than 1");
    context.top(0, context.bottom(0).affine(p.getScale(), p.getShift()).log().affine(1 / log, 0));
  }
}
