package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;

import cortado.kernels.Op;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Caller;
import java.util.Arrays;

/**
 * How a product is shared among threads: in blocks of rows, and each block's panels in bands.
 *
 * @param shares the threads
 * @param height the rows of a block, in whole strips
 */
record RowBlocks(int rows, int panels, int shares, int height, int bands) {
  /**
   * A band of a block.
   *
   * @param fresh whether its thread has yet to pack these rows
   */
  record Piece(int row, int count, boolean fresh, int fromPanel, int toPanel) {}

  interface Work {
    void run(Caller caller, Piece piece);
  }

  private static final int MAX_STRIPS = 32;

  /** With fewer strips for each thread, the threads share out the panels too. */
  private static final int MIN_STRIPS = 4;

  /** A thread's panels come in so many pieces, so that another thread can take some over. */
  private static final int BANDS = 4;

  /**
   * Divides a product whose strips have {@code strip} rows, and of which {@code fitting} fit the
   * cache. If it {@code repacks} its rows for every band, it gets few bands.
   */
  static RowBlocks of(
      Recipe recipe, Op.MatMul op, int strip, long fitting, int panels, boolean repacks) {
    int rows = op.a().dim(0);
    int strips = parts(rows, strip);
    int shares = recipe.shares(strips * panels, op.flops() / 100);
    int teams = Counts.divisor(shares, strips / MIN_STRIPS);
    int most = (int) Math.max(1, Math.min(MAX_STRIPS, fitting));
    int height = parts(strips, parts(strips, most * teams) * teams) * strip;
    int bands = Math.min(panels, shares / teams * (shares == 1 || repacks ? 1 : BANDS));
    return new RowBlocks(rows, panels, shares, height, bands);
  }

  void deal(Recipe recipe, Work work) {
    int[] lastRow = new int[shares];
    recipe.then(() -> Arrays.fill(lastRow, -1));
    recipe.deal(
        parts(rows, height) * bands,
        shares,
        (caller, piece) -> {
          int row = piece / bands * height;
          int band = piece % bands;
          boolean fresh = lastRow[caller.share()] != row;
          lastRow[caller.share()] = row;
          work.run(
              caller,
              new Piece(
                  row,
                  Math.min(height, rows - row),
                  fresh,
                  band * panels / bands,
                  (band + 1) * panels / bands));
        });
  }
}
