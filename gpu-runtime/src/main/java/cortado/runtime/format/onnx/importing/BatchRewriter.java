package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Names;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.InputUsage;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.IntBinaryOperator;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the rows through a graph. Where the file spells its batch size out, the shapes and
 * constants that hold it are made to follow the input instead.
 */
final class BatchRewriter {
  final Dataflow flow;
  final RowTracker tracker;
  private final Names names;
  private final List<OnnxNode> nodes = new ArrayList<>();
  private final List<OnnxTensor> added = new ArrayList<>();
  private @Nullable String batch;

  BatchRewriter(OnnxModel model, int rows) {
    flow = new Dataflow(model);
    tracker = new RowTracker(flow, rows);
    names = flow.freshNames();
  }

  OnnxModel rewritten(boolean spelledOut) {
    for (OnnxNode given : flow.nodes()) {
      OnnxNode node = withAxes(given);
      try {
        add(node);
      } catch (IllegalArgumentException refusal) {
        OnnxNode repaired = spelledOut ? repaired(node) : node;
        if (repaired.equals(node)) {
          throw refusal;
        }
        add(repaired);
      }
    }
    return flow.with(nodes, added);
  }

  private void add(OnnxNode node) {
    InputUsage usage = tracker.follow(node);
    // In a batch of one, the index of each row's own values cannot be told from a constant 0.
    if (tracker.rows == 1 && usage.picked.stream().anyMatch(axis -> holdsRows(node, axis))) {
      throw new IllegalArgumentException("it picks rows; " + RowTracker.ALONE);
    }
    nodes.add(node);
  }

  private boolean holdsRows(OnnxNode node, InputUsage.Axis axis) {
    RowTracker.Place place = tracker.place(node.getInput(axis.input()));
    return place != null && place.axis() == axis.axis();
  }

  /** A Squeeze without axes would drop the rows from a batch of one. */
  private OnnxNode withAxes(OnnxNode node) {
    if (!Nodes.is(node, "Squeeze")
        || Nodes.reads(node).size() + node.getAttributeCount() != 1
        || tracker.place(node.getInput(0)) == null) {
      return node;
    }
    Shape shape = (tracker.rows == 1 ? tracker.fewer : tracker.more).get(node.getInput(0)).shape();
    int[] axes = IntStream.range(0, shape.rank()).filter(axis -> shape.dim(axis) == 1).toArray();
    if (axes.length == 0) {
      return node.toBuilder().setOperator("Identity").build();
    }
    OnnxNode.Builder explicit = node.toBuilder().clearInput().addInput(node.getInput(0));
    if (OnnxFile.opset(flow.model()) >= 13) {
      return explicit.addInput(integers(axes)).build();
    }
    IntStream.of(axes)
        .forEach(
            explicit.addAttributeBuilder().setName("axes").setKind(Nodes.INTEGERS)::addIntegers);
    return explicit.build();
  }

  /** Returns the node with inputs that follow the batch, or as it is if none can. */
  private OnnxNode repaired(OnnxNode node) {
    InputUsage usage = tracker.fewer.run(node).usage();
    Optional<String> source =
        node.getInputList().stream().filter(name -> tracker.place(name) != null).findFirst();
    if (source.isEmpty()) {
      return Nodes.is(node, "Expand") ? withRepeatedConstant(node) : node;
    }
    RowTracker.Place place = requireNonNull(tracker.place(source.get()));
    Shape shape = tracker.fewer.get(source.get()).shape();
    if (Nodes.is(node, "Reshape")) {
      return withTarget(node, place);
    }
    int target =
        Nodes.is(node, "Expand")
            ? 1
            : Nodes.is(node, "Resize") && node.getInputCount() > 3 ? 3 : -1;
    if (target > 0) {
      int count = tracker.fewer.get(node.getInput(target)).shape().count();
      return node.toBuilder()
          .setInput(target, scaled(node.getInput(target), place.axis() + count - shape.rank()))
          .build();
    }
    boolean picks =
        tracker.rows > 1
            && usage.picked.contains(new InputUsage.Axis(0, place.axis()))
            && source.get().equals(node.getInput(0));
    OnnxNode.Builder repaired = node.toBuilder();
    for (int i = 0; i < node.getInputCount(); i++) {
      String name = node.getInput(i);
      if (!name.isEmpty() && tracker.place(name) == null && !usage.settings.contains(i)) {
        Shape own = tracker.fewer.get(name).shape();
        if (picks && own.rank() > 0 && own.dim(0) % tracker.rows == 0) {
          repaired.setInput(i, repeated(name, new RowTracker.Place(0, own.dim(0) / tracker.rows)));
        } else if (own.rank() == shape.rank() && own.dim(place.axis()) == shape.dim(place.axis())) {
          repaired.setInput(i, repeated(name, place));
        }
      }
    }
    return repaired.build();
  }

  /**
   * The TorchScript exporter expands an initial state that already has the traced number of rows.
   */
  private OnnxNode withRepeatedConstant(OnnxNode node) {
    int[] one = ((Operand.Known) tracker.fewer.get(node.getInput(1))).values().ints();
    int[] other = ((Operand.Known) tracker.more.get(node.getInput(1))).values().ints();
    Shape shape = tracker.fewer.get(node.getInput(0)).shape();
    int axis = Arrays.mismatch(one, other);
    return axis < 0 || shape.rank() != one.length || shape.dim(axis) != tracker.rows
        ? node
        : node.toBuilder()
            .setInput(0, repeated(node.getInput(0), new RowTracker.Place(axis, 1)))
            .build();
  }

