package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import java.util.List;

/** Long short-term memory. The gates are i, f, o and g, and the states h and c. */
final class Lstm extends Recurrent {
  private static final int GATES = 4;

  Lstm() {
    super(2, GATES);
  }

  @Override
  List<Value> step(Value sums, List<Value> earlier, Value continues) {
    UnaryFunction sigmoid = UnaryFunction.Kind.SIGMOID.of();
    UnaryFunction tanh = UnaryFunction.Kind.TANH.of();
    // The libraries' fast functions take only dense tensors.
    List<Value> gates = Parts.cutEvenly(sums, 1, GATES).stream().map(Value::copy).toList();
    Value kept = gates.get(1).map(sigmoid).times(continues).times(earlier.get(1));
    Value cell = kept.plus(gates.get(0).map(sigmoid).times(gates.get(3).map(tanh)));
    return List.of(gates.get(2).map(sigmoid).times(cell.map(tanh)), cell);
  }

  @Override
  Value output(CaffeContext context, Value hidden) {
    return hidden;
  }
}
