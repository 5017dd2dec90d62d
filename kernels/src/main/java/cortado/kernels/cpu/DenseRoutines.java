package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.Arithmetic.MIX_HIGH;
import static cortado.kernels.cpu.Assembler.Arithmetic.MIX_LOW;
import static cortado.kernels.cpu.Assembler.LANES;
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
 * piece is sixteen columns of b, which are first copied into one run of memory.
 */
final class DenseRoutines {
  private static final int WIDTH = 2 * LANES;
  private static final int MIN_ROWS = 12;
  private static final int MAX_LEFT_FLOATS = 1 << 18;

  private DenseRoutines() {}

  static void matMul(Recipe recipe, Op.MatMul op, Op.Finished whole) {
    int columns = op.y().dim(1);
    require(!Routine.OUTCLASSED && op.a().count() <= MAX_LEFT_FLOATS && op.a().dim(0) >= MIN_ROWS);
    require(columns >= WIDTH * recipe.threads() && op.a().dim(1) >= LANES);
    panels(recipe, op, whole, 0, columns / WIDTH);
    if (columns % WIDTH != 0) {
      panels(recipe, op, whole, columns - WIDTH, 1);
    }
  }

  private static void panels(Recipe recipe, Op.MatMul op, Op.Finished whole, int first, int count) {
    Tensor a = op.a();
    Tensor b = op.b().slice(1, first, count * WIDTH);
    long floats = (long) a.dim(1) * WIDTH;
    int shares = recipe.shares(count, op.flops() / 100);
    boolean fixed = b.buffer().constants() != null;
    Place packed =
        !fixed
            ? recipe.scratch(floats, shares)
            : recipe.prepared(
                b,
                "in panels",
                floats * count,
                (into, place) ->
                    into.generate(
                        count,
                        1,
                        code -> code.eachPiece(packing(code, b, code.pointer(place, floats)))));
    Columns panel = Columns.dense(WIDTH);
    recipe.generate(
        count,
        shares,
        code -> {
          Pointer right = code.pointer(packed, fixed ? floats : 0);
          Runnable pack = fixed ? () -> {} : packing(code, b, right);
          var product =
              new Multiplication(
                  code,
                  code.pointer(Place.of(a)),
                  right,
                  panel,
                  List.of(new Level(a.dim(1), a.stride(1), WIDTH)),
                  Output.finishing(code, whole, op.bias(), first, WIDTH, WIDTH),
                  panel,
                  op.y().dim(1));
          code.eachPiece(
              () -> {
                pack.run();
                product.write(a.dim(0), a.stride(0));
              });
        });
  }

  /** Returns the code that copies the current piece of b to [depth, 16]. */
  private static Runnable packing(Assembler code, Tensor b, Pointer to) {
    Pointer from = code.pointer(Place.of(b), (long) WIDTH * b.stride(1));
    if (b.stride(1) == 1) {
      return () ->
          code.repeat(
              b.dim(0),
              Move.of(from, b.stride(0)).and(to, WIDTH),
              () -> {
                for (int at = 0; at < WIDTH; at += LANES) {
                  code.load(vector(0), from.at(at));
                  code.store(to.at(at), vector(0));
                }
              });
    }
    Columns depth = Columns.dense(b.dim(0));
    return () ->
        depth.each(
            code,
            Move.of(from, LANES).and(to, LANES * WIDTH),
            v -> {
              for (int half = 0; half < WIDTH; half += LANES) {
                for (int i = 0; i < LANES; i++) {
                  code.load(vector(i), from.at((long) (half + i) * b.stride(1) + depth.offset(v)));
                }
                transpose(code);
                for (int i = 0; i < LANES; i++) {
                  code.store(to.at((depth.offset(v) + i) * WIDTH + half), vector(LANES + i));
                }
              }
            });
  }

  /**
   * From the first eight vectors to the last eight: single floats change places, then pairs, then
   * halves.
   */
  private static void transpose(Assembler code) {
    for (int i = 0; i < LANES; i++) {
      code.compute(
          vector(LANES + i), i % 2 == 0 ? MIX_LOW : MIX_HIGH, vector(i & 6), vector(i | 1));
    }
    for (int i = 0; i < LANES; i++) {
      int first = LANES + (i & 4) + (i >> 1 & 1);
      code.pairs(vector(i), i % 2 == 1, vector(first), vector(first + 2));
    }
    for (int i = 0; i < LANES; i++) {
      code.halves(vector(LANES + i), i >= 4, vector(i & 3), vector(i | 4));
    }
  }
}
