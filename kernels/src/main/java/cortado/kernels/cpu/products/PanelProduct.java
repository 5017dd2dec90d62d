package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.UnaryFunction;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Source;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.VectorMath;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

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
    Steps steps)
    implements SharedRoutine.Source {
  /** The distances in the left factor between its strips, lines, rows and words. */
  record Strips(long strip, int line, int row, int word) {}

  /**
   * What happens to the product, in this order.
   *
   * @param accumulates whether y already holds the product of an earlier part of the depth
   */
  record Steps(
      boolean accumulates,
      boolean bias,
      UnaryFunction.@Nullable Kind activation,
      boolean addend,
      boolean rectifies,
      boolean gate) {}

  private static final int SUMS = PackedFormat.STRIP * PackedFormat.PANEL / LINE;
  private static final Vector VALUE = vector(30);
  private static final Vector SPARE = vector(31);

  /** An activation takes so many sums at a time, with four more vectors for each. */
  private static final int ACTIVATED = 6;

  @Override
  public void write(Assembler code) {
    code.using(VectorWidth.WIDE, () -> new Writer(this, code).write());
  }

  private static final class Writer {
    private final PanelProduct shape;
    private final PackedFormat format;
    private final Steps steps;
    private final int vectors;
    private final Assembler code;
    private final Pointer arguments;
    private final Pointer left;
    private final Pointer right;
    private final Pointer next;
    private final Pointer y;
    private final Pointer bias;
    private final Pointer addend;
    private final Pointer gate;

    Writer(PanelProduct shape, Assembler code) {
      this.shape = shape;
      this.code = code;
      format = shape.format;
      steps = shape.steps;
      vectors = parts(shape.columns, LINE);
      arguments = code.arguments(7);
      left = code.pointer();
      right = code.pointer();
      next = code.pointer();
      y = code.pointer();
      bias = code.pointer();
      addend = code.pointer();
      gate = code.pointer();
    }

    void write() {
      long down = (long) PackedFormat.STRIP * shape.stride;
      code.eachPiece(
          () -> {
            code.follow(left, arguments.word(0));
            code.follow(right, arguments.word(2));
            code.follow(y, arguments.word(3));
            code.follow(bias, arguments.word(4));
            code.follow(addend, arguments.word(5));
            code.follow(gate, arguments.word(6));
            code.point(next, right.at(format.panelWords(shape.depth)));
            code.repeat(
                arguments.word(1),
                1,
                Move.of(left, shape.strips.strip).and(y, down).and(addend, down).and(gate, down),
                this::tile);
          });
    }

    private void tile() {
      int sums = shape.rows * vectors;
      for (int sum = 0; sum < sums; sum++) {
        code.prefetch(y, place(sum), 1);
        if (steps.addend) {
          code.prefetch(addend, place(sum), 1);
        }
        if (format == PackedFormat.BYTES) {
          code.load(vector(sum), right.at(PackedFormat.PANEL + column(sum)));
        } else {
          code.zero(vector(sum));
        }
      }
      code.repeat(
          format.lines(shape.depth),
          Move.of(left, shape.strips.line).and(right, (long) LINE * PackedFormat.PANEL),
          this::line);
      IntStream.range(0, sums).forEach(this::complete);
      if (steps.activation == null) {
        IntStream.range(0, sums).forEach(sum -> finish(sum, vector(sum)));
        return;
      }
      IntStream.range(0, sums).forEach(sum -> code.store(code.spare(sum), vector(sum)));
      for (int first = 0; first < sums; first += ACTIVATED) {
        int count = Math.min(ACTIVATED, sums - first);
        for (int i = 0; i < count; i++) {
          code.load(vector(i), code.spare(first + i));
        }
        new VectorMath(code, 0, count).gelu(steps.activation);
        for (int i = 0; i < count; i++) {
          finish(first + i, vector(i));
        }
      }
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

    /** Makes {@code a b + bias} of a sum. */
    private void complete(int sum) {
      Vector value = vector(sum);
      if (format == PackedFormat.BYTES) {
        code.toFloats(value, value);
        code.compute(value, MULTIPLY, value, right.at(column(sum)));
        code.compute(value, MULTIPLY, value, left.at((long) sum / vectors * LINE));
      }
      if (steps.accumulates) {
        code.compute(value, ADD, value, operand(sum, y.at(place(sum))));
      }
      if (steps.bias) {
        code.compute(value, ADD, value, operand(sum, bias.at(column(sum))));
      }
    }

    private void finish(int sum, Vector value) {
      if (steps.addend) {
        code.compute(value, ADD, value, operand(sum, addend.at(place(sum))));
      }
      if (steps.rectifies) {
        code.zero(SPARE);
        code.compute(value, MAX, SPARE, value);
      }
      if (steps.gate) {
        code.markPositive(VALUE, operand(sum, gate.at(place(sum))));
        code.compute(VALUE, AND, VALUE, code.constant(1));
        code.compute(value, MULTIPLY, value, VALUE);
      }
      code.storeFirst(y.at(place(sum)), value, lanes(sum));
    }

    private Source operand(int sum, Address address) {
      if (lanes(sum) == LINE) {
        return address;
      }
      code.loadFirst(SPARE, address, lanes(sum));
      return SPARE;
    }

    private long column(int sum) {
      return (long) sum % vectors * LINE;
    }

    private long place(int sum) {
      return (long) sum / vectors * shape.stride + column(sum);
    }

    private int lanes(int sum) {
      return (int) Math.min(LINE, shape.columns - column(sum));
    }
  }
}
