package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import java.util.List;

/**
 * Pooling that, in training, takes one value of each window, with chances in proportion to the
 * values. In testing it takes the mean of that draw.
 */
final class StochasticPooling {
  private StochasticPooling() {}

  /** Pools [N, C, H, W] images to {@code shape}. The window is that of an average. */
  static Value of(CaffeContext context, Value x, Op.Window window, Shape shape) {
    return context.training()
        ? drawn(context, x, window, shape)
        : expected(x.in(context.imageLayout()), window, shape);
  }

  /** With e drawn exponentially, each x has the largest x / e with probability x / sum(x). */
  private static Value drawn(CaffeContext context, Value x, Op.Window window, Shape shape) {
    Value taps = taps(x, window, shape);
    Value waits = context.random(taps.tensor()).map(UnaryFunction.Kind.LOG.of()).affine(-1, 0);
    Value picks =
        Windows.firstMaxOfAxis1(taps.detached().map(UnaryFunction.Kind.RELU.of()).over(waits));
    return taps.times(picks).sumTo(taps.shape().with(1, 1)).reshape(shape);
  }

  /**
   * Returns [planes, taps, windows]. Unfolding one axis at a time takes height plus width copies,
   * instead of their product.
   */
  private static Value taps(Value x, Op.Window window, Shape shape) {
    Value rows = Windows.unfold(x, List.of(window.width()), shape.axes(3, 4), 0);
    Value all =
        Windows.unfold(rows.permute(0, 1, 3, 4, 2), List.of(window.height()), shape.axes(2, 3), 0)
            .permute(0, 1, 4, 2, 5, 3)
            .in(Layout.ROW_MAJOR);
    return all.reshape(shape.count(0, 2), all.shape().count(2, 4), shape.count(2, 4));
  }

  /** {@code sum(x^2) / sum(x)}, or 0 unless that divisor is positive. */
  private static Value expected(Value x, Op.Window window, Shape shape) {
    Value means = Windows.pool(x, window, shape);
    Value positive = means.detached().map(UnaryFunction.Kind.STEP.of(0, 1));
    Value divisors = means.times(positive).plus(positive.affine(-1, 1));
    return Windows.pool(x.times(x), window, shape).times(positive).over(divisors);
  }
}
