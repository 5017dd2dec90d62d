package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_BYTE_QUADS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PACK_TO_BYTES;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PACK_TO_SHORTS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.PERMUTE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.TO_BFLOAT16;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.XOR;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.Transposition;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;

/**
 * Packs a strip, or 16 columns of a panel, from a matrix whose depth lies along its rows in memory.
 * Its arguments are the source, the target and {@link #ROOM}.
 *
 * <p>For bytes, each row is scaled by its largest value. A trained transformer has a few channels
 * that are far larger than the others, which would be left with few bits. So the 8 vectors of each
 * group first get random signs and a Hadamard transform, which spreads every channel over 8. Both
 * factors are turned alike, so their product only grows by 8.
 *
 * @param rows how many of the source's rows it takes
 * @param stride the distance between them
 */
record RowPacker(PackedFormat format, boolean left, int depth, int rows, int stride)
    implements SharedRoutine.Source {
  static final int MAX_LINES = 48;

  /** The scratch words for a row of transformed floats, and for 16 encoded rows. */
  static final int ROOM = 4 * MAX_LINES * LINE + (1 + MAX_LINES) * LINE * LINE;

  private static final int VECTORS = PackedFormat.GROUP / LINE;
  private static final int FLOATS_AHEAD = 1024;
  private static final int LARGEST_BYTE = 127;
  private static final Vector TOP = vector(2 * VECTORS);
  private static final Vector SPARE = vector(2 * VECTORS + 1);

  @Override
  public void write(Assembler code) {
    Pointer arguments = code.arguments(3);
    Pointer from = code.pointer();
    Pointer to = code.pointer();
    Pointer floats = code.pointer();
    Pointer lines = code.pointer();
    code.using(
        VectorWidth.WIDE,
        () ->
            code.eachPiece(
                () -> {
                  code.follow(from, arguments.word(0));
                  code.follow(to, arguments.word(1));
                  code.follow(floats, arguments.word(2));
                  code.point(lines, left ? to.at(0) : floats.at(4L * MAX_LINES * LINE));
                  code.repeat(
                      rows,
                      Move.of(from, stride).and(lines, LINE),
                      () -> row(code, from, floats, lines));
                  if (!left) {
                    intoPanel(code, lines, to);
                  }
                }));
  }

  /** Returns the distance between the lines of one row. */
  private int step() {
    return (left ? PackedFormat.STRIP : LINE) * LINE;
  }

  private void row(Assembler code, Pointer from, Pointer floats, Pointer lines) {
    if (format == PackedFormat.BYTES) {
      transform(code, from, floats);
      quantize(code, floats, lines);
      return;
    }
    eachGroup(
        code,
        Move.of(from, PackedFormat.GROUP)
            .and(lines, (long) format.lines(PackedFormat.GROUP) * step()),
        count -> {
          load(code, from, count);
          for (int line = 0; line < format.lines(count); line++) {
            if (format == PackedFormat.BFLOAT16) {
              code.compute(vector(line), TO_BFLOAT16, vector(2 * line + 1), vector(2 * line));
            }
            code.store(lines.at((long) line * step()), vector(line));
          }
        });
  }

  /**
   * Leaves the largest magnitude in every lane of TOP. As an integer, NaN is the largest of all.
   */
  private void transform(Assembler code, Pointer from, Pointer floats) {
    code.zero(TOP);
    eachGroup(
        code,
        Move.of(from, PackedFormat.GROUP).and(floats, PackedFormat.GROUP),
        count -> {
          load(code, from, count);
          var random = new SplittableRandom(0);
          for (int v = 0; v < VECTORS; v++) {
            int signs = random.nextInt();
            code.compute(vector(v), XOR, vector(v), code.bits(lane -> signs >> lane << 31));
          }
          int at = 0;
          for (int apart = 1; apart < VECTORS; apart *= 2, at ^= VECTORS) {
            for (int v = 0; v < VECTORS; v++) {
              code.compute(
                  vector((at ^ VECTORS) + v),
                  (v & apart) == 0 ? ADD : SUBTRACT,
                  vector(at + (v & ~apart)),
                  vector(at + (v | apart)));
            }
          }
          for (int v = 0; v < VECTORS; v++) {
            code.store(floats.at((long) v * LINE), vector(at + v));
            code.compute(SPARE, AND, vector(at + v), code.bits(Integer.MAX_VALUE));
            code.compute(TOP, MAX_INTEGERS, TOP, SPARE);
          }
        });
    for (int apart : new int[] {1, 2, 4, 8}) {
      code.load(SPARE, code.bits(lane -> lane ^ apart));
      code.compute(SPARE, PERMUTE, SPARE, TOP);
      code.compute(TOP, MAX_INTEGERS, TOP, SPARE);
    }
  }

  /** If a row's scale is 0 or not finite, its bytes mean nothing, and the scale decides. */
  private void quantize(Assembler code, Pointer floats, Pointer lines) {
    code.compute(SPARE, MULTIPLY, TOP, code.constant(1.0 / LARGEST_BYTE / (left ? 1 : VECTORS)));
    code.store(lines.at(0), SPARE);
    code.load(SPARE, code.constant(LARGEST_BYTE));
    code.compute(TOP, DIVIDE, SPARE, TOP);
    code.repeat(
        format.lines(depth),
        Move.of(floats, 4L * LINE).and(lines, step()),
        () -> {
          for (int v = 0; v < 4; v++) {
            code.compute(vector(v), MULTIPLY, TOP, floats.at((long) v * LINE));
            code.toIntegers(vector(v), vector(v));
          }
          code.compute(vector(0), PACK_TO_SHORTS, vector(0), vector(1));
          code.compute(vector(2), PACK_TO_SHORTS, vector(2), vector(3));
          code.compute(vector(0), PACK_TO_BYTES, vector(0), vector(2));
          if (left) {
            // The processor takes one factor as unsigned, so this adds 128.
            code.compute(vector(0), XOR, vector(0), code.bits(0x80808080));
          }
          code.store(lines.at(step()), vector(0));
        });
  }

  private void intoPanel(Assembler code, Pointer lines, Pointer to) {
    code.repeat(
        format.lines(depth),
        Move.of(lines, step()).and(to, (long) LINE * PackedFormat.PANEL),
        () -> transpose(code, lines, format.scaleLines(), to, format.panelHead(), LINE));
    if (format == PackedFormat.BYTES) {
      transpose(code, lines, 0, to, 0, 1);
      storeStarts(code, to);
    }
  }

  /** Stores the first words of one line of all rows. */
  private void transpose(Assembler code, Pointer lines, int line, Pointer to, long at, int words) {
    for (int row = 0; row < LINE; row++) {
      code.load(vector(row), lines.at((long) line * step() + (long) row * LINE));
    }
    int first = Transposition.write(code);
    for (int word = 0; word < words; word++) {
      code.store(to.at(at + (long) word * PackedFormat.PANEL), vector(first + word));
    }
  }

  /** The sums start from -128 times the sum of their column, for what was added to the left. */
  private void storeStarts(Assembler code, Pointer to) {
    code.zero(TOP);
    code.load(SPARE, code.bits(0x80808080));
    code.repeat(
        format.lines(depth) * LINE,
        Move.of(to, PackedFormat.PANEL),
        () -> code.compute(TOP, ADD_BYTE_QUADS, SPARE, to.at(format.panelHead())));
    code.zero(SPARE);
    code.compute(TOP, SUBTRACT_INTEGERS, SPARE, TOP);
    code.store(to.at(PackedFormat.PANEL), TOP);
  }

  private void eachGroup(Assembler code, Move next, IntConsumer body) {
    int whole = depth / PackedFormat.GROUP;
    code.repeat(whole, next, () -> body.accept(PackedFormat.GROUP));
    if (depth % PackedFormat.GROUP != 0) {
      code.moved(next.times(whole), () -> body.accept(depth % PackedFormat.GROUP));
    }
  }

  private void load(Assembler code, Pointer from, int count) {
    long ahead = (long) stride * Counts.parts(FLOATS_AHEAD, depth);
    for (int v = 0; v < VECTORS; v++) {
      if (v * LINE < count) {
        code.prefetchNear(from.at(ahead + (long) v * LINE));
      }
      code.loadFirst(vector(v), from.at((long) v * LINE), count - v * LINE);
    }
  }
}
