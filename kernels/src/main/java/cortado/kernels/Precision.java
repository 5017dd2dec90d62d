package cortado.kernels;

/**
 * How far a matrix product or convolution may round its operands if that makes it faster. Sums,
 * weights and every other operation stay 32-bit floats. Only a GPU's tensor cores gain from it.
 */
public enum Precision {
  /** No rounding: 23 bits of fraction. */
  FP32,
  /** Operands may keep only 10 bits of fraction. */
  TF32,
  /** Operands and results may keep only 7 bits of fraction. */
  BF16
}
