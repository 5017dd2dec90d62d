package cortado.runtime.data;

import cortado.kernels.Shape;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.layout.Report;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.ImageProcessing;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a net's inputs take: their widths, and whether they are images or labels. */
public final class Inputs {
  /**
   * Numbers from 0 to {@code count - 1}, or the one label that the net ignores.
   *
   * @param whole false for targets that are probabilities
   * @param least below 0 where, as in ONNX, a negative index counts from the end
   */
  public record Classes(
      int count, boolean whole, @Nullable Integer ignored, boolean indices, int least)
      implements Serializable {
    /** For labels, as opposed to the {@code indices} of an embedding's rows. */
    public Classes(int count, boolean whole, @Nullable Integer ignored) {
      this(count, whole, ignored, false, 0);
    }
  }

  /**
   * The images that an input takes.
   *
   * @param margin the pixels that a row has on every side besides, for random crops
   * @param transformed whether the net has Caffe's own transform there
   */
  public record ImageInput(
      int channels, int height, int width, int margin, boolean transformed, boolean channelsLast)
      implements Serializable {}

  private static final String TOKEN_TYPES = "token_type_ids";

  private Inputs() {}

  /** Returns the columns that a batch for this net has. */
  public static List<Field> fields(Blueprint blueprint) {
    return edges(blueprint).stream().map(edge -> field(blueprint, edge)).toList();
  }

  /** Returns the inputs that the goal needs, in the order of a batch's columns. */
  static List<Edge> edges(Blueprint blueprint) {
    return blueprint.graph().inputs().stream()
        .filter(edge -> blueprint.inputs().containsKey(edge.name()))
        .toList();
  }

  private static Field field(Blueprint blueprint, Edge edge) {
    Graph graph = blueprint.graph();
    Port port = graph.port(edge);
    Shape stored = port.shape();
    int axis = blueprint.rowAxis(edge.name());
    if (stored.rank() == 0 || stored.with(axis, 1).count() == 0) {
      throw graph
          .producer(edge)
          .fault(
              "input \"%s\" has shape %s; expected an axis of rows and at least one value in each row"
                  .formatted(edge.name(), stored));
    }
    if (graph.preprocessing(edge).isPresent() && axis != 0) {
      throw graph
          .producer(edge)
          .fault(
              "it transforms \"%s\", whose rows are sequences; expected no transform_param or mean there"
                  .formatted(edge.name()));
    }
    if (port.lengths() == Lengths.PACKED) {
      return new Field(edge.name(), port.type(), stored.with(0, 1), 0, null);
    }
    Shape row = stored.axes(0, axis).concat(stored.axes(axis + 1, stored.rank()));
    if (port.lengths() != Lengths.FIXED) {
      int free = port.freeAxis() - 1;
      return new Field(edge.name(), port.type(), row.with(free, 1), free, null);
    }
    Shape fed = graph.augmentation(edge).map(Augmentation::stored).orElse(row);
    return new Field(edge.name(), port.type(), fed, Field.NO_AXIS, null, graph.takesMissing(edge));
  }

  /**
   * Returns what a ragged input holds for every token if there is no column for it: ones in Hugging
   * Face's {@code attention_mask}, and zeros in its {@code token_type_ids}.
   */
  public static OptionalInt filling(Graph graph, String input) {
    return (input.equals(Port.MASK) || input.equals(TOKEN_TYPES))
            && graph.inputs().stream()
                .anyMatch(e -> e.name().equals(input) && graph.port(e).freeAxis() > 0)
        ? OptionalInt.of(input.equals(Port.MASK) ? 1 : 0)
        : OptionalInt.empty();
  }

  /** Whether the rows of any input may differ in length. */
  public static boolean areRagged(Graph graph) {
    return graph.inputs().stream().anyMatch(edge -> graph.port(edge).lengths() != Lengths.FIXED);
  }

  /** Whether an input's rows have channels, a height and a width. */
  public static boolean hasPixels(Blueprint blueprint, String input) {
    Shape shape = blueprint.withRows(input, 1);
    return shape.rank() == 4
        && shape.count(2, 4) > 1
        && blueprint.rowAxis(input) == 0
        && blueprint.graph().port(blueprint.graph().input(input)).lengths() == Lengths.FIXED;
  }

  /** Returns how the net's own files say that an input's images are prepared, if they do. */
  public static Optional<ImageProcessing> processing(Blueprint blueprint, String input) {
    Edge edge = blueprint.graph().input(input);
    return ((Input) blueprint.graph().producer(edge).layer()).processing(edge.output());
  }

  /** Returns how an input takes images, or refuses one that cannot. */
  public static ImageInput image(Blueprint blueprint, String input) {
    Graph graph = blueprint.graph();
    Edge edge = graph.input(input);
    Shape shape = graph.port(edge).shape();
    if (graph.port(edge).lengths() != Lengths.FIXED) {
      throw graph
          .producer(edge)
          .fault(
              "input \"%s\" has a free axis; expected inputShapes to give the size of its images"
                  .formatted(input));
    }
    boolean last = graph.hasChannelsLast(edge);
    if (shape.rank() != 4 || shape.dim(last ? 3 : 1) > 4 || blueprint.rowAxis(input) != 0) {
      throw graph
          .producer(edge)
          .fault(
              "input \"%s\" has shape %s; expected rows, 1 to 4 channels, height and width, as images have"
                  .formatted(input, shape));
    }
    return new ImageInput(
        shape.dim(last ? 3 : 1),
        shape.dim(last ? 1 : 2),
        shape.dim(last ? 2 : 3),
        graph.augmentation(edge).map(Augmentation::margin).orElse(0),
        graph.preprocessing(edge).isPresent(),
        last);
  }

  /** Returns the range of an input that a loss reads as labels or an Embed layer as indices. */
  public static @Nullable Classes classes(Blueprint blueprint, String input) {
    Graph graph = blueprint.graph();
    Set<Edge> computed = blueprint.goal().edges(graph);
    for (Node node : graph.nodes()) {
      if (!(node.isLoss() || node.role() == Role.EMBEDDING)
          || !computed.contains(node.outputs().get(0))) {
        continue;
      }
      Edge read = node.inputs().get(node.isLoss() ? 1 : 0);
      Node source = graph.producer(read);
      if (!source.isInput()
          || !read.name().equals(input)
          || graph.preprocessing(read).isPresent()) {
        continue;
      }
      if (node.role() == Role.BINARY_LOSS) {
        return new Classes(2, false, node.layer().ignoredLabel());
      }
      for (Report.Fault fault : blueprint.report().faults()) {
        if (fault.layer().equals(node.name())) {
          return new Classes(
              fault.limit(), true, node.layer().ignoredLabel(), !node.isLoss(), fault.least());
        }
      }
    }
    return null;
  }
}
