package cortado.runtime.format.caffe.layers;

import cortado.runtime.format.schema.Caffe.BiasParameter;

/** Adds a learned blob or a second bottom that covers some of the axes. */
final class Bias implements LayerType {
  @Override
  public Arity bottoms() {
    return new Arity(1, 2);
  }

  @Override
  public void apply(CaffeContext context) {
    BiasParameter p = context.options().getBiasParam();
    SpreadBlob bias = SpreadBlob.of(context, p.getAxis(), p.getNumAxes(), p.getFiller());
    context.top(0, context.bottom(0).plus(bias.spread(bias.value())));
  }
}
