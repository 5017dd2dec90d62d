package cortado.runtime.format.onnx.export;

import com.google.protobuf.UnsafeByteOperations;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.onnx.file.Ancestry;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The nodes and constants of an export so far. Values go by their names. */
public final class GraphDraft {
  public static final String ML_DOMAIN = "ai.onnx.ml";

  private final OnnxGraph.Builder graph = OnnxGraph.newBuilder();
  private final Names values = new Names();
  private final Names nodeNames = new Names();
  private final Map<String, OnnxNode.Builder> producers = new LinkedHashMap<>();
  private final List<OnnxTensor> constants = new ArrayList<>();
  private final Set<String> own = new HashSet<>();
  private String scope = "";

  /** Names the nodes that are added meanwhile after something. */
  public <T> T within(String name, Supplier<T> nodes) {
    scope = name;
    own.clear();
    return nodes.get();
  }

  /** As {@link #within}, but the node that gives the result gets the plain name. */
  public String layer(String name, Supplier<String> nodes) {
    String result = within(name, nodes);
    if (own.contains(result)) {
      producer(result).orElseThrow().setName(nodeNames.unique(name));
    }
    return result;
  }

  /** Keeps a name for an input or an output, before any node can take it. */
  public String reserve(String name) {
    return values.unique(name);
  }

  /** A shape's axis 0 is free unless {@code fixedBatch}. */
  public static OnnxPort port(
      String name, ElementType type, Shape shape, boolean fixedBatch, String description) {
    OnnxPort.Builder port = OnnxPort.newBuilder().setName(name).setDescription(description);
    OnnxPort.Axes.Builder axes =
        port.getTypeBuilder().getTensorBuilder().setElementType(type.code).getShapeBuilder();
    IntStream.of(shape.dims()).forEach(dim -> axes.addAxisBuilder().setExtent(dim));
    if (!fixedBatch && shape.rank() > 0) {
      axes.getAxisBuilder(0).clearExtent().setSymbol("batch");
    }
    return port.build();
  }

  /** Adds a node whose values have reserved names. */
  public void copy(OnnxNode.Builder node) {
    producers.put(
        Nodes.outputs(node.build()).get(0),
        node.getName().isEmpty() ? node : node.setName(nodeNames.unique(node.getName())));
  }

  public void copy(OnnxTensor tensor) {
    constants.add(tensor);
  }

  public void input(OnnxPort port) {
    graph.addInput(port);
  }

  public void output(OnnxPort port, String value) {
    producers.put(
        port.getName(), node("Identity", port.getName() + "/output", port.getName(), value));
    graph.addOutput(port);
  }

  public String op(String operator, String... inputs) {
    return op(operator, Map.of(), inputs);
  }

  /** An attribute is an Integer, a Float, a String, an int[] or a String[]. */
  public String op(String operator, Map<String, ?> attributes, String... inputs) {
    String name = scope + "/" + operator.toLowerCase(Locale.ROOT);
    String output = values.unique(name);
    OnnxNode.Builder node = node(operator, name, output, inputs);
    new TreeMap<>(attributes)
        .forEach((key, value) -> node.addAttribute(attribute(value).setName(key)));
    producers.put(output, node);
    own.add(output);
    return output;
  }

  /** Returns the node that gives a value, to amend it or look at it. */
  public Optional<OnnxNode.Builder> producer(String value) {
    return Optional.ofNullable(producers.get(value));
  }

  /** {@code role} follows the layer's name, as in {@code conv1.weight}. */
  public String floats(String role, Blob blob) {
    return constant(Tensors.floats(constantName(role), blob));
  }

  public String doubles(String role, List<Double> list) {
    ByteBuffer raw = ByteBuffer.allocate(Double.BYTES * list.size()).order(ByteOrder.LITTLE_ENDIAN);
    list.forEach(raw::putDouble);
    return constant(
        Tensors.empty(constantName(role), ElementType.DOUBLE, Shape.of(list.size()))
            .setRaw(UnsafeByteOperations.unsafeWrap(raw.array()))
            .build());
  }

  public String number(double value) {
    return floats("number", new Blob(Shape.SCALAR, new float[] {(float) value}));
  }

  public String integers(int... list) {
    return constant(Tensors.integers(constantName("integers"), Shape.of(list.length), list));
  }

