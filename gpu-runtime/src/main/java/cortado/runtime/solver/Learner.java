package cortado.runtime.solver;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Exchange;
import cortado.runtime.plan.Net;
import cortado.runtime.plan.Transfers;
import java.nio.FloatBuffer;

/** A net with its own weights and solver: all that one worker needs to take steps. */
public final class Learner implements AutoCloseable {
  private final Resources resources;
  private final Backend backend;
  private final Tensor weights;
  private final Net net;
  private final Solver solver;
  private float[] exchanged = new float[0];
  private final int iterSize;
  private long batches;
  private long steps;
  private int pending;

  private Learner(
      Resources resources,
      Blueprint blueprint,
      SolverSettings settings,
      float[] initial,
      Device device,
      int threads) {
    this.resources = resources;
    backend = resources.add(device.open(threads));
    weights = Transfers.copyOf(device, backend, resources, "weights", initial);
    net = resources.add(new Net(blueprint, device, backend, weights.buffer().memory()));
    solver =
        new Solver(
            settings, blueprint.parameters(), device, backend, weights, net.gradients(), resources);
    iterSize = settings.iterSize();
    resources.onClose(backend::synchronize);
  }

  public static Learner open(
      Blueprint blueprint, SolverSettings settings, float[] initial, Device device, int threads) {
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
   * batches. Returns the batch's report, summed over all workers.
   *
   * @param key decides the batch's random draws
   */
  public float[] learn(long key, Exchange exchange) {
    float[] report = net.forward(steps, key, exchange);
    net.backward();
    solver.accumulate();
    batches++;
    if (++pending == iterSize) {
      finishStep(exchange);
    }
    return report;
  }

  /** Updates the weights from the batches since the last update, if there are any. */
  public void finishStep(Exchange exchange) {
    if (pending == 0) {
      return;
    }
    if (exchange.isShared() && weights.count() > 0) {
      if (exchanged.length != weights.count()) {
        exchanged = new float[weights.count()];
      }
      backend.download(solver.total(), FloatBuffer.wrap(exchanged));
      exchange.sumGradient(exchanged);
      Transfers.write(backend, exchanged, solver.total());
    }
    solver.update(steps++, pending);
    pending = 0;
  }

  public float[] weights() {
    return Transfers.read(backend, weights);
  }

  @Override
  public void close() {
    resources.close();
  }
}
