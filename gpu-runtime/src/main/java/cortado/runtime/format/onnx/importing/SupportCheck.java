package cortado.runtime.format.onnx.importing;

import cortado.runtime.BadInputException;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.Operators;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Refuses what Cortado cannot compute, before anything is planned. */
final class SupportCheck {
  private SupportCheck() {}

  /** Names all unknown operators at once. */
  static void require(String file, OnnxModel model) {
    OnnxGraph graph = model.getGraph();
    Map<String, List<OnnxNode>> unknown =
        Nodes.deep(graph.getNodeList())
            .filter(node -> !Operators.names().contains(Nodes.operator(node)))
            .collect(Collectors.groupingBy(Nodes::operator, TreeMap::new, Collectors.toList()));
    if (!unknown.isEmpty()) {
      throw new BadInputException(
          "%s has operators that Cortado cannot import: %s; expected only those in the manual's page on ONNX"
              .formatted(file, Nodes.summary(unknown)));
    }
    Nodes.deep(graph.getNodeList())
        .forEach(node -> Nodes.at(node, () -> Operators.requireKnownAttributes(node)));
    if (graph.getInputCount() == 0) {
      throw new IllegalArgumentException(
          "it has no inputs; expected one with the rows along axis 0");
    }
    graph
        .getInputList()
        .forEach(
            input -> Nodes.at("input \"" + input.getName() + "\"", () -> requireNumbers(input)));
    long values = 0;
    for (OnnxTensor tensor : graph.getInitializerList()) {
      Nodes.at("tensor \"" + tensor.getName() + "\"", () -> Tensors.values(tensor));
      values += Tensors.shape(tensor).count();
    }
    // The heap also holds the flat weights, and a copy on their way to the executors.
    if (values > Runtime.getRuntime().maxMemory() / 3 / Float.BYTES) {
      throw new IllegalArgumentException(
          "its %d stored values take over a third of the Java heap of %d bytes; expected a smaller model or a larger heap"
              .formatted(values, Runtime.getRuntime().maxMemory()));
    }
  }

  private static OnnxPort requireNumbers(OnnxPort input) {
    if (!input.getType().hasTensor() || Ports.type(input) == ElementType.STRING) {
      throw new IllegalArgumentException(
          "it takes strings, a sequence or an optional value; expected a tensor of numbers or"
              + " booleans");
    }
    return input;
  }
}
