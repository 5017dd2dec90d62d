package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Tape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.Batched;
import cortado.runtime.format.onnx.operators.Call;
import cortado.runtime.format.onnx.operators.Interpreter;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.onnx.operators.OperatorContext;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** A graph as it is planned for one size of its own batch, on a tape that never runs. */
final class Trace {
  /** A larger stored tensor is never a shape or a setting, so only its own shape counts. */
  private static final int MOST_KNOWN = 1 << 16;

  final Map<String, Operand> values = new HashMap<>();
  private final Tape tape = new Tape();
  private final Interpreter interpreter;

  /** For a tape that never runs, so that nobody reads its fault flags. */
  record DryRun(Tape tape) implements OperatorContext {
    @Override
    public Tensor fault(Range range) {
      return tape.tensor("fault", Shape.SCALAR);
    }
  }

  /**
   * Starts with the inputs and the stored tensors. Inputs without a free batch keep their shapes.
   */
  Trace(Dataflow flow, int rows) {
    interpreter = new Interpreter(OnnxFile.opset(flow.model()), new DryRun(tape));
    boolean batched = flow.inputs().values().stream().anyMatch(Ports::hasFreeBatch);
    flow.inputs()
        .forEach(
            (name, port) ->
                values.put(
                    name,
                    unknown(
                        Ports.shape(port, rows),
                        Ports.type(port),
                        !batched || Ports.hasFreeBatch(port))));
    for (OnnxTensor tensor : flow.model().getGraph().getInitializerList()) {
      Shape shape = Tensors.shape(tensor);
      boolean large = shape.count() > MOST_KNOWN && Tensors.holdsFloats(tensor);
      values.put(
          tensor.getName(),
          large ? unknown(shape, ElementType.FLOAT, false) : flow.constant(tensor));
    }
  }

  /** Plans every node. */
  static Trace of(Dataflow flow, int rows) {
    var trace = new Trace(flow, rows);
    flow.nodes().forEach(trace::run);
    return trace;
  }

  static Optional<Trace> ifItFits(OnnxModel model, int rows) {
    try {
      return Optional.of(of(new Dataflow(model), rows));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  Call run(OnnxNode node) {
    return Nodes.at(node, () -> interpreter.run(node, values));
  }

  Operand get(String name) {
    return requireNonNull(values.get(name), name);
  }

  private Operand unknown(Shape shape, ElementType type, boolean perRow) {
    return new Operand.Planned(
        Batched.shared(tape.constant(tape.tensor("unknown", shape, type.held))), type, perRow);
  }
}
