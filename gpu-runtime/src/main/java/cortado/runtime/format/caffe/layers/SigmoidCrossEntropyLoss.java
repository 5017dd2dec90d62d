package cortado.runtime.format.caffe.layers;

import cortado.kernels.BinaryFunction;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.LossParameter;
import cortado.runtime.graph.Role;
import java.util.OptionalInt;

/** The cross-entropy of each logit's sigmoid against a target from 0 to 1. */
final class SigmoidCrossEntropyLoss implements Loss {
  @Override
  public Role role() {
    return Role.BINARY_LOSS;
  }

  @Override
  public void apply(CaffeContext context) {
    Value x = context.bottom(0);
    context.requireRank(x, Arity.atLeast(1));
    Value targets = context.matching(1, x.shape(), "one target for each logit in " + x.shape());
    Value losses =
        x.binary(
            BinaryFunction.SIGMOID_LOSS,
            targets,
            dy ->
                x.addGradient(
                    x.detached().map(UnaryFunction.Kind.SIGMOID.of()).minus(targets).times(dy)));
    OptionalInt ignore = Loss.ignored(context);
    Value sum =
        RowSums.sum(
            context,
            ignore.isPresent() ? losses.times(LabelledLayer.valid(targets, ignore)) : losses);
    context.top(
        0, Loss.normalised(context, sum, targets, 1, LossParameter.NormalizationMode.BATCH_SIZE));
  }
}
