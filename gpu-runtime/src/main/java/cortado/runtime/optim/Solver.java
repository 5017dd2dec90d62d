package cortado.runtime.optim;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.RowGradient;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns gradients into new weights on their device, in Caffe's order: add up {@code iter_size}
 * batches, clip, divide by their number, add the weight decay, update.
 */
final class Solver {
  private final SolverSettings settings;
  private final Workspace workspace;
  private final StateLayout state;
  private final Tensor weights;
  private final Tensor total;
  private final StepValues values;
  private final List<Tensor> histories;
  private final List<TableSolver> tables;
  private final List<Kernel> accumulation;
  private final List<Kernel> measurement;
  private final List<Kernel> update;
  private final List<Kernel> averaging;
  private float[] announced = new float[0];

  Solver(
      SolverSettings settings,
      Blueprint blueprint,
      Workspace workspace,
      Tensor weights,
      Tensor gradients) {
    this.settings = settings.checked();
    this.workspace = workspace;
    this.weights = weights;
    state = blueprint.state();
    values = StepValues.in(workspace, settings);
    histories =
        IntStream.range(0, settings.histories())
            .mapToObj(i -> workspace.vector("solver history " + (i + 1), state.learnedSize()))
            .toList();
    boolean accumulates = settings.iterSize() > 1 && gradients.count() > 0;
    total = accumulates ? workspace.vector("gradient sum", gradients.count()) : gradients;
    accumulation =
        workspace.prepare(
            accumulates
                ? List.of(new Op.Binary(BinaryFunction.ADD, total, gradients, total))
                : List.of());
    measurement = workspace.prepare(settings.clips() ? squaredLength() : List.of());
    update = workspace.prepare(flatUpdate(blueprint));
    averaging = workspace.prepare(settings.averages() ? average() : List.of());
    tables =
        blueprint.gradient().tables().stream()
            .map(p -> new TableSolver(settings, workspace, values, p, span(p, p.shape().count())))
            .toList();
  }

  /** Returns the kernels that take in the flat gradient of one batch. */
  List<Kernel> accumulation() {
    return accumulation;
  }

  List<Tensor> histories() {
    return histories;
  }

  /** Returns the flat gradient that the next update will use. */
  Tensor total() {
    return total;
  }

  /**
   * Prepares a step, counted from 0, from the gradients of that many batches, and returns its
   * kernels.
   *
   * @param rows where the tables' gradients over all those batches will be
   */
  List<Kernel> update(long step, int batches, List<RowGradient> rows) {
    double rate = settings.rate(step);
    double correction =
        Math.sqrt(1 - Math.pow(settings.number("momentum2"), step + 1.0))
            / (1 - Math.pow(settings.number("momentum"), step + 1.0));
    float[] fed = {
      (float) batches,
      settings.averages() ? (float) settings.averagingShare(step) : 0,
      (float) (settings.type().equals("adam") ? rate * correction : rate),
      (float) rate
    };
    if (!Arrays.equals(fed, announced)) {
      workspace.write(fed, values.fed());
      announced = fed;
    }
    List<Kernel> kernels = new ArrayList<>(measurement);
    for (int i = 0; i < tables.size(); i++) {
      kernels.addAll(tables.get(i).measurement(rows.get(i)));
    }
    kernels.addAll(update);
    for (int i = 0; i < tables.size(); i++) {
      kernels.addAll(tables.get(i).update(rows.get(i)));
    }
    kernels.addAll(averaging);
    return kernels;
  }

  /** {@code average += share (weights - average)}. */
  private List<Op> average() {
    List<Op> ops = new ArrayList<>();
    for (StateLayout.Range range : state.ranges()) {
      int count = Math.min(range.count(), state.learnedSize() - range.packedAt());
      if (count > 0) {
        Tensor average = histories.get(histories.size() - 1).slice(0, range.packedAt(), count);
        Tensor gap = workspace.vector(Updates.SCRATCH, state.learnedSize()).slice(0, 0, count);
        ops.add(
            new Op.Binary(
                BinaryFunction.SUBTRACT, weights.slice(0, range.weightsAt(), count), average, gap));
        ops.add(
            new Op.Binary(
                BinaryFunction.MULTIPLY, gap, values.averagingShare().broadcast(gap.shape()), gap));
        ops.add(new Op.Binary(BinaryFunction.ADD, average, gap, average));
      }
    }
    return ops;
  }

  private List<Op> squaredLength() {
    return total.count() == 0
        ? List.of(new Op.Fill(0, values.clip()))
        : Clipping.squaredLength(total, workspace, values.clip());
  }

  private List<Op> flatUpdate(Blueprint blueprint) {
    List<Op> ops = new ArrayList<>();
    if (settings.clips()) {
      ops.addAll(Clipping.toFactor(values.clip(), settings.number("clip_gradients")));
    }
    if (total.count() == 0) {
      return ops;
    }
    ops.addAll(values.scaling(total, total));
    GradientLayout layout = blueprint.gradient();
    for (Run run : runs(layout, settings.isLazy() ? blueprint.embeddings() : Map.of())) {
      int at = layout.placeOf(run.first);
      int count = run.end - run.first.offset();
      var updates =
          new Updates(
              settings,
              span(run.first, count),
              total.slice(0, at, count),
              name -> workspace.vector(name, total.count()).slice(0, at, count));
      Shape table = run.table;
      ops.addAll(
          table == null
              ? updates.everywhere(run.first, values)
              : List.of(updates.lazily(run.first, values, table.dim(1), null)));
    }
    if (settings.iterSize() > 1) {
      ops.add(new Op.Fill(0, total));
    }
    return ops;
  }

  /** Returns so many weights from the start of a parameter on. */
  private Span span(Parameter first, int count) {
    int at = state.placeOf(first.offset());
    return new Span(
        weights.slice(0, first.offset(), count),
        histories.stream().map(history -> history.slice(0, at, count)).toList());
  }

  /** Joins neighbours with equal factors, so that most nets need a single kernel. */
  private static List<Run> runs(GradientLayout layout, Map<Integer, Shape> lazy) {
    List<Run> runs = new ArrayList<>();
    for (Parameter p : layout.flat()) {
      Run last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
      Shape rows = lazy.get(p.offset());
      boolean joins =
          last != null
              && last.table == null
              && rows == null
              && layout.placeOf(p) - layout.placeOf(last.first) == p.offset() - last.first.offset()
              && last.first.rateFactor() == p.rateFactor()
              && last.first.decayFactor() == p.decayFactor();
      runs.add(new Run(joins ? runs.remove(runs.size() - 1).first : p, p.end(), rows));
    }
    return runs;
  }

  /** {@code table} is the shape of a run that is updated by rows. */
  private record Run(Parameter first, int end, @Nullable Shape table) {}
}
