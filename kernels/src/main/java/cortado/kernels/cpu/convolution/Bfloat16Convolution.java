package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Direct convolutions and their data gradients in bfloat16. Tensors stay floats: a thread rounds
 * one image at a time into its cache, and fetches the next while it multiplies.
 */
public final class Bfloat16Convolution {

  /**
   * The pixels in a piece of a 1x1 convolution. More of them repay the fetching of large weights.
   */
  private static final int FEW_PIXELS = 28;

  private static final int MANY_PIXELS = 112;
  private static final int LARGE_WEIGHTS = 1 << 17;

  /**
   * Results along an axis that meet their taps in the same way. Result {@code first + i step} adds
   * up the pixels {@code corner + i stride + j dilation} times the taps {@code firstTap + j
   * tapStep}.
   */
  private record Sweep(
      int first,
      int step,
      int count,
      int corner,
      int stride,
      int dilation,
      int firstTap,
      int tapStep,
      int taps) {
    static List<Sweep> forward(Slide slide, int results) {
      return List.of(
          new Sweep(
              0, 1, results, -slide.pad(), slide.stride(), slide.dilation(), 0, 1, slide.kernel()));
    }

    static List<Sweep> backward(Slide slide, int results) {
      return slide.phases(results).stream()
          .map(
              p ->
                  new Sweep(
                      p.first(),
                      slide.stride(),
                      p.inputs(),
                      p.shift(),
                      1,
                      p.outputStep(),
                      p.firstTap(),
                      p.tapStep(),
                      p.taps()))
          .toList();
    }

    /** Returns how far the sweeps reach beyond either end of so many pixels. */
    static int border(List<Sweep> sweeps, int extent) {
      int border = 0;
      for (Sweep s : sweeps) {
        int span = Math.max(s.taps - 1, 0) * s.dilation;
        int last = s.corner + (s.count - 1) * s.stride + Math.max(span, 0);
        border = Math.max(border, Math.max(-s.corner - Math.min(span, 0), last + 1 - extent));
      }
      return border;
    }
  }

  private final Recipe recipe;
  private final Tensor x;
  private final Tensor w;
  private final @Nullable Tensor bias;
  private final Op.FusedEpilogue whole;
  private final int inputs;
  private final int outputs;
  private final long pixelStride;

  private Bfloat16Convolution(
      Recipe recipe,
      Op.Filter filter,
      Tensor x,
      Tensor w,
      @Nullable Tensor bias,
      Op.FusedEpilogue whole) {
    this.recipe = recipe;
    this.x = x;
    this.w = w;
    this.bias = bias;
    this.whole = whole;
    inputs = w.dim(1);
    outputs = w.dim(0);
    pixelStride = Tiles.rowStride(parts(inputs, 2));
    require(Routine.HAS_BFLOAT16 && Convolution2d.suits(filter, x, whole.result()));
    require(inputs > 1 && outputs >= LINE && w.dim(4) <= PairWindows.MAX_TAPS);
  }

  public static void forward(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    Slide down = op.filter().height();
    Slide across = op.filter().width();
    var c = new Bfloat16Convolution(recipe, op.filter(), op.x(), op.w(), op.bias(), whole);
    if (down.kernel() * across.kernel() == 1 && down.pad() + across.pad() == 0) {
      c.pointwise(down.stride(), across.stride());
    } else {
      c.windows(Sweep.forward(down, op.y().dim(3)), Sweep.forward(across, op.y().dim(4)));
    }
  }

  public static void dataGradient(
      Recipe recipe, Op.ConvolutionDataGradient op, Op.FusedEpilogue whole) {
    Slide down = op.filter().height();
    Slide across = op.filter().width();
    require(down.stride() * across.stride() <= 4);
    var c =
        new Bfloat16Convolution(
            recipe, op.filter(), op.dy(), op.w().permute(1, 0, 2, 3, 4), null, whole);
    if (down.equals(Slide.NONE) && across.equals(Slide.NONE)) {
      c.pointwise(1, 1);
    } else {
      c.windows(Sweep.backward(down, op.dx().dim(3)), Sweep.backward(across, op.dx().dim(4)));
    }
  }

