package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.Multiplication;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Multiplication.Prefetch;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.routines.PartialSums;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.List;

/**
 * Convolutions with small windows that oneDNN runs slowly: of images with under eight channels, as
 * in a first layer, or with a stride. One row of a window is a single run of memory.
 */
public final class DirectConvolution {
  /** The weights should stay in the cache, and their gradient has code for each tap and channel. */
  private static final int MAX_WINDOW = 300;

  private final Slide down;
  private final Slide across;
  private final int channels;
  private final int outputs;
  private final int run;
  private final PaddedImages input;

  private DirectConvolution(Recipe recipe, Op.Filter filter, Tensor x, Tensor y) {
    down = filter.height();
    across = filter.width();
    channels = x.dim(1);
    outputs = y.dim(1);
    require(Convolution2d.suits(filter, x, y) && down.dilation() == 1 && across.dilation() == 1);
    require(channels < VectorWidth.NARROW.lanes || across.stride() > 1);
    require(
        x.dim(0) >= recipe.threads()
            && (long) down.kernel() * across.kernel() * channels <= MAX_WINDOW);
    require(down.pad() < down.kernel() && across.pad() < across.kernel());
    run = across.kernel() * channels;
    input = new PaddedImages(x, down.pad(), across.pad());
  }

  public static void forward(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    var c = new DirectConvolution(recipe, op.filter(), op.x(), op.y());
    Tensor y = op.y();
    Location weights = Convolution2d.preparedByTap(recipe, op.w());
    VectorRow columns = VectorRow.dense(c.outputs);
    long rowStride = c.input.rowStride();
    List<Level> window =
        List.of(
            new Level(c.down.kernel(), rowStride, (long) c.run * c.outputs),
            new Level(c.run, 1, c.outputs));
    recipe.generate(
        y.dim(0),
        recipe.threads(),
        code -> {
          Output result = Output.finishing(code, whole, op.bias(), y.shape().count(1, 5));
          Pointer b = code.pointer(weights);
          c.input.eachImage(
              recipe,
              code,
              a ->
                  code.repeat(
                      y.dim(3),
                      result.down((long) y.dim(4) * c.outputs).and(a, c.down.stride() * rowStride),
                      () ->
                          new Multiplication(
                                  code, a, b, columns, window, result, columns, c.outputs)
                              .write(y.dim(4), (long) c.across.stride() * c.channels)));
        });
  }

  /** Each phase of the pixels is a convolution of dy, at stride 1, with some of the taps. */
  public static void dataGradient(
      Recipe recipe, Op.ConvolutionDataGradient op, Op.FusedEpilogue whole) {
    Tensor dx = op.dx();
    var c = new DirectConvolution(recipe, op.filter(), dx, op.dy());
    require(c.down.stride() * c.across.stride() <= 4);
    VectorRow columns = VectorRow.dense(c.channels);
    Location weights = Convolution2d.preparedByTap(recipe, op.w().permute(1, 0, 2, 3, 4));
    var dy = new PaddedImages(op.dy(), c.down.kernel(), c.across.kernel());
    long tap = (long) c.outputs * c.channels;
    long dxRow = (long) dx.dim(4) * c.channels;
    recipe.generate(
        dx.dim(0),
        recipe.threads(),
        code -> {
          Output result = Output.finishing(code, whole, null, dx.shape().count(1, 5));
          Pointer b = code.pointer(weights);
          dy.eachImage(
              recipe,
              code,
              a -> {
                for (Slide.Phase rows : c.down.phases(dx.dim(3))) {
                  Runnable row =
                      () -> {
                        for (Slide.Phase pixels : c.across.phases(dx.dim(4))) {
                          List<Level> taps =
                              List.of(
                                  new Level(
                                      rows.taps(),
                                      rows.outputStep() * dy.rowStride(),
                                      tap * rows.tapStep() * c.across.kernel()),
                                  new Level(
                                      pixels.taps(),
                                      (long) pixels.outputStep() * c.outputs,
                                      pixels.tapStep() * tap),
                                  new Level(c.outputs, 1, c.channels));
                          code.moved(
                              result
                                  .down(rows.first() * dxRow + (long) pixels.first() * c.channels)
                                  .and(
                                      a,
                                      (dy.down() + rows.shift()) * dy.rowStride()
                                          + (long) (dy.across() + pixels.shift()) * c.outputs)
                                  .and(
                                      b,
                                      ((long) rows.firstTap() * c.across.kernel()
                                              + pixels.firstTap())
                                          * tap),
                              () ->
                                  new Multiplication(
                                          code,
                                          a,
                                          b,
                                          columns,
                                          taps,
                                          result,
                                          columns,
                                          (long) c.across.stride() * c.channels)
                                      .write(pixels.inputs(), c.outputs));
                        }
                      };
                  code.repeat(
                      rows.inputs(),
                      result.down(c.down.stride() * dxRow).and(a, dy.rowStride()),
                      row);
                }
              });
        });
  }

  public static void weightGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    var c = new DirectConvolution(recipe, op.filter(), op.x(), op.dy());
    Tensor dy = op.dy();
    PartialSums sums = PartialSums.of(recipe, recipe.threads(), c.down.kernel() * c.run, c.outputs);
    long rowStride = c.input.rowStride();
    // A band of rows at a time, so that dy stays in the nearest cache for all the taps.
    int band = Counts.divisor(dy.dim(3), 4096 / dy.dim(4) / c.outputs);
    var rows = new Level(band, c.down.stride() * rowStride, (long) dy.dim(4) * c.outputs);
    var pixels = new Level(dy.dim(4), (long) c.across.stride() * c.channels, c.outputs);
    recipe.generate(
        dy.dim(0),
        recipe.threads(),
        code -> {
          Pointer b = code.pointer(Location.of(dy), dy.shape().count(1, 5));
          Output total = Output.addingTo(code, code.cleared(sums.place()));
          c.input.eachImage(
              recipe,
              code,
              a ->
                  code.repeat(
                      dy.dim(3) / band,
                      Move.of(a, band * rows.aStep()).and(b, band * rows.bStep()),
                      () ->
                          new Multiplication(
                                  code,
                                  a,
                                  b,
                                  VectorRow.dense(c.outputs),
                                  List.of(rows, pixels),
                                  total,
                                  sums.slots(),
                                  sums.rowStride())
                              .write(
                                  sums.rows(),
                                  tap -> tap / c.run * rowStride + tap % c.run,
                                  Prefetch.NONE)));
        });
    Location plain = recipe.scratch(op.dw().count());
    sums.addUp(recipe, plain);
    Convolution2d.fromTaps(recipe, plain, op.dw());
    Convolution2d.biasGradient(recipe, op);
  }
}
