package cortado.kernels.cpu;

import static cortado.kernels.Layout.CHANNELS_LAST;
import static cortado.kernels.Layout.ROW_MAJOR;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTestCase;
import cortado.kernels.Precision;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Routine;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Generated code at shapes that it must accept: every kind of edge, ragged channels, many threads.
 */
@Timeout(120)
class RoutinesTest {
  private final OpTestCase s = new OpTestCase(1);

  @BeforeEach
  void needsAvx2() {
    TestDevices.requireUsable("cpu");
    Assumptions.assumeTrue(Routine.USABLE, "generated code needs Linux on x86-64 with AVX2");
  }

  @ParameterizedTest
  @CsvSource({
    // images, channels, outputs, height, width, kernel, pad, threads
    "2, 16, 16, 16, 16, 3, 1, 1",
    "6, 20, 27, 11, 15, 3, 1, 3",
    "4, 24, 17, 14, 13, 3, 0, 2",
    "2, 16, 24, 14, 10, 3, 2, 1",
    "4, 20, 50, 12, 12, 5, 0, 1",
    "4, 32, 19, 7, 8, 5, 2, 2",
    "6, 33, 40, 9, 11, 5, 0, 2",
    "2, 128, 16, 8, 8, 3, 1, 1",
    "8, 47, 81, 6, 6, 5, 0, 1",
    "4, 12, 48, 19, 16, 3, 1, 2"
  })
  void winograd(int n, int c, int k, int h, int w, int kernel, int pad, int threads) {
    var slide = new Slide(kernel, 1, pad, 1);
    addConvolution(Shape.of(n, c, 1, h, w), k, slide, true);
    assertGeneratedAndRight(threads, 0);
  }

  @ParameterizedTest
  @CsvSource({
    "3, 1, 20, 12, 13, 5, 1, 0, 2",
    "3, 3, 32, 9, 20, 5, 1, 2, 3",
    "2, 3, 9, 17, 17, 7, 2, 3, 1",
    "1, 7, 8, 6, 30, 1, 1, 0, 1"
  })
  void thinImages(int n, int c, int k, int h, int w, int kernel, int stride, int pad, int threads) {
    addConvolution(Shape.of(n, c, 1, h, w), k, new Slide(kernel, stride, pad, 1), false);
    assertGeneratedAndRight(threads, 1);
  }

  @ParameterizedTest
  @CsvSource({
    "3, 16, 32, 16, 16, 3, 1, 2",
    "2, 20, 9, 9, 14, 3, 0, 1",
    "3, 16, 24, 8, 7, 1, 0, 3",
    "1, 8, 8, 11, 12, 5, 4, 1",
    "2, 29, 43, 9, 60, 3, 1, 2"
  })
  void strides(int n, int c, int k, int h, int w, int kernel, int pad, int threads) {
    addConvolution(Shape.of(n, c, 1, h, w), k, new Slide(kernel, 2, pad, 1), true);
    assertGeneratedAndRight(threads, 1);
  }

  @ParameterizedTest
  @CsvSource({
    "12, 8, 16, 1",
    "37, 131, 77, 2",
    "25, 17, 40, 2",
    "64, 200, 500, 3",
    "128, 256, 10, 2",
    "13, 40, 8, 3",
    "47, 9, 33, 1",
    "150, 70, 99, 2",
    "23, 300, 131, 3"
  })
  void products(int rows, int depth, int columns, int threads) {
    addProducts(0, rows, depth, columns);
    assertGeneratedAndRight(threads, 1);
  }

  @ParameterizedTest
  @CsvSource({
    // share of zeros, rows, depth, columns, threads
    "0.5, 48, 32, 128, 1",
    "0.5, 101, 75, 131, 2",
    "0.0, 49, 128, 250, 1",
    "0.6, 530, 141, 128, 1",
    "0.97, 150, 300, 333, 3"
  })
  void productsThatSkipZeros(double zeros, int rows, int depth, int columns, int threads) {
    addProducts(zeros, rows, depth, columns);
    assertGeneratedAndRight(threads, 0);
  }

  @ParameterizedTest
  @CsvSource({"2, 32, 128, 7, 7, 2", "3, 100, 141, 9, 11, 1"})
  void pointwiseConvolutions(int n, int c, int k, int h, int w, int threads) {
    Tensor x = s.sparse(0.5, Shape.of(n, c, 1, h, w), CHANNELS_LAST);
    Tensor y = s.output(Shape.of(n, k, 1, h, w), CHANNELS_LAST);
    var filter = Op.Filter.POINTWISE;
    s.ops.add(
        finished(
            new Op.Convolution(filter, x, s.constant(k, c, 1, 1, 1), s.input(k), y),
            CHANNELS_LAST));
    assertGeneratedAndRight(threads, 2);
  }

