package cortado.kernels.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Device;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.kernels.UnaryFunction;
import cortado.kernels.cpu.onednn.GeneralRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.products.NarrowProduct;
import cortado.kernels.cpu.products.PackedProduct;
import cortado.kernels.cpu.x86.Routine;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way to compute a large product that this processor has, against the reference. */
@Timeout(120)
class ProductsTest {
  private interface Author {
    void write(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole);
  }

  /** With the relative error that rounding both factors of normal values gives, and some room. */
  enum Way {
    FLOATS(PackedProduct::inFloats, Routine.HAS_WIDE_VECTORS, 0),
    NARROW_FLOATS(NarrowProduct::inFloats, Routine.USABLE, 0),
    ONEDNN_FLOATS(GeneralRecipes::matMul, true, 0),
    BFLOAT16(PackedProduct::inBfloat16, Routine.USABLE && Routine.HAS_BFLOAT16, 0.003),
    ONEDNN_BFLOAT16(GeneralRecipes::matMulInBfloat16, Routine.HAS_BFLOAT16, 0.003),
    BYTES(PackedProduct::inBytes, Routine.HAS_BYTE_PRODUCTS, 0.014),
    SHORTS(NarrowProduct::inShorts, Routine.USABLE, 0.0005);

    @SuppressWarnings("ImmutableEnumChecker")
    private final Author author;

    private final boolean usable;
    private final double error;

    Way(Author author, boolean usable, double error) {
      this.author = author;
      this.usable = usable;
      this.error = error;
    }
  }

  private final OpTestCase s = new OpTestCase(1);
  private final SplittableRandom random = new SplittableRandom(2);

  @BeforeEach
  void needsTheCpu() {
    TestDevices.requireUsable("cpu");
  }

  /** Rows, depth, columns and threads. The last depths take several chunks. */
  static Stream<Arguments> shapes() {
    int[][] shapes = {
      {32, 128, 48, 1},
      {203, 131, 101, 2},
      {41, 257, 33, 3},
      {9, 800, 97, 2},
      {33, 1601, 50, 2},
      {35, 3203, 32, 1}
    };
    return usable()
        .flatMap(way -> Stream.of(shapes).map(n -> Arguments.of(way, n[0], n[1], n[2], n[3])));
  }

  static Stream<Way> usable() {
    TestDevices.requireUsable("cpu");
    return Stream.of(Way.values()).filter(way -> way.usable);
  }

  /** A bfloat16 holds these factors exactly, so only integers are allowed any error. */
  @ParameterizedTest
  @MethodSource("shapes")
  void agreesInEveryLayoutAndFinish(Way way, int m, int k, int n, int threads) {
    boolean integers = way == Way.BYTES || way == Way.SHORTS;
    for (int i = 0; i < 4; i++) {
      Tensor a =
          i % 2 == 0 || integers || way == Way.NARROW_FLOATS
              ? exact(m, k)
              : exact(k, m).transposed();
      Tensor b = i / 2 == 0 ? exact(k, n) : exact(n, k).transposed();
      if (integers || way == Way.FLOATS || way == Way.NARROW_FLOATS || i % 3 == 0) {
        s.fix(b);
      }
      var product = new Op.MatMul(a, b, i == 1 ? null : s.input(n), s.output(m, n));
      boolean gated = i == 2 && !way.name().startsWith("ONEDNN");
      s.ops.add(
          new Op.FusedEpilogue(
              product,
              i == 0
                  ? UnaryFunction.Kind.GELU.of()
                  : i == 3 ? UnaryFunction.Kind.GELU_TANH.of() : null,
              i >= 2 ? s.input(m, n) : null,
              i == 2,
              gated ? s.coarse(Shape.of(m, n), Layout.ROW_MAJOR) : null));
    }
    Map<Buffer, float[]> expected = reference();
    Map<Buffer, float[]> got = run(way, threads);
    if (integers) {
      // The steps of shorts grow with the depth, so that their sum fits.
      double allowed = way == Way.SHORTS ? way.error * Math.max(1, k / 600.0) : way.error;
      expected.forEach(
          (buffer, want) -> assertThat(error(got.get(buffer), want)).isLessThan(allowed));
    } else {
      s.assertClose(way.name(), got, expected);
    }
  }

