package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import java.util.OptionalInt;

/** Cortado's Accuracy for single logits: the share whose sign agrees with a label of 0 or 1. */
final class BinaryAccuracy implements LabelledLayer {
  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return false;
  }

  @Override
  public void apply(CaffeContext context) {
    Value logits = context.bottom(0);
    Value labels =
        context.matching(1, logits.shape(), "one label for each logit in " + logits.shape());
    OptionalInt ignore = Accuracy.ignored(context);
    Value misses =
        logits
            .map(UnaryFunction.Kind.STEP.of(0, 1))
            .minus(labels.map(UnaryFunction.Kind.STEP.of(0.5f, 1)))
            .power(2);
    Value hits = misses.affine(-1, 1).times(LabelledLayer.valid(labels, ignore));
    context.top(
        0,
        RowSums.mean(
            context,
            RowSums.sum(context, hits),
            LabelledLayer.validCount(context, labels, ignore)));
  }
}
