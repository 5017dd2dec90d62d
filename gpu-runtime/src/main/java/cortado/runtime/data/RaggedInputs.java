package cortado.runtime.data;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a net does with rows that differ in length: which lengths it takes, which outputs grow with
 * them, and whether rows may be padded. It finds out by planning. A list of lengths has one for
 * each ragged input. Thread-safe.
 */
public final class RaggedInputs implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MAX_TRIALS = 1 << 15;
  private static final int LEAST_STEP = 8;
  private static final int LEAST_BOUND = 64;

  /** Shared by the copies that a JVM's tasks get, since one plan costs more than many rows. */
  private static final Map<List<?>, Trial> TRIALS =
      Collections.synchronizedMap(
          new LinkedHashMap<>(16, 1, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<List<?>, Trial> eldest) {
              return size() > MAX_TRIALS;
            }
          });

  /** A ragged input, and its column in a batch. */
  record Input(int column, String name, Port port) implements Serializable {
    boolean isPacked() {
      return port.lengths() == Lengths.PACKED;
    }
  }

  /** What planning one row gave: why it failed, or the shapes of the outputs and measured blobs. */
  private record Trial(@Nullable String problem, Map<Edge, Shape> shapes) {}

  /**
   * How the blobs follow the lengths.
   *
   * @param axes of each blob whose shape changes, the axes that do
   * @param pads whether padding can be cut from every output again, and reaches no measure
   */
  private record Growth(Map<Edge, Set<Integer>> axes, boolean pads) implements Serializable {}

  private final UUID id = UUID.randomUUID();
  private final Blueprint blueprint;
  private final List<Input> inputs = new ArrayList<>();
  private final boolean large;
  private volatile @Nullable Growth growth;

  public RaggedInputs(Blueprint blueprint) {
    this.blueprint = blueprint;
    large = GroupLimit.applies(blueprint);
    List<Edge> edges = Inputs.edges(blueprint);
    for (int column = 0; column < edges.size(); column++) {
      Port port = blueprint.graph().port(edges.get(column));
      if (port.lengths() != Lengths.FIXED) {
        inputs.add(new Input(column, edges.get(column).name(), port));
      }
    }
  }

  public boolean isEmpty() {
    return inputs.isEmpty();
  }

  /** Whether a batch is computed in groups of rows, each of one length. */
  public boolean needsGroups() {
    return !inputs.stream().allMatch(Input::isPacked);
  }

  /** Whether zeros may fill the rows of a group up to its length. */
  public boolean pads() {
    return isMasked() && !blueprint.takesOneRow() && growth().pads;
  }

  /** Returns the axes along which an output's size depends on the row. */
  public Set<Integer> freeAxes(Edge output) {
    if (!needsGroups()) {
      return blueprint.sequencesOf(output).isPresent() ? Set.of(0) : Set.of();
    }
    return growth().axes.getOrDefault(output, Set.of());
  }

  /** Returns the length that all of a row's masked inputs have. */
  public int maskedLength(Batch batch, int row) {
    return batch.length(inputs.get(0).column, row);
  }

  /** Returns a row's length in the input of that name. */
  public int length(Batch batch, String name, int row) {
    Input input = inputs.stream().filter(one -> one.name.equals(name)).findFirst().orElseThrow();
    return batch.length(input.column, row);
  }

  /** Returns about how many values the inputs and outputs have for each position of a row. */
  public long valuesPerPosition() {
    List<Integer> sample = lengths(length -> length);
    Map<Edge, Shape> shapes = trial(sample).shapes;
    long outputs =
        blueprint.goal().outputs().stream()
            .filter(edge -> !freeAxes(edge).isEmpty())
            .mapToLong(edge -> requireNonNull(shapes.get(edge)).count())
            .sum();
    return outputs / Math.max(Collections.max(sample), 1)
        + inputs.stream().mapToLong(input -> shape(input, 1, 1).count()).sum();
  }

  /**
   * Refuses a row whose lengths the net does not take.
   *
   * @param columns names the source of each field
   */
  public void require(RowBuffer row, List<String> columns) {
    if (isEmpty()) {
      return;
    }
    List<Integer> lengths = inputs.stream().map(input -> row.length(input.column)).toList();
    String problem = problem(lengths);
    if (problem != null) {
      throw new BadInputException(
          IntStream.range(0, inputs.size())
                  .mapToObj(
                      i ->
                          "column \"%s\" has a row of length %d"
                              .formatted(columns.get(inputs.get(i).column), lengths.get(i)))
                  .distinct()
                  .collect(Collectors.joining(" and "))
              + problem);
    }
  }

  List<Input> inputs() {
    return inputs;
  }

  /** Returns the lengths to plan for, which are of few sizes wherever padding is harmless. */
  List<Integer> planned(List<Integer> lengths) {
    if (large && !needsGroups()) {
      // A transformer computes only its tokens, so a loose bound on the longest row costs nothing.
      List<Integer> loose =
          lengths.stream()
              .map(length -> 2 * Integer.highestOneBit(Math.max(length, LEAST_BOUND) - 1))
              .toList();
      if (trial(loose).problem == null) {
        return loose;
      }
    }
    boolean pads = pads();
    List<Integer> rounded =
        IntStream.range(0, inputs.size())
            .mapToObj(
                i -> pads || inputs.get(i).isPacked() ? roundUp(lengths.get(i)) : lengths.get(i))
            .toList();
    return rounded.equals(lengths) || trial(rounded).problem == null ? rounded : lengths;
  }

  /**
   * Returns an input's shape for some rows, where a packed one has {@code length} tokens in all.
   */
  static Shape shape(Input input, int rows, int length) {
    Shape one = input.port.shape().with(input.port.freeAxis(), 1);
    return (input.isPacked() ? one : one.with(0, rows)).with(input.port.freeAxis(), length);
  }

  /** Returns the next of 8, 16, 24, 32, 40, 48, 56, 64, 80, 96 and so on: four sizes an octave. */
  static int roundUp(int length) {
    return roundUp(length, 4);
  }

  /** Returns the tokens to plan for. A large net's spare tokens cost more than further programs. */
  int plannedTokens(int tokens) {
    return roundUp(tokens, large ? 8 : 4);
  }

  private static int roundUp(int length, int sizesInOctave) {
    int step = Math.max(LEAST_STEP, Integer.highestOneBit(Math.max(length - 1, 1)) / sizesInOctave);
    return (Math.max(length - 1, 0) / step + 1) * step;
  }

  /** Returns the input's own lengths, changed. */
  List<Integer> lengths(IntUnaryOperator change) {
    return inputs.stream()
        .map(input -> change.applyAsInt(input.port.shape().dim(input.port.freeAxis())))
        .toList();
  }

  private @Nullable String problem(List<Integer> lengths) {
    if (IntStream.range(0, inputs.size())
        .anyMatch(i -> lengths.get(i) == 0 && !inputs.get(i).isPacked())) {
      return "; expected a length of at least 1";
    }
    if (isMasked() && lengths.stream().distinct().count() > 1) {
      return "; expected one length in all";
    }
    String problem = trial(planned(lengths)).problem;
    return problem == null ? null : ", which the net does not take: " + problem;
  }

  private boolean isMasked() {
    return !isEmpty() && inputs.stream().allMatch(input -> input.port.lengths() == Lengths.MASKED);
  }

  private Growth growth() {
    Growth known = growth;
    if (known == null) {
      known = findGrowth();
      growth = known;
    }
    return known;
  }

  /**
   * A stride hides a small change of length, and a limit refuses a large one, so both are tried.
   */
  private Growth findGrowth() {
    List<Integer> sample = lengths(length -> length);
    Map<Edge, Shape> before = trial(sample).shapes;
    Map<Edge, Set<Integer>> axes = new HashMap<>();
    boolean pads = true;
    for (IntUnaryOperator change :
        List.<IntUnaryOperator>of(n -> n + 1, n -> 2 * n, n -> 16 * n, n -> (n + 1) / 2)) {
      List<Integer> other = lengths(change);
      for (Map.Entry<Edge, Shape> entry : trial(other).shapes.entrySet()) {
        Shape first = before.getOrDefault(entry.getKey(), entry.getValue());
        Shape second = entry.getValue();
        for (int axis = 0; axis < Math.max(first.rank(), second.rank()); axis++) {
          boolean sameRank = first.rank() == second.rank();
          if (!sameRank || first.dim(axis) != second.dim(axis)) {
            axes.computeIfAbsent(entry.getKey(), unused -> new LinkedHashSet<>()).add(axis);
            pads &=
                sameRank && first.dim(axis) == sample.get(0) && second.dim(axis) == other.get(0);
          }
        }
      }
    }
    return new Growth(axes, pads && measured().noneMatch(axes::containsKey));
  }

  /** Returns the blobs that a loss or an accuracy adds up. */
  private Stream<Edge> measured() {
    Graph graph = blueprint.graph();
    return Stream.concat(
            blueprint.goal().losses() ? graph.losses().stream() : Stream.empty(),
            blueprint.goal().metrics().stream())
        .flatMap(
            edge -> {
              Node node = graph.producer(edge);
              return node.isMeasure() ? node.inputs().stream() : Stream.of(edge);
            });
  }

  private Trial trial(List<Integer> lengths) {
    List<?> key = List.of(id, lengths);
    Trial trial = TRIALS.get(key);
    if (trial == null) {
      trial = plan(lengths);
      TRIALS.put(key, trial);
    }
    return trial;
  }

  private Trial plan(List<Integer> lengths) {
    try {
      Map<String, Shape> shapes = new HashMap<>();
      for (Edge edge : Inputs.edges(blueprint)) {
        shapes.put(edge.name(), blueprint.withRows(edge.name(), 1));
      }
      for (int i = 0; i < inputs.size(); i++) {
        Input input = inputs.get(i);
        int length = input.isPacked() ? Math.max(lengths.get(i), 1) : lengths.get(i);
        shapes.put(input.name, shape(input, 1, length));
        if (input.isPacked()) {
          shapes.put(Port.offsetsOf(input.name), Shape.of(2));
          shapes.put(Port.longestOf(input.name), Shape.of(length, 0));
        }
      }
      Map<Edge, Shape> all = blueprint.shapesAt(shapes);
      Map<Edge, Shape> watched = new HashMap<>();
      Stream.concat(blueprint.goal().outputs().stream(), measured())
          .filter(all::containsKey)
          .forEach(edge -> watched.put(edge, all.get(edge)));
      return new Trial(null, watched);
    } catch (IllegalArgumentException refusal) {
      return new Trial(String.valueOf(refusal.getMessage()), Map.of());
    }
  }
}
