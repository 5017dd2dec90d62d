package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Transform.SIZE;
import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.routines.PartialSums;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;

/**
 * A convolution's weight gradient in bfloat16. It sums over the images, so two of them make {@link
 * Pairs} that are laid out just like one image of floats. Where it gains, they are first taken to
 * the planes of {@link Bfloat16Winograd}.
 */
public final class Bfloat16WeightGradient {
  private static final int MAX_TAPS = 7;

  /** A tile adds up about so many pixels before it stores its sums. */
  private static final int DEPTH = 256;

  private static final int UNROLLED = 6;

  /** A piece and the sums have to stay in the second cache. */
  private static final long MAX_FLOATS = 200_000;

  /** The processor fetches past the last band, and would take lines that the next thread writes. */
  private static final int BANDS_AHEAD = 24;

  private static final int MIN_PRODUCT = 64 * 64;

  private final Slide down;
  private final Slide across;
  private final Tensor x;
  private final Tensor dy;
  private final int inputs;
  private final int outputs;

  /** The rows of dy in a band, or 0 without Winograd's method. */
  private final int step;

  private final int bands;
  private final long rowStride;
  private final long dyRow;
  private final long xPair;
  private final long dyPair;

  private Bfloat16WeightGradient(Op.ConvolutionWeightGradient op) {
    down = op.filter().height();
    across = op.filter().width();
    x = op.x();
    dy = op.dy();
    inputs = x.dim(1);
    outputs = dy.dim(1);
    rowStride = (x.dim(4) + 2L * across.pad()) * inputs;
    dyRow = (long) dy.dim(4) * outputs;
    step =
        Bfloat16Winograd.gains(down, dy.dim(3))
            ? WinogradAxis.of(down, dy.dim(3), false).step()
            : 0;
    bands = step == 0 ? dy.dim(3) : parts(dy.dim(3), step);
    xPair = (step == 0 ? x.dim(3) + 2L * down.pad() : (long) SIZE * bands) * rowStride;
    dyPair = dyRow * bands * (step == 0 ? 1 : SIZE);
    require(Routine.HAS_BFLOAT16 && Convolution2d.suits(op.filter(), x, dy));
    require(inputs >= LINE && outputs >= LINE && across.kernel() <= MAX_TAPS);
    require(xPair + dyPair + op.dw().count() <= MAX_FLOATS);
  }

  public static void write(Recipe recipe, Op.ConvolutionWeightGradient op) {
    var c = new Bfloat16WeightGradient(op);
    PartialSums sums = c.sum(recipe);
    Location plain = recipe.scratch(op.dw().count());
    if (c.step == 0) {
      sums.addUp(recipe, plain);
    } else {
      c.fromPlanes(recipe, sums, plain);
    }

    Convolution2d.fromTaps(recipe, plain, op.dw());
    Convolution2d.biasGradient(recipe, op);
  }

  /**
   * For 1x1 filters that are too large for {@link #write}. The matrix product does the rounding.
   */
  public static void asProduct(Recipe recipe, Op.ConvolutionWeightGradient op) {
    require(Convolution2d.suits(op.filter(), op.x(), op.dy()) && op.dw().count() >= MIN_PRODUCT);
    require(op.filter().equals(Op.Filter.POINTWISE));
    recipe.include(
        new Op.MatMul(
            Convolution2d.matrix(op.dy()).permute(1, 0),
            Convolution2d.matrix(op.x()),
            null,
            Convolution2d.matrix(op.dw())));
    Convolution2d.biasGradient(recipe, op);
  }

