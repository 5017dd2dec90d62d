package cortado.kernels.cuda;

import static cortado.kernels.Backend.Engine.FASTEST;
import static cortado.kernels.Backend.Engine.OWN;
import static cortado.kernels.UnaryFunction.Kind.AFFINE;
import static cortado.kernels.UnaryFunction.Kind.RELU;
import static cortado.kernels.UnaryFunction.Kind.SIGMOID;
import static cortado.kernels.UnaryFunction.Kind.TANH;
import static cortado.kernels.cuda.Bench.use;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Which operations reach cuDNN, counted by the stand-in. Either way, the answer must be right. */
@Timeout(120)
class CudnnTest {
  private static final Slide THREE = new Slide(3, 1, 0, 1);
  private static final Op.Filter FLAT = new Op.Filter(Slide.NONE, THREE, THREE, 1);
  private static final Op.Filter DEEP = new Op.Filter(THREE, THREE, new Slide(3, 2, 1, 2), 2);
  private static final Op.LrnParams USUAL = new Op.LrnParams(5, 2, 0.75f, 1);

  static Stream<Named<Function<Bench, Op>>> taken() {
    return Stream.of(
        use("convolution", CudnnTest::convolution),
        use(
            "3-D, grouped, dilated",
            b ->
                new Op.Convolution(
                    DEEP,
                    b.input(2, 4, 4, 5, 7),
                    b.input(6, 2, 3, 3, 3),
                    null,
                    b.output(2, 6, 2, 3, 3))),
        use(
            "data gradient",
            b ->
                new Op.ConvolutionDataGradient(
                    FLAT, b.input(2, 4, 1, 3, 3), b.input(4, 3, 1, 3, 3), b.output(2, 3, 1, 5, 5))),
        use(
            "weight gradient",
            b ->
                new Op.ConvolutionWeightGradient(
                    FLAT,
                    b.input(2, 3, 1, 5, 5),
                    b.input(2, 4, 1, 3, 3),
                    b.output(4, 3, 1, 3, 3),
                    b.output(4))),
        use("channels last", b -> channelsLast(b, b.input(4, 1, 3, 3, 3).permute(0, 4, 1, 2, 3))),
        use("a b", b -> product(b, b.input(3, 4), b.input(4, 5))),
        use("a b'", b -> product(b, b.input(3, 4), b.input(5, 4).permute(1, 0))),
        use("a' b", b -> product(b, b.input(4, 3).permute(1, 0), b.input(4, 5))),
        use("relu", b -> new Op.Unary(RELU.of(), b.input(9), b.output(9))),
        use("sigmoid", b -> new Op.Unary(SIGMOID.of(), b.input(9), b.output(9))),
        use(
            "tanh gradient",
            b -> new Op.UnaryGradient(TANH.of(), b.input(9), b.input(9), b.output(9))),
        use("softmax", b -> new Op.Softmax(b.input(2, 5, 3), b.output(2, 5, 3))),
        use(
            "softmax gradient",
            b -> new Op.SoftmaxGradient(b.input(2, 5, 3), b.input(2, 5, 3), b.output(2, 5, 3))),
        use("lrn", b -> lrn(b, USUAL)),
        use(
            "lrn gradient",
            b ->
                new Op.LrnGradient(
                    USUAL,
                    b.input(2, 7, 3),
                    b.input(2, 7, 3),
                    b.input(2, 7, 3),
                    b.output(2, 7, 3))),
        use("batch norm", b -> batchNorm(b, 4)),
        use(
            "batch norm gradient",
            b ->
                new Op.BatchNormGradient(
                    0.1f,
                    b.input(4, 2, 3),
                    b.input(2),
                    b.input(2),
                    b.of(1, 2),
                    b.input(4, 2, 3),
                    b.output(4, 2, 3),
                    b.output(2),
                    b.output(2))));
  }

  static Stream<Named<Function<Bench, Op>>> declined() {
    return Stream.of(
        use("images and weights in two layouts", b -> channelsLast(b, b.input(4, 3, 1, 3, 3))),
        use("a' b'", b -> product(b, b.input(4, 3).permute(1, 0), b.input(5, 4).permute(1, 0))),
        use("another function", b -> new Op.Unary(AFFINE.of(2), b.input(9), b.output(9))),
        use(
            "two layouts",
            b -> new Op.Unary(RELU.of(), b.input(2, 3).permute(1, 0), b.output(3, 2))),
        use("wide lrn", b -> lrn(b, new Op.LrnParams(17, 2, 0.75f, 1))),
        use("lrn with a small beta", b -> lrn(b, new Op.LrnParams(5, 2, 0.01f, 1))),
        use("lrn with a small k", b -> lrn(b, new Op.LrnParams(5, 2, 0.75f, 1e-5f))),
        use("batch norm of one position", b -> batchNorm(b, 1)),
        use("batch norm of many rows", b -> batchNorm(b, 70_000)));
  }

  @ParameterizedTest
  @MethodSource("taken")
  void onlyTheFastestEngineUsesCudnn(Function<Bench, Op> use) {
    assertThat(computations(use, FASTEST)).isEqualTo(1);
    assertThat(computations(use, OWN)).isZero();
  }

  @ParameterizedTest
  @MethodSource("declined")
  void ourKernelsTakeWhatIsBeyondCudnn(Function<Bench, Op> use) {
    assertThat(computations(use, FASTEST)).isZero();
  }

  @ParameterizedTest
  @MethodSource("taken")
  void ourKernelsTakeOverWhenACallIsRefused(Function<Bench, Op> use) {
    StandIn.require().standInRefuseNextComputation();
    assertThat(computations(use, FASTEST)).isZero();
  }

  /** Also checks the answer, and that every descriptor is freed. */
  private static long computations(Function<Bench, Op> use, Backend.Engine engine) {
    StandIn standIn = StandIn.require();
    long before = standIn.standInComputations();
    long descriptors = standIn.standInLiveDescriptors();
    try (Bench bench = new Bench("cuda")) {
      bench.assertAgrees(use, engine);
    }
    assertThat(standIn.standInLiveDescriptors()).isEqualTo(descriptors);
    return standIn.standInComputations() - before;
  }

  private static Op convolution(Bench b) {
    return new Op.Convolution(
        FLAT, b.input(2, 3, 1, 5, 5), b.input(4, 3, 1, 3, 3), b.input(4), b.output(2, 4, 1, 3, 3));
  }

  private static Op channelsLast(Bench b, Tensor w) {
    return new Op.Convolution(
        FLAT,
        b.input(2, 1, 5, 5, 3).permute(0, 4, 1, 2, 3),
        w,
        null,
        b.output(2, 1, 3, 3, 4).permute(0, 4, 1, 2, 3));
  }

  private static Op product(Bench bench, Tensor a, Tensor b) {
    return new Op.MatMul(a, b, bench.input(5), bench.output(3, 5));
  }

  private static Op lrn(Bench b, Op.LrnParams params) {
    return new Op.Lrn(params, b.input(2, 20, 3), b.output(2, 20, 3));
  }

  private static Op batchNorm(Bench b, int rows) {
    return new Op.BatchNorm(
        0.1f,
        b.input(rows, 3, 1),
        b.input(3),
        b.input(3),
        b.output(rows, 3, 1),
        b.output(3),
        b.output(3));
  }
}