  private OnnxNode withTarget(OnnxNode node, RowTracker.Place from) {
    Shape after = tracker.fewer.get(node.getOutput(0)).shape();
    String input = node.getInput(0);
    // One row fits either side of the gap between two axes. It stays alone, or leads its heads.
    IntStream alone =
        IntStream.range(0, after.rank()).filter(axis -> after.dim(axis) == tracker.rows);
    int same = after.rank() >= tracker.fewer.get(input).shape().rank() ? from.axis() : 0;
    OptionalInt found =
        Stream.of(
                alone,
                IntStream.of(same).filter(axis -> axis < after.rank()),
                IntStream.range(0, after.rank()))
            .flatMapToInt(axes -> axes)
            .filter(axis -> tracker.reshaped(input, after, axis) != null)
            .findFirst();
    if (found.isEmpty()) {
      return node;
    }
    int axis = found.getAsInt();
    int[] target = ((Operand.Known) tracker.fewer.get(node.getInput(1))).values().ints();
    boolean stays =
        axis == from.axis() && after.dim(axis) == tracker.fewer.get(input).shape().dim(axis);
    if (flow.stored(node, 1).isEmpty()
        || (!stays && IntStream.of(target).anyMatch(dim -> dim < 0))) {
      return node.toBuilder().setInput(1, scaled(node.getInput(1), axis)).build();
    }
    target[axis] = stays ? 0 : -1;
    return Nodes.without(node, "allowzero").toBuilder().setInput(1, integers(target)).build();
  }

  /** Returns a shape in which one extent grows with the batch. */
  private String scaled(String shape, int axis) {
    int count = tracker.fewer.get(shape).shape().count();
    IntBinaryOperator only = (value, at) -> at == axis ? value : 0;
    String step = integers(IntStream.range(0, count).map(at -> only.applyAsInt(1, at)).toArray());
    String rest =
        integers(IntStream.range(0, count).map(at -> 1 - only.applyAsInt(1, at)).toArray());
    String planned =
        integers(
            IntStream.range(0, count)
                .map(at -> 1 + only.applyAsInt(tracker.rows - 1, at))
                .toArray());
    return node("Mul", node("Div", shape, planned), node("Add", node("Mul", batch(), step), rest));
  }

  /**
   * Returns a constant for any number of rows, if it is the same for each row or, as indices are,
   * grows evenly from one to the next. Otherwise returns it as it is.
   */
  private String repeated(String name, RowTracker.Place place) {
    Operand operand = tracker.fewer.get(name);
    Shape shape = operand.shape();
    int axis = place.axis();
    int inner = place.inner();
    int stride = inner * shape.count(axis + 1, shape.rank());
    double[] steps = new double[stride];
    if (operand instanceof Operand.Known known && tracker.rows > 1) {
      Literal values = known.values();
      Arrays.setAll(
          steps, i -> operand.type().isWhole() ? values.get(stride + i) - values.get(i) : 0);
      IntPredicate fits =
          i ->
              i / stride % tracker.rows == 0
                  || values.get(i) == values.get(i - stride) + steps[i % stride];
      if (!IntStream.range(0, shape.count()).allMatch(fits)) {
        return name;
      }
    } else if (tracker.rows > 1
        && !(operand instanceof Operand.Planned planned
            && planned.tensor().value().tensor().stride(axis + 1) == 0)) {
      return name;
    }
    int outer = shape.dim(axis) / (inner * tracker.rows);
    int[] firsts =
        IntStream.range(0, outer * inner)
            .map(i -> i / inner * inner * tracker.rows + i % inner)
            .toArray();
    String repeats = scaled(integers(1, tracker.rows, 1), 1);
    String indices =
        node(
            "Reshape",
            node("Tile", stored(Shape.of(outer, 1, inner), firsts), repeats),
            integers(-1));
    String same =
        node(
            Nodes.with(
                Nodes.of("Gather", names.unique(name + "/rows"), name, indices), "axis", axis));
    if (DoubleStream.of(steps).allMatch(step -> step == 0)) {
      return same;
    }
    if (outer * inner > 1
        || operand.type() != ElementType.INT64
        || OnnxFile.opset(flow.model()) < 11) {
      return name;
    }
    String count =
        node(
            "Range",
            stored(Shape.SCALAR, 0),
            node("Gather", batch(), stored(Shape.SCALAR, 0)),
            stored(Shape.SCALAR, 1));
    int[] along = Shape.ones(shape.rank() - axis).dims();
    along[0] = -1;
    String each =
        stored(
            shape.axes(axis, shape.rank()).with(0, 1),
            DoubleStream.of(steps).mapToInt(step -> (int) step).toArray());
    return node("Add", same, node("Mul", node("Reshape", count, integers(along)), each));
  }

  /** Returns the number of rows, as a list of one. */
  private String batch() {
    if (batch == null) {
      OnnxPort first =
          flow.inputs().values().stream().filter(Ports::hasFreeBatch).findFirst().orElseThrow();
      batch = node("Gather", node("Shape", first.getName()), integers(0));
    }
    return batch;
  }

  private String node(String operator, String... inputs) {
    return node(Nodes.of(operator, names.unique("/batch/" + operator), inputs));
  }

  private String node(OnnxNode node) {
    tracker.follow(node);
    nodes.add(node);
    return node.getOutput(0);
  }

  private String integers(int... values) {
    return stored(Shape.of(values.length), values);
  }

  private String stored(Shape shape, int... values) {
    OnnxTensor tensor = Tensors.integers(names.unique("/batch/integers"), shape, values);
    added.add(tensor);
    tracker.store(tensor);
    return tensor.getName();
  }
}
