package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.Arithmetic.MIX_HIGH;
import static cortado.kernels.cpu.Assembler.Arithmetic.MIX_LOW;
import static cortado.kernels.cpu.Assembler.vector;
import static cortado.kernels.cpu.Recipe.require;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.Assembler.Move;
import cortado.kernels.cpu.Assembler.Pointer;
import cortado.kernels.cpu.Multiplication.Level;
import java.util.List;

/**
 * Matrix products in generated code, for a left operand that stays in the cache, as a batch does. A
 * piece is two vectors of columns of b, which are first copied into one run of memory.
 */
final class DenseRoutines {
  /** The side of the squares in which b is transposed. */
  private static final int SIDE = Width.NARROW.lanes;

  private static final int MIN_ROWS = 12;
  private static final int MAX_LEFT_FLOATS = 1 << 18;

  private DenseRoutines() {}

  static void matMul(Recipe recipe, Op.MatMul op, Op.Finished whole) {
    int columns = op.y().dim(1);
    require(op.a().count() <= MAX_LEFT_FLOATS && op.a().dim(0) >= MIN_ROWS);
    int width = 2 * Width.of(columns / recipe.threads() / 2).lanes;
    require(columns >= width * recipe.threads() && op.a().dim(1) >= SIDE);
    panels(recipe, op, whole, width, 0, columns / width);
    if (columns % width != 0) {
      panels(recipe, op, whole, width, columns - width, 1);
    }
  }

  private static void panels(
      Recipe recipe, Op.MatMul op, Op.Finished whole, int width, int first, int count) {
    Tensor a = op.a();
    Tensor b = op.b().slice(1, first, count * width);
    long floats = (long) a.dim(1) * width;
    int shares = recipe.shares(count, op.flops() / 100);
    boolean fixed = b.buffer().constants() != null;
    Place packed =
        !fixed
            ? recipe.scratch(floats, shares)
            : recipe.prepared(
                b,
                List.of("in panels", width),
                floats * count,
                (into, place) ->
                    into.generate(
                        count,
                        1,
                        code ->
                            code.eachPiece(packing(code, b, width, code.pointer(place, floats)))));
    Columns panel = Columns.dense(width, Width.of(width / 2));
    recipe.generate(
        count,
        shares,
        code -> {
          Pointer right = code.pointer(packed, fixed ? floats : 0);
          Runnable pack = fixed ? () -> {} : packing(code, b, width, right);
          var product =
              new Multiplication(
                  code,
                  code.pointer(Place.of(a)),
                  right,
                  panel,
                  List.of(new Level(a.dim(1), a.stride(1), width)),
                  Output.finishing(code, whole, op.bias(), first, width, width),
                  panel,
                  op.y().dim(1));
          code.eachPiece(
              () -> {
                pack.run();
                product.write(a.dim(0), a.stride(0));
              });
        });
  }

  /** Returns the code that copies the current piece of b to [depth, width]. */
  private static Runnable packing(Assembler code, Tensor b, int width, Pointer to) {
    Pointer from = code.pointer(Place.of(b), (long) width * b.stride(1));
    if (b.stride(1) == 1) {
      return () ->
          code.repeat(
              b.dim(0),
              Move.of(from, b.stride(0)).and(to, width),
              () -> {
                for (int at = 0; at < width; at += SIDE) {
                  code.load(vector(0), from.at(at));
                  code.store(to.at(at), vector(0));
                }
              });
    }
    Columns depth = Columns.dense(b.dim(0), Width.NARROW);
    return () ->
        depth.each(
            code,
            Move.of(from, SIDE).and(to, (long) SIDE * width),
            v -> {
              for (int column = 0; column < width; column += SIDE) {
                for (int i = 0; i < SIDE; i++) {
                  code.load(
                      vector(i), from.at((long) (column + i) * b.stride(1) + depth.offset(v)));
                }
                transpose(code);
                for (int i = 0; i < SIDE; i++) {
                  code.store(to.at((depth.offset(v) + i) * width + column), vector(SIDE + i));
                }
              }
            });
  }

  /**
   * From the first eight vectors to the last eight: single floats change places, then pairs, then
   * halves.
   */
  private static void transpose(Assembler code) {
    for (int i = 0; i < SIDE; i++) {
      code.compute(vector(SIDE + i), i % 2 == 0 ? MIX_LOW : MIX_HIGH, vector(i & 6), vector(i | 1));
    }
    for (int i = 0; i < SIDE; i++) {
      int first = SIDE + (i & 4) + (i >> 1 & 1);
      code.pairs(vector(i), i % 2 == 1, vector(first), vector(first + 2));
    }
    for (int i = 0; i < SIDE; i++) {
      code.halves(vector(SIDE + i), i >= 4, vector(i & 3), vector(i | 4));
    }
  }
}