  /** Returns the threads' sums as [tap, input, output]. A piece is a few pairs of images. */
  private PartialSums sum(Recipe recipe) {
    int images = x.dim(0);
    long most = Math.min(DEPTH / (bands * dy.dim(4)), MAX_FLOATS / 4 / (xPair + dyPair));
    int pairs = (int) Math.max(1, Math.min(most, images / 2 / recipe.threads()));
    int pieces = parts(images, 2 * pairs);
    require(images > 1 && Convolution2d.keepsBusy(recipe, pieces));
    int shares = Math.min(pieces, recipe.threads());
    int rows = (step == 0 ? down.kernel() : SIZE) * across.kernel() * inputs;
    VectorRow slots = VectorRow.dense(outputs, WIDE).inAdjoiningSlots();
    long gap = BANDS_AHEAD * SIZE * Math.max(rowStride, dyRow);
    long size = (long) rows * slots.padded();
    Location own =
        recipe.scratch(
            size + pairs * (xPair + dyPair) + Math.min(gap, MAX_FLOATS) + 2L * LINE, shares);
    Location xPairs = own.plus(size);
    Location dyPairs = xPairs.plus((pairs * xPair + LINE - 1) & -LINE);
    var sums = new PartialSums(own, shares, rows, slots);
    long xImage = x.shape().count(1, 5);
    long dyImage = dy.shape().count(1, 5);
    long products = (long) pairs * bands * dy.dim(4) * rows * slots.vectors();
    recipe.generate(
        pieces,
        shares,
        code -> {
          Pointer image = code.pointer(Location.of(x), 2L * pairs * xImage);
          Pointer gradient = code.pointer(Location.of(dy), 2L * pairs * dyImage);
          Pointer a = code.cleared(xPairs, pairs * xPair);
          Pointer b = code.pointer(dyPairs);
          Output total = Output.addingTo(code, code.cleared(own, size));
          Pointer nextImage = code.pointer();
          Pointer nextGradient = code.pointer();
          Move next =
              Move.of(image, 2 * xImage).and(gradient, 2 * dyImage).and(a, xPair).and(b, dyPair);
          code.eachPart(
              images,
              2 * pairs,
              count -> {
                code.repeat(count / 2, next, () -> round(code, image, a, gradient, b, 1));
                if (count % 2 == 1) {
                  code.moved(next.times(count / 2), () -> round(code, image, a, gradient, b, 0));
                }
                List<PairTile.Lookahead> ahead = new ArrayList<>();
                ahead.addAll(
                    PairTile.Lookahead.of(code, nextImage, image, 2L * pairs * xImage, products));
                ahead.addAll(
                    PairTile.Lookahead.of(
                        code, nextGradient, gradient, 2L * pairs * dyImage, products));
                VectorRow dense = VectorRow.dense(outputs, WIDE);
                int reuse = Math.min(across.kernel(), 3);
                dense.eachPanel(
                    code,
                    2,
                    3,
                    panel -> total.across(slots.step(panel)).and(b, dense.step(panel)),
                    panel ->
                        panel(
                            new PairTile(code, a, b, dense, panel, reuse, ahead),
                            parts(count, 2),
                            total,
                            slots));
              });
        });
    return sums;
  }

  /** {@code other} is 1 to pair an image with the next, and 0 to pair it with zeros. */
  private void round(
      Assembler code, Pointer image, Pointer a, Pointer gradient, Pointer b, int other) {
    if (step > 0) {
      code.moved(
          Move.of(a, (long) across.pad() * inputs),
          () -> toPlanes(code, true, image, other, a, rowStride));
      toPlanes(code, false, gradient, other, b, dyRow);
      return;
    }
    VectorRow row = VectorRow.dense(x.dim(4) * inputs, WIDE);
    code.moved(
        Move.of(a, down.pad() * rowStride + (long) across.pad() * inputs),
        () ->
            code.repeat(
                x.dim(3),
                Move.of(image, row.count()).and(a, rowStride),
                () -> Pairs.ofRows(code, image, (long) other * x.shape().count(1, 5), a, row)));
    Pairs.ofRows(code, gradient, other * dyPair, b, VectorRow.dense((int) dyPair, WIDE));
  }

