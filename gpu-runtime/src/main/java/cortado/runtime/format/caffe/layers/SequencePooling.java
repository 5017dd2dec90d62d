package cortado.runtime.format.caffe.layers;

import cortado.runtime.nn.Segments;

/** Makes one entry of each row's tokens. A row without tokens gives zeros. */
final class SequencePooling implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    context.poolsTokens();
    context.top(0, Segments.pool(context.bottom(0), context.packing().offsets(), method(context)));
  }

  static Segments.Pooling method(CaffeContext context) {
    return Segments.Pooling.valueOf(context.options().getSequencePoolingParam().getPool().name());
  }
}
