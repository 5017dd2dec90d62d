package cortado.runtime.exec;

import static java.util.stream.Collectors.joining;

import cortado.kernels.Backend;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Literal;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.autograd.Step;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Port;
import cortado.runtime.layout.Parameter;
import cortado.runtime.optim.Learner;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A net written in a test, on one device, with seeded weights. Closing it checks for leaks. */
public final class Rig implements AutoCloseable {
  public final Graph graph;
  public final Blueprint blueprint;
  public final Device device;
  public final Backend backend;
  public final Net net;
  private final Resources resources = new Resources();
  private final Tensor weights;

  /** Differentiates with respect to everything. Outputs with a {@code seed/} input are seeded. */
  public static Rig training(String device, String prototxt, Map<String, Blob> inputs) {
    Graph graph = graph(prototxt, Phase.TRAIN);
    List<Edge> seeded =
        graph.outputs().stream().filter(edge -> inputs.containsKey(Goal.seedOf(edge))).toList();
    return new Rig(
        device,
        graph,
        new Goal(graph.outputs(), List.of(), true, Goal.Gradients.PARAMETERS_AND_INPUTS, seeded),
        inputs);
  }

  public static Rig inference(String device, String prototxt, Map<String, Blob> inputs) {
    Graph graph = graph(prototxt, Phase.TEST);
    return new Rig(device, graph, Goal.inference(graph.outputs()), inputs);
  }

  public Rig(String name, Graph graph, Goal goal, Map<String, Blob> inputs) {
    this(
        name,
        new Blueprint(
            graph,
            goal,
            inputs.keySet().stream()
                .collect(Collectors.toMap(input -> input, input -> inputs.get(input).shape()))),
        inputs);
  }

  public Rig(String name, Blueprint blueprint, Map<String, Blob> inputs) {
    this.blueprint = blueprint;
    graph = blueprint.graph();
    device = resources.add(TestDevices.open(name));
    backend = resources.add(device.open(2));
    weights = Transfers.allocate(device, resources, "weights", blueprint.parameters().size());
    setWeights(blueprint.parameters().initial(Weights.NONE, 1));
    net = resources.add(new Net(blueprint, device, backend, weights.buffer().memory()));
    inputs.forEach(this::load);
  }

  public static Graph graph(String prototxt, Phase phase) {
    return CaffeNet.parse("test.prototxt", prototxt).graph(phase);
  }

  /** Plans the train phase for its losses alone, as a fit does. */
  public static Blueprint trainPhase(String prototxt) {
    return new Blueprint(graph(prototxt, Phase.TRAIN), Goal.training(List.of()));
  }

  /** Starts to train a net from seeded weights. */
  public static Learner learner(Device device, String prototxt, SolverSettings settings) {
    Blueprint blueprint = trainPhase(prototxt);
    return Learner.open(
        blueprint, settings, blueprint.parameters().initial(Weights.NONE, 1), device, 2);
  }

  /** Writes one layer, named after its first top. Bottoms and tops are separated by spaces. */
  public static String layer(String type, String bottoms, String tops, String more) {
    Function<String, Stream<String>> words =
        text -> Stream.of(text.split(" ")).filter(word -> !word.isEmpty());
    String name =
        words
            .apply(tops)
            .findFirst()
            .filter(top -> words.apply(bottoms).noneMatch(top::equals))
            .orElse(tops + type);
    return "layer { name: '%s' type: '%s' %s %s %s }\n"
        .formatted(
            name,
            type,
            words.apply(bottoms).map(b -> "bottom: '" + b + "'").collect(joining(" ")),
            words.apply(tops).map(t -> "top: '" + t + "'").collect(joining(" ")),
            more);
  }

  public static String input(String name, int... dims) {
    return layer("Input", "", name, "input_param { shape { dim: " + Arrays.toString(dims) + " } }");
  }

  public static String dense(String bottom, String top, int outputs) {
    return layer(
        "InnerProduct",
        bottom,
        top,
        "inner_product_param { num_output: "
            + outputs
            + " weight_filler { type: 'xavier' } bias_filler { type: 'gaussian' std: 0.1 } }");
  }

  public static Blob gaussian(long seed, int... dims) {
    var random = new SplittableRandom(seed);
    return blob(i -> random.nextGaussian(), dims);
  }

  public static Blob blob(IntToDoubleFunction valueAt, int... dims) {
    return Blob.of(Shape.of(dims), valueAt);
  }

  /** Returns {@code count} indices of one axis, starting at {@code from}. */
  public static Blob rows(Blob blob, int axis, int from, int count) {
    Shape shape = blob.shape();
    int inner = shape.count(axis + 1, shape.rank());
    int run = count * inner;
    return blob(
        i -> blob.values()[(i / run * shape.dim(axis) + from) * inner + i % run],
        shape.with(axis, count).dims());
  }

  /** Returns the largest difference between two vectors, or NaN if there is one. */
  public static double distance(float[] a, float[] b) {
    return IntStream.range(0, a.length)
        .mapToDouble(i -> Math.abs(a[i] - b[i]))
        .reduce(0, Math::max);
  }

  public static Blob vector(float... values) {
    return new Blob(Shape.of(values.length), values);
  }

  public void load(String input, Blob blob) {
    load(net, input, blob);
  }

  public static void load(Net net, String input, Blob blob) {
    if (input.endsWith(Port.offsetsOf(""))) {
      net.load(input, Literal.of(DataType.INT32, blob.shape(), i -> blob.values()[i]));
    } else {
      net.load(input, blob.shape(), FloatBuffer.wrap(blob.values()));
    }
  }

  public float[] weights() {
    return Transfers.read(backend, weights);
  }

  public void setWeights(float[] flat) {
    Transfers.write(backend, flat, weights);
  }

  public void setParameter(String layer, int index, float... values) {
    float[] flat = weights();
    System.arraycopy(values, 0, flat, parameter(layer, index).offset(), values.length);
    setWeights(flat);
  }

  public Parameter parameter(String layer, int index) {
    return blueprint.parameters().layers().get(layer).get(index);
  }

  /** Returns the total loss. */
  public double forward() {
    return blueprint.report().loss(net.forward(0, 7, Exchange.ALONE));
  }

  /** Runs both passes and returns the gradient, laid out as the weights. */
  public float[] gradients() {
    forward();
    net.backward();
    return net.readGradient();
  }

  public Blob output(String name) {
    return net.output(graph.blobs().get(name));
  }

  /** Runs an action and returns the steps that the net took during it. */
  public List<Step> steps(Runnable action) {
    List<Step> steps = new ArrayList<>();
    net.observe(
        (stage, step, kernel) -> {
          steps.add(step);
          kernel.run();
        });
    action.run();
    net.observe(Net.Observer.NONE);
    return steps;
  }

  @Override
  public void close() {
    resources.close();
  }
}
