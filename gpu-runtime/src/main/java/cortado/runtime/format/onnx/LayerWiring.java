package cortado.runtime.format.onnx;

import static java.util.Objects.requireNonNull;

import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.operators.Operators;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the layers of an imported graph, and joins them. */
final class LayerWiring {
  private final String source;
  private final Dataflow flow;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Edge> edges = new HashMap<>();
  private final Names blobs = new Names();

  /** For each layer, itself and the layers that it is computed from. */
  private final List<BitSet> ancestries = new ArrayList<>();

  private LayerWiring(String source, Dataflow flow) {
    this.source = source;
    this.flow = flow;
  }

  static List<Node> layers(String source, Dataflow flow, Function<OnnxPort, Input> input) {
    var wiring = new LayerWiring(source, flow);
    flow.inputs().keySet().forEach(wiring.blobs::unique);
    flow.model()
        .getGraph()
        .getOutputList()
        .forEach(output -> wiring.blobs.unique(output.getName()));
    flow.inputs()
        .forEach(
            (name, port) ->
                wiring.edges.put(
                    name, wiring.add(name, input.apply(port), List.of(), List.of(name)).get(0)));
    List<OnnxNode> computed = flow.nodes().stream().filter(flow::isComputed).toList();
    Set<String> seen = new HashSet<>();
    Set<String> shared =
        computed.stream()
            .flatMap(node -> OnnxLayer.parameters(flow, node).stream().map(OnnxTensor::getName))
            .filter(name -> !seen.add(name))
            .collect(Collectors.toUnmodifiableSet());
    computed.forEach(node -> wiring.add(node, shared));
    return List.copyOf(wiring.nodes);
  }

  private void add(OnnxNode node, Set<String> shared) {
    List<String> inputs =
        new ArrayList<>(
            Operators.valueInputs(node).stream().filter(flow::isComputed).distinct().toList());
    // What only gives a shape has to be planned before, as anything is that the layer is computed
    // from.
    for (String measured :
        Stream.concat(
                Nodes.reads(node).stream().filter(flow::isComputed),
                flow.prelude(node).measured().stream())
            .toList()) {
      if (inputs.stream()
          .noneMatch(input -> ancestries.get(edge(input).node()).get(edge(measured).node()))) {
        inputs.add(measured);
      }
    }
    if (inputs.isEmpty()) {
      inputs.add(flow.inputs().keySet().iterator().next());
    }
    List<Edge> read = new ArrayList<>(inputs.stream().map(this::edge).toList());
    if (BatchNormStatistics.areKeptBy(flow, node)) {
      String name = BatchNormStatistics.layerName(node);
      read.set(
          0,
          add(
                  name,
                  new BatchNormStatistics(flow, node, false),
                  read.subList(0, 1),
                  List.of(blobs.unique(name)))
              .get(0));
    }
    List<String> outputs =
        Nodes.outputs(node).stream()
            .filter(name -> flow.isOutput(name) || !flow.readers(name).isEmpty())
            .toList();
    // An output that its author has not named has a number.
    List<String> names =
        outputs.stream()
            .map(
                name ->
                    flow.isOutput(name) && !name.matches("\\d+")
                        ? name
                        : blobs.unique(node.getName()))
            .toList();
    List<Edge> given =
        add(
            node.getName(),
            new OnnxLayer(
                flow, node, Decompositions.fused(flow, node), List.copyOf(inputs), outputs, shared),
            read,
            names);
    IntStream.range(0, outputs.size()).forEach(i -> edges.put(outputs.get(i), given.get(i)));
  }

  private List<Edge> add(String name, Layer layer, List<Edge> inputs, List<String> outputs) {
    var ancestry = new BitSet();
    ancestry.set(nodes.size());
    inputs.forEach(input -> ancestry.or(ancestries.get(input.node())));
    ancestries.add(ancestry);
    Node node = Node.of(nodes.size(), name, source, layer, inputs, outputs);
    nodes.add(node);
    return node.outputs();
  }

  private Edge edge(String name) {
    return requireNonNull(edges.get(name), name);
  }
}