  /** Unturned bytes would have steps of 35 / 127, and so an error of 0.08. */
  @ParameterizedTest
  @MethodSource("usable")
  void keepsTheSmallChannelsBesideALargeOne(Way way) {
    Tensor a = matrix(40, 256, (row, i) -> random.nextGaussian() + (i == 77 ? 35 : 0));
    Tensor b = s.fix(matrix(256, 64, (i, column) -> i == 77 ? 0 : random.nextGaussian()));
    Tensor y = multiply(a, b);
    double allowed =
        way == Way.BYTES ? 0.045 : way == Way.SHORTS ? 0.003 : Math.max(way.error, 1e-5);
    assertThat(error(run(way, 1).get(y.buffer()), reference().get(y.buffer()))).isLessThan(allowed);
  }

  @ParameterizedTest
  @MethodSource("usable")
  void aValueThatIsNotFiniteSpoilsJustItsRowOrColumn(Way way) {
    double[] odd = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
    Tensor a =
        matrix(
            33,
            150,
            (row, i) ->
                row < 3 && i == 149 - row ? odd[(int) row] : row == 3 ? 0 : random.nextGaussian());
    Tensor b =
        s.fix(
            matrix(
                150,
                35,
                (i, column) -> i == 5 && column == 34 ? Double.NaN : random.nextGaussian()));
    Tensor y = s.output(33, 35);
    s.ops.add(
        new Op.FusedEpilogue(
            new Op.MatMul(a, b, null, y), UnaryFunction.Kind.GELU.of(), null, false, null));
    float[] got = values(run(way, 1), y);
    for (int i = 0; i < got.length; i++) {
      assertThat(Float.isFinite(got[i])).as("at %d", i).isEqualTo(i / 35 >= 3 && i % 35 != 34);
    }
    assertThat(Arrays.copyOfRange(got, 3 * 35, 3 * 35 + 34)).as("a row of zeros").containsOnly(0);
  }

  @ParameterizedTest
  @EnumSource(names = {"NARROW_FLOATS", "BFLOAT16", "BYTES", "SHORTS"})
  void aRowsResultDoesNotDependOnItsBatch(Way way) {
    Assumptions.assumeTrue(way.usable, "the processor lacks the instructions");
    Tensor a = matrix(70, 200, (row, i) -> random.nextGaussian() * Math.pow(2, row - 35));
    Tensor b = s.constant(200, 50);
    Tensor all = multiply(a, b);
    Tensor one = multiply(a.slice(0, 9, 1), b);
    Map<Buffer, float[]> got = run(way, 2);
    assertThat(values(got, one)).containsExactly(values(got, all.slice(0, 9, 1)));
  }

  /** Equal values of one sign give the largest sums, and a lone weight the largest integer. */
  @ParameterizedTest
  @ValueSource(ints = {128, 3071, 16384})
  void noSumOfShortsOverflows(int depth) {
    Assumptions.assumeTrue(Way.SHORTS.usable, "the processor lacks the instructions");
    Tensor a = matrix(2, depth, (row, i) -> 3 - 6 * row);
    Tensor b =
        s.fix(matrix(depth, 32, (i, column) -> column < 30 || i == 0 ? column % 2 - 0.5 : 0));
    Tensor y = multiply(a, b);
    assertThat(error(run(Way.SHORTS, 1).get(y.buffer()), reference().get(y.buffer())))
        .isLessThan(0.002);
  }