  /** An infinite weight shows which code ran: only the code that skips makes NaN of it. */
  @Test
  void eachRunSkipsZerosIfThereAreEnoughAndNeverSkipsNaN() {
    try (Device cpu = TestDevices.open("cpu");
        Resources resources = new Resources()) {
      Backend backend = resources.add(cpu.open(1));
      int side = 128;
      Supplier<Tensor> square =
          () ->
              Tensor.of(
                  Buffer.over("square", resources.add(cpu.allocate("square", 4L * side * side))),
                  0,
                  Shape.of(side, side));
      var op = new Op.MatMul(square.get(), square.get(), null, square.get());
      Kernel kernel = resources.add(backend.prepare(op, Backend.Engine.FASTEST));
      float[] values = new float[side * side];
      Arrays.fill(values, 1);
      values[side] = Float.POSITIVE_INFINITY;
      backend.upload(FloatBuffer.wrap(values), op.b());
      for (int every : new int[] {2, 8, 2}) {
        for (int i = 0; i < values.length; i++) {
          values[i] = i % every == 0 ? 0 : 1;
        }
        values[side + 1] = Float.NaN;
        backend.upload(FloatBuffer.wrap(values), op.a());
        kernel.run();
        backend.download(op.y(), FloatBuffer.wrap(values));
        assertThat(Float.isNaN(values[0])).isEqualTo(every == 2);
        assertThat(values[1]).isEqualTo(side - side / every);
        assertThat(values[side + 1]).isNaN();
      }
    }
  }

  /** The weight meets only zeros, in the first, a middle or the last block and panel. */
  @ParameterizedTest
  @CsvSource({"0, 0, NaN", "70, 150, Infinity", "149, 332, NaN", "149, 320, -Infinity"})
  void skippedZerosHideNoWeightThatIsNotFinite(int input, int output, float weight) {
    int rows = 100;
    int depth = 150;
    int columns = 333;
    var a = IntStream.range(0, rows * depth).mapToDouble(i -> i % depth == input ? 0 : i % 2);
    var b =
        IntStream.range(0, depth * columns)
            .mapToDouble(i -> i == input * columns + output ? weight : 1);
    Tensor y = s.output(rows, columns);
    s.ops.add(
        new Op.MatMul(
            s.values(a.iterator()::nextDouble, rows, depth),
            s.values(b.iterator()::nextDouble, depth, columns),
            null,
            y));
    try (Device cpu = TestDevices.open("cpu")) {
      float[] results = s.run(cpu, 2, Backend.Engine.FASTEST).get(y.buffer());
      assertThat(IntStream.range(0, y.count()).filter(i -> Float.isNaN(results[y.offset() + i])))
          .isEqualTo(IntStream.range(0, rows).mapToObj(row -> row * columns + output).toList());
    }
  }

  @ParameterizedTest
  @CsvSource({
    // images, channels, height, width, kernel, stride, pad, outputs down and across, threads
    "8, 64, 24, 24, 2, 2, 0, 12, 12, 2",
    "2, 20, 12, 9, 3, 2, 0, 6, 4, 1",
    "3, 77, 7, 8, 3, 1, 1, 7, 8, 1",
    "1, 8, 1, 5, 3, 2, 1, 1, 3, 1",
    "2, 48, 9, 9, 2, 3, 1, 4, 3, 1"
  })
  void maxPooling(
      int n,
      int c,
      int h,
      int w,
      int kernel,
      int stride,
      int pad,
      int down,
      int across,
      int threads) {
    var slide = new Slide(kernel, stride, pad, 1);
    s.ops.add(
        new Op.Pool(
            new Op.Window(true, slide, slide),
            s.input(Shape.of(n, c, h, w), CHANNELS_LAST),
            s.output(Shape.of(n, c, down, across), CHANNELS_LAST),
            null));
    assertGeneratedAndRight(threads, 0);
  }

