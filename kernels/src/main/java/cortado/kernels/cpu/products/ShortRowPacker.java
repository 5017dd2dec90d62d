package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.products.NarrowFormat.LANES;
import static cortado.kernels.cpu.products.ShortFormat.GROUP;
import static cortado.kernels.cpu.products.ShortFormat.LARGEST_LEFT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.OR;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PERMUTE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Shift;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;

/**
 * Packs rows of a left factor. Its arguments are the source, the target and the number of rows.
 *
 * @param stride the distance between the source's rows
 */
record ShortRowPacker(ShortFormat format, int stride) implements SharedRoutine.Source {
  private static final Vector LOW = vector(0);
  private static final Vector HIGH = vector(1);
  private static final Vector TOP = vector(2);
  private static final Vector MASK = vector(3);

  @Override
  public void write(Assembler code) {
    Pointer arguments = code.arguments(3);
    Pointer from = code.pointer();
    Pointer to = code.pointer();
    code.eachPiece(
        () -> {
          code.follow(from, arguments.word(0));
          code.follow(to, arguments.word(1));
          code.repeat(
              arguments.word(2),
              1,
              Move.of(from, stride).and(to, format.rowWords()),
              () -> {
                findLargest(code, from, to);
                quantize(code, from, to);
              });
        });
  }

  /**
   * Leaves the largest magnitude in every lane of TOP. As an integer, NaN is the largest of all.
   */
  private void findLargest(Assembler code, Pointer from, Pointer to) {
    code.zero(TOP);
    code.load(MASK, code.bits(Integer.MAX_VALUE));
    eachGroup(
        code,
        from,
        to,
        () -> {
          code.compute(LOW, AND, MASK, from.at(0));
          code.compute(HIGH, AND, MASK, from.at(LANES));
          code.compute(LOW, MAX_INTEGERS, LOW, HIGH);
          code.compute(TOP, MAX_INTEGERS, TOP, LOW);
        });
    for (int apart : new int[] {1, 2, 4}) {
      code.load(LOW, code.bits(lane -> lane ^ apart));
      code.compute(LOW, PERMUTE, LOW, TOP);
      code.compute(TOP, MAX_INTEGERS, TOP, LOW);
    }
  }

  /** If a row's scale is 0 or not finite, its words are 0, and the scale decides. */
  private void quantize(Assembler code, Pointer from, Pointer to) {
    code.compute(LOW, MULTIPLY, TOP, code.constant(1.0 / LARGEST_LEFT));
    code.store(to.at(0), LOW);
    code.load(LOW, code.constant(LARGEST_LEFT));
    code.compute(TOP, DIVIDE, LOW, TOP);
    code.load(MASK, code.bits(0xFFFF));
    eachGroup(
        code,
        from,
        to,
        () -> {
          code.compute(LOW, MULTIPLY, TOP, from.at(0));
          code.compute(HIGH, MULTIPLY, TOP, from.at(LANES));
          code.toIntegers(LOW, LOW);
          code.toIntegers(HIGH, HIGH);
          code.compute(LOW, AND, LOW, MASK);
          code.shift(HIGH, Shift.LEFT, HIGH, Short.SIZE);
          code.compute(LOW, OR, LOW, HIGH);
          code.store(to.at(LANES), LOW);
        });
  }

  private void eachGroup(Assembler code, Pointer from, Pointer to, Runnable body) {
    int whole = format.depth() / GROUP;
    code.repeat(whole, Move.of(from, GROUP).and(to, LANES), body);
    if (whole < format.groups()) {
      code.moved(Move.of(from, format.depth() - GROUP).and(to, (long) whole * LANES), body);
    }
  }
}
