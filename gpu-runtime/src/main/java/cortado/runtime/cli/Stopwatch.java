package cortado.runtime.cli;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.Device;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.graph.Node;
import cortado.runtime.optim.Learner;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.nio.FloatBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Times a {@link Workload} on random inputs. */
public final class Stopwatch implements AutoCloseable {
  private static final int WINDOWS = 5;

  /** Mean seconds in one step. */
  static final class Times {
    double forward;
    double backward;
  }

  private final Resources resources;
  private final Backend backend;
  private final Net net;
  private final List<String> layerNames;
  private final Runnable step;

  private Stopwatch(Resources resources, Workload work, Device device, int threads) {
    this.resources = resources;
    Blueprint blueprint = work.blueprint();
    layerNames = blueprint.graph().nodes().stream().map(Node::name).toList();
    float[] initial = RandomData.weights(work);
    if (blueprint.goal().gradients() == Goal.Gradients.NONE) {
      backend = resources.add(device.open(threads));
      Tensor weights = Transfers.copyOf(device, backend, resources, "weights", initial);
      net =
          resources.add(
              new Net(
                  blueprint,
                  device,
                  backend,
                  weights.buffer().memory(),
                  resources.add(new Constants(device))));
      step = () -> net.forward(0, 0, Exchange.ALONE);
    } else {
      Learner learner =
          resources.add(Learner.open(blueprint, work.solver(), initial, device, threads));
      backend = learner.backend();
      net = learner.net();
      step = () -> learner.learn(learner.batches(), Exchange.ALONE);
    }
    RandomData.loadInputs(net, blueprint);
  }

  public static Stopwatch open(Workload work, Device device, int threads) {
    var resources = new Resources();
    return resources.orClose(() -> new Stopwatch(resources, work, device, threads));
  }

  /**
   * Returns the median of five windows that together last about {@code seconds}, after as long a
   * warm-up.
   */
  double secondsPerStep(double seconds) {
    window(1);
    double warm = 0;
    int steps = 0;
    for (; warm < seconds; steps++) {
      warm += window(1);
    }
    int each = (int) Math.max(1, Math.round(seconds / WINDOWS / (warm / steps)));
    return IntStream.range(0, WINDOWS)
        .mapToDouble(i -> window(each) / each)
        .sorted()
        .toArray()[WINDOWS / 2];
  }

  /**
   * Times each layer. A fused layer's time goes to the one that it was fused into. It waits after
   * every kernel, so on a GPU the times add up to more than a step.
   */
  Map<String, Times> secondsPerLayer(double seconds) {
    Map<String, Times> layers = new TreeMap<>(Comparator.comparingInt(layerNames::indexOf));
    net.observe(
        (stage, at, kernel) -> {
          long start = System.nanoTime();
          kernel.run();
          backend.synchronize();
          double elapsed = (System.nanoTime() - start) / 1e9;
          Times times = layers.computeIfAbsent(at.layer(), unused -> new Times());
          times.forward += stage == Stage.BACKWARD ? 0 : elapsed;
          times.backward += stage == Stage.BACKWARD ? elapsed : 0;
        });
    int steps = 0;
    for (double spent = 0; spent < seconds; steps++) {
      spent += window(1);
    }
    net.observe(Net.Observer.NONE);
    for (Times times : layers.values()) {
      times.forward /= steps;
      times.backward /= steps;
    }
    return layers;
  }

  /** Returns the seconds that so many steps take. */
  public double window(int steps) {
    long start = System.nanoTime();
    for (int i = 0; i < steps; i++) {
      step.run();
    }
    backend.synchronize();
    return (System.nanoTime() - start) / 1e9;
  }

  /** Replaces an input's random values. */
  public void load(String input, Shape shape, FloatBuffer values) {
    net.load(input, shape, values);
  }

  /** Returns the host threads that compute, which may be fewer than were asked for. */
  int threads() {
    return backend.threads();
  }

  @Override
  public void close() {
    resources.close();
  }
}
