package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.caffe.fromonnx.Term.Flow;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * One node that is being imported: its inputs, its attributes and the layers that it becomes. A
 * problem is an {@link IllegalArgumentException}, to which the reader adds the place.
 */
final class NodeConversion {
  /** Scoring never draws at random or reads a batch's statistics, as such a node would. */
  static final String IN_TRAINING_MODE =
      "it is in training mode; expected a model that was exported after eval()";

  final OnnxNode node;
  final long opset;
  final NodeClassifier graph;
  final ConstantBudget constants;
  final List<NetDraft.Entry> layers = new ArrayList<>();
  private final String place;
  private final NetDraft net;
  private final Function<String, Term> terms;
  private final Set<String> asked = new HashSet<>();

  NodeConversion(
      OnnxNode node,
      String place,
      long opset,
      NodeClassifier graph,
      ConstantBudget constants,
      NetDraft net,
      Function<String, Term> terms) {
    this.node = node;
    this.place = place;
    this.opset = opset;
    this.graph = graph;
    this.constants = constants;
    this.net = net;
    this.terms = terms;
  }

  /** Returns the same node with other inputs. */
  NodeConversion reading(Function<String, Term> others) {
    return new NodeConversion(node, place, opset, graph, constants, net, others);
  }

  static void require(boolean holds, String problem) {
    if (!holds) {
      throw new IllegalArgumentException(problem);
    }
  }

  boolean has(int input) {
    return input < node.getInputCount() && !node.getInput(input).isEmpty();
  }

  Term term(int input) {
    require(has(input), "it lacks input " + input);
    return terms.apply(node.getInput(input));
  }

  Flow flow(int input) {
    if (term(input) instanceof Flow flow) {
      return flow;
    }
    throw new IllegalArgumentException(
        "\""
            + node.getInput(input)
            + "\" is a constant; expected values that come from the graph's inputs");
  }

  Flow[] flows() {
    require(has(0), "it has no inputs");
    return IntStream.range(0, node.getInputCount()).mapToObj(this::flow).toArray(Flow[]::new);
  }

  Constant constant(int input) {
    if (term(input) instanceof Constant constant) {
      return constant;
    }
    throw new IllegalArgumentException(
        "\""
            + node.getInput(input)
            + "\" comes from the graph's inputs; expected a constant, such as stored weights");
  }

  Optional<OnnxAttribute> attribute(String name) {
    asked.add(name);
    return Nodes.attribute(node, name);
  }

  /** Accepts attributes that change nothing here. */
  void ignore(String... names) {
    asked.addAll(List.of(names));
  }

  /** Refuses an attribute that nothing has asked for, since it may change the result. */
  void requireAllUnderstood() {
    for (OnnxAttribute attribute : node.getAttributeList()) {
      require(
          asked.contains(attribute.getName()),
          "its attribute " + attribute.getName() + " is not supported");
    }
  }

  int integer(String name, int otherwise) {
    return attribute(name).map(a -> (int) (double) a.getInteger()).orElse(otherwise);
  }

  float number(String name, float otherwise) {
    return attribute(name).map(OnnxAttribute::getNumber).orElse(otherwise);
  }

  /** Reads what older operator sets have as an attribute, and newer ones as an input. */
  float number(String name, int input, float otherwise) {
    return has(input) ? constant(input).reshaped(Shape.SCALAR).at(0) : number(name, otherwise);
  }

  /** Reads a list from an attribute. Values beyond an int's range become its limits. */
  int[] integers(String name) {
    return attribute(name).stream()
        .flatMap(a -> a.getIntegersList().stream())
        .mapToInt(i -> (int) (double) i)
        .toArray();
  }

  /** As {@link #number(String, int, float)}. */
  int[] integers(String name, int input) {
    if (!has(input)) {
      return integers(name);
    }
    Constant list = constant(input);
    return IntStream.range(0, list.shape().count()).map(i -> (int) list.at(i)).toArray();
  }

  /** Counts a negative axis from the end. */
  static int axis(int axis, int rank) {
    require(
        axis >= -rank && axis < rank,
        "axis or index %d is outside %d to %d".formatted(axis, -rank, rank - 1));
    return axis < 0 ? axis + rank : axis;
  }

  Flow layer(String type, Flow... bottoms) {
    return layer(type, options -> {}, bottoms);
  }

  Flow layer(String type, Consumer<LayerParameter.Builder> options, Flow... bottoms) {
    return layer(type, options, List.of(), bottoms);
  }

  Flow layer(
      String type,
      Consumer<LayerParameter.Builder> options,
      List<Constant> weights,
      Flow... bottoms) {
    LayerParameter.Builder layer = LayerParameter.newBuilder().setType(type);
    options.accept(layer);
    var entry = new NetDraft.Entry(layer, List.of(bottoms), weights);
    for (int i = 0; i < weights.size(); i++) {
      if (weights.get(i).isFixed()) {
        entry.param(i).setLrMult(0).setDecayMult(0);
      }
    }
    entry.owner = bottoms[0].layer().owner;
    layers.add(entry);
    ElementType result =
        switch (type) {
          case "ArgMax" -> ElementType.INT64;
          case "Embed" -> weights.get(0).type();
          default -> bottoms[0].type();
        };
    return new Flow(entry, net.add(entry, place), result);
  }
}
