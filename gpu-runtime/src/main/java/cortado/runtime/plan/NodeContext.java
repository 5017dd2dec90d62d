package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Packing;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.RandomSource;
import cortado.runtime.graph.Rescaler;
import cortado.runtime.graph.Route;
import cortado.runtime.layout.Report;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One layer's view of the planner. */
final class NodeContext implements LayerContext {
  private final Planner planner;
  private final Node node;
  private final Map<Integer, Value> outputs = new TreeMap<>();
  private final BitSet combined = new BitSet();
  private final Map<Integer, Route> routes = new HashMap<>();
  private final Set<Integer> readForShape = new HashSet<>();
  private int parameters;
  private int draws;
  private boolean usesBatchStatistics;
  private boolean poolsTokens;
  private @Nullable Tensor selection;

  NodeContext(Planner planner, Node node) {
    this.planner = planner;
    this.node = node;
  }

  @Override
  public boolean training() {
    return planner.graph.phase() == Phase.TRAIN;
  }

  @Override
  public Tape tape() {
    return planner.plan.tape;
  }

  @Override
  public Layout imageLayout() {
    return planner.request.target().images();
  }

  @Override
  public Layout filterLayout() {
    return planner.request.target().filters();
  }

  @Override
  public int inputs() {
    return node.inputs().size();
  }

  @Override
  public Value input(int index) {
    Value value = planner.value(node.inputs().get(index));
    return planner.propagates(node, index) ? value : value.detached();
  }

  @Override
  public boolean wants(int output) {
    return output < node.outputs().size() && planner.needed.contains(node.outputs().get(output));
  }

  @Override
  public void output(int index, Value value) {
    if (wants(index)) {
      outputs.put(index, value);
    }
  }

  @Override
  public void offer(Rescaler rescaler) {
    Function<Supplier<Optional<Value>>, Optional<Value>> asOwner = tape().asCurrentLayer();
    planner.offers.put(
        node.outputs().get(0), (scale, shift) -> asOwner.apply(() -> rescaler.apply(scale, shift)));
  }

  @Override
  public Optional<Value> rescaled(Value scale, Value shift) {
    Edge input = node.inputs().get(0);
    return Optional.ofNullable(planner.offers.get(input))
        .filter(offer -> planner.propagates(node, 0) && planner.hasOneUse(input))
        .flatMap(offer -> offer.apply(scale, shift));
  }

  @Override
  public Value parameter(Shape shape, Initializer initializer) {
    return planner.parameter(node, parameters++, shape, initializer, true);
  }

  @Override
  public Value statistic(Shape shape) {
    return planner.parameter(node, parameters++, shape, new Initializer.Constant(0), false);
  }

  @Override
  public Value literal(Blob blob) {
    return tape().literal(blob.values(), blob.shape());
  }

  @Override
  public Value random(Tensor model) {
    Tensor y = tape().like("random", model);
    RandomSource source = randomSource();
    tape().emit(new Op.Random(source.key(), source.salt(), y));
    return tape().constant(y);
  }

  /**
   * The draw depends on the layer's name and not on its place, so adding another layer does not
   * change it.
   */
  @Override
  public RandomSource randomSource() {
    int earlierNamesakes =
        (int)
            planner.graph.nodes().subList(0, node.index()).stream()
                .filter(other -> other.name().equals(node.name()))
                .count();
    planner.plan.drawsRandomly = true;
    return new RandomSource(planner.plan.key, Objects.hash(node.name(), earlierNamesakes, draws++));
  }

  @Override
  public Tensor fault(String what, int least, int limit) {
    Tensor flag = tape().reserve(Shape.SCALAR);
    tape().emit(new Op.Fill(0, flag));
    planner.plan.faults.add(new Report.Fault(flag.offset(), node.name(), what, least, limit));
    return flag;
  }

  @Override
  public Value selectRows(int selector) {
    Value x = input(selector);
    require(x.count() <= 1 << 24, "the selector has " + x.count() + " rows; the limit is 2^24");
    planner.plan.selectors.put(node.index(), node.inputs().get(selector));
    Value indices =
        Matrices.nonZero(x, planner.request.kept().getOrDefault(node.index(), x.count()));
    selection = indices.tensor();
    return indices;
  }

  @Override
  public void combines(int from, int to) {
    combined.set(from, Math.max(from, to));
  }

  @Override
  public void route(int input, Route route) {
    routes.put(input, route);
  }

  @Override
  public void readsOnlyShape(int input) {
    readForShape.add(input);
    route(input, Route.NOWHERE);
  }

  @Override
  public boolean holdsSequences(int input) {
    return lineageOf(input).rowAxis() == 1;
  }

  @Override
  public Optional<Packing> packing(int input) {
    return Optional.ofNullable(lineageOf(input).tokensOf()).map(planner.packings::get);
  }

  @Override
  public void poolsTokens() {
    poolsTokens = true;
  }

  @Override
  public void usesBatchStatistics() {
    usesBatchStatistics = true;
  }

  @Override
  public <T> T shared(Class<T> type, Supplier<T> first) {
    return type.cast(planner.shared.computeIfAbsent(type, unused -> first.get()));
  }

  /** Hands the outputs to the planner. */
  void finish() {
    require(
        node.layer().parameters().size() <= parameters,
        "it has "
            + node.layer().parameters().size()
            + " param entries; expected at most one for each of its "
            + parameters
            + " parameters");
    boolean readsMean =
        node.inputs().stream()
            .anyMatch(edge -> planner.needed.contains(edge) && planner.value(edge).ratio() != null);
    if (readsMean) {
      planner.plan.wholeBatchLayers.add(node);
    }
    planner.plan.routes.put(
        node.index(), IntStream.range(0, inputs()).mapToObj(this::routeOf).toList());
    outputs.forEach(
        (index, value) -> planner.define(node.outputs().get(index), value, lineage(index, value)));
  }

  private Lineage lineage(int output, Value value) {
    List<Integer> sources =
        IntStream.range(0, inputs())
            .filter(input -> node.layer().needs(output, input) && bringsRows(input))
            .boxed()
            .toList();
    if (sources.isEmpty()) {
      return Lineage.CONSTANT;
    }
    Lineage lineage =
        sources.stream().map(this::lineageOf).reduce((a, b) -> a.and(b, node.name())).orElseThrow();
    OptionalInt axis =
        RowAxes.first(
            lineageOf(sources.get(0)).rowAxis(),
            to -> sources.stream().allMatch(i -> routeOf(i).leads(lineageOf(i).rowAxis(), to)));
    if (lineage.tokensOf() != null) {
      TokenRules.requireEachAlone(
          lineage.tokensOf(), axis.orElse(1) == 0 && selection == null, usesBatchStatistics);
      return poolsTokens ? lineage.pooled() : lineage;
    }
    if (axis.isEmpty()) {
      planner.plan.wholeBatchLayers.add(node);
    }
    lineage = lineage.along(axis.orElse(0));
    if (axis.isEmpty() || usesBatchStatistics || value.ratio() != null) {
      return lineage.mixed(node.name());
    }
    return selection == null ? lineage : lineage.selected(selection);
  }

  private boolean bringsRows(int input) {
    Lineage lineage = lineageOf(input);
    return lineage.hasRows() && (!readForShape.contains(input) || combined.get(lineage.rowAxis()));
  }

  private Route routeOf(int input) {
    return routes.getOrDefault(input, (from, to) -> from == to && !combined.get(from));
  }

  private Lineage lineageOf(int input) {
    return requireNonNull(planner.plan.lineages.get(node.inputs().get(input)));
  }
}
