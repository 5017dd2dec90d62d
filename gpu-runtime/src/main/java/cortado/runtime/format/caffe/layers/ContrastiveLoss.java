package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ContrastiveLossParameter;

/**
 * Pulls together the pairs that the third bottom marks as similar, and pushes the others a margin
 * apart.
 */
final class ContrastiveLoss implements Loss {
  /** Caffe adds this to the distance that the gradient divides by. */
  private static final float EPSILON = 1e-4f;

  @Override
  public Arity bottoms() {
    return Arity.exactly(3);
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return bottom < 2;
  }

  @Override
  public void apply(CaffeContext context) {
    ContrastiveLossParameter p = context.options().getContrastiveLossParam();
    Value difference = EuclideanLoss.difference(context);
    context.combines(1, difference.rank());
    Shape pairs = Shape.ones(difference.rank()).with(0, difference.dim(0));
    Value similar =
        context.matching(2, pairs, "one for each pair").map(UnaryFunction.Kind.IS_NOT.of(0));
    Value squares = difference.times(difference).sumTo(pairs);
    Value pushes =
        p.getLegacyVersion()
            ? shortfall(squares, p.getMargin())
            : squaredShortfall(squares, p.getMargin());
    Value losses = squares.times(similar).plus(pushes.times(similar.affine(-1, 1)));
    context.top(0, Loss.perItem(context, RowSums.sum(context, losses).affine(0.5f, 0), 1));
  }

  private static Value shortfall(Value x, float margin) {
    return x.affine(-1, margin).map(UnaryFunction.Kind.RELU.of());
  }

  private static Value squaredShortfall(Value squares, float margin) {
    Value distances = squares.detached().power(0.5f);
    Value gaps = shortfall(distances, margin);
    return squares.giving(
        gaps.times(gaps), dy -> gaps.over(distances.affine(-1, -EPSILON)).times(dy));
  }
}
