package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Layout;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.layout.Report;
import cortado.runtime.layout.StateLayout;
import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A net that is known to work for a goal, with the layout of its parameters and its report. Making
 * one plans a program without any device, so the driver finds every mistake before a task starts.
 */
public final class Blueprint implements Serializable {
  private static final long serialVersionUID = 1;

  public static final List<String> PRECISIONS =
      Stream.of(Precision.values()).map(p -> p.name().toLowerCase(Locale.ROOT)).toList();

  private final Graph graph;
  private final Goal goal;
  private final Precision precision;
  private final Map<String, Shape> inputs = new LinkedHashMap<>();
  private final Map<String, Shape> fed;
  private final Map<Edge, Shape> shapes;
  private final Map<Edge, String> tokens = new HashMap<>();
  private final Set<String> sequences;
  private final Map<Edge, Integer> rowAxes = new HashMap<>();
  private final Map<Edge, String> outputProblems = new LinkedHashMap<>();
  private final Map<Integer, Edge> selectors;
  private final @Nullable Node comparingLayer;
  private final List<Node> wholeBatchLayers;
  private final ParameterTable parameters;
  private final Set<Integer> lookedUp;
  private final GradientLayout gradient;
  private final StateLayout state;
  private final Set<Integer> layersWithParameters = new HashSet<>();
  private final Report report;
  private final boolean takesOneRow;

  /** Plans for the input shapes that the file declares. */
  public Blueprint(Graph graph, Goal goal) {
    this(graph, goal, declaredShapes(graph, goal));
  }

  /** Plans for the given input shapes, which fix the shapes of the parameters. */
  public Blueprint(Graph graph, Goal goal, Map<String, Shape> inputShapes) {
    this(graph, goal, inputShapes, Precision.FP32);
  }

  private Blueprint(Graph graph, Goal goal, Map<String, Shape> inputShapes, Precision precision) {
    this.precision = precision;
    this.graph = graph;
    this.goal = goal;
    sequences = RowAxes.sequences(graph, inputShapes);
    fed = withPacking(graph, inputShapes);
    var builder = new ParameterTableBuilder(graph);
    Plan plan =
        Planner.plan(
            graph,
            request(BackendTraits.PLAIN),
            sequences,
            (node, index, shape, initializer, learned) -> {
              layersWithParameters.add(node.index());
              return builder.declare(node, index, shape, initializer, learned);
            });
    plan.inputs.forEach((name, tensor) -> inputs.put(name, tensor.shape()));
    graph.inputs().stream()
        .filter(graph::isPacked)
        .forEach(input -> inputs.remove(Port.offsetsOf(input.name())));
    boolean oneRow =
        inputs.keySet().stream().allMatch(name -> withRows(name, 1).equals(inputs.get(name)));
    boolean literalBatch = false;
    for (Edge output : goal.outputs()) {
      Lineage lineage = requireNonNull(plan.lineages.get(output));
      if (!lineage.hasRows()) {
        outputProblems.put(output, "belongs to no row of a batch");
      } else if (oneRow
          && graph.nodes().stream()
              .anyMatch(
                  node -> node.role() == Role.RESHAPE && node.name().equals(lineage.mixedBy()))) {
        literalBatch = true;
      } else if (lineage.mixedBy() != null) {
        outputProblems.put(
            output, "mixes the rows of a batch at layer \"" + lineage.mixedBy() + "\"");
      }
    }
    takesOneRow = literalBatch;
    plan.lineages.forEach((edge, lineage) -> rowAxes.put(edge, Math.max(lineage.rowAxis(), 0)));
    plan.lineages.forEach(
        (edge, lineage) ->
            Optional.ofNullable(lineage.tokensOf()).ifPresent(input -> tokens.put(edge, input)));
    shapes = plan.shapes;
    selectors = plan.selectors;
    comparingLayer =
        graph.nodes().stream()
            .filter(
                node -> node.layer().comparesRows() && shapes.containsKey(node.outputs().get(0)))
            .findFirst()
            .orElse(null);
    int cut = comparingLayer == null ? graph.nodes().size() : comparingLayer.index();
    wholeBatchLayers = plan.wholeBatchLayers.stream().filter(node -> node.index() < cut).toList();
    parameters = builder.table();
    report = plan.report();
    lookedUp = plan.lookedUp;
    gradient = new GradientLayout(parameters, lookedUp);
    state = new StateLayout(parameters, report.moments());
  }

