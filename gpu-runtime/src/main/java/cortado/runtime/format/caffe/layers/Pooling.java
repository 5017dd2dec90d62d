package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.schema.Caffe.PoolingParameter;
import java.util.Arrays;
import java.util.List;

/**
 * The maximum, the average or a random value of each window. A maximum's second top is its index
 * within the plane.
 */
final class Pooling implements LayerType {
  @Override
  public Arity tops(int bottoms) {
    return new Arity(1, 2);
  }

  @Override
  public void apply(CaffeContext context) {
    PoolingParameter p = context.options().getPoolingParam();
    Value x = context.bottom(0);
    context.requireRank(x, Arity.exactly(4));
    boolean max = p.getPool() == PoolingParameter.PoolMethod.MAX;
    context.require(
        max || context.options().getTopCount() == 1,
        "it has 2 tops, but pool is " + p.getPool() + "; only MAX has a second");
    Op.Window window = window(context, max, x.shape());
    Shape shape =
        pooled(context, x.shape(), window, p.getRoundMode() == PoolingParameter.RoundMode.CEIL);
    Value y =
        p.getPool() == PoolingParameter.PoolMethod.STOCHASTIC
            ? StochasticPooling.of(context, x, window, shape)
            : Windows.pool(x.in(context.imageLayout()), window, shape);
    context.top(0, y);
    if (context.wants(1)) {
      context.top(1, mask(x.detached(), y.detached(), window));
    }
  }

  /** With any padding, a last window that starts beyond the image is dropped. */
  static Shape pooled(CaffeContext context, Shape x, Op.Window window, boolean roundUp) {
    boolean padded = window.height().pad() > 0 || window.width().pad() > 0;
    long[] dims = {x.dim(0), x.dim(1), 0, 0};
    for (int axis = 2; axis < 4; axis++) {
      Slide slide = axis == 2 ? window.height() : window.width();
      context.require(
          slide.pad() < slide.kernel(),
          "pad is " + slide.pad() + "; expected less than the kernel size, " + slide.kernel());
      long extent = x.dim(axis) + 2L * slide.pad();
      context.require(
          extent + slide.stride() <= Integer.MAX_VALUE,
          "pad and stride reach past 2^31 along axis " + axis);
      dims[axis] =
          Math.floorDiv(
                  extent - slide.kernel() + (roundUp ? slide.stride() - 1 : 0), slide.stride())
              + 1;
      if (padded && (dims[axis] - 1) * slide.stride() >= x.dim(axis) + slide.pad()) {
        dims[axis]--;
      }
      context.require(
          dims[axis] > 0,
          "the kernel spans %d along axis %d of the bottom %s; expected at most the padded extent, %d"
              .formatted(slide.kernel(), axis, x, extent));
    }
    return Shape.checked(dims);
  }

  private static Op.Window window(CaffeContext context, boolean max, Shape x) {
    PoolingParameter p = context.options().getPoolingParam();
    int[] pad =
        pair(
            context,
            "pad",
            0,
            p.hasPad(),
            p.getPad(),
            p.hasPadH(),
            p.getPadH(),
            p.hasPadW(),
            p.getPadW());
    int[] stride =
        pair(
            context,
            "stride",
            1,
            p.hasStride(),
            p.getStride(),
            p.hasStrideH(),
            p.getStrideH(),
            p.hasStrideW(),
            p.getStrideW());
    boolean sized = p.hasKernelSize() || p.hasKernelH() || p.hasKernelW();
    int[] kernel;
    if (p.getGlobalPooling()) {
      context.require(
          !sized && Arrays.equals(pad, new int[] {0, 0}) && Arrays.equals(stride, new int[] {1, 1}),
          "global_pooling comes with a kernel size, pad or stride; expected none of them");
      kernel = new int[] {x.dim(2), x.dim(3)};
    } else {
      context.require(
          sized, "it has no kernel_size; expected that, kernel_h and kernel_w, or global_pooling");
      kernel =
          pair(
              context,
              "kernel_size",
              1,
              p.hasKernelSize(),
              p.getKernelSize(),
              p.hasKernelH(),
              p.getKernelH(),
              p.hasKernelW(),
              p.getKernelW());
    }
    return new Op.Window(
        max,
        new Slide(kernel[0], stride[0], pad[0], 1),
        new Slide(kernel[1], stride[1], pad[1], 1));
  }

  private static int[] pair(
      CaffeContext context,
      String option,
      int min,
      boolean hasBoth,
      int both,
      boolean hasHeight,
      int height,
      boolean hasWidth,
      int width) {
    String stem = option.replace("_size", "");
    context.require(
        hasHeight == hasWidth && !(hasBoth && hasHeight),
        "expected either " + option + " or both " + stem + "_h and " + stem + "_w");
    return hasHeight
        ? new int[] {
          context.atLeast(min, stem + "_h", height), context.atLeast(min, stem + "_w", width)
        }
        : new int[] {context.atLeast(min, option, both), both};
  }

  /** Among the taps that equal the maximum, the first lies furthest from the plane's end. */
  private static Value mask(Value x, Value y, Op.Window window) {
    List<Slide> slides = List.of(window.height(), window.width());
    Shape outputs = y.shape().axes(2, 4);
    int planes = y.shape().count(0, 2);
    int taps = window.height().kernel() * window.width().kernel();
    float end = (float) x.shape().count(2, 4);
    Value distances = Matrices.counting(x.tape(), x.shape().axes(2, 4)).affine(-1, end);
    Value values =
        Windows.unfold(x, slides, outputs, Float.NEGATIVE_INFINITY)
            .reshape(planes, taps, outputs.count());
    Value winners = y.reshape(planes, 1, outputs.count()).greaterThan(values).affine(-1, 1);
    Value candidates =
        winners.times(
            Windows.unfold(distances, slides, outputs, 0).reshape(1, taps, outputs.count()));
    return Windows.maxOfAxis1(candidates).affine(-1, end).reshape(y.shape());
  }
}
