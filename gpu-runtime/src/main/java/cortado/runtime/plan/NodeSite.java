package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.graph.Matrices;
import cortado.runtime.graph.Tape;
import cortado.runtime.graph.Value;
import cortado.runtime.layers.Fillers;
import cortado.runtime.layers.Site;
import cortado.runtime.spec.schema.Caffe.FillerParameter;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import cortado.runtime.spec.schema.Caffe.Phase;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One layer's view of the planner. */
final class NodeSite implements Site {
  private final Planner planner;
  private final Node node;
  private final Map<Integer, Value> tops = new TreeMap<>();
  private int parameters;
  private int draws;
  private boolean combinesRows;
  private boolean usesBatchStatistics;
  private @Nullable Tensor selection;

  NodeSite(Planner planner, Node node) {
    this.planner = planner;
    this.node = node;
  }

  @Override
  public LayerParameter options() {
    return node.options();
  }

  @Override
  public boolean training() {
    return (options().hasPhase() ? options().getPhase() : planner.wiring.phase()) == Phase.TRAIN;
  }

  @Override
  public Tape tape() {
    return planner.plan.tape;
  }

  @Override
  public Layout imageLayout() {
    return planner.request.imageLayout();
  }

  @Override
  public int bottoms() {
    return node.bottoms().size();
  }

  @Override
  public Value bottom(int index) {
    Value value = planner.value(node.bottoms().get(index));
    return planner.propagates(node, index) ? value : value.detached();
  }

  @Override
  public boolean wants(int top) {
    return top < node.tops().size() && planner.needed.contains(node.tops().get(top));
  }

  @Override
  public void top(int index, Value value) {
    if (wants(index)) {
      tops.put(index, value);
    }
  }

  @Override
  public Value parameter(Shape shape, FillerParameter filler) {
    return planner.parameter(node, parameters++, shape, filler, true);
  }

  @Override
  public Value statistic(Shape shape) {
    return planner.parameter(node, parameters++, shape, Fillers.constant(0), false);
  }

  /** The draw follows the layer's name and top, so that adding another layer does not change it. */
  @Override
  public Value random(Tensor model) {
    Tensor y = tape().like("random", model);
    int earlierTwins =
        (int)
            planner.wiring.nodes().subList(0, node.index()).stream()
                .filter(other -> other.name().equals(node.name()))
                .count();
    tape()
        .emit(new Op.Random(planner.plan.key, Objects.hash(node.name(), earlierTwins, draws++), y));
    planner.plan.drawsRandomly = true;
    return tape().constant(y);
  }

  @Override
  public Tensor indexFault(String what, int limit) {
    Tensor flag = Tensor.of(tape().report(), tape().report().size(), Shape.SCALAR);
    tape().emit(new Op.Fill(0, flag));
    planner.plan.faults.add(new Report.Fault(flag.offset(), node.name(), what, limit));
    return flag;
  }

  @Override
  public Value selectRows(int selector) {
    Value x = bottom(selector);
    require(x.count() <= 1 << 24, "the selector has " + x.count() + " rows; the limit is 2^24");
    planner.plan.selectors.put(node.index(), node.bottoms().get(selector));
    Value indices =
        Matrices.nonZero(x, planner.request.kept().getOrDefault(node.index(), x.count()));
    selection = indices.tensor();
    return indices;
  }

  @Override
  public void combines(int from, int to) {
    combinesRows |= from == 0 && to > 0;
  }

  @Override
  public void usesBatchStatistics() {
    usesBatchStatistics = true;
  }

  /** Hands the tops to the planner. */
  void finish() {
    require(
        options().getParamCount() <= parameters,
        "it has "
            + options().getParamCount()
            + " param entries; expected at most one for each of its "
            + parameters
            + " parameters");
    boolean readsMean =
        node.bottoms().stream()
            .anyMatch(edge -> planner.needed.contains(edge) && planner.value(edge).ratio() != null);
    if (combinesRows || readsMean) {
      planner.plan.wholeBatchLayers.add(node);
    }
    tops.forEach(
        (index, value) -> planner.define(node.tops().get(index), value, lineage(index, value)));
  }

  private Lineage lineage(int top, Value value) {
    Lineage lineage =
        IntStream.range(0, bottoms())
            .filter(bottom -> node.layer().needs(top, bottom, bottoms()))
            .mapToObj(
                bottom -> requireNonNull(planner.plan.lineages.get(node.bottoms().get(bottom))))
            .reduce((a, b) -> a.and(b, node.name()))
            .orElse(Lineage.INPUT);
    if (combinesRows || usesBatchStatistics || value.ratio() != null) {
      return lineage.mixed(node.name());
    }
    return selection == null ? lineage : lineage.selected(selection);
  }
}
