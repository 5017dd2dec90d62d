package cortado.runtime.format.onnx.importing;

import cortado.runtime.format.onnx.BatchNormStatistics;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.file.ModuleNames;
import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Names the layers as their authors would: after the PyTorch modules that own their weights. */
final class LayerNaming {
  /** The operators that multiply by their second input, which is learned. */
  private static final Set<String> PRODUCTS =
      Set.of("Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu", "LSTM", "GRU", "RNN");

  private final Dataflow flow;
  private final Trace trace;
  private final Names names = new Names();

  /** For each value, the nearest name, at its node or before, that the file gave. */
  private final Map<String, String> owners = new HashMap<>();

  private LayerNaming(Dataflow flow) {
    this.flow = flow;
    trace = Trace.of(flow, 1);
    flow.inputs().keySet().forEach(input -> owners.put(input, names.unique(input)));
  }

  /** Also checks that the graph takes a batch of one. Nodes that are no layers lose their names. */
  static OnnxModel given(OnnxModel model) {
    var naming = new LayerNaming(new Dataflow(model));
    Dataflow flow = naming.flow;
    return flow.with(
        flow.nodes().stream()
            .map(
                node ->
                    flow.isComputed(node)
                        ? naming.named(node)
                        : node.toBuilder().clearName().build())
            .toList(),
        List.of());
  }

  /** A node without a name gets the one before it and its type: {@code bn1/relu}. */
  private OnnxNode named(OnnxNode node) {
    Optional<String> own =
        flow.prelude(node).stored().stream()
            .flatMap(tensor -> ModuleNames.ofParameter(tensor.getName()).stream())
            .findFirst()
            .or(() -> ModuleNames.ofNode(node.getName(), PRODUCTS.contains(node.getOperator())));
    String owner =
        own.or(
                () ->
                    Nodes.reads(node).stream()
                        .filter(owners::containsKey)
                        .map(owners::get)
                        .findFirst())
            .orElse("constant");
    Nodes.outputs(node).forEach(output -> owners.put(output, owner));
    OnnxNode.Builder named = node.toBuilder();
    if (keepsStatistics(node)) {
      named.setDescription(names.unique(owner + "/batchnorm"));
    }
    return named.setName(names.unique(own.orElseGet(() -> owner + "/" + kind(node)))).build();
  }

  /**
   * Whether it is a BatchNormalization that can train: one with stored statistics, over the rows.
   */
  private boolean keepsStatistics(OnnxNode node) {
    return Nodes.is(node, "BatchNormalization")
        && flow.stored(node, BatchNormStatistics.MEAN).isPresent()
        && flow.stored(node, BatchNormStatistics.VARIANCE).isPresent()
        && IntStream.of(1, 2).noneMatch(input -> flow.isComputed(node.getInput(input)))
        && flow.isComputed(node.getInput(0))
        && trace.get(node.getInput(0)).shape().dim(0) == 1;
  }

  private String kind(OnnxNode node) {
    IntFunction<Integer> rank =
        input -> trace.get(input < 0 ? node.getOutput(0) : node.getInput(input)).shape().rank();
    String operator = node.getOperator().toLowerCase(Locale.ROOT);
    return switch (Nodes.operator(node)) {
      case "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool" -> "pooling";
      case "ReduceMean" ->
          rank.apply(0) == 4
                  && trace.get(node.getOutput(0)).shape().count()
                      == trace.get(node.getInput(0)).shape().count(0, 2)
              ? "pooling"
              : operator;
      case "Reshape", "Squeeze" -> rank.apply(0) > 2 && rank.apply(-1) == 2 ? "flatten" : operator;
      case "Add", "Mul" ->
          node.getInputList().stream().allMatch(flow::isComputed) ? "eltwise" : operator;
      case "Identity" -> "output";
      case "BatchNormalization" -> "scale";
      default -> operator;
    };
  }
}
