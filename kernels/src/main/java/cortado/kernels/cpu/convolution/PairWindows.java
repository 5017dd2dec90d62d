package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.cpu.routines.Multiplication.Level;
import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorRow.Panel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Writes the code that slides a window of {@link PairFilters} over pixels whose channels are {@link
 * Pairs}. With one tap, that is a matrix product.
 *
 * @param tapRows the window's rows, with their steps in a and in b; likewise its columns
 */
record PairWindows(
    Assembler code,
    Pointer a,
    Pointer b,
    PairFilters filters,
    Level tapRows,
    Level tapColumns,
    List<PairTile.Lookahead> ahead) {
  static final Level ONE = new Level(1, 0, 0);

  /** The code has each tap of a row written out. */
  static final int MAX_TAPS = 11;

  /** The most vectors in a panel. */
  static final int WIDEST = 3;

  private static final int UNROLLED = 4;

  /** How many pixels ahead y is fetched, with all that is laid out like it. */
  private static final int PIXELS_AHEAD = 32;

  /** A row of results, and the offset in a pixel of each of a panel's vectors. */
  record Pixels(Output y, long step, IntToLongFunction column) {}

  /** Each level has its steps in a and in y. */
  void write(Level rows, Level pixels, Output y) {
    VectorRow dense = VectorRow.dense(filters.slots().count(), WIDE);
    long distance =
        pixels.count() > PIXELS_AHEAD || rows.count() == 1
            ? PIXELS_AHEAD * pixels.bStep()
            : parts(PIXELS_AHEAD, pixels.count()) * rows.bStep();
    eachPanel(
        pixels.count(),
        y,
        panel -> {
          var own = new Pixels(y, pixels.bStep(), v -> dense.offset(panel.first() + v));
          var later =
              new Pixels(y, pixels.bStep(), v -> distance + dense.offset(panel.first() + v));
          code.repeat(
              rows.count(),
              y.down(rows.bStep()).and(a, rows.aStep()),
              () -> row(panel, pixels.count(), pixels.aStep(), own, later));
        });
  }

  /** Short rows get wider panels, since too few sums would leave the multipliers waiting. */
  void eachPanel(int pixels, Output y, Consumer<Panel> body) {
    VectorRow slots = filters.slots();
    slots.eachPanel(
        code,
        pixels < 8 ? WIDEST : 2,
        WIDEST,
        panel -> y.across((long) panel.size() * LINE).and(b, slots.step(panel)),
        body);
  }

  /** Writes one panel of a row of pixels, and meanwhile fetches that of another. */
  void row(Panel panel, int pixels, long aStep, Pixels own, Pixels fetched) {
    int reuse = Math.max(1, Math.min(tapColumns.count(), 3));
    var tile = new PairTile(code, a, b, filters.slots(), panel, reuse, ahead);
    Pairs.inGroups(
        code,
        pixels,
        tile.maxRows(),
        own.y.down(own.step).and(fetched.y.down(fetched.step)).and(a, aStep),
        count -> {
          tile.clear(count);
          sum(tile, count, aStep, fetched);
          tile.store(own.y, count, pixel -> pixel * own.step, own.column);
        });
  }

  /** Fetches a few pixels at a time, since a burst would stall the products. */
  private void sum(PairTile tile, int pixels, long aStep, Pixels fetched) {
    int perRow = parts(pixels, Math.max(tapRows.count(), 1));
    int groups = parts(filters.pairs(), parts(filters.pairs(), perRow));
    int few = parts(perRow, groups);
    Move pair = Move.of(a, 1).and(b, LINE);
    IntConsumer unrolled =
        pairs -> IntStream.range(0, pairs).forEach(i -> tile.add(terms(pixels, aStep, i)));
    IntConsumer group =
        pairs -> {
          for (int i = 0; i < few; i++) {
            fetched.y.prefetch(
                i * fetched.step + fetched.column.applyAsLong(0),
                (long) tile.panel().size() * LINE);
          }
          code.move(fetched.y.down(few * fetched.step));
          Pairs.inGroups(code, pairs, UNROLLED, pair, unrolled);
        };
    code.repeat(
        tapRows.count(),
        Move.of(a, tapRows.aStep()).and(b, tapRows.bStep()),
        () -> Pairs.inGroups(code, filters.pairs(), parts(filters.pairs(), groups), pair, group));
    code.move(fetched.y.down(-fetched.step * few * groups * tapRows.count()));
  }

  private List<PairTile.Term> terms(int pixels, long pixelStep, int pair) {
    List<PairTile.Term> terms = new ArrayList<>();
    for (int tap = 0; tap < tapColumns.count(); tap++) {
      for (int pixel = 0; pixel < pixels; pixel++) {
        terms.add(
            new PairTile.Term(
                pixel,
                pixel * pixelStep + tap * tapColumns.aStep() + pair,
                tap * tapColumns.bStep() + (long) pair * LINE));
      }
    }
    return terms;
  }
}
