package cortado.runtime.autograd;

import cortado.kernels.Shape;
import cortado.kernels.Tensor;

/**
 * A table's gradient as the rows that were looked up. All other rows of the gradient are zeros.
 *
 * @param indices INT32: each row's place in the table, or -1 for a spare row of zeros. They differ.
 */
public record RowGradient(Tensor indices, Tensor rows) {
  /**
   * Returns how many rows to set aside for so many lookups. It is a power of two, or the table's
   * length, so that batches of about the same size share their memory and their kernels.
   */
  public static int capacityFor(int lookups, Shape table) {
    return (int) Math.min(Long.highestOneBit(2L * Math.max(lookups, 1) - 1), table.dim(0));
  }
}
