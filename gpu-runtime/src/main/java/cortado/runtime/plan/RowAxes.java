package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.Route;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Finds the inputs whose rows lie along axis 1. A recurrent layer fixes the row axis of its inputs
 * and outputs, and from there it spreads, both ways, through every layer that leaves rows alone.
 */
final class RowAxes {
  private final Graph graph;
  private final Plan plan;
  private final Map<Edge, Integer> axes = new HashMap<>();

  private RowAxes(Graph graph, Plan plan) {
    this.graph = graph;
    this.plan = plan;
  }

  /**
   * Returns the names of those inputs. The whole net is surveyed, so they are the same for any
   * goal: at the given shapes if every input has one, and otherwise at the declared ones.
   */
  static Set<String> sequences(Graph graph, Map<String, Shape> given) {
    if (graph.nodes().stream().noneMatch(RowAxes::isRecurrent)) {
      return Set.of();
    }
    Goal all =
        Goal.inference(graph.nodes().stream().flatMap(node -> node.outputs().stream()).toList());
    Map<String, Shape> shapes =
        graph.inputs().stream().allMatch(input -> given.containsKey(input.name()))
            ? given
            : Blueprint.declaredShapes(graph, all);
    var request =
        new Planner.Request(
            all, Blueprint.withPacking(graph, shapes), Map.of(), BackendTraits.PLAIN);
    return new RowAxes(
            graph,
            Planner.plan(graph, request, Set.of(), new ParameterTableBuilder(graph)::declare))
        .sequences();
  }

  private Set<String> sequences() {
    int known;
    do {
      known = axes.size();
      graph.nodes().stream()
          .filter(node -> plan.routes.containsKey(node.index()))
          .forEach(this::spread);
    } while (axes.size() > known);
    return graph.inputs().stream()
        .filter(input -> axes.containsKey(input) ? axes.get(input) == 1 : labelsEachStep(input))
        .map(Edge::name)
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Returns a row axis that passes a test, trying the preferred one first. */
  static OptionalInt first(int preferred, IntPredicate test) {
    return IntStream.of(preferred, 1 - preferred).filter(test).findFirst();
  }

  private void spread(Node node) {
    List<Route> routes = requireNonNull(plan.routes.get(node.index()));
    OptionalInt found = isRecurrent(node) ? OptionalInt.of(1) : outputAxis(node, routes);
    if (found.isEmpty()) {
      return;
    }
    int to = found.getAsInt();
    node.outputs().forEach(output -> record(output, to));
    for (int i = 0; i < routes.size(); i++) {
      Route route = routes.get(i);
      Edge input = node.inputs().get(i);
      first(to, from -> route.leads(from, to)).ifPresent(from -> record(input, from));
    }
  }

  /** Returns the row axis of a layer's outputs, if one of them or of its inputs has told it. */
  private OptionalInt outputAxis(Node node, List<Route> routes) {
    IntStream fromOutputs = node.outputs().stream().filter(axes::containsKey).mapToInt(axes::get);
    IntStream fromInputs =
        IntStream.range(0, routes.size())
            .flatMap(
                i -> {
                  Integer from = axes.get(node.inputs().get(i));
                  return from == null
                      ? IntStream.empty()
                      : first(from, to -> routes.get(i).leads(from, to)).stream();
                });
    return IntStream.concat(fromOutputs, fromInputs).findFirst();
  }

  private void record(Edge edge, int axis) {
    if (axis < shape(edge).rank() && requireNonNull(plan.lineages.get(edge)).hasRows()) {
      axes.putIfAbsent(edge, axis);
    }
  }

  /** Where a net merges T and N before its loss, the labels are known by being T x N themselves. */
  private boolean labelsEachStep(Edge input) {
    List<Edge> labels =
        graph.nodes().stream().filter(Node::isMeasure).map(node -> node.inputs().get(1)).toList();
    return shape(input).rank() >= 2
        && graph.ancestry(labels).contains(input)
        && graph.nodes().stream()
            .filter(RowAxes::isRecurrent)
            .anyMatch(node -> shape(node.inputs().get(1)).equals(shape(input).axes(0, 2)));
  }

  private Shape shape(Edge edge) {
    return requireNonNull(plan.shapes.get(edge));
  }

  private static boolean isRecurrent(Node node) {
    return node.role() == Role.TIME_MAJOR;
  }
}