  /** A piece is an image, within a border of zeros. */
  private void windows(List<Sweep> down, List<Sweep> across) {
    Tensor y = whole.result();
    int images = x.dim(0);
    require(Convolution2d.keepsBusy(recipe, images));
    int top = Sweep.border(down, x.dim(3));
    int left = Sweep.border(across, x.dim(4));
    long rowStride = (x.dim(4) + 2L * left) * pixelStride;
    long yRow = (long) y.dim(4) * outputs;
    PairFilters filters = PairFilters.of(recipe, w);
    long tap = filters.tapStride();
    long products =
        down.stream().mapToLong(s -> (long) s.count * s.taps).sum()
            * across.stream().mapToLong(s -> (long) s.count * s.taps).sum()
            * filters.pairs()
            * filters.slots().vectors();
    int shares = Math.min(images, recipe.threads());
    recipe.generate(
        images,
        shares,
        code -> {
          Pointer image = code.pointer(Location.of(x), x.count() / images);
          Output result = Output.finishing(code, whole, bias, y.count() / images);
          Pointer a = code.cleared(recipe.scratch((x.dim(3) + 2L * top) * rowStride, shares));
          Pointer b = code.pointer(filters.place());
          Pointer cursor = code.pointer();
          code.move(Move.of(a, top * rowStride + left * pixelStride));
          code.eachPiece(
              () -> {
                code.repeat(
                    x.dim(3),
                    Move.of(image, (long) x.dim(4) * inputs).and(a, rowStride),
                    () -> round(code, image, a, x.dim(4), 1));
                var ahead =
                    PairTile.Lookahead.of(code, cursor, image, x.count() / images, products);
                for (Sweep rows : down) {
                  for (Sweep pixels : across) {
                    var windows =
                        new PairWindows(
                            code,
                            a,
                            b,
                            filters,
                            new Level(
                                rows.taps,
                                rows.dilation * rowStride,
                                tap * rows.tapStep * w.dim(4)),
                            new Level(
                                pixels.taps, pixels.dilation * pixelStride, tap * pixels.tapStep),
                            ahead);
                    code.moved(
                        result
                            .down(rows.first * yRow + (long) pixels.first * outputs)
                            .and(a, rows.corner * rowStride + pixels.corner * pixelStride)
                            .and(b, tap * ((long) rows.firstTap * w.dim(4) + pixels.firstTap)),
                        () ->
                            windows.write(
                                new Level(rows.count, rows.stride * rowStride, rows.step * yRow),
                                new Level(
                                    pixels.count,
                                    pixels.stride * pixelStride,
                                    (long) pixels.step * outputs),
                                result));
                  }
                }
              });
        });
  }

  /**
   * A matrix product with a row for each pixel. A piece is some lines, which are as short as they
   * can be and still lie evenly: pixels, rows of them, or images.
   */
  private void pointwise(int down, int across) {
    Tensor y = whole.result();
    int width = down * across == 1 ? 1 : y.dim(4);
    int height = x.dim(3) == down * y.dim(3) ? 1 : y.dim(3);
    int lines = y.count() / outputs / width / height;
    long xLine = x.count() / lines;
    int wanted = w.count() < LARGE_WEIGHTS ? FEW_PIXELS : MANY_PIXELS;
    int pieces = parts(lines, parts(wanted, width * height) * recipe.threads()) * recipe.threads();
    int size = parts(lines, pieces);
    int shares = Math.min(parts(lines, size), recipe.threads());
    require(Convolution2d.keepsBusy(recipe, parts(lines, size)));
    PairFilters filters = PairFilters.of(recipe, w);
    int most = size * height * width;
    recipe.generate(
        parts(lines, size),
        shares,
        code -> {
          Pointer from = code.pointer(Location.of(x), size * xLine);
          Output result = Output.finishing(code, whole, bias, (long) most * outputs);
          Pointer a = code.pointer(recipe.scratch(most * pixelStride, shares));
          Pointer b = code.pointer(filters.place());
          Pointer cursor = code.pointer();
          code.eachPart(
              lines,
              size,
              count -> {
                code.repeat(
                    count,
                    Move.of(from, xLine).and(a, (long) height * width * pixelStride),
                    () ->
                        code.repeat(
                            height,
                            Move.of(from, (long) down * x.dim(4) * inputs)
                                .and(a, width * pixelStride),
                            () -> round(code, from, a, width, across)));
                long products = (long) most * filters.pairs() * filters.slots().vectors();
                var ahead = PairTile.Lookahead.of(code, cursor, from, size * xLine, products);
                new PairWindows(code, a, b, filters, PairWindows.ONE, PairWindows.ONE, ahead)
                    .write(
                        PairWindows.ONE,
                        new Level(count * height * width, pixelStride, outputs),
                        result);
              });
        });
  }

  /** Rounds so many pixels, which lie {@code step} apart. */
  private void round(Assembler code, Pointer from, Pointer to, int pixels, int step) {
    if (step == 1 && 2 * pixelStride == inputs) {
      Pairs.ofNeighbours(code, from, to, pixels * inputs);
    } else {
      code.repeat(
          pixels,
          Move.of(from, (long) step * inputs).and(to, pixelStride),
          () -> Pairs.ofNeighbours(code, from, to, inputs));
    }
  }
}
