package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.format.schema.Caffe.ClipParameter;

/** Limits each value to a range. The gradient passes at both bounds. */
final class Clip implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    ClipParameter p = context.options().getClipParam();
    context.require(
        p.hasMin() && p.hasMax(), "it has no range; expected clip_param with min and max");
    context.require(
        p.getMin() <= p.getMax(), "min is " + p.getMin() + "; expected at most max, " + p.getMax());
    context.top(0, context.bottom(0).map(UnaryFunction.Kind.CLIP.of(p.getMin(), p.getMax())));
  }
}
