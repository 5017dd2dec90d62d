package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Multiplication.Prefetch;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Matrix products in generated code, for a left operand that stays in the cache, as a batch does. A
 * piece is two vectors of columns of b, which are first copied into one run of memory, and it is
 * taken a band of rows at a time.
 */
public final class DenseRoutines {
  private static final int BAND = 12;
  private static final int MAX_LEFT_FLOATS = 1 << 18;

  /** A larger product needs a piece for each thread, or else oneDNN deals it out by rows. */
  private static final long SMALL_FLOPS = 1 << 21;

  private final Recipe recipe;
  private final Tensor a;
  private final Tensor b;
  private final boolean fixed;
  private final int rows;
  private final int depth;
  private final VectorRow panel;
  private final int pieces;
  private final int shares;

  private DenseRoutines(Recipe recipe, Op.MatMul op) {
    this.recipe = recipe;
    a = op.a();
    b = op.b();
    fixed = b.buffer().constants() != null;
    rows = a.dim(0);
    depth = a.dim(1);
    int columns = b.dim(1);
    require(a.count() <= MAX_LEFT_FLOATS && rows >= BAND && depth >= PanelCopy.SIDE);
    shares = recipe.shares(VectorWidth.NARROW.vectors(columns) / 2, op.flops() / 100);
    VectorWidth width = VectorWidth.of(columns / shares / 2);
    panel = VectorRow.dense(Math.min(2 * width.lanes, columns), width);
    pieces = parts(columns, panel.count());
    require(columns >= 2 * width.lanes * recipe.threads() || op.flops() < SMALL_FLOPS);
  }

  public static void matMul(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    new DenseRoutines(recipe, op).write(whole, op.bias());
  }

  private void write(Op.FusedEpilogue whole, @Nullable Tensor bias) {
    long floats = (long) depth * panel.count();
    Location packed =
        fixed
            ? recipe.prepared(b, List.of("in panels", panel), floats * pieces, this::packAll)
            : recipe.scratch(floats, shares);
    recipe.generate(
        pieces,
        shares,
        code -> {
          Pointer left = a.stride(1) == 1 ? code.pointer(Location.of(a)) : inBands(code);
          Pointer right = code.pointer(packed, fixed ? floats : 0);
          Pointer ahead =
              fixed
                  ? code.pointer(packed, floats)
                  : code.pointer(Location.of(b), across(panel.count()));
          Output y = Output.finishing(code, whole, bias, panel.count(), panel.count());
          eachPiece(
              code,
              back -> y.across(back).and(ahead, fixed ? 0 : across(back)),
              columns -> {
                if (!fixed) {
                  PanelCopy.write(code, b, ahead, columns.count(), right);
                }
                bands(code, left, right, ahead, columns, y);
              });
        });
  }

  private void packAll(Recipe once, Location place) {
    once.generate(
        pieces,
        1,
        code -> {
          Pointer from = code.pointer(Location.of(b), across(panel.count()));
          Pointer to = code.pointer(place, (long) depth * panel.count());
          eachPiece(
              code,
              back -> Move.of(from, across(back)),
              columns -> PanelCopy.write(code, b, from, columns.count(), to));
        });
  }

  /** The last piece has the columns that remain, and moves back if they do not fill a vector. */
  private void eachPiece(Assembler code, LongFunction<Move> sideways, Consumer<VectorRow> body) {
    code.eachPart(
        b.dim(1),
        panel.count(),
        count -> {
          VectorRow own = VectorRow.dense(Math.max(count, panel.lanes()), panel.width());
          code.moved(sideways.apply(count - own.count()), () -> body.accept(own));
        });
  }

  /**
   * Gives each thread a transposed a as [band, depth, row], since a band would otherwise touch a
   * new page at every other step. The last band is the last rows, whether or not they are new.
   */
  private Pointer inBands(Assembler code) {
    Tensor byDepth = a.permute(1, 0);
    Pointer from = code.pointer(Location.of(a));
    Pointer to = code.pointer(recipe.scratch((long) (rows + BAND) * depth, shares));
    Runnable band = () -> PanelCopy.write(code, byDepth, from, BAND, to);
    code.repeat(rows / BAND, Move.of(from, BAND).and(to, (long) BAND * depth), band);
    if (rows % BAND != 0) {
      code.moved(Move.of(from, rows - BAND).and(to, (long) rows / BAND * BAND * depth), band);
    }
    return to;
  }

  /** Meanwhile it fetches the next band of y or the next piece of b, whichever matrix is larger. */
  private void bands(
      Assembler code, Pointer left, Pointer right, Pointer ahead, VectorRow columns, Output y) {
    boolean banded = a.stride(1) != 1;
    long yRow = b.dim(1);
    int whole = rows / BAND;
    int rest = rows % BAND;
    Move next = y.down(BAND * yRow).and(left, (long) BAND * depth);
    Prefetch prefetching;
    if (rows > depth) {
      prefetching =
          new Prefetch(BAND, y.down(yRow), () -> y.prefetch(BAND * yRow, columns.count()));
    } else {
      // A packed or transposed piece is one run of memory, fetched a panel's width at a time.
      boolean inRows = !fixed && b.stride(1) == 1;
      long step = inRows ? b.stride(0) : panel.count();
      long piece = inRows ? panel.count() : (long) depth * panel.count();
      int times = parts(depth, whole);
      prefetching =
          new Prefetch(
              times, Move.of(ahead, step), () -> code.prefetch(ahead, piece, panel.count()));
      next = next.and(ahead, times * step);
    }
    var level = new Level(depth, banded ? BAND : 1, columns.count());
    var product = new Multiplication(code, left, right, columns, List.of(level), y, columns, yRow);
    long rowStride = banded ? 1 : depth;
    code.repeat(whole, next, () -> product.write(BAND, row -> row * rowStride, prefetching));
    if (rest > 0) {
      long skipped = banded ? BAND - rest : 0;
      code.moved(
          y.down((rows - rest) * yRow).and(left, (long) (rows - rest) * depth + skipped),
          () -> product.write(rest, rowStride));
    }
  }

  private long across(long columns) {
    return columns * b.stride(1);
  }
}
