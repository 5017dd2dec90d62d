package cortado.runtime.format.onnx;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.Batched;
import cortado.runtime.format.onnx.operators.Interpreter;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Role;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A node whose results depend on the inputs' values.
 *
 * @param fused what is planned for it: itself, or one operator for a chain that it ends
 * @param inputs the names of the values that its edges bring
 * @param outputs likewise for those that it gives
 * @param shared the names of its parameters that other layers have too
 */
public record OnnxLayer(
    Dataflow flow,
    OnnxNode node,
    OnnxNode fused,
    List<String> inputs,
    List<String> outputs,
    Set<String> shared)
    implements Layer {

  @Override
  public String type() {
    return node.getOperator();
  }

  @Override
  public String definition() {
    Dataflow.Prelude prelude = flow.prelude(node);
    int digest =
        Stream.of(List.of(node), prelude.nodes(), prelude.stored())
            .flatMap(List::stream)
            .map(part -> Arrays.hashCode(part.toByteArray()))
            .toList()
            .hashCode();
    return "name: \"%s\" type: \"%s\" digest: %x".formatted(node.getName(), type(), digest);
  }

  @Override
  public Role role() {
    return Roles.of(flow, node);
  }

  @Override
  public int headAxis() {
    return Nodes.is(node, "MatMul") ? -1 : 1;
  }

  /** Returns the stored tensors that are its parameters, in order. */
  public static List<OnnxTensor> parameters(Dataflow flow, OnnxNode node) {
    return flow.prelude(node).stored().stream()
        .filter(
            tensor ->
                ParameterKind.of(tensor) != null
                    && ParameterKind.of(tensor) != ParameterKind.STATISTIC)
        .toList();
  }

  @Override
  public List<ParameterOptions> parameters() {
    return parameters(flow, node).stream()
        .map(
            tensor -> {
              Float factor =
                  ParameterKind.of(tensor) == ParameterKind.FROZEN ? Float.valueOf(0) : null;
              return new ParameterOptions(
                  shared.contains(tensor.getName()) ? tensor.getName() : "", factor, factor, false);
            })
        .toList();
  }

  @Override
  public void apply(LayerContext context) {
    GraphValues values = GraphValues.of(context, flow, inputs);
    Map<String, Operand> operands = values.operands;
    Dataflow.Prelude prelude = flow.prelude(node);
    for (OnnxTensor tensor : prelude.stored()) {
      ParameterKind kind = ParameterKind.of(tensor);
      if (kind == null) {
        operands.put(tensor.getName(), flow.constant(tensor));
      } else if (kind != ParameterKind.STATISTIC) {
        Value weights = context.parameter(Tensors.shape(tensor), initializer(tensor));
        operands.put(
            tensor.getName(),
            new Operand.Planned(Batched.shared(weights), ElementType.FLOAT, false));
      }
    }
    long opset = OnnxFile.opset(flow.model());

    var before =
        new Interpreter(
            opset, new LayerOperatorContext(context, LayerOperatorContext.Part.PRELUDE));
    for (OnnxNode earlier : prelude.nodes()) {
      if (!operands.keySet().containsAll(Nodes.outputs(earlier))) {
        Nodes.at(earlier, () -> before.run(earlier, operands));
      }
    }
    if (BatchNormStatistics.areKeptBy(flow, node)) {
      operands.put(node.getOutput(0), BatchNormStatistics.scaled(context, values, node));
    } else {
      var own =
          new LayerOperatorContext(
              context,
              Nodes.bodies(node).findAny().isEmpty()
                  ? LayerOperatorContext.Part.NODE
                  : LayerOperatorContext.Part.BODIES);
      new Interpreter(opset, own).run(fused, operands);
      own.finish();
    }
    for (int i = 0; i < outputs.size(); i++) {
      String name = outputs.get(i);
      // A product that has other readers would be computed a second time for its bias.
      if (flow.readers(name).size() > 1 && values.get(name) instanceof Operand.Planned planned) {
        operands.put(name, new Operand.Planned(planned.tensor(), planned.type(), planned.perRow()));
      }
      context.output(i, values.blob(name, context));
    }
  }

  /** Only a new head and what follows it start fresh. */
  private Initializer initializer(OnnxTensor tensor) {
    boolean bias =
        Nodes.is(node, "Add", "Sub") || node.getInputList().indexOf(tensor.getName()) == 2;
    return bias
        ? new Initializer.Constant(0)
        : role().canBeHead() ? new Initializer.Xavier() : new Initializer.Constant(1);
  }
}