  @ParameterizedTest
  @CsvSource({"4096, 16, 3", "1024, 77, 2", "331, 8, 1", "64, 1030, 3"})
  void channels(int rows, int channels, int threads) {
    int[] dims = {rows, channels, 1};
    Tensor x = s.input(dims);
    Tensor scale = s.input(channels);
    Tensor mean = s.output(channels);
    Tensor variance = s.output(channels);
    Tensor y = s.output(dims);
    var params = new Op.LrnParams(5, 2, 0.75f, 1);
    s.ops.add(
        finished(
            new Op.BatchNorm(1e-5f, x, scale, s.input(channels), s.output(dims), mean, variance),
            ROW_MAJOR));
    s.ops.add(
        new Op.BatchNormGradient(
            1e-5f,
            x,
            scale,
            mean,
            variance,
            s.input(dims),
            s.output(dims),
            s.output(channels),
            s.output(channels)));
    s.ops.add(new Op.Lrn(params, x, y));
    s.ops.add(new Op.LrnGradient(params, x, y, s.input(dims), s.output(dims)));
    s.ops.add(
        new Op.PReluGradient(
            x, scale, s.input(dims), s.output(dims), s.output(rows % 4 == 0 ? 4 : 1, channels)));
    s.ops.add(new Op.Sum(x, s.output(1, channels, 1)));
    assertGeneratedAndRight(threads, 0);
  }

  private void addProducts(double zeros, int rows, int depth, int columns) {
    for (Tensor a :
        List.of(
            s.sparse(zeros, Shape.of(rows, depth), ROW_MAJOR),
            s.sparse(zeros, Shape.of(depth, rows), ROW_MAJOR).permute(1, 0))) {
      for (Tensor b :
          List.of(
              s.input(depth, columns),
              s.input(columns, depth).permute(1, 0),
              s.constant(depth, columns),
              s.constant(columns, depth).permute(1, 0))) {
        s.ops.add(
            finished(new Op.MatMul(a, b, s.input(columns), s.output(rows, columns)), ROW_MAJOR));
      }
    }
  }

  private void addConvolution(Shape x, int outputs, Slide slide, boolean withDataGradient) {
    IntUnaryOperator extent =
        axis -> (x.dim(axis) + 2 * slide.pad() - slide.kernel()) / slide.stride() + 1;
    Shape y = Shape.of(x.dim(0), outputs, 1, extent.applyAsInt(3), extent.applyAsInt(4));
    var filter = new Op.Filter(Slide.NONE, slide, slide, 1);
    Tensor image = s.input(x, CHANNELS_LAST);
    Tensor dy = s.input(y, CHANNELS_LAST);
    Tensor w = s.input(outputs, x.dim(1), 1, slide.kernel(), slide.kernel());
    s.ops.add(
        finished(
            new Op.Convolution(filter, image, w, s.input(outputs), s.output(y, CHANNELS_LAST)),
            CHANNELS_LAST));
    s.ops.add(
        new Op.ConvolutionWeightGradient(
            filter, image, dy, s.output(w.shape(), ROW_MAJOR), s.output(outputs)));
    if (withDataGradient) {
      s.ops.add(
          finished(
              new Op.ConvolutionDataGradient(filter, dy, w, s.output(x, CHANNELS_LAST)),
              CHANNELS_LAST));
    }
  }

  @Test
  void randomGivesTheReferencesBits() {
    Tensor y = s.output(3, 11_111);
    s.ops.add(new Op.Random(s.values(() -> 0xABCDEF, 2), -3, y));
    assertGeneratedAndRight(2, 0);
    try (Device portable = TestDevices.open("portable");
        Device cpu = TestDevices.open("cpu")) {
      assertThat(s.run(cpu, 2, Backend.Engine.FASTEST).get(y.buffer()))
          .isEqualTo(s.expected(portable).get(y.buffer()));
    }
  }

  private Op finished(Op.Fusable op, Layout layout) {
    Shape y = Op.FusedEpilogue.plain(op).result().shape();
    return new Op.FusedEpilogue(op, s.input(y, layout), s.ops.size() % 2 == 0, s.coarse(y, layout));
  }

  /**
   * Runs each operation by the recipe at that place in its list, where the generated ones come
   * first.
   */
  private void assertGeneratedAndRight(int threads, int place) {
    try (Device portable = TestDevices.open("portable");
        Device cpu = TestDevices.open("cpu")) {
      Map<Buffer, float[]> expected = s.expected(portable);
      Map<Buffer, float[]> got =
          s.run(
              cpu,
              threads,
              backend ->
                  op -> {
                    Recipe recipe =
                        Recipe.write(
                            (CpuBackend) backend, Recipes.of(op, Precision.FP32).get(place));
                    assertThat(recipe).as("generated code for %s", op).isNotNull();
                    return recipe;
                  });
      s.assertClose("generated code", got, expected);
    }
  }
}
