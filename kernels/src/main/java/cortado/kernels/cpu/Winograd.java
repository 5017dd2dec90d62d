package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.LANES;
import static cortado.kernels.cpu.Recipe.require;
import static cortado.kernels.cpu.Tiles.PLANES;
import static cortado.kernels.cpu.Transform.SIZE;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.Assembler.Move;
import cortado.kernels.cpu.Assembler.Pointer;
import cortado.kernels.cpu.Columns.Panel;
import cortado.kernels.cpu.Multiplication.Level;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions of 3 by 3 and 5 by 5 at stride 1, by Winograd's method (Lavin and Gray, 2016): 36
 * products give 4 by 4 or 2 by 2 outputs, where the direct way takes 144 or 100. A thread takes a
 * few images at a time through all three steps, so what lies between them stays in its cache.
 */
final class Winograd {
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

  /** {@code backward} swaps the roles: the data gradient is a convolution with flipped weights. */
  private Winograd(Recipe recipe, Op.Filter filter, Tensor x, Tensor y, boolean backward) {
    this.recipe = recipe;
    this.x = x;
    this.y = y;
    taps = filter.height().kernel();
    inputs = x.dim(1);
    outputs = y.dim(1);
    require(Planar.suits(filter, x, y) && (taps == 3 || taps == 5) && inputs >= LANES);
    for (Slide slide : List.of(filter.height(), filter.width())) {
      require(slide.equals(new Slide(taps, 1, slide.pad(), 1)) && slide.pad() < taps);
    }
    top = backward ? filter.height().pad() + 1 - taps : -filter.height().pad();
    left = backward ? filter.width().pad() + 1 - taps : -filter.width().pad();
    int step = SIZE + 1 - taps;
    int down = (y.dim(3) + step - 1) / step;
    int across = (y.dim(4) + step - 1) / step;
    int most = Math.min(BLOCK_TILES / (down * across), x.dim(0) / recipe.threads());
    tiles =
        new Tiles(
            Planar.divisor(x.dim(0), most),
            down,
            across,
            step,
            Math.max(Tiles.rowStride(inputs), Tiles.rowStride(outputs)));
    blocks = x.dim(0) / tiles.images();
    shares = Math.min(blocks, recipe.threads());
    require(PLANES * 2 * tiles.planeStride() < MAX_FLOATS_PER_THREAD);
  }

  static void forward(Recipe recipe, Op.Convolution op, Op.Finished whole) {
    new Winograd(recipe, op.filter(), op.x(), op.y(), false)
        .convolve(op.w(), false, op.bias(), whole);
  }

  static void dataGradient(Recipe recipe, Op.ConvolutionDataGradient op, Op.Finished whole) {
    new Winograd(recipe, op.filter(), op.dy(), op.dx(), true)
        .convolve(op.w().permute(1, 0, 2, 3, 4), true, null, whole);
  }

