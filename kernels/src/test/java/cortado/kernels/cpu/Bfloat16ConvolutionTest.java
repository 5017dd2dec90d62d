package cortado.kernels.cpu;

import static cortado.kernels.Layout.CHANNELS_LAST;
import static cortado.kernels.Layout.ROW_MAJOR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.kernels.cpu.convolution.Bfloat16Convolution;
import cortado.kernels.cpu.convolution.Bfloat16WeightGradient;
import cortado.kernels.cpu.convolution.Bfloat16Winograd;
import cortado.kernels.cpu.onednn.ConvolutionRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Routine;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Each way to convolve in bfloat16, on odd shapes. Small whole numbers lose nothing by rounding, so
 * they show any misplaced term; normal ones show the size of the error.
 */
@Timeout(120)
class Bfloat16ConvolutionTest {
  /** Rounding both factors to 8 bits leaves 0.0023 of a sum's typical size. */
  private static final double DIRECT_ERROR = 0.003;

  private static final double WINOGRAD_ERROR = 0.007;
  private static final int DRAWS = Integer.getInteger("cortado.draws", 12);

  /**
   * @param passes has f, d and w for the forward pass and the gradients of the data and the weights
   */
  private record Layer(String passes, Shape x, int outputs, Slide down, Slide across, int groups) {
    /** Takes "passes images channels outputs height width", a slide or two, and any groups. */
    static Layer parse(String sizes, String down, String across, int groups) {
      String[] words = sizes.split(" ", 2);
      int[] n = numbers(words[1]);
      return new Layer(
          words[0], Shape.of(n[0], n[1], 1, n[3], n[4]), n[2], slide(down), slide(across), groups);
    }

    Shape y() {
      return Shape.of(x.dim(0), outputs, 1, extent(down, x.dim(3)), extent(across, x.dim(4)));
    }

    private static int extent(Slide s, int inputs) {
      return (inputs + 2 * s.pad() - (s.kernel() - 1) * s.dilation() - 1) / s.stride() + 1;
    }

    private static Slide slide(String text) {
      int[] n = numbers(text);
      return new Slide(n[0], n[1], n[2], n[3]);
    }

    private static int[] numbers(String text) {
      return Stream.of(text.split(" ")).mapToInt(Integer::parseInt).toArray();
    }
  }

  @BeforeEach
  void needsCpu() {
    TestDevices.requireUsable("cpu");
  }

  @ParameterizedTest
  @CsvSource({
    // layer; kernel, stride, pad and dilation, down and then across; threads
    "fdw 4 16 16 2 32, 3 1 1 1, 3 1 1 1, 2",
    "fdw 5 17 33 2 13, 3 1 1 1, 3 1 1 1, 1",
    "fdw 3 20 70 7 9, 3 2 1 1, 3 2 1 1, 1",
    "fdw 6 16 19 8 8, 3 2 0 1, 3 2 0 1, 3",
    "fdw 2 18 48 5 11, 1 1 0 1, 5 1 4 1, 1",
    "fdw 2 16 16 9 12, 3 1 2 2, 2 2 1 3, 1",
    "fdw 2 16 17 4 9, 2 1 3 1, 7 1 3 1, 1",
    "fd 2 256 16 3 4, 3 1 1 1, 3 1 1 1, 2",
    "f 3 3 64 17 31, 7 2 3 1, 7 2 3 1, 3",
    "f 1 2 16 12 30, 11 4 0 1, 11 4 0 1, 1",
    "fdw 7 37 50 3 5, 1 1 0 1, 1 1 0 1, 1",
    "fd 1 512 260 5 23, 1 1 0 1, 1 1 0 1, 2",
    "fdw 4 16 32 8 6, 1 2 0 1, 1 2 0 1, 2",
    "fdw 3 33 16 7 9, 1 2 0 1, 1 2 0 1, 1",
    "fdw 2 16 16 5 6, 1 1 0 1, 1 3 0 1, 1",
    "fdw 2 16 16 3 3, 1 1 1 1, 1 1 0 1, 1"
  })
  void direct(String sizes, String down, String across, int threads) {
    assumeTrue(Routine.USABLE && Routine.HAS_BFLOAT16, "needs Linux with AVX512_BF16");
    check(
        Layer.parse(sizes, down, across, 1),
        threads,
        (recipe, op) -> {
          if (!(op instanceof Op.FusedEpilogue whole)) {
            Bfloat16WeightGradient.write(recipe, (Op.ConvolutionWeightGradient) op);
          } else if (whole.first() instanceof Op.Convolution first) {
            Bfloat16Convolution.forward(recipe, first, whole);
          } else {
            Bfloat16Convolution.dataGradient(
                recipe, (Op.ConvolutionDataGradient) whole.first(), whole);
          }
        });
  }

