package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Role;
import java.util.OptionalInt;

/** The negative logarithm of the label's probability, which the first bottom already holds. */
final class MultinomialLogisticLoss implements Loss {
  @Override
  public Role role() {
    return Role.PROBABILITY_LOSS;
  }

  @Override
  public void apply(CaffeContext context) {
    Channels p = LabelledLayer.flatScores(context);
    Value classes =
        LabelledLayer.oneHot(context, p, LabelledLayer.labels(context, p), OptionalInt.empty());
    Value picked = p.value().times(classes).sumTo(classes.shape().with(1, 1));
    // A probability below the floor has the floor's gradient, and not 0.
    Value floored =
        picked.giving(
            picked
                .detached()
                .map(UnaryFunction.Kind.CLIP.of(MIN_PROBABILITY, Float.POSITIVE_INFINITY)),
            dy -> dy);
    context.top(
        0,
        Loss.perItem(
            context,
            RowSums.sum(context, floored.map(UnaryFunction.Kind.LOG.of())).affine(-1, 0),
            1));
  }
}
