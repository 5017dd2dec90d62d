package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorRow.Panel;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/**
 * Writes one pass over matrices that have a row of channels for each position. A piece is a block
 * of rows, and is taken a few vectors of channels at a time, whose sums stay in registers.
 */
final class ChannelPass {
  /** A block of about this many floats of each matrix fits the nearest cache. */
  private static final int BLOCK_FLOATS = 2048;

  private static final int PANEL = 4;

  /** The body may use the vectors below this number. */
  private static final int FIRST_SUM = 8;

  /** The code for one vector of one row. {@code sums} gives that vector's first and second sum. */
  interface Body {
    void write(long column, IntFunction<Vector> sums);
  }

  /** Takes a block's sum for a vector of channels, given that vector's number. */
  interface Total {
    void write(int which, int vector, Vector sum);
  }

  private final Assembler code;
  private final VectorRow columns;
  private final int rows;
  private Move down = Move.NONE;
  private Move across = down;

  ChannelPass(Assembler code, int channels, int rowsPerPiece) {
    this.code = code;
    columns = VectorRow.dense(channels);
    rows = rowsPerPiece;
  }

  static int rowsPerPiece(int rows, int channels) {
    return Counts.divisor(rows, Math.max(BLOCK_FLOATS / channels, PANEL));
  }

  Pointer matrix(Tensor tensor) {
    return rows(code.pointer(Location.of(tensor), (long) rows * columns.count()), columns.count());
  }

  /** Lets a pointer follow both the rows and the channels. */
  Pointer rows(Pointer pointer, int stride) {
    down = down.and(pointer, stride);
    return perChannel(pointer);
  }

  Output output(Op.FusedEpilogue op) {
    Output output = Output.finishing(code, op, null, (long) rows * columns.count());
    down = down.and(output.down(columns.count()));
    across = across.and(output.across((long) PANEL * columns.lanes()));
    return output;
  }

  /** Lets a pointer follow the channels, but not the rows. */
  Pointer perChannel(Pointer pointer) {
    across = across.and(pointer, (long) PANEL * columns.lanes());
    return pointer;
  }

  /** Goes once over the current piece. */
  void visit(LongConsumer body) {
    visit(0, (column, sums) -> body.accept(column), (which, vector, sum) -> {});
  }

  void write(LongConsumer body) {
    code.eachPiece(() -> visit(body));
  }

  /** Adds each block's sums to the thread's own. */
  void write(PartialSums sums, Body body) {
    Output own = Output.addingTo(code, perChannel(code.cleared(sums.place())));
    write(
        sums.rows(),
        body,
        (which, v, sum) ->
            own.store(sum, vector(0), which * sums.rowStride(), sums.slots().offset(v)));
  }

  void write(int sums, Body body, Total total) {
    code.eachPiece(() -> visit(sums, body, total));
  }

  private void visit(int sums, Body body, Total total) {
    columns.eachPanel(
        code, PANEL, PANEL, panel -> across, panel -> panel(panel, sums, body, total));
  }

  private void panel(Panel panel, int sums, Body body, Total total) {
    IntStream.range(0, sums * PANEL).forEach(i -> code.zero(vector(FIRST_SUM + i)));
    code.repeat(
        rows,
        down,
        () ->
            IntStream.range(0, panel.size())
                .forEach(
                    v -> body.write(columns.offset(panel.first() + v), which -> sum(which, v))));
    for (int which = 0; which < sums; which++) {
      for (int v = 0; v < panel.size(); v++) {
        total.write(which, panel.first() + v, sum(which, v));
      }
    }
  }

  private static Vector sum(int which, int v) {
    return vector(FIRST_SUM + which * PANEL + v);
  }
}
