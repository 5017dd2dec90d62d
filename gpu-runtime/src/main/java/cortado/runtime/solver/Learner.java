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
import java.util.SplittableRandom;

/** A net with its own weights and solver: all that one worker needs to take steps. */
public final class Learner implements AutoCloseable {
  private final Resources resources;
  private final Backend backend;
  private final Tensor weights;
  private final Net net;
  private final Solver solver;
  private float[] exchanged = new float[0];
  private long step;

  private Learner(
      Resources resources,
      Blueprint blueprint,
      SolverSettings settings,
      float[] initial,
      Device device,
      int threads) {
    this.resources = resources;
    backend = resources.add(device.open(threads));
    weights = Transfers.allocate(device, resources, "weights", initial.length);
    Transfers.write(backend, initial, weights);
    net = resources.add(new Net(blueprint, device, backend, weights.buffer().memory()));
    solver =
        resources.add(
            new Solver(
                settings, blueprint.parameters(), device, backend, weights, net.gradients()));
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

  /**
   * Takes one step, and returns its report summed over all workers.
   *
   * @param seed decides, with the step's number, the random draws; each worker has its own
   */
  public float[] step(long seed, Exchange exchange) {
    float[] report =
        net.forward(
            step,
            new SplittableRandom(new SplittableRandom(seed).nextLong() + step).nextLong(),
            exchange);
    net.backward();
    if (exchange.isShared()) {
      if (exchanged.length != weights.count()) {
        exchanged = new float[weights.count()];
      }
      backend.download(net.gradients(), FloatBuffer.wrap(exchanged));
      exchange.sumGradient(exchanged);
      Transfers.write(backend, exchanged, net.gradients());
    }
    solver.update(step++);
    return report;
  }

  public float[] weights() {
    return Transfers.read(backend, weights);
  }

  @Override
  public void close() {
    resources.close();
  }
}
