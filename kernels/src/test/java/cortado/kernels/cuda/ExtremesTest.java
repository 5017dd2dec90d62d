package cortado.kernels.cuda;

import static cortado.kernels.cuda.Bench.use;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.BinaryFunction;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What AgreementTest's draws do not reach: NaN, odd addresses, and sums long enough to split. */
@Timeout(120)
class ExtremesTest {
  private static final float NAN = Float.NaN;
  private static final float INFINITY = Float.POSITIVE_INFINITY;
  private static final OptionalInt IGNORE_0 = OptionalInt.of(0);
  private static final Slide TWO = new Slide(2, 1, 0, 1);

  static Stream<Named<Function<Bench, Op>>> longSums() {
    var filter = new Op.Filter(Slide.NONE, TWO, TWO, 1);
    return Stream.of(
        use(
            "weight gradient",
            b ->
                new Op.ConvolutionWeightGradient(
                    filter,
                    b.input(3, 2, 1, 101, 101),
                    b.input(3, 2, 1, 100, 100),
                    b.output(2, 2, 1, 2, 2),
                    b.output(2))),
        use(
            "sum into a transpose",
            b -> new Op.Sum(b.input(3, 2, 30_000), b.output(2, 3, 1).permute(1, 0, 2))),
        use(
            "batch norm",
            b ->
                new Op.BatchNorm(
                    1e-5f,
                    b.input(9, 2, 5000),
                    b.input(2),
                    b.input(2),
                    b.output(9, 2, 5000),
                    b.output(2),
                    b.output(2))),
        use(
            "batch norm of packed channels",
            b ->
                new Op.BatchNorm(
                    1e-5f,
                    b.input(9001, 8, 1),
                    b.input(8),
                    b.input(8),
                    b.output(9001, 8, 1),
                    b.output(8),
                    b.output(8))),
        use(
            "batch norm gradient",
            b ->
                new Op.BatchNormGradient(
                    1e-5f,
                    b.input(9, 2, 5000),
                    b.input(2),
                    b.input(2),
                    b.of(1, 2),
                    b.input(9, 2, 5000),
                    b.output(9, 2, 5000),
                    b.output(2),
                    b.output(2))),
        use(
            "prelu gradient",
            b ->
                new Op.PReluGradient(
                    b.input(9, 2, 1000),
                    b.input(2),
                    b.input(9, 2, 1000),
                    b.output(9, 2, 1000),
                    b.output(2, 2))),
        use(
            "softmax gradient",
            b ->
                new Op.SoftmaxGradient(
                    b.input(3, 5000, 1), b.input(3, 5000, 1), b.output(3, 5000, 1))),
        use(
            "top k",
            b ->
                new Op.InTopK(
                    2500,
                    b.input(4, 5000, 1),
                    b.of(1, 4999, 0, 77),
                    IGNORE_0,
                    b.output(4),
                    b.of(0))));
  }

  static Stream<Named<Function<Bench, Op>>> oddValues() {
    Stream<Named<Function<Bench, Op>>> unary =
        Stream.of(UnaryFunction.Kind.values())
            .map(kind -> kind.of(-1, 2))
            .flatMap(
                f ->
                    Stream.of(
                        use(f.kind().name(), b -> new Op.Unary(f, odd(b), b.output(6))),
                        use(
                            f.kind() + " gradient",
                            b -> new Op.UnaryGradient(f, odd(b), b.input(6), b.output(6)))));
    Shape pairs = Shape.of(6, 6);
    Stream<Named<Function<Bench, Op>>> binary =
        Stream.of(BinaryFunction.values())
            .map(
                f ->
                    use(
                        f.name(),
                        b ->
                            new Op.Binary(
                                f,
                                odd(b, 6, 1).broadcast(pairs),
                                odd(b, 1, 6).broadcast(pairs),
                                b.output(6, 6))));
    Stream<Named<Function<Bench, Op>>> others =
        Stream.of(
            use("softmax", b -> new Op.Softmax(odd(b, 3, 2, 1), b.output(3, 2, 1))),
            use(
                "log loss",
                b ->
                    new Op.LogLoss(
                        odd(b, 3, 2, 1), b.of(0, 1, 0), OptionalInt.empty(), b.output(3), b.of(0))),
            use(
                "NaN label",
                b -> new Op.OneHot(b.of(NAN, 1, -0.5f), IGNORE_0, b.output(3, 2, 1), b.of(0))),
            use(
                "top k",
                b ->
                    new Op.InTopK(
                        1, odd(b, 3, 2, 1), b.of(1, 1, 1), IGNORE_0, b.output(3), b.of(0))),
            use("non-zero", b -> new Op.NonZero(odd(b), b.output(6))),
            use(
                "max pool",
                b ->
                    new Op.Pool(
                        new Op.Window(true, Slide.NONE, TWO),
                        odd(b, 1, 1, 1, 6),
                        b.output(1, 1, 1, 5),
                        null)),
            use(
                "batch norm",
                b ->
                    new Op.BatchNorm(
                        0.1f,
                        odd(b, 1, 1, 6),
                        b.input(1),
                        b.input(1),
                        b.output(1, 1, 6),
                        b.output(1),
                        b.output(1))),
            use(
                "prelu gradient",
                b ->
                    new Op.PReluGradient(
                        odd(b, 1, 6, 1),
                        b.input(6),
                        b.input(1, 6, 1),
                        b.output(1, 6, 1),
                        b.output(1, 6))),
            use("unaligned copy", b -> new Op.Copy(b.input(40).slice(0, 1, 39), b.input(39))));
    return Stream.of(unary, binary, others).flatMap(uses -> uses);
  }

  @ParameterizedTest
  @MethodSource({"longSums", "oddValues"})
  void agreesWithTheReference(Function<Bench, Op> use) {
    for (Backend.Engine engine : Backend.Engine.values()) {
      try (Bench bench = new Bench("cuda")) {
        bench.assertAgrees(use, engine);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, -7, Integer.MAX_VALUE})
  void randomNumbersHaveTheReferencesBits(int salt) {
    assertThat(draw("cuda", salt)).containsExactly(draw("portable", salt));
  }

  private static float[] draw(String device, int salt) {
    try (Bench b = new Bench(device)) {
      Op op = new Op.Random(b.of(16_777_215, 12_345), salt, b.output(30, 70).permute(1, 0));
      return b.results(op, Backend.Engine.FASTEST).get(0);
    }
  }

  private static Tensor odd(Bench b) {
    return b.of(NAN, 1.5f, -INFINITY, 0, INFINITY, -100);
  }

  private static Tensor odd(Bench b, int... dims) {
    return odd(b).reshape(Shape.of(dims));
  }
}
