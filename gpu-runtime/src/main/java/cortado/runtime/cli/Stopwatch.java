package cortado.runtime.cli;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Literal;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.format.huggingface.blocks.TextEmbeddings;
import cortado.runtime.format.huggingface.blocks.TokenInput;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.Report;
import cortado.runtime.optim.Learner;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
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
    float[] initial = weights(work);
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
    loadRandomInputs(blueprint);
  }

  /**
   * Products with zeros are skipped, so a net that passes on only zeros would seem far faster than
   * it is with trained weights. Weights that the fillers leave at 0 are therefore drawn, and an
   * untrained BatchNorm gets a variance of 1, without which its results overflow.
   */
  static float[] weights(Workload work) {
    Blueprint blueprint = work.blueprint();
    float[] flat = blueprint.parameters().initial(work.weights(), 0);

    var random = new SplittableRandom(0);
    for (Parameter p : blueprint.parameters().distinct()) {
      if (p.shape().rank() > 1
          && IntStream.range(p.offset(), p.end()).allMatch(i -> flat[i] == 0)) {
        float[] drawn = new Initializer.Xavier().fill(p.shape(), random);
        System.arraycopy(drawn, 0, flat, p.offset(), drawn.length);
      }
    }
    Map<String, List<Parameter>> layers = blueprint.parameters().layers();
    blueprint.graph().nodes().stream()
        .filter(node -> node.role() == Role.BATCH_NORM)
        .filter(node -> !work.weights().layers().containsKey(node.name()))
        .flatMap(node -> layers.getOrDefault(node.name(), List.of()).stream().skip(1))
        .forEach(p -> Arrays.fill(flat, p.offset(), p.end(), 1));
    return flat;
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
   * A fused layer counts with the one that it has joined. Waits after every kernel, so on a GPU
   * these add up to more than a step.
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

  /**
   * An input that a layer takes as labels or indices gets whole numbers that every such layer
   * allows.
   */
  private void loadRandomInputs(Blueprint blueprint) {
    var random = new SplittableRandom(0);
    int limit = blueprint.report().faults().stream().mapToInt(Report.Fault::limit).min().orElse(2);
    Set<String> whole = new HashSet<>();
    for (Node node : blueprint.graph().nodes()) {
      for (int i = 0; i < node.inputs().size(); i++) {
        if (node.isMeasure()
            ? i > 0
            : node.layer().propagation(i) == Layer.Propagation.NEVER
                || (i == 0 && node.role() == Role.EMBEDDING)) {
          blueprint
              .graph()
              .ancestry(List.of(node.inputs().get(i)))
              .forEach(edge -> whole.add(edge.name()));
        }
      }
    }
    blueprint
        .inputs()
        .forEach(
            (name, shape) -> {
              FloatBuffer values = FloatBuffer.allocate(shape.count());
              for (int i = 0; i < shape.count(); i++) {
                values.put(
                    i,
                    whole.contains(name)
                        ? (float) random.nextInt(Math.max(limit, 1))
                        : (float) random.nextGaussian());
              }
              if (blueprint.graph().producer(blueprint.graph().input(name)).layer()
                  instanceof TokenInput) {
                drawTokens(blueprint, values, random);
              }
              net.load(name, shape, values);
              if (blueprint.graph().isPacked(blueprint.graph().input(name))) {
                loadEqualRows(name, blueprint.rows(name), shape.dim(0) / blueprint.rows(name));
              }
            });
  }

  /** Each token has an id from anywhere in the vocabulary, and the first type. */
  private static void drawTokens(Blueprint blueprint, FloatBuffer values, SplittableRandom random) {
    for (Node node : blueprint.graph().nodes()) {
      if (node.layer() instanceof TextEmbeddings tables) {
        IntStream.range(0, values.capacity())
            .forEach(
                i -> values.put(i, i % 2 == 0 ? (float) random.nextInt(tables.vocabulary()) : 0));
      }
    }
  }

  /** Replaces an input's random values. */
  public void load(String input, Shape shape, FloatBuffer values) {
    net.load(input, shape, values);
  }

  private void loadEqualRows(String input, int rows, int tokens) {
    net.load(
        Port.offsetsOf(input), Literal.of(DataType.INT32, Shape.of(rows + 1), i -> i * tokens));
    net.load(Port.longestOf(input), Literal.of(new float[0], Shape.of(tokens, 0)));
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
