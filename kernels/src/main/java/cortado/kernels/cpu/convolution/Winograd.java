package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.convolution.Tiles.PLANES;
import static cortado.kernels.cpu.convolution.Transform.SIZE;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Buffer;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Convolution2d;
import cortado.kernels.cpu.routines.Multiplication;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.routines.PartialSums;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions of 3 by 3 and 5 by 5 at stride 1, by Winograd's method (Lavin and Gray, 2016): 36
 * products give 4 by 4 or 2 by 2 outputs, where the direct way takes 144 or 100. A thread takes a
 * few images at a time through all three steps, so what lies between them stays in its cache.
 */
public final class Winograd {
  /** Enough tiles for each weight that is fetched to be used many times. */
  private static final int BLOCK_TILES = 64;

  private static final long MAX_FLOATS_PER_THREAD = 1 << 24;

  private static final long MAX_PREFETCH = 1 << 16;

  // Measured costs, in multiplications, by which small problems are left to oneDNN.
  private static final double DIRECT_PRODUCT = 1.25;
  private static final double TILE_CHANNEL = 220;
  private static final double FILTER = 500;
  private static final double FILTER_FETCH = 150;

  private final Recipe recipe;
  private final Tensor x;
  private final Tensor y;
  private final int taps;
  private final int top;
  private final int left;
  private final int inputs;
  private final int outputs;
  private final Tiles tiles;
  private final int blocks;
  private final int shares;

  private Winograd(Recipe recipe, Op.Filter filter, Tensor x, Tensor y, boolean backward) {
    this.recipe = recipe;
    this.x = x;
    this.y = y;
    taps = filter.height().kernel();
    inputs = x.dim(1);
    outputs = y.dim(1);
    require(Convolution2d.suits(filter, x, y) && inputs >= VectorWidth.NARROW.lanes);
    require(WinogradAxis.suits(filter.height()) && WinogradAxis.suits(filter.width()));
    require(filter.width().kernel() == taps);
    var down = WinogradAxis.of(filter.height(), y.dim(3), backward);
    var across = WinogradAxis.of(filter.width(), y.dim(4), backward);
    top = -down.pad();
    left = -across.pad();
    int most = Math.min(BLOCK_TILES / (down.tiles() * across.tiles()), x.dim(0) / recipe.threads());
    tiles =
        new Tiles(
            Counts.divisor(x.dim(0), most),
            down.tiles(),
            across.tiles(),
            down.step(),
            Math.max(Tiles.rowStride(VectorRow.dense(inputs).padded()), Tiles.rowStride(outputs)));
    blocks = x.dim(0) / tiles.images();
    shares = Math.min(blocks, recipe.threads());
    require(PLANES * 2 * tiles.planeStride() < MAX_FLOATS_PER_THREAD);
  }

  public static void forward(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    new Winograd(recipe, op.filter(), op.x(), op.y(), false)
        .convolve(op.w(), false, op.bias(), whole);
  }

  public static void dataGradient(
      Recipe recipe, Op.ConvolutionDataGradient op, Op.FusedEpilogue whole) {
    Tensor w = op.w().permute(1, 0, 2, 3, 4);
    if (2L * op.dy().shape().count(3, 5) < op.dx().shape().count(3, 5)) {
      new Winograd(recipe, op.filter(), op.dx(), op.dy(), false).spread(w, whole);
    } else {
      new Winograd(recipe, op.filter(), op.dy(), op.dx(), true).convolve(w, true, null, whole);
    }
  }

