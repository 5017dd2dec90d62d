package cortado.kernels;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;
import java.util.function.Function;

/**
 * A few operations with their data, described once and run on any device between guard values. The
 * GPU check runs it without any test library.
 */
public final class OpTestCase {
  public static final int GUARD = 16;
  private static final float GUARD_VALUE = -12345;

  final SplittableRandom random;
  public final List<Op> ops = new ArrayList<>();
  private final Map<Buffer, float[]> initial = new LinkedHashMap<>();
  private final Set<Buffer> opaque = new HashSet<>();
  private final Set<Buffer> fixed = new HashSet<>();

  public OpTestCase(long seed) {
    random = new SplittableRandom(seed);
  }

  int between(int low, int high) {
    return random.nextInt(low, high + 1);
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** Mostly small and odd, sometimes a vector's width or just past it. */
  int extent() {
    return oneOf(1, 1, 2, 3, 5, 7, 8, 13, 16, 17, 33);
  }

  Layout layout() {
    return oneOf(Layout.values());
  }

  Tensor tensor(Shape shape, Layout layout, DoubleSupplier values) {
    return tensor(DataType.FLOAT32, shape, layout, values);
  }

  /** Elements of every type are kept as floats here. */
  public Tensor tensor(DataType type, Shape shape, Layout layout, DoubleSupplier values) {
    Buffer buffer = new Buffer("t" + initial.size(), type);
    float[] data = new float[shape.count() + 2 * GUARD];
    Arrays.fill(data, (float) type.convert(GUARD_VALUE));
    for (int i = 0; i < shape.count(); i++) {
      data[GUARD + i] = (float) type.convert(values.getAsDouble());
    }
    initial.put(buffer, data);
    return Tensor.of(buffer, GUARD, shape, layout);
  }

  public Tensor values(DoubleSupplier values, int... dims) {
    return tensor(Shape.of(dims), Layout.ROW_MAJOR, values);
  }

  public Tensor input(Shape shape, Layout layout) {
    return tensor(shape, layout, random::nextGaussian);
  }

  public Tensor input(int... dims) {
    return values(random::nextGaussian, dims);
  }

  /** A share of the values is 0, as after a rectifier. */
  public Tensor sparse(double zeros, Shape shape, Layout layout) {
    return tensor(shape, layout, () -> random.nextDouble() < zeros ? 0 : random.nextGaussian());
  }

  /** An input that a backend may prepare once, as it does a trained model's weights. */
  public Tensor constant(int... dims) {
    return fix(input(dims));
  }

  /** Makes a tensor {@link #constant}. */
  public Tensor fix(Tensor tensor) {
    fixed.add(tensor.buffer());
    return tensor;
  }

  /** Full of ties and exact zeros. */
  public Tensor coarse(Shape shape, Layout layout) {
    return tensor(shape, layout, () -> between(-2, 2));
  }

  public Tensor output(Shape shape, Layout layout) {
    return tensor(shape, layout, () -> Double.NaN);
  }

  public Tensor output(int... dims) {
    return output(Shape.of(dims), Layout.ROW_MAJOR);
  }

  /** An output whose contents differ between backends. */
  Tensor opaque(Shape shape, Layout layout) {
    Tensor tensor = output(shape, layout);
    opaque.add(tensor.buffer());
    return tensor;
  }

  /** Afterwards a backend that rounds the inputs to bfloat16 changes nothing. */
  void roundToBfloat16() {
    for (float[] data : initial.values()) {
      for (int i = GUARD; i < data.length - GUARD; i++) {
        data[i] = (float) DataType.BFLOAT16.convert(data[i]);
      }
    }
  }

  /**
   * Lets each operation read the given results of those before it, so that no error adds up. They
   * then run in reverse.
   */
  void unchain(Map<Buffer, float[]> results) {
    ops.stream()
        .flatMap(op -> Operands.of(op).inputs().stream())
        .forEach(input -> initial.put(input.buffer(), results.get(input.buffer())));
    Collections.reverse(ops);
  }

  /** Puts a value at a random place in some tensors: number {@code first}, and every so many on. */
  void plant(float value, int first, int every) {
    List<float[]> all =
        initial.keySet().stream()
            .filter(buffer -> buffer.type() == DataType.FLOAT32)
            .map(initial::get)
            .toList();
    for (int i = first; i < all.size(); i += every) {
      all.get(i)[between(GUARD, all.get(i).length - GUARD - 1)] = value;
    }
  }

  public Map<Buffer, float[]> run(Device device, int threads, Backend.Engine engine) {
    return run(device, threads, backend -> op -> backend.prepare(op, engine));
  }

  /** Runs only once, since {@code AgreementTest} shows that the reference repeats itself. */
  public Map<Buffer, float[]> expected(Device reference) {
    return run(reference, 1, backend -> op -> backend.prepare(op, Backend.Engine.FASTEST), false);
  }

  /**
   * Returns each buffer's contents afterwards, having checked that only outputs changed, and that a
   * second run gives the same bits.
   */
  public Map<Buffer, float[]> run(
      Device device, int threads, Function<Backend, Function<Op, Kernel>> preparer) {
    return run(device, threads, preparer, true);
  }

  private Map<Buffer, float[]> run(
      Device device, int threads, Function<Backend, Function<Op, Kernel>> preparer, boolean twice) {
    try (Resources resources = new Resources()) {
      Backend backend = resources.add(device.open(threads));
      initial.forEach(
          (buffer, data) ->
              buffer.bind(
                  resources.add(device.allocate(buffer.name(), buffer.type().bytes(data.length)))));
      Constants derived = resources.add(new Constants(device));
      for (Buffer buffer : fixed) {
        upload(backend, buffer);
        buffer.bindConstant(buffer.memory(), derived);
      }
      List<Kernel> kernels = ops.stream().map(preparer.apply(backend)).map(resources::add).toList();
      long bytes = device.bytesInUse();
      Map<Buffer, float[]> first = pass(backend, kernels);
      Map<Buffer, float[]> second = twice ? pass(backend, kernels) : first;
      if (device.bytesInUse() != bytes) {
        throw new AssertionError("running " + ops + " allocated memory");
      }
      Set<Buffer> written = new HashSet<>();
      ops.forEach(op -> Operands.of(op).written().forEach(t -> written.add(t.buffer())));
      initial.forEach(
          (buffer, before) -> {
            float[] after = first.get(buffer);
            if (!Arrays.equals(after, second.get(buffer))) {
              throw new AssertionError("a rerun of " + ops + " changed " + buffer);
            }
            for (int i = 0; i < before.length; i++) {
              boolean guard = i < GUARD || i >= before.length - GUARD;
              if ((guard || !written.contains(buffer)) && Float.compare(after[i], before[i]) != 0) {
                throw new AssertionError(ops + " wrote to " + buffer + " at " + i);
              }
            }
          });
      first.keySet().removeAll(opaque);
      return first;
    }
  }

  public void assertClose(String what, Map<Buffer, float[]> got, Map<Buffer, float[]> expected) {
    assertClose(what, got, expected, 0);
  }

  /**
   * Also accepts an error of {@code rounding} times the sum of a value's size and the typical one.
   */
  void assertClose(
      String what, Map<Buffer, float[]> got, Map<Buffer, float[]> expected, double rounding) {
    got.forEach(
        (buffer, values) -> assertClose(what, buffer, values, expected.get(buffer), rounding));
  }

  private void assertClose(String what, Buffer buffer, float[] got, float[] want, double rounding) {
    Tolerance tolerance = Tolerance.of(want, GUARD, want.length - GUARD);
    for (int i = 0; i < want.length; i++) {
      boolean exact = buffer.type() != DataType.FLOAT32;
      double slack = rounding * (Math.max(tolerance.typicalSize(), 1) + Math.abs(want[i]));
      boolean near = tolerance.accepts(got[i], want[i]) || Math.abs(got[i] - want[i]) < slack;
      if (exact ? got[i] != want[i] : !near) {
        var users =
            ops.stream()
                .filter(
                    op -> Operands.of(op).all().stream().anyMatch(t -> t.buffer().equals(buffer)));
        throw new AssertionError(
            "%s: %s[%d] is %s, expected %s, in %s"
                .formatted(what, buffer, i, got[i], want[i], users.toList()));
      }
    }
  }

  private void upload(Backend backend, Buffer buffer) {
    float[] data = initial.get(buffer);
    Tensor all = Tensor.of(buffer, 0, Shape.of(data.length));
    Literal.of(buffer.type(), all.shape(), i -> data[i]).upload(backend, all);
  }

  private Map<Buffer, float[]> pass(Backend backend, List<Kernel> kernels) {
    initial.keySet().forEach(buffer -> upload(backend, buffer));
    kernels.forEach(Kernel::run);
    Map<Buffer, float[]> result = new LinkedHashMap<>();
    initial.forEach(
        (buffer, data) -> {
          Tensor all = Tensor.of(buffer, 0, Shape.of(data.length));
          result.put(buffer, Literal.download(backend, all).floats());
        });
    return result;
  }
}