  /** Returns an INT64 without axes. */
  public String integer(int value) {
    return constant(Tensors.integers(constantName("integer"), Shape.SCALAR, value));
  }

  /** Returns scale x + shift, with no node for a part that changes nothing. */
  public String affine(String x, double scale, double shift) {
    String scaled = scale == 1 ? x : op("Mul", x, number(scale));
    return shift == 0 ? scaled : op("Add", scaled, number(shift));
  }

  /** Axis 0 takes whatever is left, so that the batch stays free. */
  public String reshaped(String x, Shape shape) {
    return reshaped(x, shape, 0);
  }

  /** Likewise for a batch that lies along another axis. */
  public String reshaped(String x, Shape shape, int rowAxis) {
    return op(
        "Reshape",
        x,
        integers(
            IntStream.range(0, shape.rank())
                .map(axis -> axis == rowAxis ? -1 : shape.dim(axis))
                .toArray()));
  }

  /**
   * Returns the block of a shape that starts at a corner, which has an index for each of the last
   * axes.
   */
  public String block(String x, Shape shape, int... corner) {
    int first = shape.rank() - corner.length;
    int[] ends =
        IntStream.range(0, corner.length).map(i -> corner[i] + shape.dim(first + i)).toArray();
    return op(
        "Slice",
        x,
        integers(corner),
        integers(ends),
        integers(IntStream.range(first, shape.rank()).toArray()));
  }

  /** Exchanges the first two axes, as between [batch, steps, ...] and [steps, batch, ...]. */
  public String swapped(String x, int rank) {
    int[] order = IntStream.range(0, rank).map(axis -> axis < 2 ? 1 - axis : axis).toArray();
    return op("Transpose", Map.of("perm", order), x);
  }

  /** Returns that many equal parts of an axis. */
  public List<String> split(String x, int axis, int parts) {
    if (parts == 1) {
      return List.of(x);
    }
    List<String> all = new ArrayList<>();
    all.add(op("Split", Map.of("axis", axis, "num_outputs", parts), x));
    while (all.size() < parts) {
      all.add(nextOutput(all.get(0)));
    }
    return all;
  }

  /** Gives one more output to the node whose first is {@code value}. */
  public String nextOutput(String value) {
    String name = values.unique(value);
    producer(value).orElseThrow().addOutput(name);
    return name;
  }

  public String cast(String x, ElementType type) {
    return op("Cast", Map.of("to", type.code), x);
  }

  /** Leaves out what no output needs. */
  public OnnxGraph finished(String name) {
    graph.addAllNode(
        Ancestry.of(
            producers.values().stream().map(OnnxNode.Builder::build).toList(),
            graph.getOutputList()));
    Set<String> read =
        graph.getNodeList().stream()
            .flatMap(node -> Nodes.reads(node).stream())
            .collect(Collectors.toSet());
    return graph
        .setName(name)
        .addAllInitializer(
            constants.stream().filter(tensor -> read.contains(tensor.getName())).toList())
        .build();
  }

  private OnnxNode.Builder node(String operator, String name, String output, String... inputs) {
    return OnnxNode.newBuilder()
        .setOperator(operator)
        .setName(nodeNames.unique(name))
        .addAllInput(List.of(inputs))
        .addOutput(output);
  }

  private String constantName(String role) {
    return values.unique(scope + "." + role);
  }

  private String constant(OnnxTensor tensor) {
    constants.add(tensor);
    return tensor.getName();
  }

  private static OnnxAttribute.Builder attribute(Object value) {
    OnnxAttribute.Builder attribute = OnnxAttribute.newBuilder();
    if (value instanceof Float number) {
      return attribute.setKind(Nodes.FLOAT).setNumber(number);
    } else if (value instanceof Integer integer) {
      return attribute.setKind(Nodes.INTEGER).setInteger(integer);
    } else if (value instanceof String text) {
      return attribute.setKind(Nodes.TEXT).setText(text);
    } else if (value instanceof int[] list) {
      IntStream.of(list).forEach(attribute::addIntegers);
      return attribute.setKind(Nodes.INTEGERS);
    }
    return attribute.setKind(Nodes.TEXTS).addAllTexts(List.of((String[]) value));
  }
}
