package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.operators.InputUsage;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.onnx.operators.Operators;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the rows of a batch through a graph, by planning it for two sizes side by side. The axis
 * whose extent differs holds the rows. A node is refused if a row's result could depend on others.
 */
final class RowTracker {
  static final String ALONE = "expected each row's result to depend on that row alone";

  final int rows;
  final Trace fewer;
  final Trace more;
  private final Map<String, Place> places = new HashMap<>();

  /** Index i along an axis belongs to row {@code i / inner % rows}. */
  record Place(int axis, int inner) {}

  RowTracker(Dataflow flow, int rows) {
    this.rows = rows;
    fewer = new Trace(flow, rows);
    more = new Trace(flow, rows + 1);
    flow.inputs().values().stream()
        .filter(Ports::hasFreeBatch)
        .forEach(port -> places.put(port.getName(), new Place(0, 1)));
  }

  @Nullable Place place(String name) {
    return places.get(name);
  }

  void store(OnnxTensor tensor) {
    fewer.values.put(tensor.getName(), Operand.Known.of(tensor));
    more.values.put(tensor.getName(), fewer.get(tensor.getName()));
  }

  /** Plans a node for both sizes, and finds the rows in its results. */
  InputUsage follow(OnnxNode node) {
    InputUsage usage = fewer.run(node).usage();
    InputUsage other = more.run(node).usage();
    return Nodes.at(
        node,
        () -> {
          if (!Nodes.outputs(node).stream()
              .map(fewer::get)
              .allMatch(Operand.Known.class::isInstance)) {
            require(
                usage.carried == other.carried,
                "it hands values on from one row of the batch to the next");
            IntStream.range(0, node.getInputCount()).forEach(input -> check(node, input, usage));
          }
          Nodes.outputs(node).forEach(output -> locate(node, output, usage));
          return usage;
        });
  }

  private void check(OnnxNode node, int input, InputUsage usage) {
    String name = node.getInput(input);
    Place place = places.get(name);
    if (place != null && fewer.get(name).perRow()) {
      require(
          !usage.mixed.contains(new InputUsage.Axis(input, place.axis)),
          "it works along the rows of the batch");
    }
    if (Operators.valueInputs(node).contains(name) && !usage.settings.contains(input)) {
      // Integers for each row are indices, by which each row finds its own values.
      boolean indices = place != null && fewer.get(name).type().isWhole();
      require(indices || !countsRows(name), "\"" + name + "\" depends on the number of rows");
    }
  }

  /**
   * Whether a constant's values change with the number of rows. Repeating them for each row does
   * not count.
   */
  private boolean countsRows(String name) {
    return fewer.get(name) instanceof Operand.Known one
        && more.get(name) instanceof Operand.Known other
        && !one.equals(other)
        && !distinct(one.values()).equals(distinct(other.values()));
  }

  private static Set<Double> distinct(Literal values) {
    return IntStream.range(0, values.shape().count())
        .mapToObj(values::get)
        .collect(Collectors.toSet());
  }

  private void locate(OnnxNode node, String output, InputUsage usage) {
    if (fewer.get(output) instanceof Operand.TensorList) {
      return;
    }
    Shape one = fewer.get(output).shape();
    Shape other = more.get(output).shape();
    int[] growing =
        IntStream.range(0, one.rank())
            .filter(a -> one.rank() != other.rank() || one.dim(a) != other.dim(a))
            .toArray();
    Place place = null;
    if (growing.length == 1
        && one.rank() == other.rank()
        && one.dim(growing[0]) * (rows + 1L) == other.dim(growing[0]) * (long) rows) {
      place =
          isReshape(node) && places.containsKey(node.getInput(0))
              ? reshaped(node.getInput(0), one, growing[0])
              : carried(node, one, growing[0], usage);
    }
    require(place != null || !fewer.get(output).perRow(), "it mixes the rows of the batch");
    places.remove(output);
    if (place != null) {
      places.put(output, place);
    }
  }

  static boolean isReshape(OnnxNode node) {
    return Nodes.is(node, "Reshape", "Flatten", "Squeeze", "Unsqueeze");
  }

  /** Returns where a change of shape puts the rows of a value, if they all lie along that axis. */
  @Nullable Place reshaped(String input, Shape after, int axis) {
    Shape before = fewer.get(input).shape();
    Place place = requireNonNull(places.get(input));
    long stride = (long) place.inner * before.count(place.axis + 1, before.rank());
    long step = after.count(axis + 1, after.rank());
    boolean within =
        stride > 0
            && step > 0
            && stride % step == 0
            && after.dim(axis) * step % (stride * rows) == 0;
    return within ? new Place(axis, (int) (stride / step)) : null;
  }

  private Place carried(OnnxNode node, Shape shape, int axis, InputUsage usage) {
    for (int input = 0; input < node.getInputCount(); input++) {
      Place place = places.get(node.getInput(input));
      if (place != null
          && fewer.get(node.getInput(input)).perRow()
          && !usage.picked.contains(new InputUsage.Axis(input, place.axis))
          && shape.dim(axis) % (place.inner * rows) == 0) {
        return new Place(axis, place.inner);
      }
    }
    return new Place(axis, 1);
  }

  private static void require(boolean holds, String problem) {
    if (!holds) {
      throw new IllegalArgumentException(problem + "; " + ALONE);
    }
  }
}
