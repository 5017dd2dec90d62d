package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.ElementType;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** The functions of several values, which broadcast. */
final class Arithmetic {
  /** Below this, a power that is computed in floats is less than a half from the whole number. */
  private static final int EXACT_POWERS = 1 << 20;

  private Arithmetic() {}

  static void register() {
    Operators.add("Add", "", Arithmetic::add);
    Operators.add("Sub", "", c -> combined(c, Batched::minus));
    Operators.add("Mul", "", Arithmetic::multiply);
    Operators.add("Div", "", c -> c.x(0).over(c.x(1)));
    Operators.add(
        "Mod",
        "fmod",
        c -> c.flag("fmod", false) ? c.x(0).zip(c.x(1), Value::remainder) : modulo(c.x(0), c.x(1)));
    Operators.add("Pow", "", Arithmetic::power);
    Operators.add("Sum", "", c -> all(c, Value::plus));
    Operators.add("Mean", "", c -> all(c, Value::plus).affine(1.0 / c.inputs(), 0));
    Operators.add("Max", "", c -> all(c, Value::max));
    Operators.add("Min", "", c -> all(c, Value::min));
    Operators.add("Equal", "", c -> c.x(0).equalTo(c.x(1)));
    Operators.add("Less", "", c -> c.x(0).below(c.x(1)));
    Operators.add("LessOrEqual", "", c -> c.x(0).atMost(c.x(1)));
    Operators.add("Greater", "", c -> c.x(1).below(c.x(0)));
    Operators.add("GreaterOrEqual", "", c -> c.x(1).atMost(c.x(0)));
    Operators.add("And", "", c -> c.x(0).and(c.x(1)));
    Operators.add("Or", "", c -> c.x(0).choose(c.x(0).number(1), c.x(1)));
    Operators.add("Xor", "", c -> c.x(0).equalTo(c.x(1)).not());
    Operators.addGeneral(
        "Where", "", c -> c.result(c.x(0).choose(c.x(1), c.x(2)), c.operand(1).type()));
  }

  /** Returns the remainder that has the divisor's sign. */
  static Batched modulo(Batched a, Batched b) {
    Batched rest = a.zip(b, Value::remainder);
    Batched zero = a.number(0);
    return zero.below(b).choose(rest.below(zero), zero.below(rest)).choose(rest.plus(b), rest);
  }

  private static Batched add(Call c) {
    for (int i = 0; i < 2; i++) {
      Shape other = c.shape(1 - i);
      if (c.operand(i) instanceof Operand.Planned product
          && product.withBias() != null
          && !c.operand(1 - i).perRow()
          && isVectorFor(other, product.shape())) {
        return product.withBias().apply(c.weights(1 - i).flat());
      }
      if (isNumberFor(c, 1 - i)) {
        return c.x(i).affine(1, c.number(1 - i).orElseThrow());
      }
    }
    return combined(c, Batched::plus);
  }

  private static Batched multiply(Call c) {
    for (int i = 0; i < 2; i++) {
      if (isNumberFor(c, 1 - i)) {
        return c.x(i).affine(c.number(1 - i).orElseThrow(), 0);
      }
    }
    return combined(c, Batched::times);
  }

  /** Whether a shape has one value for each place along another's last axis, and adds no axes. */
  static boolean isVectorFor(Shape vector, Shape of) {
    return vector.rank() > 0
        && vector.rank() <= of.rank()
        && vector.count() == vector.dim(vector.rank() - 1)
        && vector.count() == of.dim(of.rank() - 1);
  }

  /** Whether an input is a known float that adds no axes to the other. */
  private static boolean isNumberFor(Call c, int input) {
    return c.number(input).isPresent()
        && c.operand(input).type() == ElementType.FLOAT
        && c.operand(1 - input).type() == ElementType.FLOAT
        && c.shape(input).rank() <= c.shape(1 - input).rank();
  }

  private static Batched combined(Call c, BinaryOperator<Batched> function) {
    return c.exact(
        function.apply(c.x(0), c.x(1)),
        c.operand(0).type(),
        () -> function.apply(c.x(0).cast(DataType.FLOAT32), c.x(1).cast(DataType.FLOAT32)));
  }

  private static Batched all(Call c, BinaryOperator<Value> function) {
    return IntStream.range(1, c.inputs())
        .mapToObj(c::x)
        .reduce(c.x(0), (a, b) -> a.zip(b, function));
  }

  private static Batched power(Call c) {
    Batched base = c.x(0).cast(DataType.FLOAT32);
    Optional<Double> exponent = c.number(1).filter(unused -> c.shape(1).rank() <= base.rank());
    Batched y =
        exponent.isEmpty()
            ? base.zip(c.x(1).cast(DataType.FLOAT32), Value::pow)
            : exponent.get() == 2
                ? base.times(base)
                : base.apply(v -> v.power(exponent.get().floatValue()));
    if (c.operand(0).type() == ElementType.FLOAT) {
      return y;
    }
    c.check(
        y.abs().below(y.number(EXACT_POWERS)),
        y,
        new OperatorContext.Range("integer power", 1 - EXACT_POWERS, EXACT_POWERS));
    // A result that is rounded to just below a whole number must not be truncated to the one
    // before.
    return y.affine(1 + 0.5 / EXACT_POWERS, 0).cast(DataType.INT32);
  }
}
