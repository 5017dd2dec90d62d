package cortado.kernels.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.OpTestCases;
import cortado.kernels.Operands;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.kernels.cuda.Bench;
import cortado.kernels.cuda.LaunchPlans;
import cortado.kernels.cuda.StandIn;
import cortado.kernels.cuda.cudnn.ConvolutionCalls;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Timings may pick any of an operation's algorithms, so every one of them has to be right. */
@Timeout(240)
class AlgorithmsTest {
  private static final int DRAWS = Integer.getInteger("cortado.draws", 40) / 5;
  private static final Backend.Engine FASTEST = Backend.Engine.FASTEST;

  @ParameterizedTest
  @EnumSource(names = {"MAT_MUL", "CONVOLUTION", "IMAGES", "BATCH_NORM", "LRN"})
  void everyAlgorithmAgreesWithTheReference(OpTestCases cases) {
    try (Device portable = TestDevices.open("portable");
        Device gpu = Bench.gpu(0)) {
      for (int seed = 0; seed < DRAWS; seed++) {
        OpTestCase testCase = cases.draw(seed);
        Map<Buffer, float[]> expected = testCase.expected(portable);
        List<String> names =
            testCase.ops.stream()
                .flatMap(op -> candidates(op, Precision.FP32).stream())
                .map(Algorithm::name)
                .distinct()
                .toList();
        for (String name : names) {
          Map<Buffer, float[]> got =
              testCase.run(gpu, 1, backend -> op -> prepare(backend, op, Precision.FP32, name));
          testCase.assertClose("seed " + seed + " by " + name, got, expected);
        }
      }
    }
  }

  /** The wide tiles need larger results than the test cases have. */
  @ParameterizedTest
  @CsvSource({"256, 128, 200", "250, 123, 70", "500, 16, 132"})
  void everyTileAgreesWithTheReference(int rows, int columns, int depth) {
    Function<Bench, Op> use =
        b ->
            new Op.FusedEpilogue(
                new Op.MatMul(
                    b.input(rows, depth),
                    b.input(depth, columns),
                    b.input(columns),
                    b.output(rows, columns)),
                b.input(rows, columns),
                true,
                null);
    try (Device gpu = Bench.gpu(0);
        Bench bench = new Bench(gpu)) {
      Op op = use.apply(bench);
      for (Algorithm algorithm : candidates(op, Precision.FP32)) {
        assertThat(
                error(bench, use, op, prepare(bench.backend, op, Precision.FP32, algorithm.name())))
            .as(algorithm.name())
            .isLessThan(2e-6);
      }
    }
  }

  /** Each bound is about three times the rounding of one operand. */
  @ParameterizedTest
  @CsvSource({"FP32, 0, 2e-5", "TF32, 5e-5, 3e-3", "BF16, 1e-3, 2e-2"})
  void aPrecisionBoundsTheRounding(Precision precision, double least, double most) {
    var three = new Slide(3, 1, 1, 1);
    var filter = new Op.Filter(Slide.NONE, three, three, 1);
    Function<Tensor, Tensor> last = t -> t.permute(0, 4, 1, 2, 3);
    Function<Bench, Tensor> images = b -> last.apply(b.input(2, 1, 4, 4, 32));
    Function<Bench, Tensor> weights = b -> last.apply(b.input(32, 1, 3, 3, 32));
    Function<Bench, Tensor> result = b -> last.apply(b.output(2, 1, 4, 4, 32));
    List<Function<Bench, Op>> uses =
        List.of(
            b ->
                new Op.FusedEpilogue(
                    new Op.Convolution(
                        filter, images.apply(b), weights.apply(b), b.input(32), result.apply(b)),
                    images.apply(b),
                    true,
                    null),
            b ->
                new Op.ConvolutionDataGradient(
                    filter, images.apply(b), weights.apply(b), result.apply(b)),
            b ->
                new Op.ConvolutionWeightGradient(
                    filter,
                    images.apply(b),
                    images.apply(b),
                    last.apply(b.output(32, 1, 3, 3, 32)),
                    null),
            b ->
                new Op.MatMul(
                    b.input(16, 64), b.input(32, 64).permute(1, 0), b.input(32), b.output(16, 32)));
    double worst = 0;
    try (Device gpu = Bench.gpu(0)) {
      for (Function<Bench, Op> use : uses) {
        try (Bench bench = new Bench(gpu)) {
          Op op = use.apply(bench);
          for (Algorithm algorithm :
              ConvolutionCalls.candidates(LaunchPlans.first(op), precision)) {
            double error =
                error(bench, use, op, prepare(bench.backend, op, precision, algorithm.name()));
            assertThat(error).as("%s by %s", op, algorithm.name()).isLessThan(most);
            worst = Math.max(worst, error);
          }
        }
      }
    }
    assertThat(worst).isGreaterThan(least);
  }

