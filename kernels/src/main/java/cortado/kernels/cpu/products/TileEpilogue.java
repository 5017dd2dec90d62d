package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.Op;
import cortado.kernels.UnaryFunction;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Source;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.VectorMath;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the code that finishes a tile of a product while its sums are in the first registers, row
 * after row. Only wide vectors can end within a row's last lanes.
 */
final class TileEpilogue {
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
      boolean gate) {
    static Steps of(boolean accumulates, boolean bias, Op.FusedEpilogue whole) {
      UnaryFunction activation = whole.activation();
      return new Steps(
          accumulates,
          bias,
          activation == null ? null : activation.kind(),
          whole.addend() != null,
          whole.rectifies(),
          whole.gate() != null);
    }
  }

  /** An activation needs four more vectors for each sum. */
  private static final int ACTIVATION_VECTORS = 5;

  private final Assembler code;
  private final Steps steps;
  private final int columns;
  private final int stride;
  private final int vectors;
  private final Vector factor;
  private final Vector spare;
  private final Pointer y;
  private final Pointer bias;
  private final Pointer addend;
  private final Pointer gate;

  /** {@code stride} is the distance between the rows of y. */
  TileEpilogue(Assembler code, Steps steps, int columns, int stride) {
    this.code = code;
    this.steps = steps;
    this.columns = columns;
    this.stride = stride;
    vectors = code.width().vectors(columns);
    factor = vector(code.width().registers - 2);
    spare = vector(code.width().registers - 1);
    y = code.pointer();
    bias = code.pointer();
    addend = code.pointer();
    gate = code.pointer();
  }

  /** Takes y, the bias, the addend and the gate from four arguments in a row. */
  void follow(Pointer arguments, int first) {
    code.follow(y, arguments.word(first));
    code.follow(bias, arguments.word(first + 1));
    code.follow(addend, arguments.word(first + 2));
    code.follow(gate, arguments.word(first + 3));
  }

  Move down(int rows) {
    long floats = (long) rows * stride;
    return Move.of(y, floats).and(addend, floats).and(gate, floats);
  }

  void prefetch(int sum) {
    code.prefetch(y, place(sum), 1);
    if (steps.addend) {
      code.prefetch(addend, place(sum), 1);
    }
  }

  /** {@code toFloats} makes a sum the plain product, if it is not that already. */
  void write(int rows, IntConsumer toFloats) {
    int sums = rows * vectors;
    IntStream.range(0, sums).forEach(toFloats.andThen(this::complete));
    if (steps.activation == null) {
      IntStream.range(0, sums).forEach(sum -> finish(sum, vector(sum)));
      return;
    }
    IntStream.range(0, sums).forEach(sum -> code.store(code.spare(sum), vector(sum)));
    int most = code.width().registers / ACTIVATION_VECTORS;
    for (int first = 0; first < sums; first += most) {
      int count = Math.min(most, sums - first);
      for (int i = 0; i < count; i++) {
        code.load(vector(i), code.spare(first + i));
      }
      new VectorMath(code, 0, count).gelu(steps.activation);
      for (int i = 0; i < count; i++) {
        finish(first + i, vector(i));
      }
    }
  }

  long row(int sum) {
    return (long) sum / vectors;
  }

  long column(int sum) {
    return (long) sum % vectors * code.width().lanes;
  }

  /** Makes {@code a b + bias} of a sum. */
  private void complete(int sum) {
    Vector value = vector(sum);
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
      code.zero(spare);
      code.compute(value, MAX, spare, value);
    }
    if (steps.gate) {
      code.markPositive(factor, operand(sum, gate.at(place(sum))));
      code.compute(factor, AND, factor, code.constant(1));
      code.compute(value, MULTIPLY, value, factor);
    }
    code.storeFirst(y.at(place(sum)), value, lanes(sum));
  }

  private Source operand(int sum, Address address) {
    if (lanes(sum) == code.width().lanes) {
      return address;
    }
    code.loadFirst(spare, address, lanes(sum));
    return spare;
  }

  private long place(int sum) {
    return row(sum) * stride + column(sum);
  }

  private int lanes(int sum) {
    return (int) Math.min(code.width().lanes, columns - column(sum));
  }
}