  @ParameterizedTest
  @CsvSource({
    "fdw 4 16 16 8 32, 3 1 1 1, 3 1 1 1, 2",
    "fdw 5 18 34 7 13, 3 1 1 1, 3 1 1 1, 1",
    "fdw 6 22 70 10 5, 3 1 0 1, 3 1 2 1, 3",
    "fdw 2 16 20 6 6, 3 1 2 1, 1 1 0 1, 1",
    "fdw 3 20 50 9 8, 5 1 2 1, 5 1 0 1, 1",
    "fd 2 256 16 4 3, 3 1 1 1, 3 1 1 1, 2",
    "w 3 17 19 11 9, 3 1 1 1, 3 2 1 1, 1"
  })
  void winograd(String sizes, String down, String across, int threads) {
    assumeTrue(Routine.USABLE && Routine.HAS_BFLOAT16, "needs Linux with AVX512_BF16");
    List<Double> errors =
        errors(
            Layer.parse(sizes, down, across, 1),
            false,
            threads,
            by(
                (recipe, op) -> {
                  if (!(op instanceof Op.FusedEpilogue whole)) {
                    Bfloat16WeightGradient.write(recipe, (Op.ConvolutionWeightGradient) op);
                  } else if (whole.first() instanceof Op.Convolution first) {
                    Bfloat16Winograd.forward(recipe, first, whole);
                  } else {
                    Bfloat16Winograd.dataGradient(
                        recipe, (Op.ConvolutionDataGradient) whole.first(), whole);
                  }
                }));

    assertThat(errors)
        .allSatisfy(error -> assertThat(error).isBetween(DIRECT_ERROR, WINOGRAD_ERROR));
  }

  @ParameterizedTest
  @CsvSource({
    "fdw 3 33 47 5 7, 3 1 1 1, 3 1 1 1, 1, 2",
    "fdw 2 66 70 7 4, 3 2 1 1, 2 1 1 2, 2, 1",
    "fd 3 40 35 7 9, 1 2 0 1, 1 2 0 1, 1, 2"
  })
  void oneDnn(String sizes, String down, String across, int groups, int threads) {
    assumeTrue(Routine.HAS_BFLOAT16, "needs AVX512_BF16");
    check(
        Layer.parse(sizes, down, across, groups),
        threads,
        (recipe, op) -> {
          if (!(op instanceof Op.FusedEpilogue whole)) {
            ConvolutionRecipes.weightGradientInBfloat16(recipe, (Op.ConvolutionWeightGradient) op);
          } else if (whole.first() instanceof Op.Convolution first) {
            ConvolutionRecipes.forwardInBfloat16(recipe, first, whole);
          } else {
            ConvolutionRecipes.dataGradientInBfloat16(
                recipe, (Op.ConvolutionDataGradient) whole.first(), whole);
          }
        });
  }

  @Test
  void aLargePointwiseWeightGradientIsAProduct() {
    assumeTrue(Routine.USABLE && Routine.HAS_BFLOAT16, "needs Linux with AVX512_BF16");
    check(
        Layer.parse("w 3 67 83 5 7", "1 1 0 1", "1 1 0 1", 1),
        2,
        (recipe, op) ->
            Bfloat16WeightGradient.asProduct(recipe, (Op.ConvolutionWeightGradient) op));
  }

  /** Whichever way the backend picks is right, and rounds only if the processor can. */
  @Test
  void theBackendTakesEveryShape() {
    BiFunction<Backend, Op, Kernel> usual =
        (backend, op) -> backend.prepare(op, Backend.Engine.FASTEST);
    assertThat(errors(Layer.parse("fdw 2 32 32 4 4", "3 1 1 1", "3 1 1 1", 1), false, 1, usual))
        .allSatisfy(error -> assertThat(error > DIRECT_ERROR / 10).isEqualTo(Routine.HAS_BFLOAT16));
    var random = new SplittableRandom(1);
    for (int draw = 0; draw < DRAWS; draw++) {
      int[] channels =
          random.ints(2, 0, 8).map(i -> new int[] {1, 3, 8, 16, 18, 31, 32, 50}[i]).toArray();
      Supplier<Slide> slide =
          () ->
              new Slide(
                  random.nextInt(1, 6),
                  Math.max(1, random.nextInt(-2, 4)),
                  random.nextInt(3),
                  Math.max(1, random.nextInt(-3, 3)));
      Shape x =
          Shape.of(
              random.nextInt(1, 5), channels[0], 1, random.nextInt(9, 13), random.nextInt(9, 13));
      var layer = new Layer("fdw", x, channels[1], slide.get(), slide.get(), 1);
      assertThat(errors(layer, false, 1 + draw % 3, usual))
          .as("%s", layer)
          .allSatisfy(error -> assertThat(error).isLessThan(WINOGRAD_ERROR));
    }
  }