  /** Transforms two images of x or of dy, as [band, plane, pixel, channel]. */
  private void toPlanes(
      Assembler code, boolean ofX, Pointer from, int other, Pointer to, long planeStride) {
    Tensor images = ofX ? x : dy;
    Transform transform = ofX ? Transform.inputs() : Transform.outputs(step);
    int top = ofX ? down.pad() : 0;
    VectorRow row = VectorRow.dense(images.dim(4) * images.dim(1), WIDE);
    Pairs.prepareToInterleave(code);
    for (TileRun rows : TileRun.of(bands, -top, step, ofX ? SIZE : step, images.dim(3))) {
      IntConsumer vector =
          v -> {
            IntToLongFunction at = tap -> (long) (tap - top) * row.count() + row.offset(v);
            transform.write(
                code,
                tap -> rows.holds(tap) ? from.at(at.applyAsLong(tap)) : null,
                (plane, value) -> code.store(code.spare(plane), value));
            transform.write(
                code,
                tap ->
                    rows.holds(tap) && other > 0
                        ? from.at(at.applyAsLong(tap + images.dim(3)))
                        : null,
                (plane, value) ->
                    Pairs.interleave(
                        code,
                        to.at(plane * planeStride + row.offset(v)),
                        code.spare(plane),
                        value));
          };
      rows.each(
          code,
          Move.of(from, (long) step * row.count()).and(to, SIZE * planeStride),
          () -> row.each(code, Move.of(from, LINE).and(to, LINE), vector));
    }
  }

  /** Appends the transpose of the weights' transform. A piece is one input of a column of taps. */
  private void fromPlanes(Recipe recipe, PartialSums sums, Location plain) {
    int pieces = across.kernel() * inputs;
    VectorRow dense = VectorRow.dense(outputs, WIDE);
    recipe.generate(
        pieces,
        recipe.shares(pieces, (long) sums.rows() * outputs),
        code -> {
          Pointer from = code.pointer(sums.place().first(), sums.rowStride());
          Pointer to = code.pointer(plain, outputs);
          IntConsumer vector =
              v -> {
                for (int plane = 0; plane < SIZE; plane++) {
                  sums.load(
                      code,
                      vector(0),
                      from,
                      plane * sums.rowStride() * pieces + sums.slots().offset(v));
                  code.store(code.spare(plane), vector(0));
                }
                Transform.weights(down.kernel())
                    .transposed()
                    .write(
                        code,
                        code::spare,
                        (row, value) ->
                            code.store(
                                to.at((long) row * pieces * outputs + dense.offset(v)), value));
              };
          code.eachPiece(() -> dense.each(code, Move.of(from, LINE).and(to, LINE), vector));
        });
  }

  /** A tile has one row of the window's taps, for a few inputs. */
  private void panel(PairTile tile, int pairs, Output total, VectorRow slots) {
    Assembler code = tile.code();
    int taps = across.kernel();
    long tapStride = (long) inputs * slots.padded();
    Level band =
        step == 0
            ? new Level(bands, down.stride() * rowStride, dyRow)
            : new Level(bands, SIZE * rowStride, SIZE * dyRow);
    Level tapRow =
        step == 0
            ? new Level(down.kernel(), down.dilation() * rowStride, 0)
            : new Level(SIZE, rowStride, dyRow);
    IntConsumer some =
        channels -> {
          tile.clear(taps * channels);
          code.repeat(
              pairs,
              Move.of(tile.a(), xPair).and(tile.b(), dyPair),
              () ->
                  code.repeat(
                      bands,
                      Move.of(tile.a(), band.aStep()).and(tile.b(), band.bStep()),
                      () -> row(tile, channels)));
          tile.store(
              total,
              taps * channels,
              row -> row % taps * tapStride + (long) (row / taps) * slots.padded(),
              v -> slots.offset(tile.panel().first() + v));
        };
    code.repeat(
        tapRow.count(),
        total.down(taps * tapStride).and(tile.a(), tapRow.aStep()).and(tile.b(), tapRow.bStep()),
        () ->
            Pairs.inGroups(
                code,
                inputs,
                tile.maxRows() / taps,
                total.down(slots.padded()).and(tile.a(), 1),
                some));
  }

  private void row(PairTile tile, int channels) {
    int taps = across.kernel();
    Pairs.inGroups(
        tile.code(),
        dy.dim(4),
        UNROLLED,
        Move.of(tile.a(), (long) across.stride() * inputs).and(tile.b(), outputs),
        pixels -> {
          List<PairTile.Term> terms = new ArrayList<>();
          for (int pixel = 0; pixel < pixels; pixel++) {
            for (int row = 0; row < taps * channels; row++) {
              long column = (long) across.input(pixel, row % taps) + across.pad();
              terms.add(
                  new PairTile.Term(row, column * inputs + row / taps, (long) pixel * outputs));
            }
          }
          tile.add(terms);
        });
  }
}