  public static void weightGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    new Winograd(recipe, op.filter(), op.x(), op.dy(), false).correlate(op.dw());
    Convolution2d.biasGradient(recipe, op);
  }

  private void convolve(Tensor w, boolean flipped, @Nullable Tensor bias, Op.FusedEpilogue whole) {
    requireGain(w.buffer().constants() == null ? 1 : 0);
    var filters = WinogradFilters.of(recipe, w, flipped);
    // Each plane of products takes the place of the plane of inputs before it.
    Location after = recipe.scratch((PLANES + 1) * tiles.planeStride(), shares);
    Location before = after.plus(tiles.planeStride());
    recipe.generate(
        blocks,
        shares,
        code -> {
          Pointer image = code.pointer(Location.of(x), x.count() / blocks);
          Output result = Output.finishing(code, whole, bias, y.count() / blocks);
          Pointer a = code.pointer(before);
          Pointer b = code.pointer(filters.place());
          Pointer c = code.pointer(after);
          var product =
              new Multiplication(
                  code,
                  a,
                  b,
                  filters.slots(),
                  List.of(new Level(inputs, 1, filters.slots().lanes())),
                  Output.overwriting(code, c),
                  VectorRow.dense(outputs),
                  Tiles.rowStride(outputs));
          code.eachPiece(
              () -> {
                tiles.gather(code, Transform.inputs(), x, image, SIZE, top, left, a);
                eachPlane(
                    code,
                    Move.of(a, tiles.planeStride())
                        .and(b, filters.planeStride())
                        .and(c, tiles.planeStride()),
                    image,
                    result.down(0).floats().keySet(),
                    0,
                    () -> product.write(tiles.count(), Tiles.rowStride(inputs)));
                tiles.scatter(
                    code, Transform.outputs(tiles.step()), c, y, tiles.step(), 0, 0, result);
              });
        });
  }

  /**
   * The data gradient as the transpose of the forward pass, for a y with far fewer tiles than x.
   * Windows overlap, so they are added up apart from x, with each vector of channels in its own
   * slot.
   */
  private void spread(Tensor w, Op.FusedEpilogue whole) {
    requireGain(w.buffer().constants() == null ? 1 : 0);
    var filters = WinogradFilters.of(recipe, w, false);
    VectorRow dense = VectorRow.dense(inputs);
    VectorRow slots = dense.inAdjoiningSlots();
    var sums =
        Tensor.of(
            new Buffer("window sums"),
            0,
            x.shape().with(0, tiles.images()).with(1, slots.padded()));
    Location after = recipe.scratch((PLANES + 1) * tiles.planeStride(), shares);
    recipe.generate(
        blocks,
        shares,
        code -> {
          Pointer gradient = code.pointer(Location.of(y), y.count() / blocks);
          Output result = Output.finishing(code, whole, null, x.count() / blocks);
          Pointer total = code.cleared(recipe.scratch(sums.count(), shares));
          Pointer a = code.pointer(after.plus(tiles.planeStride()));
          Pointer b = code.pointer(filters.place());
          Pointer c = code.pointer(after);
          var product =
              new Multiplication(
                  code,
                  a,
                  b,
                  filters.slots(),
                  List.of(new Level(outputs, 1, filters.slots().lanes())),
                  Output.overwriting(code, c),
                  slots,
                  Tiles.rowStride(slots.padded()));
          Runnable pixel =
              () ->
                  dense.each(
                      code,
                      result.across(dense.lanes()).and(total, dense.lanes()),
                      v -> {
                        code.load(vector(0), total.at(slots.offset(v)));
                        result.store(vector(0), vector(1), 0, dense.offset(v));
                        code.zero(vector(0));
                        code.store(total.at(slots.offset(v)), vector(0));
                      });
          code.eachPiece(
              () -> {
                tiles.gather(
                    code, Transform.outputs(tiles.step()), y, gradient, tiles.step(), 0, 0, a);
                code.repeat(
                    PLANES,
                    Move.of(a, tiles.planeStride())
                        .and(b, filters.planeStride())
                        .and(c, tiles.planeStride()),
                    () -> product.write(tiles.count(), Tiles.rowStride(outputs)));
                tiles.scatter(
                    code,
                    Transform.inputs(),
                    c,
                    sums,
                    SIZE,
                    top,
                    left,
                    Output.addingTo(code, total));
                code.repeat(
                    sums.count() / slots.padded(),
                    result.down(inputs).and(total, slots.padded()),
                    pixel);
              });
        });
  }

  /** The weights' gradient is the transpose of each step that the weights go through. */
  private void correlate(Tensor dw) {
    requireGain(shares);
    require((long) PLANES * inputs * outputs < MAX_FLOATS_PER_THREAD);
    PartialSums sums = PartialSums.of(recipe, shares, PLANES * inputs, outputs);
    Location before = recipe.scratch(PLANES * tiles.planeStride(), shares);
    Location after = recipe.scratch(PLANES * tiles.planeStride(), shares);
    recipe.generate(
        blocks,
        shares,
        code -> {
          Pointer image = code.pointer(Location.of(x), x.count() / blocks);
          Pointer gradient = code.pointer(Location.of(y), y.count() / blocks);
          Pointer a = code.pointer(before);
          Pointer b = code.pointer(after);
          Pointer c = code.cleared(sums.place());
          var overTiles =
              new Level(tiles.count(), Tiles.rowStride(inputs), Tiles.rowStride(outputs));
          var product =
              new Multiplication(
                  code,
                  a,
                  b,
                  VectorRow.dense(outputs),
                  List.of(overTiles),
                  Output.addingTo(code, c),
                  sums.slots(),
                  sums.rowStride());
          code.eachPiece(
              () -> {
                tiles.gather(code, Transform.inputs(), x, image, SIZE, top, left, a);
                tiles.gather(
                    code, Transform.outputs(tiles.step()), y, gradient, tiles.step(), 0, 0, b);
                eachPlane(
                    code,
                    Move.of(a, tiles.planeStride())
                        .and(b, tiles.planeStride())
                        .and(c, inputs * sums.rowStride()),
                    image,
                    Set.of(gradient),
                    1,
                    () -> product.write(inputs, 1));
              });
        });
    WinogradFilters.gradient(recipe, sums, dw);
  }

  /**
   * The products need nothing from memory, so meanwhile the next block of x is fetched, and the
   * block {@code ahead} of this one of each tensor that is shaped like y.
   */
  private void eachPlane(
      Assembler code, Move move, Pointer image, Set<Pointer> likeY, int ahead, Runnable product) {
    long xBlock = x.count() / blocks;
    long yBlock = y.count() / blocks;
    if (xBlock + yBlock > MAX_PREFETCH) {
      code.repeat(PLANES, move, product);
      return;
    }
    long xPart = xBlock / PLANES + 1;
    long yPart = yBlock / PLANES + 1;
    code.repeat(
        PLANES,
        likeY.stream().map(p -> Move.of(p, yPart)).reduce(move.and(image, xPart), Move::and),
        () -> {
          code.prefetch(image, xBlock, xPart);
          likeY.forEach(pointer -> code.prefetch(pointer, ahead * yBlock, yPart));
          product.run();
        });
  }

  /**
   * {@code filterPasses} is how often each run goes over the transformed weights besides using
   * them.
   */
  private void requireGain(int filterPasses) {
    double filters = (double) inputs * outputs;
    double block =
        tiles.count() * (PLANES * filters + TILE_CHANNEL * (inputs + outputs))
            + FILTER_FETCH * filters;
    int turns = Counts.parts(blocks, shares);
    double direct = DIRECT_PRODUCT * y.count() * inputs * taps * taps;
    require(block * turns * recipe.threads() + FILTER * filters * filterPasses < direct);
  }
}
