package cortado.kernels.cpu.x86;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MIN;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.OR;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SCALE_AND_ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.UnaryFunction;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Shift;
import cortado.kernels.cpu.x86.Assembler.Vector;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Writes the code of functions of floats. Each works in place on {@code count} vectors from number
 * {@code first}, a step for all of them at a time, since each step waits for the last. NaN stays
 * NaN.
 */
public record VectorMath(Assembler code, int first, int count) {
  // The polynomials have the least maximal error. These are their factors of x, x^2 and so on.

  /** 2^x - 1 for |x| up to 1/2, within 1e-7 of 2^x. */
  private static final double[] EXP2 = {
    0.693146978, 0.24022242, 0.0555073376, 0.009671518, 0.00132647425
  };

  /** log2(2 cdf(-x)) for x from 0 to 6, such that GELU is within 2e-7. */
  private static final double[] NORMAL_TAIL = {
    -1.15112768, -0.459001827, -0.0531052176, 0.0078856768, -0.000711012906, 2.65735059e-05
  };

  /** Likewise for the cdf that is made of tanh, within 6e-7. */
  private static final double[] TANH_TAIL = {
    -1.15119425,
    -0.458498129,
    -0.0532220571,
    0.0092313383,
    -0.000243632241,
    -0.00083507235,
    0.000113991107
  };

  private static final int FRACTION_BITS = 23;

  /** Adding this rounds a small float, and leaves in its lowest bits the exponent of 2 to it. */
  private static final double ROUNDER = 0x1.8p23 + 127;

  /** Spoils the next {@code 2 count} vectors. What would be a denormal is 0. */
  public void exp2() {
    each(i -> code.load(at(1, i), code.constant(-127)));
    each(i -> code.compute(at(0, i), MAX, at(1, i), at(0, i)));
    each(i -> code.load(at(1, i), code.constant(128)));
    each(i -> code.compute(at(0, i), MIN, at(1, i), at(0, i)));
    exp2InRange();
  }

  /** For positive values that are not denormal. Spoils the next {@code 3 count} vectors. */
  public void log2() {
    each(
        i -> {
          Vector x = at(0, i);
          Vector z = at(1, i);
          Vector square = at(2, i);
          Vector series = at(3, i);
          // With x = 2^e m, log m = 2 (z + z^3 / 3 + ...) for z = (m - 1) / (m + 1).
          code.compute(z, AND, x, code.bits((1 << FRACTION_BITS) - 1));
          code.compute(z, OR, z, code.constant(1));
          code.compute(square, ADD, z, code.constant(1));
          code.compute(z, SUBTRACT, z, code.constant(1));
          code.compute(z, DIVIDE, z, square);
          code.compute(square, MULTIPLY, z, z);
          code.compute(series, SUBTRACT, x, x); // This is 0, or else NaN.
          for (int power = 13; power > 0; power -= 2) {
            code.compute(series, SCALE_AND_ADD, square, code.constant(2 / Math.log(2) / power));
          }
          code.shift(x, Shift.RIGHT, x, FRACTION_BITS);
          code.toFloats(x, x);
          code.compute(x, SUBTRACT, x, code.constant(127));
          code.compute(x, ADD_PRODUCT, z, series);
        });
  }

  /**
   * Either kind of GELU, as {@code h + |h| - |h| 2 cdf(-|x|)} for {@code h = x / 2}. Spoils the
   * next {@code 4 count} vectors.
   */
  public void gelu(UnaryFunction.Kind kind) {
    double[] tail = kind == UnaryFunction.Kind.GELU ? NORMAL_TAIL : TANH_TAIL;
    each(i -> code.compute(at(0, i), MULTIPLY, at(0, i), code.constant(0.5)));
    each(i -> code.compute(at(1, i), AND, at(0, i), code.bits(Integer.MAX_VALUE)));
    each(i -> code.compute(at(0, i), ADD, at(0, i), at(1, i)));
    each(i -> code.compute(at(1, i), MIN, at(1, i), code.constant(3)));
    horner(2, 1, tail, 2);
    each(i -> code.compute(at(2, i), MULTIPLY, at(2, i), at(1, i)));
    new VectorMath(code, first + 2 * count, count).exp2InRange();
    each(i -> code.compute(at(0, i), SUBTRACT_PRODUCT, at(1, i), at(2, i)));
  }

  private void exp2InRange() {
    each(i -> code.compute(at(1, i), ADD, at(0, i), code.constant(ROUNDER)));
    each(i -> code.compute(at(2, i), SUBTRACT, at(1, i), code.constant(ROUNDER)));
    each(i -> code.compute(at(0, i), SUBTRACT, at(0, i), at(2, i)));
    each(i -> code.shift(at(1, i), Shift.LEFT, at(1, i), FRACTION_BITS));
    horner(2, 0, EXP2, 1);
    each(i -> code.compute(at(2, i), SCALE_AND_ADD, at(0, i), code.constant(1)));
    each(i -> code.compute(at(0, i), MULTIPLY, at(2, i), at(1, i)));
  }

  /** Gives {@code p(stretch x) / x}. */
  private void horner(int to, int x, double[] p, double stretch) {
    each(i -> code.load(at(to, i), code.constant(p[p.length - 1] * Math.pow(stretch, p.length))));
    for (int power = p.length - 1; power > 0; power--) {
      Address factor = code.constant(p[power - 1] * Math.pow(stretch, power));
      each(i -> code.compute(at(to, i), SCALE_AND_ADD, at(x, i), factor));
    }
  }

  private Vector at(int group, int i) {
    return vector(first + group * count + i);
  }

  private void each(IntConsumer step) {
    IntStream.range(0, count).forEach(step);
  }
}
