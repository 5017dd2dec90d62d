package cortado.runtime.optim;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.runtime.FloatSource;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.util.List;
import java.util.stream.Stream;

/** A net with its own weights and solver: all that one worker needs to take steps. */
public final class Learner implements AutoCloseable {
  private final Resources resources;
  private final Backend backend;
  private final Tensor weights;
  private final Net net;
  private final Solver solver;
  private final SharedGradient shared;
  private final StateLayout layout;
  private final int iterSize;
  private final boolean hasTables;
  private long batches;
  private long steps;
  private int pending;

  /** The tables' gradients over the pending batches, unless a step is one batch of one worker. */
  private List<SparseRows> rows = List.of();

  private Learner(
      Resources resources,
      Blueprint blueprint,
      SolverSettings settings,
      FloatSource initial,
      Device device,
      int threads) {
    this.resources = resources;
    backend = resources.add(device.open(threads));
    weights = Transfers.copyOf(device, backend, resources, "weights", initial);
    net = resources.add(new Net(blueprint, device, backend, weights.buffer().memory()));
    var workspace = new Workspace(device, backend, resources);
    solver = new Solver(settings, blueprint, workspace, weights, net.gradients());
    layout = blueprint.state();
    shared = new SharedGradient(blueprint.gradient(), backend, solver.total());
    iterSize = settings.iterSize();
    hasTables = !blueprint.gradient().tables().isEmpty();
    resources.onClose(backend::synchronize);
  }

  public static Learner open(
      Blueprint blueprint, SolverSettings settings, float[] initial, Device device, int threads) {
    return open(blueprint, settings, FloatSource.of(initial), device, threads);
  }

  public static Learner open(
      Blueprint blueprint,
      SolverSettings settings,
      FloatSource initial,
      Device device,
      int threads) {
    var resources = new Resources();
    return resources.orClose(
        () -> new Learner(resources, blueprint, settings, initial, device, threads));
  }

  /** Returns the net, whose inputs the caller loads before each step. */
  public Net net() {
    return net;
  }

  public Backend backend() {
    return backend;
  }

  /** Returns how many batches have been learned from. */
  public long batches() {
    return batches;
  }

  /**
   * Runs both passes on the net's inputs, and updates the weights after every {@code iter_size}
   * batches. The batch's report goes to the exchange: at once if that is shared, and otherwise no
   * later than the next call of {@link #finishStep}, {@link #weights} or {@link #state}.
   *
   * @param key decides the batch's random draws
   */
  public void learn(long key, Exchange exchange) {
    batches++;
    pending++;
    if (exchange.isShared()) {
      net.forward(steps, key, exchange);
      if (iterSize == 1) {
        shared.backward(net, exchange);
      } else {
        net.backward();
        solver.accumulation().forEach(Kernel::run);
      }
    } else if (pending == iterSize && (iterSize == 1 || !hasTables)) {
      net.step(
          steps,
          key,
          exchange,
          () -> Stream.concat(solver.accumulation().stream(), update().stream()).toList());
      return;
    } else {
      net.step(steps, key, exchange, solver::accumulation);
    }
    endBatch(exchange);
  }

  /** Likewise for a batch in parts, each of which loads its own inputs. */
  public void learn(long key, Exchange exchange, List<Runnable> parts) {
    batches++;
    pending++;
    net.differentiate(steps, key, exchange, parts);
    solver.accumulation().forEach(Kernel::run);
    endBatch(exchange);
  }

  private void endBatch(Exchange exchange) {
    if (exchange.isShared() || iterSize > 1) {
      rows = SparseRows.sum(rows, net.rowGradients().download());
    }
    if (pending == iterSize) {
      finishStep(exchange);
    }
  }

  /** Updates the weights from the batches since the last update, if there are any. */
  public void finishStep(Exchange exchange) {
    net.flush();
    if (pending == 0) {
      return;
    }
    if (exchange.isShared()) {
      shared.complete(exchange);
    }
    if (!rows.isEmpty()) {
      net.rowGradients().upload(exchange.sumRows(rows));
      rows = List.of();
    }
    update().forEach(Kernel::run);
  }

  private List<Kernel> update() {
    List<Kernel> kernels = solver.update(steps++, pending, net.rowGradients().current());
    pending = 0;
    return kernels;
  }

  public float[] weights() {
    return weightsView().toArray();
  }

  /** Returns the weights where they are, which holds until the next step. */
  public FloatSource weightsView() {
    net.flush();
    return Transfers.view(backend, weights);
  }

  /**
   * Returns the weights that change, as {@link StateLayout} packs them, followed by each of the
   * solver's histories. The view is whole between steps, and holds until the next one.
   */
  public FloatSource state() {
    net.flush();
    return FloatSource.joined(
        stateParts().stream().map(part -> Transfers.view(backend, part)).toList());
  }

  /**
   * Goes on from a {@link #state} that was taken after that many batches and steps. It is read
   * once, in order.
   */
  public void restore(FloatSource state, long batchesDone, long stepsDone) {
    if (pending > 0 || state.size() != stateSize()) {
      throw new IllegalStateException(
          "a state of %d floats cannot replace one of %d with %d batches pending"
              .formatted(state.size(), stateSize(), pending));
    }
    int at = 0;
    for (Tensor part : stateParts()) {
      Transfers.write(backend, state.slice(at, part.count()), part);
      at += part.count();
    }
    batches = batchesDone;
    steps = stepsDone;
  }

  private List<Tensor> stateParts() {
    return Stream.concat(
            layout.ranges().stream().map(r -> weights.slice(0, r.weightsAt(), r.count())),
            solver.histories().stream())
        .filter(part -> part.count() > 0)
        .toList();
  }

  private int stateSize() {
    return Math.toIntExact(stateParts().stream().mapToLong(Tensor::count).sum());
  }

  @Override
  public void close() {
    resources.close();
  }
}
