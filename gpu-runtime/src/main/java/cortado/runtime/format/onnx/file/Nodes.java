package cortado.runtime.format.onnx.file;

import cortado.runtime.BadInputException;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What every pass over a graph asks of a node. */
public final class Nodes {
  // ONNX's codes for the kinds of attribute.
  public static final int FLOAT = 1;
  public static final int INTEGER = 2;
  public static final int TEXT = 3;
  public static final int INTEGERS = 7;
  public static final int TEXTS = 8;

  private Nodes() {}

  public static boolean isStandard(String domain) {
    return domain.isEmpty() || domain.equals("ai.onnx");
  }

  /** Returns the operator's name, after its domain unless that is the standard one. */
  public static String operator(OnnxNode node) {
    return isStandard(node.getDomain())
        ? node.getOperator()
        : node.getDomain() + "." + node.getOperator();
  }

  public static boolean is(OnnxNode node, String... operators) {
    return List.of(operators).contains(operator(node));
  }

  /** A node needs no name, but its output has one. */
  public static String label(OnnxNode node) {
    return "node \""
        + (node.getName().isEmpty() && node.getOutputCount() > 0
            ? node.getOutput(0)
            : node.getName())
        + "\"";
  }

  /** Lists groups of nodes for a message, each with its first node and the number of the others. */
  public static String summary(Map<String, List<OnnxNode>> groups) {
    List<String> parts = new ArrayList<>();
    groups.forEach(
        (name, nodes) -> {
          String others = nodes.size() == 1 ? "" : " and " + (nodes.size() - 1) + " more";
          parts.add(name + " (" + label(nodes.get(0)) + others + ")");
        });
    return String.join(", ", parts);
  }

  /** Adds the node and its operator to a problem. */
  public static <T> T at(OnnxNode node, Supplier<T> work) {
    return at(label(node) + " (" + node.getOperator() + ")", work);
  }

  /** Adds a place to a problem, unless that is a whole message already. */
  public static <T> T at(String place, Supplier<T> work) {
    try {
      return work.get();
    } catch (BadInputException e) {
      throw e;
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(place + ": " + e.getMessage(), e);
    }
  }

  public static Optional<OnnxAttribute> attribute(OnnxNode node, String name) {
    return node.getAttributeList().stream().filter(a -> a.getName().equals(name)).findFirst();
  }

  public static long integer(OnnxNode node, String name, long otherwise) {
    return attribute(node, name).map(OnnxAttribute::getInteger).orElse(otherwise);
  }

  /** Returns the node with an integer attribute added or replaced. */
  public static OnnxNode with(OnnxNode node, String name, long value) {
    return without(node, name).toBuilder()
        .addAttribute(OnnxAttribute.newBuilder().setName(name).setKind(INTEGER).setInteger(value))
        .build();
  }

  public static OnnxNode without(OnnxNode node, String name) {
    return node.toBuilder()
        .clearAttribute()
        .addAllAttribute(
            node.getAttributeList().stream().filter(a -> !a.getName().equals(name)).toList())
        .build();
  }

  public static OnnxNode of(String operator, String output, String... inputs) {
    return OnnxNode.newBuilder()
        .setOperator(operator)
        .addOutput(output)
        .addAllInput(List.of(inputs))
        .build();
  }

  public static Stream<OnnxGraph> bodies(OnnxNode node) {
    return node.getAttributeList().stream()
        .filter(OnnxAttribute::hasGraph)
        .map(OnnxAttribute::getGraph);
  }

  /** Returns the node with each body of a branch or a loop changed. */
  public static OnnxNode withBodies(OnnxNode node, UnaryOperator<OnnxGraph> change) {
    OnnxNode.Builder changed = node.toBuilder();
    changed.getAttributeBuilderList().stream()
        .filter(OnnxAttribute.Builder::hasGraph)
        .forEach(attribute -> attribute.setGraph(change.apply(attribute.getGraph())));
    return changed.build();
  }

  /** Returns some nodes and all within their bodies. */
  public static Stream<OnnxNode> deep(List<OnnxNode> nodes) {
    return nodes.stream()
        .flatMap(
            node ->
                Stream.concat(
                    Stream.of(node), bodies(node).flatMap(body -> deep(body.getNodeList()))));
  }

  public static List<String> outputs(OnnxNode node) {
    return node.getOutputList().stream().filter(name -> !name.isEmpty()).toList();
  }

  /** Returns its inputs, and then the values around it that its bodies read. */
  public static List<String> reads(OnnxNode node) {
    return Stream.concat(node.getInputList().stream(), bodies(node).flatMap(Nodes::captures))
        .filter(name -> !name.isEmpty())
        .toList();
  }

  private static Stream<String> captures(OnnxGraph body) {
    Set<String> own = definitions(body);
    return Stream.concat(
            body.getNodeList().stream().flatMap(node -> reads(node).stream()),
            body.getOutputList().stream().map(OnnxPort::getName))
        .filter(name -> !own.contains(name));
  }

  /** Returns the names that a graph itself gives values. */
  public static Set<String> definitions(OnnxGraph graph) {
    Set<String> names = new HashSet<>();
    graph.getInputList().forEach(input -> names.add(input.getName()));
    graph.getInitializerList().forEach(tensor -> names.add(tensor.getName()));
    graph.getNodeList().forEach(node -> names.addAll(outputs(node)));
    return names;
  }

  /** Gives every value that a node or its bodies mention another name. */
  public static OnnxNode renamed(OnnxNode node, UnaryOperator<String> rename) {
    UnaryOperator<String> optional = name -> name.isEmpty() ? name : rename.apply(name);
    return withBodies(node, body -> renamed(body, rename)).toBuilder()
        .clearInput()
        .addAllInput(node.getInputList().stream().map(optional).toList())
        .clearOutput()
        .addAllOutput(node.getOutputList().stream().map(optional).toList())
        .build();
  }

  /** Likewise for a whole body. */
  public static OnnxGraph renamed(OnnxGraph body, UnaryOperator<String> rename) {
    OnnxGraph.Builder graph = body.toBuilder().clearNode();
    body.getNodeList().forEach(node -> graph.addNode(renamed(node, rename)));
    graph.getInputBuilderList().forEach(port -> port.setName(rename.apply(port.getName())));
    graph.getOutputBuilderList().forEach(port -> port.setName(rename.apply(port.getName())));
    graph
        .getInitializerBuilderList()
        .forEach(tensor -> tensor.setName(rename.apply(tensor.getName())));
    return graph.build();
  }
}
