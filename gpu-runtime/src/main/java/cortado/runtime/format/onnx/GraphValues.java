package cortado.runtime.format.onnx;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.operators.Batched;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.graph.LayerContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The values of an imported graph in one program, by their names. */
final class GraphValues {
  final Map<String, Operand> operands = new HashMap<>();

  /**
   * Returns those of the program that a layer is being written into, with the layer's own inputs.
   */
  static GraphValues of(LayerContext context, Dataflow flow, List<String> inputs) {
    GraphValues values = context.shared(GraphValues.class, GraphValues::new);
    for (int i = 0; i < inputs.size(); i++) {
      OnnxPort port = flow.inputs().get(inputs.get(i));
      if (port != null && !values.operands.containsKey(port.getName())) {
        Value rows = context.input(i).cast(Ports.type(port).held);
        values.operands.put(
            port.getName(),
            new Operand.Planned(
                Ports.hasRows(port) ? batchOfOne(rows) : new Batched(rows),
                Ports.type(port),
                true));
      }
    }
    return values;
  }

  Operand get(String name) {
    return requireNonNull(operands.get(name), name);
  }

  static Batched batchOfOne(Value rows) {
    return new Batched(
        rows.reshape(Shape.of(rows.dim(0), 1).concat(rows.shape().axes(1, rows.rank()))));
  }

  /** Returns a value as a blob: with the rows in place of its batch of one, or else in front. */
  Value blob(String name, LayerContext context) {
    Operand operand = get(name);
    if (operand instanceof Operand.TensorList) {
      return context.input(0);
    }
    Batched tensor = operand.on(context.tape()).withRows(context.input(0).dim(0));
    Shape shape = tensor.shape();
    return shape.rank() > 0 && shape.dim(0) == 1
        ? tensor.value().reshape(shape.with(0, tensor.rows()))
        : tensor.value();
  }
}
