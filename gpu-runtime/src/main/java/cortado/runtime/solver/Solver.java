package cortado.runtime.solver;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.runtime.plan.Parameter;
import cortado.runtime.plan.ParameterTable;
import cortado.runtime.plan.Transfers;
import cortado.runtime.spec.schema.Caffe.SolverParameter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Applies one solver's update to the flat weights, on their device. */
public final class Solver implements AutoCloseable {
  private final Resources resources = new Resources();
  private final SolverSettings settings;
  private final Backend backend;
  private final Tensor rate;
  private final List<Kernel> updates = new ArrayList<>();

  public Solver(
      SolverSettings settings,
      ParameterTable table,
      Device device,
      Backend backend,
      Tensor weights,
      Tensor gradients) {
    this.settings = settings;
    this.backend = backend;
    rate =
        resources.orClose(
            () -> {
              Tensor cell = Transfers.allocate(device, resources, "learning rate", 1);
              List<Tensor> histories =
                  IntStream.range(0, isAdam() ? 2 : 1)
                      .mapToObj(
                          i ->
                              Transfers.zeros(
                                  device, backend, resources, "solver history", table.size()))
                      .toList();
              for (Run run : runs(table)) {
                Op op =
                    update(
                        run,
                        cell,
                        run.of(gradients),
                        run.of(weights),
                        histories.stream().map(run::of).toList());
                updates.add(resources.add(backend.prepare(op, Backend.Engine.FASTEST)));
              }
              return cell;
            });
  }

  /** Takes a step from the current gradients. Steps count from 0. */
  public void update(long step) {
    SolverParameter p = settings.options();
    double correction =
        isAdam()
            ? Math.sqrt(1 - Math.pow(p.getMomentum2(), step + 1.0))
                / (1 - Math.pow(p.getMomentum(), step + 1.0))
            : 1;
    Transfers.write(backend, new float[] {(float) (p.getBaseLr() * correction)}, rate);
    updates.forEach(Kernel::run);
  }

  private Op update(Run run, Tensor cell, Tensor gradient, Tensor weights, List<Tensor> history) {
    SolverParameter p = settings.options();
    var descent = new Op.Descent(run.rateFactor, run.decayFactor * p.getWeightDecay());
    return isAdam()
        ? new Op.Adam(
            descent,
            p.getMomentum(),
            p.getMomentum2(),
            p.getDelta(),
            cell,
            gradient,
            weights,
            history.get(0),
            history.get(1))
        : new Op.Sgd(descent, p.getMomentum(), cell, gradient, weights, history.get(0));
  }

  private boolean isAdam() {
    return settings.type().equals("adam");
  }

  /** Joins neighbours with equal factors, so that most nets need a single kernel. */
  private static List<Run> runs(ParameterTable table) {
    List<Run> runs = new ArrayList<>();
    for (Parameter p : table.distinct()) {
      Run last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
      if (last != null
          && last.rateFactor == p.rateFactor()
          && last.decayFactor == p.decayFactor()) {
        runs.set(runs.size() - 1, new Run(last.from, p.end(), last.rateFactor, last.decayFactor));
      } else {
        runs.add(new Run(p.offset(), p.end(), p.rateFactor(), p.decayFactor()));
      }
    }
    return runs.stream().filter(run -> run.rateFactor != 0).toList();
  }

  @Override
  public void close() {
    resources.close();
  }

  private record Run(int from, int to, float rateFactor, float decayFactor) {
    Tensor of(Tensor flat) {
      return flat.slice(0, from, to - from);
    }
  }
}
