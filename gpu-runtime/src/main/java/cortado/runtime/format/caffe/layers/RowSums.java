package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;

/** The sums and counts of losses and accuracies. In a {@link Weighted} one, rows have weights. */
final class RowSums {
  /**
   * A mean's divisor is never below 1, but weights may add up to less. Scaling the sum and the
   * count by a power of two lowers that floor and changes no digit.
   */
  private static final float HEADROOM = 0x1p30f;

  private RowSums() {}

  /**
   * Multiplies terms, whose row-major order is that of the first bottom's rows, by their weights.
   */
  static Value terms(CaffeContext context, Value terms) {
    if (!context.options().getWeighted()) {
      return terms;
    }
    Value weights = context.bottom(context.bottoms() - 1);
    Shape first = context.bottom(0).shape();
    int axis = rowAxis(context);
    int rows = weights.count();
    int items = first.count(0, axis) * rows;
    context.require(
        first.rank() > axis && first.dim(axis) == rows && terms.count() % Math.max(items, 1) == 0,
        "it has %d weights for the bottom %s; expected one for each row".formatted(rows, first));
    return terms
        .reshape(first.count(0, axis), rows, terms.count() / Math.max(items, 1))
        .times(weights.reshape(1, rows, 1))
        .reshape(terms.shape());
  }

  static Value sum(CaffeContext context, Value terms) {
    return terms(context, terms).sum();
  }

  /** Counts the elements of a shape. */
  static Value count(CaffeContext context, Shape shape) {
    return context.options().getWeighted()
        ? sum(context, context.tape().filled(1, shape))
        : context.tape().constant((float) shape.count());
  }

  static Value mean(CaffeContext context, Value sum, Value count) {
    float scale = context.options().getWeighted() ? HEADROOM : 1;
    return context.tape().mean(sum.affine(scale, 0), count.affine(scale, 0));
  }

  static int rowAxis(CaffeContext context) {
    return context.holdsSequences(0) ? 1 : 0;
  }
}
