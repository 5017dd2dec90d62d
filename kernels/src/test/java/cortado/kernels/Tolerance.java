package cortado.kernels;

import java.util.stream.IntStream;

/**
 * How far a backend's values may lie from the reference's. The error of a sum follows the size of
 * its terms, for which the root mean square of the expected values stands.
 */
public record Tolerance(double typicalSize) {
  /** Goes by the finite ones of the expected values from {@code from} up to {@code to}. */
  public static Tolerance of(float[] expected, int from, int to) {
    return new Tolerance(
        Math.sqrt(
            IntStream.range(from, to)
                .mapToDouble(i -> (double) expected[i] * expected[i])
                .filter(Double::isFinite)
                .average()
                .orElse(0)));
  }

  /** An infinity has to be met exactly, and NaN is never accepted. */
  public boolean accepts(float got, float want) {
    return Float.isFinite(want)
        ? Math.abs(got - want) <= 2e-5 * Math.max(typicalSize, 1) + 1e-4 * Math.abs(want)
        : got == want;
  }
}
