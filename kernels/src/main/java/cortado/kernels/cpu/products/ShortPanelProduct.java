package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.products.ShortFormat.LANES;
import static cortado.kernels.cpu.products.ShortFormat.PANEL;
import static cortado.kernels.cpu.products.ShortFormat.STRIP;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY_SHORT_PAIRS;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;

/**
 * As {@link PanelProduct}, with its arguments, for factors in {@link ShortFormat}.
 *
 * @param rows of each strip
 * @param stride the distance between the rows of y
 */
record ShortPanelProduct(ShortFormat format, int rows, int stride, TileEpilogue.Steps steps)
    implements SharedRoutine.Source {
  private static final int VECTORS = PANEL / LANES;
  private static final int SUMS = STRIP * VECTORS;
  private static final Vector VALUE = vector(SUMS + VECTORS);
  private static final Vector TERM = vector(SUMS + VECTORS + 1);

  @Override
  public void write(Assembler code) {
    Pointer arguments = code.arguments(7);
    Pointer left = code.pointer();
    Pointer right = code.pointer();
    var epilogue = new TileEpilogue(code, steps, PANEL, stride);
    code.eachPiece(
        () -> {
          code.follow(left, arguments.word(0));
          code.follow(right, arguments.word(2));
          epilogue.follow(arguments, 3);
          code.repeat(
              arguments.word(1),
              1,
              Move.of(left, (long) rows * format.rowWords()).and(epilogue.down(rows)),
              () -> tile(code, left, right, epilogue));
        });
  }

  private void tile(Assembler code, Pointer left, Pointer right, TileEpilogue epilogue) {
    for (int sum = 0; sum < rows * VECTORS; sum++) {
      epilogue.prefetch(sum);
      code.zero(vector(sum));
    }
    code.repeat(
        format.groups(),
        Move.of(left, LANES).and(right, LANES * PANEL),
        () -> group(code, left, right));
    epilogue.write(
        rows,
        sum -> {
          Vector value = vector(sum);
          code.toFloats(value, value);
          code.compute(value, MULTIPLY, value, right.at(epilogue.column(sum)));
          code.compute(value, MULTIPLY, value, left.at(epilogue.row(sum) * format.rowWords()));
        });
  }

  private void group(Assembler code, Pointer left, Pointer right) {
    for (long word = 0; word < LANES; word++) {
      for (int v = 0; v < VECTORS; v++) {
        code.load(vector(SUMS + v), right.at((1 + word) * PANEL + (long) v * LANES));
      }
      for (int row = 0; row < rows; row++) {
        code.broadcast(VALUE, left.at((long) row * format.rowWords() + LANES + word));
        for (int v = 0; v < VECTORS; v++) {
          Vector sum = vector(row * VECTORS + v);
          code.compute(TERM, MULTIPLY_SHORT_PAIRS, VALUE, vector(SUMS + v));
          code.compute(sum, ADD_INTEGERS, sum, TERM);
        }
      }
    }
  }
}
