package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.LossParameter;
import cortado.runtime.format.schema.Caffe.LossParameter.NormalizationMode;
import cortado.runtime.graph.Role;
import java.util.OptionalInt;

/** A loss against labels, with the options of {@code loss_param}. */
interface Loss extends LabelledLayer {
  /** The least probability whose logarithm InfogainLoss and MultinomialLogisticLoss take. */
  float MIN_PROBABILITY = 1e-20f;

  @Override
  default Role role() {
    return Role.OTHER_LOSS;
  }

  static OptionalInt ignored(CaffeContext context) {
    LossParameter p = context.options().getLossParam();
    return p.hasIgnoreLabel() ? OptionalInt.of(p.getIgnoreLabel()) : OptionalInt.empty();
  }

  /**
   * Divides a summed loss as {@code normalization}, the older {@code normalize}, or the layer's
   * habit says. The batch size is the product of the first bottom's first {@code batchAxes}
   * extents.
   */
  static Value normalised(
      CaffeContext context, Value sum, Value labels, int batchAxes, NormalizationMode habit) {
    LossParameter p = context.options().getLossParam();
    NormalizationMode mode = habit;
    if (p.hasNormalization()) {
      mode = p.getNormalization();
    } else if (p.hasNormalize()) {
      mode = p.getNormalize() ? NormalizationMode.VALID : NormalizationMode.BATCH_SIZE;
    }

    return switch (mode) {
      case FULL ->
          RowSums.mean(
              context, sum, LabelledLayer.validCount(context, labels, OptionalInt.empty()));
      case VALID ->
          RowSums.mean(context, sum, LabelledLayer.validCount(context, labels, ignored(context)));
      case BATCH_SIZE -> perItem(context, sum, batchAxes);
      case NONE -> undivided(sum);
    };
  }

  /** Divides a summed loss by the extents of the first {@code axes} axes of the first bottom. */
  static Value perItem(CaffeContext context, Value sum, int axes) {
    float items = (float) context.bottom(0).shape().count(0, axes);
    // Every worker has all T steps, so a count of steps alone must not be added up over workers.
    return axes == 0 || (axes == 1 && context.holdsSequences(0))
        ? undivided(sum.affine(1 / Math.max(items, 1), 0))
        : RowSums.mean(
            context, sum, RowSums.count(context, context.bottom(0).shape().axes(0, axes)));
  }

  /** A count of 0 stays 0 over any number of workers, and the divisor is at least 1. */
  private static Value undivided(Value sum) {
    return sum.tape().mean(sum, sum.tape().constant(0));
  }
}