  /**
   * Returns this blueprint with another precision, which is one of {@link #PRECISIONS}. Since int8
   * is only for scoring, it stands for fp32 in training.
   */
  public Blueprint withPrecision(String name) {
    if (!PRECISIONS.contains(name)) {
      throw new BadInputException("precision is \"" + name + "\"; expected one of " + PRECISIONS);
    }
    Precision chosen = Precision.valueOf(name.toUpperCase(Locale.ROOT));
    if (chosen == Precision.INT8 && goal.gradients() != Goal.Gradients.NONE) {
      chosen = Precision.FP32;
    }
    return chosen == precision ? this : new Blueprint(graph, goal, fed, chosen);
  }

  public Precision precision() {
    return precision;
  }

  /** Returns the declared shape of each input that the goal needs. */
  public static Map<String, Shape> declaredShapes(Graph graph, Goal goal) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    graph.inputs().stream()
        .filter(goal.edges(graph)::contains)
        .forEach(input -> shapes.put(input.name(), graph.declaredShape(input)));
    return shapes;
  }

  /** Adds what is fed beside each packed input, where that is absent, for one token in each row. */
  static Map<String, Shape> withPacking(Graph graph, Map<String, Shape> shapes) {
    Map<String, Shape> all = new LinkedHashMap<>(shapes);
    for (Edge input : graph.inputs()) {
      Shape shape = shapes.get(input.name());
      if (shape != null && graph.isPacked(input)) {
        all.putIfAbsent(Port.offsetsOf(input.name()), Shape.of(shape.dim(0) + 1));
        all.putIfAbsent(Port.longestOf(input.name()), Shape.of(1, 0));
      }
    }
    return all;
  }

  /** Returns the packed input whose tokens a blob has along axis 0, if it has tokens for rows. */
  public Optional<String> sequencesOf(Edge edge) {
    return Optional.ofNullable(tokens.get(edge));
  }

  /** Returns the axis along which an input's rows lie: 1 for T x N sequences, and otherwise 0. */
  public int rowAxis(String input) {
    return sequences.contains(input) ? 1 : 0;
  }

  /**
   * Returns the axis, 0 or 1, along which a computed blob's rows lie. It means nothing for a blob
   * that {@link #requireRowByRowOutputs} would refuse.
   */
  public int rowAxis(Edge output) {
    return requireNonNull(rowAxes.get(output), output.name());
  }

  /** Returns how many rows an input was planned with. One without axes counts as one row. */
  public int rows(String input) {
    Shape shape = requireNonNull(inputs.get(input), input);
    Shape offsets = fed.get(Port.offsetsOf(input));
    if (offsets != null && !inputs.containsKey(Port.offsetsOf(input))) {
      return offsets.count() - 1;
    }
    return shape.rank() == 0 ? 1 : shape.dim(rowAxis(input));
  }

  /** Returns an input's shape for another number of rows; a packed one has a token in each. */
  public Shape withRows(String input, int rows) {
    Shape shape = requireNonNull(inputs.get(input), input);
    try {
      return shape.rank() == 0 ? shape : shape.with(rowAxis(input), rows);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(
          "input \"" + input + "\" with " + rows + " rows: " + e.getMessage(), e);
    }
  }

  public Graph graph() {
    return graph;
  }

  public Goal goal() {
    return goal;
  }

  /**
   * Returns the inputs that the goal needs, with the shapes that were planned for. What is fed
   * beside a packed input is not among them.
   */
  public Map<String, Shape> inputs() {
    return Collections.unmodifiableMap(inputs);
  }

  public Shape shape(Edge edge) {
    return requireNonNull(shapes.get(edge), edge.name());
  }

  /** Returns each blob's shape for other inputs, or throws if the net does not take them. */
  public Map<Edge, Shape> shapesAt(Map<String, Shape> inputShapes) {
    return plan(request(inputShapes)).shapes;
  }

  public ParameterTable parameters() {
    return parameters;
  }

  /** Returns one layer's own parameters. */
  public List<Parameter> parameters(Node node) {
    return layersWithParameters.contains(node.index())
        ? requireNonNull(parameters.layers().get(node.name()))
        : List.of();
  }

  public GradientLayout gradient() {
    return gradient;
  }

  public StateLayout state() {
    return state;
  }

  /** Returns the shape of each embedding layer's or lookup's table, by its offset. */
  public Map<Integer, Shape> embeddings() {
    return Stream.concat(
            graph.nodes().stream()
                .filter(node -> node.role() == Role.EMBEDDING)
                .flatMap(node -> parameters(node).stream().limit(1)),
            parameters.distinct().stream().filter(p -> lookedUp.contains(p.offset())))
        .collect(Collectors.toMap(Parameter::offset, Parameter::shape, (first, later) -> first));
  }

  public Report report() {
    return report;
  }

  /** Refuses a net in which a row's outputs depend on the other rows of its batch. */
  public void requireRowByRowOutputs() {
    outputProblems.forEach(
        (output, problem) -> {
          throw new BadInputException(
              "%s: output \"%s\" %s; expected each row's result to depend on that row alone"
                  .formatted(graph.source(), output.name(), problem));
        });
  }

  /**
   * Whether a Reshape spells out the declared batch of one row, so that each output is that row's,
   * whole.
   */
  public boolean takesOneRow() {
    return takesOneRow;
  }

  /** Refuses, before any task meets a short batch, a net that fits only some numbers of rows. */
  public void requireAnyBatchSize() {
    for (int rows = 1; rows <= 2 && !takesOneRow; rows++) {
      Map<String, Shape> resized = new HashMap<>();
      for (String input : inputs.keySet()) {
        resized.put(input, withRows(input, rows));
      }
      shapesAt(resized);
    }
  }

  /** Returns the layer, if any, from which on the rows of all parts and workers have to meet. */
  public Optional<Node> comparingLayer() {
    return Optional.ofNullable(comparingLayer);
  }

  /** Refuses a net whose gradient is not the sum of the gradients of the parts of a batch. */
  public void requireSplittableBatch() {
    if (!wholeBatchLayers.isEmpty()) {
      throw wholeBatchLayers
          .get(0)
          .fault(
              "it needs the whole batch at once, so the net trains on one worker only; expected"
                  + " numWorkers 1");
    }
  }

  /** Likewise for a batch that is split by the lengths of its rows. */
  public void requireSplittableByLength() {
    if (!wholeBatchLayers.isEmpty()) {
      throw wholeBatchLayers
          .get(0)
          .fault(
              "it needs the whole batch at once, but rows of different lengths are computed apart;"
                  + " expected inputShapes to fix one length");
    }
  }

  /** Returns what each layer and the whole program cost, at the shapes that were planned for. */
  public Costs costs(Layout imageLayout) {
    var target = BackendTraits.inFloats(imageLayout, goal.gradients() == Goal.Gradients.NONE);
    return Costs.of(PlanCompiler.optimised(this, request(target)));
  }

  /** Returns {@link Costs#activationBytes} for other inputs. */
  public long activationBytes(Map<String, Shape> inputShapes) {
    return Costs.of(PlanCompiler.optimised(this, request(inputShapes))).activationBytes();
  }

  /** Returns the selector of each Filter, by the index of its node, in the order of the layers. */
  public Map<Integer, Edge> selectors() {
    return selectors;
  }

  /** Plans again for other inputs or another backend, with the parameters where they are. */
  Plan plan(Planner.Request request) {
    return Planner.plan(
        graph, request, sequences, new KnownParameters(parameters, gradient, request.inputs()));
  }

  /** Returns the request for the shapes that were planned for. */
  Planner.Request request(BackendTraits target) {
    return new Planner.Request(goal, fed, Map.of(), target);
  }

  private Planner.Request request(Map<String, Shape> inputShapes) {
    return new Planner.Request(
        goal, withPacking(graph, inputShapes), Map.of(), BackendTraits.PLAIN);
  }
}
