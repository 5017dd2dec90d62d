package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.BadInputException;
import cortado.runtime.autograd.RowGradient;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Packing;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Rescaler;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.Report;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;

/** Writes the layers that a goal needs onto a tape, and then their gradients. */
final class Planner {
  /** Finds or lays out a layer's parameters. */
  interface Parameters {
    Parameter declare(Node node, int index, Shape shape, Initializer initializer, boolean learned);

    /** Returns where a learned parameter has its gradient in the flat one; nothing for rows. */
    default OptionalInt gradientAt(Parameter parameter) {
      return OptionalInt.of(parameter.offset());
    }
  }

  /**
   * All that a program depends on besides the graph.
   *
   * @param kept how many rows each Filter keeps, by the index of its node; all of them if absent
   */
  record Request(
      Goal goal, Map<String, Shape> inputs, Map<Integer, Integer> kept, BackendTraits target) {}

  final Graph graph;
  final Request request;
  final Set<Edge> needed;
  final Plan plan = new Plan();
  final Map<Edge, Rescaler> offers = new HashMap<>();
  final Map<Class<?>, Object> shared = new HashMap<>();
  final Map<String, Packing> packings = new HashMap<>();
  private final Tape tape = plan.tape;
  private final Set<String> sequences;
  private final Parameters parameters;
  private final Map<Edge, Value> values = new HashMap<>();
  private final Map<Integer, Value> parameterValues = new HashMap<>();
  private final Map<Value, Float> lossWeights = new LinkedHashMap<>();

  private Planner(Graph graph, Request request, Set<String> sequences, Parameters parameters) {
    this.graph = graph;
    this.request = request;
    this.sequences = sequences;
    this.parameters = parameters;
    needed = request.goal.edges(graph);
  }

  /** {@code sequences} names the inputs whose rows lie along axis 1. */
  static Plan plan(Graph graph, Request request, Set<String> sequences, Parameters parameters) {
    var planner = new Planner(graph, request, sequences, parameters);
    for (Node node : graph.nodes()) {
      if (node.outputs().stream().anyMatch(planner.needed::contains)) {
        try {
          planner.add(node);
        } catch (IllegalArgumentException e) {
          throw node.fault(String.valueOf(e.getMessage()));
        }
      }
    }
    if (request.goal.gradients() != Goal.Gradients.NONE) {
      planner.tape.backward(planner::seed);
      planner.parameterValues.forEach(
          (offset, value) -> {
            if (value.isOnlyLookedUp()) {
              planner.plan.lookedUp.add(offset);
            }
          });
    }
    return planner.plan;
  }

  Value value(Edge edge) {
    return requireNonNull(values.get(edge), edge.name());
  }

  /** Whether a single layer reads a blob, and the goal does not. */
  boolean hasOneUse(Edge edge) {
    return !request.goal.outputs().contains(edge)
        && !request.goal.metrics().contains(edge)
        && graph.producer(edge).lossWeight(edge.output()) == 0
        && graph.nodes().stream()
                .filter(node -> node.outputs().stream().anyMatch(needed::contains))
                .flatMap(node -> node.inputs().stream())
                .filter(edge::equals)
                .count()
            == 1;
  }

  /** Whether the gradient flows from a layer into one of its inputs. */
  boolean propagates(Node node, int input) {
    Layer.Propagation propagation = node.layer().propagation(input);
    return propagation == Layer.Propagation.IF_NEEDED || propagation == Layer.Propagation.ALWAYS;
  }

  Value parameter(Node node, int index, Shape shape, Initializer initializer, boolean learned) {
    Parameter parameter = parameters.declare(node, index, shape, initializer, learned);
    return parameterValues
        .computeIfAbsent(
            parameter.offset(),
            offset -> {
              Tensor weights = Tensor.of(plan.weights, offset, shape);
              return parameter.isLearned() && request.goal.gradients() != Goal.Gradients.NONE
                  ? learned(parameter, weights)
                  : tape.constant(weights);
            })
        .reshape(shape);
  }

  private Value learned(Parameter parameter, Tensor weights) {
    OptionalInt at = parameters.gradientAt(parameter);
    if (at.isPresent()) {
      return tape.leaf(weights, Tensor.of(plan.gradients, at.getAsInt(), weights.shape()));
    }
    return tape.table(
        weights,
        rows -> {
          var gradient =
              new RowGradient(
                  tape.tensor("looked-up indices", Shape.of(rows), DataType.INT32),
                  tape.tensor("row gradient", weights.shape().with(0, rows)));
          plan.rowGradients.put(parameter.offset(), gradient);
          return gradient;
        });
  }