  static void weightGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    new Winograd(recipe, op.filter(), op.x(), op.dy(), false).correlate(op.dw());
    Planar.biasGradient(recipe, op);
  }

  private void convolve(Tensor w, boolean flipped, @Nullable Tensor bias, Op.Finished whole) {
    requireGain(w.buffer().constants() == null ? 1 : 0);
    Columns slots = Columns.dense(outputs).inSlots((long) inputs * LANES);
    long filterStride = (long) slots.padded() * inputs;
    Place filters =
        recipe.prepared(
            w,
            List.of("Winograd", flipped),
            PLANES * filterStride,
            (into, place) -> transformWeights(into, w, flipped, slots, place));
    // Each plane of products takes the place of the plane of inputs before it.
    Place after = recipe.scratch((PLANES + 1) * tiles.planeStride(), shares);
    Place before = after.plus(tiles.planeStride());
    recipe.generate(
        blocks,
        shares,
        code -> {
          Pointer image = code.pointer(Place.of(x), x.count() / blocks);
          Output result = Output.finishing(code, whole, bias, y.count() / blocks);
          Pointer a = code.pointer(before);
          Pointer b = code.pointer(filters);
          Pointer c = code.pointer(after);
          var product =
              new Multiplication(
                  code,
                  a,
                  b,
                  slots,
                  List.of(new Level(inputs, 1, LANES)),
                  Output.overwriting(code, c),
                  Columns.dense(outputs),
                  Tiles.rowStride(outputs));
          code.eachPiece(
              () -> {
                tiles.gather(code, Transform.inputs(), x, image, SIZE, top, left, a);
                eachPlane(
                    code,
                    Move.of(a, tiles.planeStride())
                        .and(b, filterStride)
                        .and(c, tiles.planeStride()),
                    image,
                    result.down(0).floats().keySet(),
                    0,
                    () -> product.write(tiles.count(), Tiles.rowStride(inputs)));
                tiles.scatter(code, c, y, result);
              });
        });
  }

  /** Writes [plane, vector of outputs, input, 8], so that a product reads each vector in order. */
  private void transformWeights(
      Recipe into, Tensor w, boolean flipped, Columns slots, Place target) {
    Place plain = Planar.byTap(into, w);
    Columns dense = Columns.dense(outputs);
    into.generate(
        inputs,
        into.shares(inputs, (long) PLANES * inputs * outputs),
        code -> {
          Pointer from = code.pointer(plain, outputs);
          Pointer to = code.pointer(target, LANES);
          eachVector(
              code,
              Move.of(from, LANES).and(to, slots.spacing()),
              v ->
                  Transform.weights(taps)
                      .write(
                          code,
                          (row, column, value) -> {
                            int tap =
                                flipped
                                    ? taps * taps - 1 - row * taps - column
                                    : row * taps + column;
                            code.load(
                                value, from.at((long) tap * inputs * outputs + dense.offset(v)));
                            return true;
                          },
                          row -> true,
                          (row, column, value, spare) ->
                              code.store(
                                  to.at(
                                      (long) (row * SIZE + column) * slots.padded() * inputs
                                          + slots.offset(v)),
                                  value)));
        });
  }

  /** The weights' gradient is the transpose of each step that the weights go through. */
  private void correlate(Tensor dw) {
    requireGain(shares);
    require((long) PLANES * inputs * outputs < MAX_FLOATS_PER_THREAD);
    Sums sums = Sums.of(recipe, shares, PLANES * inputs, outputs);
    Place before = recipe.scratch(PLANES * tiles.planeStride(), shares);
    Place after = recipe.scratch(PLANES * tiles.planeStride(), shares);
    recipe.generate(
        blocks,
        shares,
        code -> {
          Pointer image = code.pointer(Place.of(x), x.count() / blocks);
          Pointer gradient = code.pointer(Place.of(y), y.count() / blocks);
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
                  Columns.dense(outputs),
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
    Place plain = recipe.scratch(dw.count());
    Columns dense = Columns.dense(outputs);
    recipe.generate(
        inputs,
        recipe.shares(inputs, (long) PLANES * inputs * outputs),
        code -> {
          Pointer from = code.pointer(sums.place().first(), sums.rowStride());
          Pointer to = code.pointer(plain, outputs);
          eachVector(
              code,
              Move.of(from, LANES).and(to, LANES),
              v ->
                  Transform.weights(taps)
                      .transposed()
                      .write(
                          code,
                          (row, column, value) -> {
                            long plane = (long) (row * SIZE + column) * inputs * sums.rowStride();
                            sums.load(code, value, from, plane + sums.slots().offset(v));
                            return true;
                          },
                          row -> true,
                          (row, column, value, spare) ->
                              code.store(
                                  to.at(
                                      (long) (row * taps + column) * inputs * outputs
                                          + dense.offset(v)),
                                  value)));
        });
    Planar.fromTaps(recipe, plain, dw);
  }

  /** For routines whose pieces are the inputs: visits each vector of outputs of each. */
  private void eachVector(Assembler code, Move move, IntConsumer body) {
    code.eachPiece(
        () -> {
          for (Panel panel : Columns.dense(outputs).panels(1, 1)) {
            code.repeat(panel.repeats(), move, () -> body.accept(panel.first()));
          }
        });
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
    int turns = (blocks + shares - 1) / shares;
    double direct = DIRECT_PRODUCT * y.count() * inputs * taps * taps;
    require(block * turns * recipe.threads() + FILTER * filters * filterPasses < direct);
  }
}
