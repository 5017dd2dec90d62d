package cortado.runtime.autograd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A function on the tape with its inputs, which runs in both passes without the planner. */
public record Computation(Function<List<Value>, Value> function, List<Literal> inputs) {
  private static final float STEP = 0x1p-8f;

  /** The gradients are those of a fixed random weighting of the output. */
  public record Result(Literal output, List<float[]> gradients) {}

  public static Computation of(Function<List<Value>, Value> function, Literal... inputs) {
    return new Computation(function, List.of(inputs));
  }

  /** Values within 2 of 0, too far from 0 and from each other for a step to cross a kink. */
  public static Literal real(int seed, int... dims) {
    int count = Shape.of(dims).count();
    int[] slots = new Random(seed).ints(-100, 100).distinct().limit(count).toArray();
    return Literal.of(DataType.FLOAT32, Shape.of(dims), i -> (slots[i] + 0.5) / 50);
  }

  public static Literal floats(float... values) {
    return Literal.of(values, Shape.of(values.length));
  }

  public static Literal ints(int... values) {
    return Literal.of(values, Shape.of(values.length), DataType.INT32);
  }

  /** Checks every float's gradient by central differences on portable, and compares the devices. */
  public void checkGradients() {
    Result expected = run("portable");
    for (int input = 0; input < inputs.size(); input++) {
      float[] gradient = expected.gradients.get(input);
      for (int i = 0; i < gradient.length; i++) {
        double estimate = (objective(input, i, STEP) - objective(input, i, -STEP)) / (2 * STEP);
        assertThat((double) gradient[i])
            .as("the gradient of input %d at %d", input, i)
            .isCloseTo(estimate, within(2e-3 * Math.max(1, Math.abs(estimate))));
      }
    }
    TestDevices.names().forEach(device -> assertGives(device, expected));
  }

  /** Checks the output and the gradients on a device. */
  public void assertGives(String device, Result expected) {
    Result got = run(device);
    assertThat(got.output.shape()).isEqualTo(expected.output.shape());
    assertClose(device + "'s output", got.output.floats(), expected.output.floats());
    for (int i = 0; i < inputs.size(); i++) {
      assertClose(device + "'s gradient " + i, got.gradients.get(i), expected.gradients.get(i));
    }
  }

  public float[] output(String device) {
    return run(device).output.floats();
  }

  public Result run(String name) {
    var tape = new Tape();
    List<Value> values = new ArrayList<>();
    List<Tensor> gradients = new ArrayList<>();
    for (Literal input : inputs) {
      boolean learns = input.type() == DataType.FLOAT32;
      Tensor gradient = tape.tensor("gradient", learns ? input.shape() : Shape.of(0));
      Value x = tape.literal(input);
      values.add(learns ? tape.leaf(x.tensor(), gradient) : x);
      gradients.add(gradient);
    }
    Value y = function.apply(values).in(Layout.ROW_MAJOR);
    tape.backward(() -> y.addGradient(tape.literal(weighting(y.shape()))));
    try (var resources = new Resources()) {
      Backend backend = execute(tape, resources.add(TestDevices.open(name)), resources);
      return new Result(
          Literal.download(backend, y.tensor()),
          gradients.stream().map(g -> Literal.download(backend, g).floats()).toList());
    }
  }

  private static Backend execute(Tape tape, Device device, Resources resources) {
    Backend backend = resources.add(device.open(2));
    List<Step> steps = new ArrayList<>(tape.steps(Stage.FORWARD));
    steps.addAll(tape.steps(Stage.BACKWARD));
    Set<Buffer> buffers = new HashSet<>(tape.literals().values());
    steps.forEach(step -> Operands.of(step.op()).all().forEach(t -> buffers.add(t.buffer())));
    buffers.forEach(b -> b.bind(resources.add(device.allocate(b.name(), b.bytes()))));
    List<Kernel> kernels =
        steps.stream()
            .map(step -> resources.add(backend.prepare(step.op(), step.engine())))
            .toList();
    tape.literals().forEach((values, b) -> values.upload(backend, Tensor.of(b, 0, values.shape())));
    kernels.forEach(Kernel::run);
    return backend;
  }

  private double objective(int input, int index, float change) {
    Literal x = inputs.get(input);
    List<Literal> changed = new ArrayList<>(inputs);
    changed.set(input, Literal.of(x.type(), x.shape(), i -> x.get(i) + (i == index ? change : 0)));
    Literal y =
        HostEvaluator.evaluateAll(
                tape -> List.of(function.apply(changed.stream().map(tape::literal).toList())))
            .get(0);
    Literal weights = weighting(y.shape());
    return IntStream.range(0, y.shape().count()).mapToDouble(i -> y.get(i) * weights.get(i)).sum();
  }

  private static Literal weighting(Shape shape) {
    return Literal.of(DataType.FLOAT32, shape, i -> Math.sin(1.0 + i * i));
  }

  private static void assertClose(String what, float[] got, float[] expected) {
    assertThat(got).as(what).doesNotContain(Float.NaN).containsExactly(expected, within(1e-4f));
  }
}
