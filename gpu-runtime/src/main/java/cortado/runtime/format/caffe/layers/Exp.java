package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.format.schema.Caffe.ExpParameter;

/** {@code base ^ (shift + scale x)}. */
final class Exp implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    ExpParameter p = context.options().getExpParam();
    float log = logOfBase(context, p.getBase());
    context.top(
        0,
        context
            .bottom(0)
            .affine(log * p.getScale(), log * p.getShift())
            .map(UnaryFunction.Kind.EXP.of()));
  }

  /** A base of -1 stands for e. */
  static float logOfBase(CaffeContext context, float base) {
    context.require(
        base == -1 || (base > 0 && Float.isFinite(base)),
        "base is " + base + "; expected a positive number, or -1 for e");
    return base == -1 ? 1 : (float) Math.log(base);
  }
}