  @ParameterizedTest
  @EnumSource(names = {"GELU", "GELU_TANH"})
  void geluIsAccurateEverywhere(UnaryFunction.Kind kind) {
    Way way = Way.FLOATS.usable ? Way.FLOATS : Way.NARROW_FLOATS;
    Assumptions.assumeTrue(way.usable, "the processor lacks the instructions");
    Tensor x = matrix(64, 32, (row, i) -> Math.sinh((row * 32 + i - 1024) / 150));
    Tensor identity = s.fix(matrix(32, 32, (row, i) -> row == i ? 1 : 0));
    Tensor y = s.output(64, 32);
    s.ops.add(
        new Op.FusedEpilogue(new Op.MatMul(x, identity, null, y), kind.of(), null, false, null));
    float[] got = values(run(way, 1), y);
    float[] want = values(reference(), y);
    for (int i = 0; i < want.length; i++) {
      assertThat(Math.abs(got[i] - want[i])).isLessThan(7e-7f + Math.ulp(want[i]));
    }
  }

  /** On any processor, a backend rounds at most as far as it is allowed to. */
  @ParameterizedTest
  @EnumSource
  void aBackendRoundsAsFarAsItMayAndCan(Precision precision) {
    Tensor y = multiply(s.input(5, 130), s.constant(130, 40));
    Way way = precision.allowsBfloat16() && Routine.HAS_BFLOAT16 ? Way.BFLOAT16 : Way.FLOATS;
    if (precision == Precision.INT8 && Routine.USABLE && !Routine.HAS_TILES) {
      way = Way.BYTES.usable ? Way.BYTES : Routine.HAS_WIDE_VECTORS ? way : Way.SHORTS;
    }
    assertThat(Recipes.roundsIn(precision)).isEqualTo(way != Way.FLOATS);
    try (Device cpu = TestDevices.open("cpu")) {
      Map<Buffer, float[]> got =
          s.run(
              cpu,
              2,
              backend -> {
                backend.allow(precision);
                return op -> backend.prepare(op, Backend.Engine.FASTEST);
              });
      assertThat(error(got.get(y.buffer()), reference().get(y.buffer())))
          .isBetween(way.error / 3, way.error + 1e-5);
    }
  }

  private Tensor multiply(Tensor a, Tensor b) {
    Tensor y = s.output(a.dim(0), b.dim(1));
    s.ops.add(Op.FusedEpilogue.plain(new Op.MatMul(a, b, null, y)));
    return y;
  }

  private Tensor exact(int rows, int columns) {
    return matrix(rows, columns, (row, column) -> Math.rint(32 * random.nextGaussian()) / 128);
  }

  private Tensor matrix(int rows, int columns, DoubleBinaryOperator value) {
    var all =
        IntStream.range(0, rows * columns)
            .mapToDouble(i -> value.applyAsDouble(Math.floorDiv(i, columns), i % columns));
    return s.values(all.iterator()::nextDouble, rows, columns);
  }

  private Map<Buffer, float[]> reference() {
    try (Device portable = TestDevices.open("portable")) {
      return s.run(portable, 1, Backend.Engine.FASTEST);
    }
  }

  private Map<Buffer, float[]> run(Way way, int threads) {
    try (Device cpu = TestDevices.open("cpu")) {
      return s.run(
          cpu,
          threads,
          backend ->
              op -> {
                var whole = (Op.FusedEpilogue) op;
                Recipe recipe =
                    Recipe.write(
                        (CpuBackend) backend,
                        into -> way.author.write(into, (Op.MatMul) whole.first(), whole));
                assertThat(recipe).as("%s for %s", way, op).isNotNull();
                return recipe;
              });
    }
  }

  private static float[] values(Map<Buffer, float[]> results, Tensor t) {
    return Arrays.copyOfRange(results.get(t.buffer()), t.offset(), t.offset() + t.count());
  }

  /** Returns the error's length over that of the values, which lie between guards. */
  private static double error(float[] got, float[] want) {
    double errors = 0;
    double squares = 0;
    for (int i = OpTestCase.GUARD; i < want.length - OpTestCase.GUARD; i++) {
      errors += Math.pow(got[i] - want[i], 2);
      squares += Math.pow(want[i], 2);
    }
    return Math.sqrt(errors / squares);
  }
}
