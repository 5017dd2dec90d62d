package cortado.kernels;

/**
 * How far a matrix product or convolution may round its operands if that makes it faster. Sums,
 * weights and every other operation stay 32-bit floats. A device that would gain nothing from a
 * precision computes in a finer one.
 */
public enum Precision {
  /** No rounding: 23 bits of fraction. */
  FP32,
  /** Operands may keep only 10 bits of fraction. */
  TF32,
  /** Operands and results may keep only 7 bits of fraction. */
  BF16,
  /**
   * As {@link #BF16}, but the rows of a product with constant weights, and the columns of those
   * weights, may each be scaled to 8-bit integers.
   */
  INT8;

  public boolean allowsBfloat16() {
    return this == BF16 || this == INT8;
  }
}
