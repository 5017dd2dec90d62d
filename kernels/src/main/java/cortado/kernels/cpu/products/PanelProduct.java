package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.VectorWidth;

/**
 * Multiplies some strips by one panel, and finishes the results while they are in registers. Its
 * arguments are the strips, their number, the panel, y, the bias, the addend and the gate.
 *
 * @param rows of each strip
 * @param stride the distance between the rows of y
 * @param ahead how many lines of the next panel it fetches for each line of the depth
 */
record PanelProduct(
    PackedFormat format,
    Strips strips,
    int depth,
    int rows,
    int columns,
    int stride,
    int ahead,
    TileEpilogue.Steps steps)
    implements SharedRoutine.Source {
  /** The distances in the left factor between its strips, lines, rows and words. */
  record Strips(long strip, int line, int row, int word) {}

  private static final int SUMS = PackedFormat.STRIP * PackedFormat.PANEL / LINE;
  private static final Vector VALUE = vector(30);

  @Override
  public void write(Assembler code) {
    code.using(VectorWidth.WIDE, () -> new Writer(this, code).write());
  }

  private static final class Writer {
    private final PanelProduct shape;
    private final PackedFormat format;
    private final int vectors;
    private final Assembler code;
    private final Pointer arguments;
    private final Pointer left;
    private final Pointer right;
    private final Pointer next;
    private final TileEpilogue epilogue;

    Writer(PanelProduct shape, Assembler code) {
      this.shape = shape;
      this.code = code;
      format = shape.format;
      vectors = parts(shape.columns, LINE);
      arguments = code.arguments(7);
      left = code.pointer();
      right = code.pointer();
      next = code.pointer();
      epilogue = new TileEpilogue(code, shape.steps, shape.columns, shape.stride);
    }

    void write() {
      code.eachPiece(
          () -> {
            code.follow(left, arguments.word(0));
            code.follow(right, arguments.word(2));
            epilogue.follow(arguments, 3);
            code.point(next, right.at(format.panelWords(shape.depth)));
            code.repeat(
                arguments.word(1),
                1,
                Move.of(left, shape.strips.strip).and(epilogue.down(PackedFormat.STRIP)),
                this::tile);
          });
    }

    private void tile() {
      int sums = shape.rows * vectors;
      for (int sum = 0; sum < sums; sum++) {
        epilogue.prefetch(sum);
        if (format == PackedFormat.BYTES) {
          code.load(vector(sum), right.at(PackedFormat.PANEL + epilogue.column(sum)));
        } else {
          code.zero(vector(sum));
        }
      }
      code.repeat(
          format.lines(shape.depth),
          Move.of(left, shape.strips.line).and(right, (long) LINE * PackedFormat.PANEL),
          this::line);
      epilogue.write(shape.rows, this::toFloats);
    }

    private void line() {
      long values = (long) format.scaleLines() * PackedFormat.STRIP * LINE;
      for (int word = 0; word < LINE; word++) {
        if (word < shape.ahead) {
          code.prefetch(next, (long) word * LINE, 1);
        }
        for (int v = 0; v < vectors; v++) {
          code.load(
              vector(SUMS + v),
              right.at(format.panelHead() + (long) word * PackedFormat.PANEL + (long) v * LINE));
        }
        for (int row = 0; row < shape.rows; row++) {
          long at = (long) row * shape.strips.row + (long) word * shape.strips.word;
          code.broadcast(VALUE, left.at(values + at));
          for (int v = 0; v < vectors; v++) {
            code.compute(vector(row * vectors + v), format.multiplication, VALUE, vector(SUMS + v));
          }
        }
      }
      code.move(Move.of(next, (long) shape.ahead * LINE));
    }

    private void toFloats(int sum) {
      if (format == PackedFormat.BYTES) {
        Vector value = vector(sum);
        code.toFloats(value, value);
        code.compute(value, MULTIPLY, value, right.at(epilogue.column(sum)));
        code.compute(value, MULTIPLY, value, left.at(epilogue.row(sum) * LINE));
      }
    }
  }
}
