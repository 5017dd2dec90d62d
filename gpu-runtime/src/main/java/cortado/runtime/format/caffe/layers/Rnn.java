package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import java.util.List;

/**
 * A plain recurrence through tanh. The top is {@code tanh(W h + b)}, and not the state h itself.
 */
final class Rnn extends Recurrent {
  Rnn() {
    super(1, 1);
  }

  @Override
  List<Value> step(Value sums, List<Value> earlier, Value continues) {
    return List.of(sums.map(UnaryFunction.Kind.TANH.of()));
  }

  @Override
  Value output(CaffeContext context, Value hidden) {
    return dense(context, hidden, hidden.dim(1)).map(UnaryFunction.Kind.TANH.of());
  }
}
