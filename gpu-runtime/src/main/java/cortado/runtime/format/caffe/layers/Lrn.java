package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.schema.Caffe.LRNParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.nn.Normalization;

/**
 * Divides each value by a power of the mean square of its neighbours, across channels or within
 * one.
 */
final class Lrn implements LayerType {
  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return layer.getLrnParam().getEngine() == LRNParameter.Engine.CAFFE;
  }

  @Override
  public void apply(CaffeContext context) {
    LRNParameter p = context.options().getLrnParam();
    Value x = context.bottom(0);
    context.requireRank(x, Arity.exactly(4));
    int size = context.atLeast(1, "local_size", p.getLocalSize());
    context.require(size % 2 == 1, "local_size is " + size + "; expected an odd number");
    var response = new Op.LrnParams(size, p.getAlpha(), p.getBeta(), p.getK());
    if (p.getNormRegion() == LRNParameter.NormRegion.ACROSS_CHANNELS) {
      context.combines(1, 2);
      context.top(0, Normalization.localResponse(x, response));
    } else {
      context.top(0, within(context, x, response));
    }
  }

  /** Caffe ignores k here and uses 1. */
  private static Value within(CaffeContext context, Value x, Op.LrnParams response) {
    var slide = new Slide(response.size(), 1, response.size() / 2, 1);
    var window = new Op.Window(false, slide, slide);
    Value meanSquares =
        Windows.pool(x.times(x), window, Pooling.pooled(context, x.shape(), window, true));
    return x.times(meanSquares.affine(response.alpha(), 1).power(-response.beta()));
  }
}
