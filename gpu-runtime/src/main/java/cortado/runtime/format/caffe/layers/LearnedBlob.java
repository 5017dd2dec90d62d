package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;

/** Caffe's Parameter layer, whose top is its one parameter. It starts at 0. */
final class LearnedBlob implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.exactly(0);
  }

  @Override
  public void apply(CaffeContext context) {
    Shape shape = Blobs.shape(context.options().getParameterParam().getShape());
    context.top(0, context.parameter(shape, Fillers.constant(0)));
  }
}
