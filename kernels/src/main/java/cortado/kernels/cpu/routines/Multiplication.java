package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorRow.Panel;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Writes the code of {@code y = a b}. Values of a are read one by one and may lie anywhere; rows of
 * b and y are read as vectors. Three quarters of the registers hold sums throughout the depth.
 *
 * @param depth the loops that together run through the depth, the outermost first
 */
public record Multiplication(
    Assembler code,
    Pointer a,
    Pointer b,
    VectorRow bColumns,
    List<Level> depth,
    Output y,
    VectorRow yColumns,
    long yRowStride) {
  private static final int UNROLLED = 4;

  /** A loop, and how far each of its turns moves in a and in b. */
  public record Level(int count, long aStep, long bStep) {}

  /**
   * Something to do so many times in the course of the first tile, such as a prefetch, of which a
   * burst would stall the products. It may not touch a, b or any vector.
   */
  public record Prefetch(int times, Move move, Runnable body) {
    public static final Prefetch NONE = new Prefetch(0, Move.NONE, () -> {});
  }

  /** For rows of a that are evenly spaced. */
  public void write(int rows, long rowStride) {
    eachPanel(
        panel -> {
          int height = sums() / panel.size();
          // Too few sums leave the multipliers waiting, so a remainder borrows from a full tile.
          int whole = Math.max(rows / height - (rows % height == 0 ? 0 : 1), 0);
          code.repeat(
              whole,
              y.down(height * yRowStride).and(a, height * rowStride),
              () -> tile(panel, 0, height, row -> row * rowStride, Prefetch.NONE));
          tiles(panel, whole * height, rows, row -> row * rowStride, Prefetch.NONE);
        });
  }

  /** For a few rows of a, at any offsets. */
  public void write(int rows, IntToLongFunction offsets, Prefetch prefetching) {
    eachPanel(panel -> tiles(panel, 0, rows, offsets, prefetching));
  }

  private void eachPanel(Consumer<Panel> body) {
    bColumns.eachPanel(
        code, 2, 3, panel -> y.across(yColumns.step(panel)).and(b, bColumns.step(panel)), body);
  }

  private int sums() {
    return bColumns.width().registers * 3 / 4;
  }

  /** Cuts rows into tiles of nearly equal height. */
  private void tiles(
      Panel panel, int from, int to, IntToLongFunction offsets, Prefetch prefetching) {
    int height = sums() / panel.size();
    int count = Counts.parts(to - from, height);
    for (int i = 0; i < count; i++) {
      tile(
          panel,
          from + (to - from) * i / count,
          from + (to - from) * (i + 1) / count,
          offsets,
          i == 0 ? prefetching : Prefetch.NONE);
    }
  }

  private void tile(
      Panel panel, int from, int to, IntToLongFunction offsets, Prefetch prefetching) {
    int width = panel.size();
    IntStream.range(0, (to - from) * width).forEach(sum -> code.zero(vector(sum)));
    loops(0, prefetching, turn -> step(panel, from, to, offsets, turn));
    for (int sum = 0; sum < (to - from) * width; sum++) {
      y.store(
          vector(sum),
          vector(sums()),
          (from + sum / width) * yRowStride,
          yColumns.offset(panel.first() + sum % width));
    }
  }

  private void loops(int index, Prefetch prefetching, IntConsumer step) {
    Level level = depth.get(index);
    Move once = Move.of(a, level.aStep).and(b, level.bStep);
    if (index + 1 < depth.size()) {
      code.repeat(level.count, once, () -> loops(index + 1, prefetching, step));
      return;
    }
    int unrolled = level.count <= 4 * UNROLLED ? level.count : UNROLLED;
    int turns = level.count / unrolled;
    Move turn = once.times(unrolled);
    Runnable steps = () -> IntStream.range(0, unrolled).forEach(step);
    int between = prefetching.times == 0 ? 0 : turns / prefetching.times;
    code.repeat(
        prefetching.times,
        prefetching.move.and(turn.times(between)),
        () -> {
          prefetching.body.run();
          code.repeat(between, turn, steps);
        });
    int done = between * prefetching.times;
    code.moved(turn.times(done), () -> code.repeat(turns - done, turn, steps));
    IntStream.range(turns * unrolled, level.count).forEach(step);
  }

  private void step(Panel panel, int from, int to, IntToLongFunction offsets, int turn) {
    Level level = depth.get(depth.size() - 1);
    int width = panel.size();
    for (int v = 0; v < width; v++) {
      code.load(vector(sums() + v), b.at(turn * level.bStep + bColumns.offset(panel.first() + v)));
    }
    Vector spare = vector(sums() + width);
    for (int row = from; row < to; row++) {
      Address value = a.at(offsets.applyAsLong(row) + turn * level.aStep);
      if (width == 1) {
        code.addScaled(vector(row - from), vector(sums()), value, spare);
      } else {
        code.broadcast(spare, value);
        for (int v = 0; v < width; v++) {
          code.compute(vector((row - from) * width + v), ADD_PRODUCT, spare, vector(sums() + v));
        }
      }
    }
  }
}
