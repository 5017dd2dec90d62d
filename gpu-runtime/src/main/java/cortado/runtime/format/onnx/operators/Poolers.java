package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Reductions;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Maxima and averages of windows, along any number of axes. */
final class Poolers {
  private static final String ATTRIBUTES = "auto_pad ceil_mode dilations kernel_shape pads strides";

  private Poolers() {}

  static void register() {
    Operators.add("MaxPool", ATTRIBUTES + " storage_order", c -> pool(c, true));
    Operators.add("AveragePool", ATTRIBUTES + " count_include_pad", c -> pool(c, false));
    Operators.add("GlobalMaxPool", "", c -> global(c.x(0, 3), true));
    Operators.add("GlobalAveragePool", "", c -> global(c.x(0, 3), false));
  }

  static Batched global(Batched x, boolean max) {
    Shape kept = x.shape().axes(0, 2).concat(Shape.ones(x.rank() - 2));
    if (x.rank() != 4) {
      return max ? x.maxTo(kept) : x.meanTo(kept);
    }
    var window = new Op.Window(max, new Slide(x.dim(2), 1, 0, 1), new Slide(x.dim(3), 1, 0, 1));
    Value images = x.merged();
    return Batched.split(Windows.pool(images, window, kept.with(0, images.dim(0))), x.rows());
  }

  private static Batched pool(Call c, boolean max) {
    List<Geometry> axes = Geometry.of(c, c.integers("kernel_shape"));
    boolean roundUp = c.flag("ceil_mode", false) && !Geometry.padsAutomatically(c);
    Shape windows = Shape.of(axes.stream().mapToInt(axis -> axis.windows(roundUp)).toArray());
    Batched x = c.x(0).cast(DataType.FLOAT32);
    Shape shape = x.shape().axes(0, 2).concat(windows);
    boolean plain =
        axes.size() <= 2
            && axes.stream()
                .allMatch(axis -> axis.dilation() == 1 && axis.before() < axis.kernel());
    Value images = x.merged();
    Value y =
        plain
            ? byKernel(images.in(c.context.imageLayout()), axes, windows, max)
            : unfolded(images, axes, windows, max);
    Batched pooled = Batched.split(y, x.rows()).reshape(shape);
    if (max) {
      return pooled.cast(c.x(0).type());
    }
    // The kernel's average counts the first padding on both sides, and the unfolded one is a sum.
    boolean countsPads = c.flag("count_include_pad", false);
    for (int i = 0; i < axes.size(); i++) {
      Geometry g = axes.get(i);
      IntToDoubleFunction factor =
          at ->
              (plain ? g.taps(at, g.before(), g.before()) : 1.0)
                  / g.taps(at, countsPads ? g.before() : 0, countsPads ? g.after() : 0);
      if (IntStream.range(0, windows.dim(i)).anyMatch(at -> factor.applyAsDouble(at) != 1)) {
        pooled =
            pooled.times(
                c.literal(
                    DataType.FLOAT32, Shape.ones(axes.size()).with(i, windows.dim(i)), factor));
      }
    }
    return pooled;
  }

  private static Value byKernel(Value images, List<Geometry> axes, Shape windows, boolean max) {
    Geometry across = axes.get(axes.size() - 1);
    Slide down = axes.size() == 1 ? Slide.NONE : axes.get(0).slide(axes.get(0).before());
    Shape lead = images.shape().axes(0, 2).concat(Shape.ones(2 - axes.size()));
    return Windows.pool(
        images.reshape(lead.concat(images.shape().axes(2, images.rank()))),
        new Op.Window(max, down, across.slide(across.before())),
        lead.concat(windows));
  }

  private static Value unfolded(Value images, List<Geometry> axes, Shape windows, boolean max) {
    List<Slide> slides = axes.stream().map(axis -> axis.slide(axis.before())).toList();
    Value taps = Windows.unfold(images, slides, windows, max ? Float.NEGATIVE_INFINITY : 0);
    Shape kept = taps.shape().with(2, 1);
    return max ? Reductions.max(taps, kept) : taps.sumTo(kept);
  }
}
