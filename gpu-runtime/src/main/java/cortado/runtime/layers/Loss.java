package cortado.runtime.layers;

import cortado.runtime.graph.Tape;
import cortado.runtime.graph.Value;
import cortado.runtime.spec.schema.Caffe.LossParameter;
import cortado.runtime.spec.schema.Caffe.LossParameter.NormalizationMode;
import java.util.OptionalInt;

/** A loss against labels, with the options of {@code loss_param}. */
interface Loss extends LabelledLayer {
  @Override
  default boolean isLoss() {
    return true;
  }

  static OptionalInt ignored(Site site) {
    LossParameter p = site.options().getLossParam();
    return p.hasIgnoreLabel() ? OptionalInt.of(p.getIgnoreLabel()) : OptionalInt.empty();
  }

  /**
   * Divides a summed loss as {@code normalization}, the older {@code normalize}, or the layer's
   * habit says.
   */
  static Value normalised(
      Site site, Value sum, Value labels, int batchSize, NormalizationMode habit) {
    LossParameter p = site.options().getLossParam();
    NormalizationMode mode = habit;
    if (p.hasNormalization()) {
      mode = p.getNormalization();
    } else if (p.hasNormalize()) {
      mode = p.getNormalize() ? NormalizationMode.VALID : NormalizationMode.BATCH_SIZE;
    }
    Tape tape = site.tape();
    return tape.mean(
        sum,
        switch (mode) {
          case FULL -> tape.constant((float) labels.count());
          case VALID -> LabelledLayer.validCount(labels, ignored(site));
          case BATCH_SIZE -> tape.constant((float) batchSize);
          // A count of 0 stays 0 over any number of workers, and the divisor is at least 1.
          case NONE -> tape.constant(0);
        });
  }

  /** Divides a summed loss by the number of rows in the first bottom. */
  static Value perRow(Site site, Value sum) {
    return site.tape().mean(sum, site.tape().constant((float) site.bottom(0).dim(0)));
  }
}
