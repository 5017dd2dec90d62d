package cortado.runtime.layers;

import cortado.runtime.graph.Value;
import cortado.runtime.spec.schema.Caffe.ScaleParameter;

/**
 * Multiplies by a learned blob or a second bottom that covers some of the axes, and may add a bias.
 */
final class Scale implements Layer {
  @Override
  public Arity bottoms() {
    return new Arity(1, 2);
  }

  @Override
  public void apply(Site site) {
    ScaleParameter p = site.options().getScaleParam();
    Operand scale =
        Operand.of(
            site, p.getAxis(), p.getNumAxes(), p.hasFiller() ? p.getFiller() : Fillers.constant(1));
    Value y = site.bottom(0).times(scale.spread(scale.value()));
    site.top(0, p.getBiasTerm() ? y.plus(scale.spread(scale.learned(site, p.getBiasFiller()))) : y);
  }
}
