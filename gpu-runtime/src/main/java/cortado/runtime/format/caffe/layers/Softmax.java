package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.SoftmaxParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Softmaxes;

/** Turns scores along one axis into probabilities. */
final class Softmax implements LayerType {
  @Override
  public Role role() {
    return Role.SOFTMAX;
  }

  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return layer.getSoftmaxParam().getEngine() == SoftmaxParameter.Engine.CAFFE;
  }

  @Override
  public void apply(CaffeContext context) {
    Channels channels =
        LabelledLayer.scores(context, context.options().getSoftmaxParam().getAxis());
    Value x = channels.value();
    context.top(
        0,
        channels
            .restore(Softmaxes.overChannels(x))
            .withLogarithm(() -> channels.restore(logOf(x))));
  }

  /** {@code x - max - log(sum(exp(x - max)))}, in which the maximum's gradient cancels. */
  private static Value logOf(Value x) {
    Value shifted = x.minus(Windows.maxOfAxis1(x.detached()));
    return shifted.minus(
        shifted.map(UnaryFunction.Kind.EXP.of()).sumTo(x.shape().with(1, 1)).log());
  }
}
