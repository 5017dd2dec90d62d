package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.MVNParameter;

/** Gives each channel of each image, or each whole image, mean 0 and maybe variance 1. */
final class Mvn implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    MVNParameter p = context.options().getMvnParam();
    Value bottom = context.bottom(0);
    context.requireRank(bottom, new Arity(0, 4));
    Value x = bottom.reshape(bottom.shape().concat(Shape.ones(4 - bottom.rank())));
    int axis = p.getAcrossChannels() ? 1 : 2;
    context.combines(axis, 4);
    Value y = x.minus(mean(x, axis));
    if (p.getNormalizeVariance()) {
      // The root has no derivative at a variance of 0.
      Value variance =
          mean(y.times(y), axis)
              .map(UnaryFunction.Kind.CLIP.of(Float.MIN_NORMAL, Float.POSITIVE_INFINITY));
      y = y.over(variance.power(0.5f).affine(1, p.getEps()));
    }
    context.top(0, y);
  }

  /** It divides, because a rounded reciprocal would leave a remainder for 1 / eps to magnify. */
  private static Value mean(Value x, int axis) {
    return Reduction.sums(x, axis).over(x.tape().constant((float) x.shape().count(axis, x.rank())));
  }
}