  private void add(Node node) {
    if (node.isInput()) {
      tape.enter(node.name(), Backend.Engine.FASTEST);
      node.outputs().stream().filter(needed::contains).forEach(this::addInput);
      return;
    }
    TokenRules.requireJoinable(node, needed, plan.lineages);
    tape.enter(node.name(), node.layer().engine());
    var context = new NodeContext(this, node);
    node.layer().apply(context);
    context.finish();
  }

  private void addInput(Edge edge) {
    String name = edge.name();
    Value value = input(edge, graph.type(edge));
    if (graph.isPacked(edge)) {
      String offsets = Port.offsetsOf(name);
      packings.put(
          name,
          new Packing(
              tape.constant(fed(offsets, shapeOf(offsets), DataType.INT32)),
              shapeOf(Port.longestOf(name)).dim(0)));
      define(edge, value, Lineage.tokens(name));
    } else {
      int rowAxis = sequences.contains(name) ? 1 : 0;
      define(edge, value, value.rank() == 0 ? Lineage.CONSTANT : Lineage.input(rowAxis));
    }
  }

  /** Records an output, and whatever the goal wants of it. */
  void define(Edge edge, Value value, Lineage lineage) {
    Goal goal = request.goal;
    values.put(edge, value);
    plan.shapes.put(edge, value.shape());
    plan.lineages.put(edge, lineage);
    if (goal.outputs().contains(edge)) {
      plan.outputs.put(edge, value.in(Layout.ROW_MAJOR).tensor());
    }
    if (goal.metrics().contains(edge)) {
      plan.metrics.put(edge.name(), requireNonNull(reported(value).ratio()));
    }
    Node node = graph.producer(edge);
    float weight = node.lossWeight(edge.output());
    if (goal.losses() && weight != 0) {
      TokenRules.requireRows(edge, lineage);
      Value loss = reported(value);
      plan.losses.add(new Report.Term(node.name(), weight, requireNonNull(loss.ratio())));
      lossWeights.merge(loss, weight, Float::sum);
      if (!lineage.hasRows()) {
        // Each worker would count it once.
        plan.wholeBatchLayers.add(node);
      }
    }
  }

  /** An output that is not a mean already counts as the plain sum of its elements. */
  private Value reported(Value value) {
    return value.ratio() != null && value.count() == 1
        ? value
        : tape.mean(value.sum(), tape.constant(0));
  }

  private Shape shapeOf(String input) {
    Shape shape = request.inputs.get(input);
    if (shape == null) {
      throw new IllegalArgumentException(
          "nothing is fed to its top \""
              + input
              + "\"; the inputs given are "
              + request.inputs.keySet());
    }
    return shape;
  }

  private Value input(Edge edge, DataType type) {
    Tensor tensor = fed(edge.name(), shapeOf(edge.name()), type);
    if (request.goal.gradients() != Goal.Gradients.PARAMETERS_AND_INPUTS
        || type != DataType.FLOAT32
        || !isAskedForGradient(edge)) {
      return tape.constant(tensor);
    }
    Tensor gradient = tape.like("gradient", tensor);
    plan.inputGradients.put(edge.name(), gradient);
    return tape.leaf(tensor, gradient);
  }

  private boolean isAskedForGradient(Edge input) {
    return graph.nodes().stream()
        .anyMatch(
            node ->
                IntStream.range(0, node.inputs().size())
                    .anyMatch(
                        i ->
                            node.inputs().get(i).equals(input)
                                && node.layer().propagation(i) == Layer.Propagation.ALWAYS));
  }

  private Tensor fed(String name, Shape shape, DataType type) {
    Tensor tensor = Tensor.of(new Buffer(name, type), 0, shape);
    plan.inputs.put(name, tensor);
    return tensor;
  }

  private void seed() {
    lossWeights.forEach(
        (loss, weight) -> {
          if (loss.needsGradient()) {
            loss.addGradient(tape.constant(weight, loss.shape()));
          }
        });
    for (Edge edge : request.goal.seeded()) {
      Value output = value(edge);
      Shape given = request.inputs.get(Goal.seedOf(edge));
      boolean rowsAreKnown = request.kept.keySet().containsAll(plan.selectors.keySet());
      if (given != null && rowsAreKnown && given.count() != output.count()) {
        throw new BadInputException(
            Goal.seedOf(edge) + " has shape " + given + "; expected " + output.shape());
      }
      output.addGradient(tape.constant(fed(Goal.seedOf(edge), output.shape(), DataType.FLOAT32)));
    }
  }
}
