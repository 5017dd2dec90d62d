package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.LANES;
import static cortado.kernels.cpu.Assembler.vector;
import static cortado.kernels.cpu.Recipe.require;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.Assembler.Move;
import cortado.kernels.cpu.Assembler.Pointer;
import cortado.kernels.cpu.Columns.Panel;
import cortado.kernels.cpu.Multiplication.Level;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A direct convolution of images with under eight channels, as in a first layer, where oneDNN's
 * loops over channels are too short. One row of a window is a single run of memory. A piece is an
 * image.
 */
final class ThinConvolution {
  /** The weight gradient has code for each tap and channel. */
  private static final int MAX_WINDOW = 256;

  private final Slide down;
  private final Slide across;
  private final Tensor x;
  private final Tensor y;
  private final int channels;
  private final int outputs;
  private final int run;
  private final long rowStride;
  private final int shares;
  private final @Nullable Place padded;

  private ThinConvolution(Recipe recipe, Op.Filter filter, Tensor x, Tensor y) {
    down = filter.height();
    across = filter.width();
    this.x = x;
    this.y = y;
    channels = x.dim(1);
    outputs = y.dim(1);
    require(
        Planar.suits(filter, x, y)
            && channels < LANES
            && down.dilation() == 1
            && across.dilation() == 1);
    require(
        x.dim(0) >= recipe.threads()
            && (long) down.kernel() * across.kernel() * channels <= MAX_WINDOW);
    run = across.kernel() * channels;
    rowStride = (x.dim(4) + 2L * across.pad()) * channels;
    shares = recipe.threads();
    padded =
        down.pad() == 0 && across.pad() == 0
            ? null
            : recipe.scratch((x.dim(3) + 2L * down.pad()) * rowStride, shares);
  }

  static void forward(Recipe recipe, Op.Convolution op, Op.Finished whole) {
    var c = new ThinConvolution(recipe, op.filter(), op.x(), op.y());
    Place weights =
        recipe.prepared(
            op.w(), "by tap", op.w().count(), (into, place) -> Planar.byTap(into, op.w(), place));
    Columns columns = Columns.dense(c.outputs);
    List<Level> window =
        List.of(
            new Level(c.down.kernel(), c.rowStride, (long) c.run * c.outputs),
            new Level(c.run, 1, c.outputs));
    recipe.generate(
        op.x().dim(0),
        c.shares,
        code -> {
          Output result = Output.finishing(code, whole, op.bias(), op.y().shape().count(1, 5));
          Pointer b = code.pointer(weights);
          c.eachImage(
              code,
              a ->
                  code.repeat(
                      op.y().dim(3),
                      result
                          .down((long) op.y().dim(4) * c.outputs)
                          .and(a, c.down.stride() * c.rowStride),
                      () ->
                          new Multiplication(
                                  code, a, b, columns, window, result, columns, c.outputs)
                              .write(op.y().dim(4), (long) c.across.stride() * c.channels)));
        });
  }

  static void weightGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    var c = new ThinConvolution(recipe, op.filter(), op.x(), op.dy());
    Sums sums = Sums.of(recipe, c.shares, c.down.kernel() * c.run, c.outputs);
    // A band of rows at a time, so that dy stays in the nearest cache for all the taps.
    int width = c.y.dim(4);
    int band = Planar.divisor(c.y.dim(3), 4096 / (width * c.outputs));
    List<Level> pixels =
        List.of(
            new Level(band, c.down.stride() * c.rowStride, (long) width * c.outputs),
            new Level(width, (long) c.across.stride() * c.channels, c.outputs));
    recipe.generate(
        op.x().dim(0),
        c.shares,
        code -> {
          Pointer b = code.pointer(Place.of(c.y), c.y.shape().count(1, 5));
          Output total = Output.addingTo(code, code.cleared(sums.place()));
          c.eachImage(
              code,
              a ->
                  code.repeat(
                      c.y.dim(3) / band,
                      Move.of(a, band * pixels.get(0).aStep()).and(b, band * pixels.get(0).bStep()),
                      () ->
                          new Multiplication(
                                  code,
                                  a,
                                  b,
                                  Columns.dense(c.outputs),
                                  pixels,
                                  total,
                                  sums.slots(),
                                  sums.rowStride())
                              .write(sums.rows(), tap -> tap / c.run * c.rowStride + tap % c.run)));
        });
    Place plain = recipe.scratch(op.dw().count());
    sums.addUp(recipe, plain);
    Planar.fromTaps(recipe, plain, op.dw());
    Planar.biasGradient(recipe, op);
  }

  /** Gives the body a pointer to each image, or to a copy of it within a border of zeros. */
  private void eachImage(Assembler code, Consumer<Pointer> body) {
    Pointer image = code.pointer(Place.of(x), x.shape().count(1, 5));
    if (padded == null) {
      code.eachPiece(() -> body.accept(image));
      return;
    }
    Pointer copy = code.cleared(padded);
    Columns row = Columns.dense(x.dim(4) * channels);
    long corner = down.pad() * rowStride + (long) across.pad() * channels;
    code.eachPiece(
        () -> {
          code.repeat(
              x.dim(3),
              Move.of(image, row.count()).and(copy, rowStride),
              () -> {
                for (Panel panel : row.panels(1, 1)) {
                  code.repeat(
                      panel.repeats(),
                      Move.of(image, LANES).and(copy, LANES),
                      () -> {
                        code.load(vector(0), image.at(row.offset(panel.first())));
                        code.store(copy.at(corner + row.offset(panel.first())), vector(0));
                      });
                }
              });
          body.accept(copy);
        });
  }
}
