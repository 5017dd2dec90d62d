package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Transform.SIZE;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Declined.require;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorRow.Panel;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions in bfloat16 with 3 or 5 rows of taps at stride 1, by Winograd's method down the
 * columns alone. Six planes give a band of 4 or 2 rows, where the direct way takes 12 or 10. That
 * makes the rounding error 2.2 times as large; along both axes it would be 5 times.
 */
public final class Bfloat16Winograd {
  /** Enough columns of bands for each weight that is fetched to be used many times. */
  private static final int BLOCK_COLUMNS = 56;

  private final Recipe recipe;
  private final Tensor x;
  private final Tensor y;
  private final int inputs;
  private final int outputs;
  private final int step;
  private final int bands;
  private final int top;
  private final int left;
  private final int images;
  private final long pixelStride;
  private final long planeStride;

  private Bfloat16Winograd(Recipe recipe, Op.Filter filter, Tensor x, Tensor y, boolean backward) {
    this.recipe = recipe;
    this.x = x;
    this.y = y;
    inputs = x.dim(1);
    outputs = y.dim(1);
    Slide down = filter.height();
    Slide across = filter.width();
    require(Routine.HAS_BFLOAT16 && Convolution2d.suits(filter, x, y) && gains(down, y.dim(3)));
    require(inputs >= LINE && inputs % 2 == 0 && outputs >= LINE);
    require(WinogradAxis.hasUnitSteps(across) && across.kernel() <= PairWindows.MAX_TAPS);
    var rows = WinogradAxis.of(down, y.dim(3), backward);
    step = rows.step();
    bands = rows.tiles();
    top = rows.pad();
    left = WinogradAxis.padOf(across, backward);
    images =
        Counts.divisor(
            x.dim(0), Math.min(BLOCK_COLUMNS / (bands * y.dim(4)), x.dim(0) / recipe.threads()));
    pixelStride = Tiles.rowStride(inputs / 2);
    planeStride = (x.dim(4) + 2L * left) * pixelStride;
    require(Convolution2d.keepsBusy(recipe, x.dim(0) / images));
  }

  /** Whether the method suits an axis, and saves a fifth of the products for so many results. */
  static boolean gains(Slide down, int rows) {
    return WinogradAxis.suits(down)
        && 5 * SIZE * WinogradAxis.of(down, rows, false).tiles() <= 4 * down.kernel() * rows;
  }

  public static void forward(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    new Bfloat16Winograd(recipe, op.filter(), op.x(), op.y(), false)
        .convolve(op.w(), false, op.bias(), whole);
  }

  public static void dataGradient(
      Recipe recipe, Op.ConvolutionDataGradient op, Op.FusedEpilogue whole) {
    new Bfloat16Winograd(recipe, op.filter(), op.dy(), op.dx(), true)
        .convolve(op.w().permute(1, 0, 2, 3, 4), true, null, whole);
  }

  /** A piece is a few images, which are first transformed as [image, band, plane, pixel, pair]. */
  private void convolve(Tensor w, boolean flipped, @Nullable Tensor bias, Op.FusedEpilogue whole) {
    int columns = w.dim(4);
    PairFilters filters = PairFilters.transformed(recipe, w, flipped);
    int pieces = x.dim(0) / images;
    int shares = Math.min(pieces, recipe.threads());
    long products =
        (long) images
            * bands
            * SIZE
            * y.dim(4)
            * columns
            * filters.pairs()
            * filters.slots().vectors();
    recipe.generate(
        pieces,
        shares,
        code -> {
          Pointer image = code.pointer(Location.of(x), x.count() / pieces);
          Output result = Output.finishing(code, whole, bias, y.count() / pieces);
          Pointer a =
              code.cleared(recipe.scratch((long) images * bands * SIZE * planeStride, shares));
          Pointer b = code.pointer(filters.place());
          Pointer sums =
              code.pointer(
                  recipe.scratch((long) SIZE * y.dim(4) * PairWindows.WIDEST * LINE, shares));
          Pointer cursor = code.pointer();
          code.eachPiece(
              () -> {
                gather(code, image, a);
                var windows =
                    new PairWindows(
                        code,
                        a,
                        b,
                        filters,
                        PairWindows.ONE,
                        new Level(columns, pixelStride, filters.tapStride()),
                        PairTile.Lookahead.of(code, cursor, image, x.count() / pieces, products));
                windows.eachPanel(y.dim(4), result, panel -> panel(windows, panel, sums, result));
              });
        });
  }

