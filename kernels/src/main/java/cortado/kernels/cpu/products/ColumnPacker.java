package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PERMUTE_HALVES;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.TO_BFLOAT16;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.VectorWidth;

/**
 * Packs a panel, or up to six strips, as floats or bfloat16s from a matrix whose depth lies along
 * its columns in memory. It has the arguments of a {@link RowPacker}.
 *
 * @param columns how many of the source's columns it takes
 * @param stride the distance between the source's rows
 */
record ColumnPacker(PackedFormat format, boolean left, int depth, int columns, int stride)
    implements SharedRoutine.Source {
  private static final int ROWS_AHEAD = 16;
  private static final Vector WORDS = vector(0);
  private static final Vector SECOND = vector(1);
  private static final Vector INTERLEAVING = vector(2);

  @Override
  public void write(Assembler code) {
    Pointer arguments = code.arguments(3);
    Pointer from = code.pointer();
    Pointer to = code.pointer();
    int perWord = format.perWord;
    int whole = depth / perWord;
    int filled = parts(depth, perWord);
    Move next =
        Move.of(from, (long) perWord * stride)
            .and(to, left ? PackedFormat.STRIP : PackedFormat.PANEL);
    code.using(
        VectorWidth.WIDE,
        () -> {
          code.load(INTERLEAVING, code.bits(lane -> lane | (LINE + lane) << Short.SIZE));
          code.eachPiece(
              () -> {
                code.follow(from, arguments.word(0));
                code.follow(to, arguments.word(1));
                code.repeat(whole, next, () -> word(code, from, to, perWord));
                code.move(next.times(whole));
                code.repeat(filled - whole, next, () -> word(code, from, to, 1));
                code.move(next.times(filled - whole));
                code.repeat(
                    format.lines(depth) * LINE - filled, next, () -> word(code, from, to, 0));
              });
        });
  }

  /** Writes a word for each column, from so many of the source's rows. */
  private void word(Assembler code, Pointer from, Pointer to, int rows) {
    for (int row = 0; row < rows; row++) {
      code.prefetch(from, (long) (ROWS_AHEAD + row) * stride, columns);
    }
    for (int column = 0; column < columns; column += LINE) {
      code.loadFirst(WORDS, from.at(column), rows > 0 ? columns - column : 0);
      if (format == PackedFormat.BFLOAT16) {
        code.loadFirst(SECOND, from.at((long) stride + column), rows > 1 ? columns - column : 0);
        code.compute(WORDS, TO_BFLOAT16, SECOND, WORDS);
        code.compute(WORDS, PERMUTE_HALVES, INTERLEAVING, WORDS);
      }
      if (left) {
        storeHalf(code, to, column);
        code.quarters(WORDS, 2, 3, WORDS, WORDS);
        storeHalf(code, to, column + PackedFormat.STRIP);
      } else {
        code.store(to.at(column), WORDS);
      }
    }
  }

  private void storeHalf(Assembler code, Pointer to, int column) {
    if (column < columns) {
      Address strip = to.at(column / PackedFormat.STRIP * format.stripWords(depth));
      code.using(VectorWidth.NARROW, () -> code.store(strip, WORDS));
    }
  }
}
