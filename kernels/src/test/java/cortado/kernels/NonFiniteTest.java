package cortado.kernels;

import static cortado.kernels.Layout.CHANNELS_LAST;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Where the reference gives NaN or an infinity, no backend gives a number. */
@Timeout(120)
class NonFiniteTest {
  private static final int DRAWS = Integer.getInteger("cortado.draws", 12);
  private static final float[] PLANTED = {
    Float.NaN, Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY
  };

  @ParameterizedTest
  @EnumSource
  void cpuHidesNone(OpTestCases cases) {
    compare(cases, "cpu", 4 * DRAWS);
  }

  @ParameterizedTest
  @EnumSource
  void cudaHidesNone(OpTestCases cases) {
    compare(cases, "cuda", DRAWS);
  }

  /** The tensors are large enough for several threads, and end in part of a vector. */
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void oneNanAnywhereSurvivesEveryComparison(String name) {
    int count = name.equals("cpu") ? 140_004 : 204;
    var two = new Slide(2, 2, 0, 1);
    try (Device device = TestDevices.open(name)) {
      for (int at : new int[] {0, 1, count / 2 + 1, count - 1}) {
        var s = new OpTestCase(at);
        var values = IntStream.range(0, count).mapToDouble(i -> i == at ? Double.NaN : i % 7);
        Tensor x = s.values(values.iterator()::nextDouble, count);
        for (UnaryFunction.Kind kind : UnaryFunction.Kind.values()) {
          if (kind != UnaryFunction.Kind.IS_NOT) {
            s.ops.add(new Op.Unary(kind.of(1, 2), x, s.output(count)));
          }
        }
        for (BinaryFunction f : BinaryFunction.values()) {
          s.ops.add(new Op.Binary(f, x, s.input(count), s.output(count)));
          s.ops.add(new Op.Binary(f, s.input(count), x, s.output(count)));
        }
        Shape rows = Shape.of(count / 12, 12, 1);
        s.ops.add(new Op.Softmax(x.reshape(rows), s.output(rows.dims())));
        s.ops.add(new Op.PRelu(x.reshape(rows), s.input(12), s.output(rows.dims())));
        s.ops.add(
            new Op.Pool(
                new Op.Window(true, two, two),
                Tensor.of(x.buffer(), x.offset(), Shape.of(count / 12, 3, 2, 2), CHANNELS_LAST),
                s.output(Shape.of(count / 12, 3, 1, 1), CHANNELS_LAST),
                null));
        s.ops.add(
            new Op.Pool(
                new Op.Window(true, two, Slide.NONE),
                Tensor.of(x.buffer(), x.offset(), Shape.of(2, count / 4, 2, 1), CHANNELS_LAST),
                s.output(Shape.of(2, count / 4, 1, 1), CHANNELS_LAST),
                null));
        Map<Buffer, float[]> results = s.run(device, 2, Backend.Engine.FASTEST);
        for (Op op : s.ops) {
          float[] y = results.get(Operands.of(op).outputs().get(0).buffer());
          assertThat(IntStream.range(0, y.length).anyMatch(i -> Float.isNaN(y[i])))
              .as("a NaN at %d survives %s", at, op)
              .isTrue();
        }
      }
    }
  }

  private static void compare(OpTestCases cases, String name, int draws) {
    try (Device portable = TestDevices.open("portable");
        Device device = TestDevices.open(name)) {
      for (int seed = 0; seed < draws; seed++) {
        OpTestCase testCase = cases.draw(seed);
        testCase.ops.removeIf(NonFiniteTest::isExempt);
        testCase.plant(PLANTED[seed % PLANTED.length], seed % 3, 3);
        Map<Buffer, float[]> expected = testCase.expected(portable);
        Backend.Engine engine = seed % 5 == 4 ? Backend.Engine.OWN : Backend.Engine.FASTEST;
        for (var got : testCase.run(device, 1 + seed % 2, engine).entrySet()) {
          float[] want = expected.get(got.getKey());
          List<Integer> hidden =
              IntStream.range(0, want.length)
                  .filter(i -> !Float.isFinite(want[i]) && Float.isFinite(got.getValue()[i]))
                  .boxed()
                  .toList();
          assertThat(hidden).as("seed %d: %s in %s", seed, got.getKey(), testCase.ops).isEmpty();
        }
      }
    }
  }

  /** A derivative at NaN may be a number. */
  private static boolean isExempt(Op op) {
    return op instanceof Op.UnaryGradient g && g.f().kind() == UnaryFunction.Kind.ELU;
  }
}