  private void gather(Assembler code, Pointer image, Pointer a) {
    long xRow = (long) x.dim(4) * inputs;
    boolean flat = 2 * pixelStride == inputs;
    VectorRow row = VectorRow.dense(flat ? (int) xRow : inputs, WIDE);
    Consumer<TileRun> band =
        rows ->
            code.repeat(
                flat ? 1 : x.dim(4),
                Move.of(image, inputs).and(a, pixelStride),
                () ->
                    row.each(
                        code,
                        Move.of(image, LINE).and(a, LINE / 2),
                        v ->
                            Transform.inputs()
                                .write(
                                    code,
                                    tap ->
                                        rows.holds(tap)
                                            ? image.at((tap - top) * xRow + row.offset(v))
                                            : null,
                                    (plane, value) ->
                                        Pairs.store(
                                            code,
                                            a.at(
                                                plane * planeStride
                                                    + left * pixelStride
                                                    + row.offset(v) / 2),
                                            value))));
    code.repeat(
        images,
        Move.of(image, x.dim(3) * xRow).and(a, planeStride * bands * SIZE),
        () -> {
          for (TileRun rows : TileRun.of(bands, -top, step, SIZE, x.dim(3))) {
            rows.each(
                code,
                Move.of(image, step * xRow).and(a, SIZE * planeStride),
                () -> band.accept(rows));
          }
        });
  }

  /** While one band's planes are multiplied, the next band of the result is fetched. */
  private void panel(PairWindows windows, Panel panel, Pointer sums, Output result) {
    Assembler code = windows.code();
    long yRow = (long) y.dim(4) * outputs;
    long width = (long) panel.size() * LINE;
    VectorRow dense = VectorRow.dense(outputs, WIDE);
    var own = new PairWindows.Pixels(Output.overwriting(code, sums), width, v -> (long) v * LINE);
    var next =
        new PairWindows.Pixels(result, outputs, v -> step * yRow + dense.offset(panel.first() + v));
    Move nextPlane =
        result
            .down(yRow)
            .and(windows.a(), planeStride)
            .and(sums, y.dim(4) * width)
            .and(windows.b(), windows.tapColumns().count() * windows.filters().tapStride());
    Consumer<TileRun> band =
        rows -> {
          code.repeat(SIZE, nextPlane, () -> windows.row(panel, y.dim(4), pixelStride, own, next));
          code.repeat(
              y.dim(4),
              result.down(outputs).and(sums, width),
              () -> scatter(code, panel, rows, sums, result));
        };
    code.repeat(
        images,
        result.down(y.dim(3) * yRow).and(windows.a(), planeStride * bands * SIZE),
        () -> {
          for (TileRun rows : TileRun.of(bands, 0, step, step, y.dim(3))) {
            rows.each(
                code,
                result.down(step * yRow).and(windows.a(), SIZE * planeStride),
                () -> band.accept(rows));
          }
        });
  }

  /** Takes one column of a band back from its planes. */
  private void scatter(Assembler code, Panel panel, TileRun rows, Pointer sums, Output result) {
    for (int i = 0; i < panel.size(); i++) {
      long v = i;
      long column = VectorRow.dense(outputs, WIDE).offset(panel.first() + i);
      Transform.outputs(step)
          .transposed()
          .write(
              code,
              plane -> sums.at(((long) plane * y.dim(4) * panel.size() + v) * LINE),
              (row, value) -> {
                if (rows.holds(row)) {
                  result.store(value, Transform.SPARE, (long) row * y.dim(4) * outputs, column);
                }
              });
    }
  }
}