  private static void check(Layer layer, int threads, BiConsumer<Recipe, Op> author) {
    assertThat(errors(layer, true, threads, by(author))).containsOnly(0.0);
    assertThat(errors(layer, false, threads, by(author)))
        .allSatisfy(error -> assertThat(error).isBetween(DIRECT_ERROR / 10, DIRECT_ERROR));
  }

  private static BiFunction<Backend, Op, Kernel> by(BiConsumer<Recipe, Op> author) {
    return (backend, op) -> {
      Recipe recipe = Recipe.write((CpuBackend) backend, into -> author.accept(into, op));
      assertThat(recipe).as("a recipe for %s", op).isNotNull();
      return recipe;
    };
  }

  /** Returns each pass's root mean square error, over that of the reference's results. */
  private static List<Double> errors(
      Layer layer, boolean whole, int threads, BiFunction<Backend, Op, Kernel> preparer) {
    var s = new OpTestCase(1);
    List<Tensor> results = add(s, layer, whole ? s::coarse : s::input);
    try (Device portable = TestDevices.open("portable");
        Device cpu = TestDevices.open("cpu")) {
      Map<Buffer, float[]> expected = s.expected(portable);
      Map<Buffer, float[]> got =
          s.run(
              cpu,
              threads,
              backend -> {
                backend.allow(Precision.BF16);
                return op -> preparer.apply(backend, op);
              });
      if (whole) {
        s.assertClose("whole numbers", got, expected);
      }
      return results.stream()
          .map(t -> error(t, got.get(t.buffer()), expected.get(t.buffer())))
          .toList();
    }
  }

  private static double error(Tensor t, float[] got, float[] want) {
    int end = t.offset() + t.count();
    double[] misses =
        IntStream.range(t.offset(), end).mapToDouble(i -> Math.abs(got[i] - want[i])).toArray();
    double largest =
        IntStream.range(t.offset(), end).mapToDouble(i -> Math.abs(want[i])).max().orElseThrow();
    assertThat(DoubleStream.of(misses).max().orElseThrow()).isLessThan(0.02 * largest);
    return Math.sqrt(
        DoubleStream.of(misses).map(miss -> miss * miss).sum()
            / IntStream.range(t.offset(), end).mapToDouble(i -> Math.pow(want[i], 2)).sum());
  }

  private static List<Tensor> add(
      OpTestCase s, Layer layer, BiFunction<Shape, Layout, Tensor> input) {
    var filter = new Op.Filter(Slide.NONE, layer.down, layer.across, layer.groups);
    Shape taps =
        Shape.of(
            layer.outputs,
            layer.x.dim(1) / layer.groups,
            1,
            layer.down.kernel(),
            layer.across.kernel());
    Tensor x = input.apply(layer.x, CHANNELS_LAST);
    Tensor dy = input.apply(layer.y(), CHANNELS_LAST);
    Tensor w = input.apply(taps, ROW_MAJOR);
    List<Tensor> results = new ArrayList<>();
    if (layer.passes.contains("f")) {
      Tensor y = s.output(layer.y(), CHANNELS_LAST);
      Tensor bias = input.apply(Shape.of(layer.outputs), ROW_MAJOR);
      s.ops.add(new Op.FusedEpilogue(new Op.Convolution(filter, x, w, bias, y), dy, true, null));
      results.add(y);
    }
    if (layer.passes.contains("d")) {
      Tensor dx = s.output(layer.x, CHANNELS_LAST);
      s.ops.add(
          new Op.FusedEpilogue(
              new Op.ConvolutionDataGradient(filter, dy, w, dx),
              x,
              false,
              s.coarse(layer.x, CHANNELS_LAST)));
      results.add(dx);
    }
    if (layer.passes.contains("w")) {
      Tensor dw = s.output(taps, ROW_MAJOR);
      s.ops.add(new Op.ConvolutionWeightGradient(filter, x, dy, dw, s.output(layer.outputs)));
      results.add(dw);
    }
    return results;
  }
}
