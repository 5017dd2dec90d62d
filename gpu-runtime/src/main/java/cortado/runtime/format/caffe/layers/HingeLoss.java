package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.HingeLossParameter;
import cortado.runtime.graph.Role;
import java.util.OptionalInt;

/** The one-against-all hinge: each class's score should pass 1 if it is the label, and else -1. */
final class HingeLoss implements Loss {
  @Override
  public Role role() {
    return Role.CLASS_LOSS;
  }

  @Override
  public void apply(CaffeContext context) {
    Channels scores = LabelledLayer.flatScores(context);
    Value signs =
        LabelledLayer.oneHot(
                context, scores, LabelledLayer.labels(context, scores), OptionalInt.empty())
            .affine(-2, 1);
    Value margins = scores.value().times(signs).affine(1, 1).map(UnaryFunction.Kind.RELU.of());
    boolean squared = context.options().getHingeLossParam().getNorm() == HingeLossParameter.Norm.L2;
    context.top(
        0,
        Loss.perItem(context, RowSums.sum(context, squared ? margins.times(margins) : margins), 1));
  }
}
