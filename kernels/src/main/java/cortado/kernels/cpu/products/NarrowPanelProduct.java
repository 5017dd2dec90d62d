package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.products.NarrowFormat.LANES;
import static cortado.kernels.cpu.products.NarrowFormat.PANEL;
import static cortado.kernels.cpu.products.NarrowFormat.STRIP;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY_SHORT_PAIRS;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;

/**
 * As {@link PanelProduct}, for factors in a {@link NarrowFormat}. An eighth argument is the panel
 * that comes next.
 *
 * @param rows of each strip
 * @param stride the distance between the rows of y
 * @param ahead how many lines of the next panel it fetches for each group of the depth
 */
record NarrowPanelProduct(
    NarrowFormat format, int rows, int stride, int ahead, TileEpilogue.Steps steps)
    implements SharedRoutine.Source {
  private static final int VECTORS = PANEL / LANES;
  private static final int SUMS = STRIP * VECTORS;
  private static final Vector VALUE = vector(SUMS + VECTORS);
  private static final Vector TERM = vector(SUMS + VECTORS + 1);

  @Override
  public void write(Assembler code) {
    Pointer arguments = code.arguments(8);
    Pointer left = code.pointer();
    Pointer right = code.pointer();
    Pointer next = code.pointer();
    var epilogue = new TileEpilogue(code, steps, PANEL, stride);
    code.eachPiece(
        () -> {
          code.follow(left, arguments.word(0));
          code.follow(right, arguments.word(2));
          epilogue.follow(arguments, 3);
          code.follow(next, arguments.word(7));
          code.repeat(
              arguments.word(1),
              1,
              Move.of(left, (long) rows * format.rowWords()).and(epilogue.down(rows)),
              () -> tile(code, left, right, next, epilogue));
        });
  }

  private void tile(
      Assembler code, Pointer left, Pointer right, Pointer next, TileEpilogue epilogue) {
    for (int sum = 0; sum < rows * VECTORS; sum++) {
      epilogue.prefetch(sum);
      code.zero(vector(sum));
    }
    Move group = Move.of(left, LANES).and(right, LANES * PANEL);
    Runnable wholeGroup =
        () -> {
          code.prefetch(next, 0, (long) ahead * PANEL);
          code.move(Move.of(next, (long) ahead * PANEL));
          multiply(code, left, right, LANES);
        };
    if (format instanceof ShortFormat shorts) {
      code.repeat(shorts.groups(), group, wholeGroup);
      epilogue.write(
          rows,
          sum -> {
            Vector value = vector(sum);
            code.toFloats(value, value);
            code.compute(value, MULTIPLY, value, right.at(epilogue.column(sum)));
            code.compute(value, MULTIPLY, value, left.at(epilogue.row(sum) * format.rowWords()));
          });
      return;
    }
    int whole = format.rowWords() / LANES;
    int rest = format.rowWords() % LANES;
    code.repeat(whole, group, wholeGroup);
    if (rest > 0) {
      code.moved(group.times(whole), () -> multiply(code, left, right, rest));
    }
    epilogue.write(rows, sum -> {});
  }

  /** Adds the products of some words. Factors in shorts start with their scales. */
  private void multiply(Assembler code, Pointer left, Pointer right, int words) {
    boolean shorts = format instanceof ShortFormat;
    long scales = shorts ? 1 : 0;
    for (long word = 0; word < words; word++) {
      for (int v = 0; v < VECTORS; v++) {
        code.load(vector(SUMS + v), right.at((scales + word) * PANEL + (long) v * LANES));
      }
      for (int row = 0; row < rows; row++) {
        code.broadcast(VALUE, left.at((long) row * format.rowWords() + scales * LANES + word));
        for (int v = 0; v < VECTORS; v++) {
          Vector sum = vector(row * VECTORS + v);
          if (shorts) {
            code.compute(TERM, MULTIPLY_SHORT_PAIRS, VALUE, vector(SUMS + v));
            code.compute(sum, ADD_INTEGERS, sum, TERM);
          } else {
            code.compute(sum, ADD_PRODUCT, VALUE, vector(SUMS + v));
          }
        }
      }
    }
  }
}
