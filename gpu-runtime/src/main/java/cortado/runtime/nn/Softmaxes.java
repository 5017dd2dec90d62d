package cortado.runtime.nn;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Reductions;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import java.util.List;

/** Turns scores along one axis into probabilities, or into their logarithms. */
public final class Softmaxes {
  private Softmaxes() {}

  /** The result's {@link Value#log} is {@link #logSoftmax}, so it survives an underflow. */
  public static Value softmax(Value x, int axis) {
    var channels = new Channels(x, axis);
    return channels
        .restore(overChannels(channels.value()))
        .withLogarithm(() -> logSoftmax(x, axis));
  }

  /** Takes and gives [outer, channels, inner], as {@link Channels} arranges a value. */
  public static Value overChannels(Value x) {
    Tape tape = x.tape();
    Tensor y = tape.like("probabilities", x.tensor());
    tape.emit(new Op.Softmax(x.tensor(), y));
    return tape.result(
        y, List.of(x), dy -> x.gradientFrom(dx -> new Op.SoftmaxGradient(y, dy, dx)));
  }

  /** {@code x - max - log(sum(exp(x - max)))}, in which the maximum's gradient cancels. */
  public static Value logSoftmax(Value x, int axis) {
    Value max = Reductions.max(x.detached(), x.shape().with(axis, 1));
    Value shifted = x.minus(max);
    return shifted.minus(shifted.map(UnaryFunction.Kind.EXP.of()).sumTo(max.shape()).log());
  }
}