  /** cuDNN and our own tiles stand in where cuBLASLt is missing or declines. */
  @Test
  void everyAlgorithmMultipliesBfloat16() {
    try (Device gpu = Bench.gpu(0);
        Bench bench = new Bench(gpu)) {
      Tensor a = bench.input(9, 16);
      Tensor b = bench.input(24, 16);
      Tensor bias = bench.input(24);
      Tensor addend = bench.input(9, 24);
      Tensor y = bench.output(9, 24);
      Op wide = new Op.FusedEpilogue(new Op.MatMul(a, b.transposed(), bias, y), addend, true, null);
      float[] expected = bench.results(wide, FASTEST).get(0);
      Op op =
          Operands.replace(
              wide,
              t -> {
                Tensor narrow =
                    t.in(
                        Buffer.over(
                            "narrow",
                            DataType.BFLOAT16,
                            bench.output(t.count()).buffer().memory()));
                bench.prepare(new Op.Cast(t, narrow), FASTEST).run();
                return narrow;
              });
      Tensor result = ((Op.FusedEpilogue) op).result();
      List<Algorithm> candidates = candidates(op, Precision.BF16);
      assertThat(candidates.stream().map(Algorithm::name))
          .startsWith("cuBLASLt BF16")
          .endsWith("own");
      for (Algorithm algorithm : candidates) {
        try (Kernel kernel = prepare(bench.backend, op, Precision.BF16, algorithm.name())) {
          bench.prepare(new Op.Fill(Float.NaN, result), FASTEST).run();
          kernel.run();
          assertThat(bench.results(new Op.Cast(result, y), FASTEST).get(0))
              .as(algorithm.name())
              .containsExactly(expected, within(0.1f));
        }
      }
    }
  }

  /** Its offsets may hold anything while a program is prepared. */
  @Test
  void noAttentionIsTimed() {
    for (int seed = 0; seed < DRAWS; seed++) {
      assertThat(OpTestCases.ATTENTION.draw(seed).ops)
          .allSatisfy(op -> assertThat(candidates(op, Precision.BF16)).hasSize(1));
    }
  }

  @Test
  void theTunerTimesAShapeOnceAndKeepsNoMemory() {
    StandIn.Counts counts = StandIn.counts();
    try (Gpu gpu = Bench.gpu(0);
        Bench bench = new Bench(gpu)) {
      List<String> picks = new ArrayList<>();
      List<Long> timings = new ArrayList<>();
      for (int rows : new int[] {30, 31, 70}) {
        Op op =
            new Op.MatMul(bench.input(rows, 130), bench.input(130, 8), null, bench.output(rows, 8));
        long before = counts.standInTimings();
        long bytes = gpu.bytesInUse();
        picks.add(
            gpu.tuner()
                .fastestFirst((CudaBackend) bench.backend, op, candidates(op, Precision.FP32))
                .get(0)
                .name());
        timings.add(counts.standInTimings() - before);
        assertThat(gpu.bytesInUse()).isEqualTo(bytes);
      }
      assertThat(picks.get(0)).startsWith("product").isEqualTo(picks.get(1));
      assertThat(timings.stream().map(count -> count > 0)).containsExactly(true, false, true);
    }
  }

  private static List<Algorithm> candidates(Op op, Precision precision) {
    return new LaunchPlans().candidates(op, FASTEST, precision);
  }

  private static Kernel prepare(Backend backend, Op op, Precision precision, String name) {
    return ((CudaBackend) backend)
        .prepare(
            op,
            candidates(op, precision).stream()
                .filter(algorithm -> algorithm.name().equals(name))
                .toList());
  }

  /** Returns the length of a kernel's error over that of the reference's result. */
  private static double error(Bench bench, Function<Bench, Op> use, Op op, Kernel kernel) {
    Tensor y = Operands.of(op).outputs().get(0);
    try (kernel;
        Bench portable = new Bench("portable")) {
      bench.results(new Op.Fill(Float.NaN, y), FASTEST);
      kernel.run();
      float[] got = bench.read(Tensor.of(y.buffer(), 0, Shape.of(y.count())));
      float[] want = portable.results(use.apply(portable), FASTEST).get(0);
      return Math.sqrt(
          IntStream.range(0, want.length).mapToDouble(i -> Math.pow(got[i] - want[i], 2)).sum()
              / IntStream.range(0, want.length).mapToDouble(i -> Math.pow(want[i], 2)).sum());
    }
  }
}
