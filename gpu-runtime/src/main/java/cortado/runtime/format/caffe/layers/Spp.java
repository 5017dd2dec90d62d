package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.schema.Caffe.SPPParameter;
import java.util.ArrayList;
import java.util.List;

/** Spatial pyramid pooling: level l pools each channel into 2^l x 2^l bins, whatever its size. */
final class Spp implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    SPPParameter p = context.options().getSppParam();
    context.requireRank(context.bottom(0), Arity.exactly(4));
    Value x = context.bottom(0).in(context.imageLayout());
    int height = context.atLeast(1, "pyramid_height", p.getPyramidHeight());
    if (height == 1) {
      context.top(0, level(context, x, 0));
      return;
    }
    List<Value> levels = new ArrayList<>();
    for (int i = 0; i < height; i++) {
      Value bins = level(context, x, i);
      levels.add(bins.reshape(x.dim(0), bins.shape().count(1, 4)));
    }
    context.combines(1, 4);
    context.top(0, Parts.join(levels, 1));
  }

  private static Value level(CaffeContext context, Value x, int level) {
    SPPParameter.PoolMethod method = context.options().getSppParam().getPool();
    var window =
        new Op.Window(
            method == SPPParameter.PoolMethod.MAX,
            slide(context, 2, level),
            slide(context, 3, level));
    Shape shape = Pooling.pooled(context, x.shape(), window, true);
    return method == SPPParameter.PoolMethod.STOCHASTIC
        ? StochasticPooling.of(context, x, window, shape)
        : Windows.pool(x, window, shape);
  }

  /** The bins have one size, and padding on both sides makes up what the image lacks. */
  private static Slide slide(CaffeContext context, int axis, int level) {
    Shape x = context.bottom(0).shape();
    long bins = 1L << level;
    long kernel = (x.dim(axis) + bins - 1) / bins;
    long pad = (kernel * bins - x.dim(axis) + 1) / 2;
    context.require(
        pad < kernel,
        "axis %d of the bottom %s does not fill %d bins; expected a pyramid_height of at most %d"
            .formatted(axis, x, bins, level));
    return new Slide((int) kernel, (int) kernel, (int) pad, 1);
  }
}
