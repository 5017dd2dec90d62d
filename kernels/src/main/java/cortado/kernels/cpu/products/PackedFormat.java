package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_BFLOAT16_PAIRS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_BYTE_QUADS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.LINE;

import cortado.kernels.cpu.x86.Assembler.Arithmetic;

/**
 * How the factors of a product are packed. A <i>word</i> is 32 bits, with values from one, two or
 * four places of the depth, and a <i>line</i> is 16 words. The depth is filled up with zeros.
 *
 * <p>The left factor is cut into <i>strips</i> of 8 rows, each [line, row, word], or [word, row] if
 * it comes transposed. The right one is cut into <i>panels</i> of 48 columns, each [word, column].
 * With bytes, a strip starts with a line for each row that is full of its scale. A panel then
 * starts with each column's scale, and with what its sums start from.
 */
enum PackedFormat {
  FLOATS(1, ADD_PRODUCT),
  BFLOAT16(2, ADD_BFLOAT16_PAIRS),
  BYTES(4, ADD_BYTE_QUADS);

  static final int STRIP = 8;
  static final int PANEL = 3 * LINE;

  /** So many values of a row are read and encoded together. */
  static final int GROUP = 8 * LINE;

  final int perWord;
  final Arithmetic multiplication;

  PackedFormat(int perWord, Arithmetic multiplication) {
    this.perWord = perWord;
    this.multiplication = multiplication;
  }

  int lines(int depth) {
    return this == BYTES ? parts(depth, GROUP) * 2 : parts(depth, perWord * LINE);
  }

  /** Returns the lines of a row that come before its values. */
  int scaleLines() {
    return this == BYTES ? 1 : 0;
  }

  /** Returns the words of a panel that come before its values. */
  int panelHead() {
    return this == BYTES ? 2 * PANEL : 0;
  }

  long stripWords(int depth) {
    return (long) (scaleLines() + lines(depth)) * STRIP * LINE;
  }

  long panelWords(int depth) {
    return panelHead() + (long) lines(depth) * LINE * PANEL;
  }
}
