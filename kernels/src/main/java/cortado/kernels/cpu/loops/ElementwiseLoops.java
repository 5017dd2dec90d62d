package cortado.kernels.cpu.loops;

import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.kernels.Walk;
import cortado.kernels.portable.Draws;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The commonest element-wise operations that give floats, for any strides, in {@link Chunks}. */
final class ElementwiseLoops {
  private ElementwiseLoops() {}

  static @Nullable Loop fill(Op.Fill op) {
    return map((n, arrays) -> Arrays.fill(arrays[0], 0, n, (float) op.value()), op.y());
  }

  static @Nullable Loop copy(Op.Copy op) {
    return map((n, arrays) -> {}, op.y(), op.x());
  }

  static @Nullable Loop cast(Op.Cast op) {
    return map((n, arrays) -> {}, op.y(), op.x());
  }

  static @Nullable Loop unary(Op.Unary op) {
    UnaryFunction f = op.f();
    Formula formula =
        switch (f.kind()) {
          case AFFINE -> (n, arrays) -> ArrayMath.affine(arrays[0], n, f.a(), f.b());
          case RELU -> (n, arrays) -> rectify(arrays[0], n);
          case CLIP -> (n, arrays) -> ArrayMath.clip(arrays[0], n, f.a(), f.b());
          case EXP -> (n, arrays) -> ArrayMath.exp(arrays[0], n, arrays[1]);
          case SQRT -> (n, arrays) -> squareRoot(arrays[0], n);
          case ERF -> (n, arrays) -> ArrayMath.erf(arrays[0], n, arrays[1], arrays[2]);
          case POWER -> f.a() == 2 ? (n, arrays) -> square(arrays[0], n) : null;
          default -> null;
        };
    return map(formula, op.y(), op.x());
  }

  static @Nullable Loop unaryGradient(Op.UnaryGradient op) {
    Formula derivative =
        switch (op.f().kind()) {
          case EXP -> (n, arrays) -> {};
          case ERF -> (n, arrays) -> erfSlope(arrays[0], n, arrays[2]);
          case POWER ->
              op.f().a() == 2 ? (n, arrays) -> ArrayMath.affine(arrays[0], n, 2, 0) : null;
          default -> null;
        };
    return derivative == null
        ? null
        : map(
            (n, arrays) -> {
              derivative.apply(n, arrays);
              ArrayMath.multiply(arrays[0], n, arrays[1]);
            },
            op.dx(),
            op.saved(),
            op.dy());
  }

  static @Nullable Loop binary(Op.Binary op) {
    Formula formula =
        switch (op.f()) {
          case ADD -> (n, arrays) -> ArrayMath.add(arrays[0], n, arrays[1]);
          case SUBTRACT -> (n, arrays) -> subtract(arrays[0], n, arrays[1]);
          case MULTIPLY -> (n, arrays) -> ArrayMath.multiply(arrays[0], n, arrays[1]);
          case DIVIDE -> (n, arrays) -> divide(arrays[0], n, arrays[1]);
          case MAX -> (n, arrays) -> max(arrays[0], n, arrays[1]);
          case MIN -> (n, arrays) -> min(arrays[0], n, arrays[1]);
          default -> null;
        };
    return map(formula, op.y(), op.a(), op.b());
  }

  static @Nullable Loop where(Op.Where op) {
    return map(
        (n, arrays) -> choose(arrays[0], n, arrays[1], arrays[2]),
        op.y(),
        op.a(),
        op.b(),
        op.condition());
  }

  static @Nullable Loop random(Op.Random op) {
    if (!op.y().is(Layout.ROW_MAJOR)) {
      return null;
    }
    FloatBuffer key = HostMemory.of(op.key());
    FloatBuffer y = HostMemory.of(op.y());
    return Chunks.over(
        op.y().count(),
        (at, n, arrays) -> {
          Draws.of(key, op.salt()).fill(at, n, arrays[0]);
          y.put(at, arrays[0], 0, n);
        });
  }

  /** Takes floats and bytes. */
  private static @Nullable Loop map(@Nullable Formula formula, Tensor y, Tensor... inputs) {
    if (formula == null
        || y.type() != DataType.FLOAT32
        || Stream.of(inputs)
            .anyMatch(x -> x.type() == DataType.INT32 || x.type() == DataType.BFLOAT16)) {
      return null;
    }
    Walk walk = Walk.over(Stream.concat(Stream.of(y), Stream.of(inputs)).toArray(Tensor[]::new));
    var result = new Chunks(walk, 0, y);
    Chunks[] operands =
        IntStream.range(0, inputs.length)
            .mapToObj(i -> new Chunks(walk, i + 1, inputs[i]))
            .toArray(Chunks[]::new);
    return Chunks.over(
        y.count(),
        (at, n, arrays) -> {
          for (int i = 0; i < operands.length; i++) {
            operands[i].read(at, n, arrays[i]);
          }
          formula.apply(n, arrays);
          result.write(at, n, arrays[0]);
        });
  }

  private static void rectify(float[] x, int n) {
    for (int i = 0; i < n; i++) {
      x[i] = Math.max(x[i], 0);
    }
  }

  private static void square(float[] x, int n) {
    ArrayMath.multiply(x, n, x);
  }

  private static void squareRoot(float[] x, int n) {
    for (int i = 0; i < n; i++) {
      x[i] = (float) Math.sqrt(x[i]);
    }
  }

  private static void erfSlope(float[] x, int n, float[] spare) {
    square(x, n);
    ArrayMath.exp(x, n, -1, 0, ArrayMath.LOWEST_EXPONENT, spare);
    ArrayMath.affine(x, n, (float) (2 / Math.sqrt(Math.PI)), 0);
  }

  private static void max(float[] a, int n, float[] b) {
    for (int i = 0; i < n; i++) {
      a[i] = Math.max(a[i], b[i]);
    }
  }

  private static void min(float[] a, int n, float[] b) {
    for (int i = 0; i < n; i++) {
      a[i] = Math.min(a[i], b[i]);
    }
  }

  private static void subtract(float[] a, int n, float[] b) {
    for (int i = 0; i < n; i++) {
      a[i] -= b[i];
    }
  }

  private static void divide(float[] a, int n, float[] b) {
    for (int i = 0; i < n; i++) {
      a[i] /= b[i];
    }
  }

  private static void choose(float[] a, int n, float[] b, float[] condition) {
    for (int i = 0; i < n; i++) {
      if (condition[i] == 0) {
        a[i] = b[i];
      }
    }
  }

  /** Finds its operands in the arrays, and leaves its result in the first. */
  private interface Formula {
    void apply(int n, float[][] arrays);
  }
}
