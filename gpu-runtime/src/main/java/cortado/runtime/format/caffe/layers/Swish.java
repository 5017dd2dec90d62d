package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;

/** {@code x sigmoid(beta x)}. */
final class Swish implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    float beta = context.options().getSwishParam().getBeta();
    context.top(0, context.bottom(0).map(UnaryFunction.Kind.SWISH.of(beta)));
  }
}
