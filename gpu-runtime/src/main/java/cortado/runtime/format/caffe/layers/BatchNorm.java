package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.BatchNormParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.BatchNormalization;

/**
 * Normalises each channel, with no scale or shift. Its parameters are decayed sums of the mean, of
 * the unbiased variance, and of 1.
 */
final class BatchNorm implements LayerType {
  @Override
  public Role role() {
    return Role.BATCH_NORM;
  }

  @Override
  public void apply(CaffeContext context) {
    BatchNormParameter p = context.options().getBatchNormParam();
    Value bottom = context.bottom(0);
    context.requireRank(bottom, Arity.atLeast(1));
    context.require(p.getEps() >= 0, "eps is " + p.getEps() + "; expected 0 or more");
    boolean stored = p.hasUseGlobalStats() ? p.getUseGlobalStats() : !context.training();
    context.top(
        0,
        BatchNormalization.of(
            context.layerContext(), bottom, p.getEps(), p.getMovingAverageFraction(), stored));
  }
}
