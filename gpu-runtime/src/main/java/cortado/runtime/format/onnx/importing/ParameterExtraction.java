package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.onnx.BatchNormStatistics;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.ParameterKind;
import cortado.runtime.format.onnx.file.Ancestry;
import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.FiniteWeights;
import cortado.runtime.graph.TrainedNet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Moves the values of a graph's parameters into weights, and leaves placeholders. */
final class ParameterExtraction {
  /** A larger constant is a frozen parameter, which all programs share. */
  private static final int MOST_IN_DEFINITION = 1 << 12;

  private final Dataflow flow;
  private final Set<String> learned;
  private final Names names;
  private final Map<String, OnnxTensor> placeholders = new LinkedHashMap<>();
  private final Map<String, Blob> values = new HashMap<>();
  private final List<OnnxNode> nodes = new ArrayList<>();

  /** For each matrix that is now stored as outputs x inputs, the Transpose node's output. */
  private final Map<String, String> transposes = new HashMap<>();

  private ParameterExtraction(Dataflow flow, Set<String> learned) {
    this.flow = flow;
    this.learned = learned;
    names = flow.freshNames();
  }

  /** {@code original} is the graph before any pass, which still has the exporter's notes. */
  static TrainedNet net(String file, OnnxModel named, OnnxGraph original) {
    Set<String> learned = new HashSet<>(LearnedTensors.of(new Dataflow(named), original));
    OnnxModel model = MergedTensors.parted(new Dataflow(named), learned);
    var flow = new Dataflow(model);
    var extraction = new ParameterExtraction(flow, learned);
    model.getGraph().getInitializerList().forEach(tensor -> extraction.add(file, tensor));
    flow.nodes().forEach(extraction::add);
    OnnxGraph.Builder graph =
        model.getGraph().toBuilder()
            .clearInitializer()
            .addAllInitializer(extraction.placeholders.values());
    OnnxGraph definition = Ancestry.pruned(graph.clearNode().addAllNode(extraction.nodes).build());
    // Through bytes, so that nothing keeps pointing into the user's file.
    OnnxNet net = OnnxNet.parse(file, model.toBuilder().setGraph(definition).build().toByteArray());
    return new TrainedNet(
        net, net.weights(name -> requireNonNull(extraction.values.get(name), name)));
  }

  private void add(String file, OnnxTensor tensor) {
    String name = tensor.getName();
    Shape shape = Tensors.shape(tensor);
    boolean floats = Tensors.holdsFloats(tensor);
    boolean learns =
        floats
            && learned.contains(name)
            && flow.readers(name).stream().noneMatch(node -> isStatistic(node, name));
    if (learns || (floats && isFrozenParameter(tensor))) {
      Blob blob = Tensors.blob(tensor);
      if (shape.rank() == 2
          && flow.readers(name).stream().allMatch(node -> multipliesBy(node, name))) {
        blob = blob.transposed();
        transposes.put(name, names.unique(name + "/transposed"));
        nodes.add(Nodes.of("Transpose", requireNonNull(transposes.get(name)), name));
      }
      put(learns ? ParameterKind.LEARNED : ParameterKind.FROZEN, name, blob);
      return;
    }
    // An infinity masks or bounds, and a single NaN is compared with.
    if (floats
        && shape.count() > 1
        && IntStream.range(0, shape.count())
            .mapToDouble(Tensors.values(tensor))
            .anyMatch(Double::isNaN)) {
      FiniteWeights.require(file + ": tensor \"" + name + "\"", Tensors.blob(tensor));
    }
    placeholders.put(name, Cleanup.widened(tensor));
  }

  private boolean isFrozenParameter(OnnxTensor tensor) {
    String name = tensor.getName();
    boolean weights =
        name.contains(".fixed_")
            && flow.readers(name).stream().noneMatch(node -> isStatistic(node, name));
    return (weights || Tensors.shape(tensor).count() > MOST_IN_DEFINITION)
        && Tensors.shape(tensor).count() > 0
        && LearnedTensors.isFinite(tensor);
  }

  private static boolean isStatistic(OnnxNode node, String name) {
    return Nodes.is(node, "BatchNormalization")
        && node.getInputList().indexOf(name) >= BatchNormStatistics.MEAN;
  }

  /** Whether a node has a matrix only as weights of the shape inputs x outputs. */
  private static boolean multipliesBy(OnnxNode node, String name) {
    return (Nodes.is(node, "MatMul")
            || (Nodes.is(node, "Gemm") && Nodes.integer(node, "transB", 0) == 0))
        && node.getInputList().indexOf(name) == 1
        && node.getInputList().lastIndexOf(name) == 1;
  }

  private void put(ParameterKind kind, String name, Blob blob) {
    placeholders.put(name, kind.placeholder(name, blob.shape()));
    values.put(name, blob);
  }

  private void add(OnnxNode given) {
    OnnxNode.Builder node = given.toBuilder();
    if (given.getInputCount() > 1 && transposes.containsKey(given.getInput(1))) {
      node =
          Nodes.is(given, "Gemm")
              ? Nodes.with(given, "transB", 1).toBuilder()
              : node.setInput(1, transposes.get(given.getInput(1)));
    }
    // Each call of a module keeps statistics of its own.
    for (int input = BatchNormStatistics.MEAN;
        input <= BatchNormStatistics.VARIANCE && !BatchNormStatistics.layerName(given).isEmpty();
        input++) {
      String name =
          names.unique(
              given.getName()
                  + (input == BatchNormStatistics.MEAN ? ".running_mean" : ".running_var"));
      Blob blob = Tensors.blob(flow.stored(given, input).orElseThrow());
      put(ParameterKind.STATISTIC, name, new Blob(Shape.of(blob.values().length), blob.values()));
      node.setInput(input, name);
    }
    nodes.add(node.build());
  }
}
