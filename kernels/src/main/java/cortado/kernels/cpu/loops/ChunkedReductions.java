package cortado.kernels.cpu.loops;

import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Walk;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Sums of dense tensors, and a test for NaN and infinities, in {@link Chunks}. */
public final class ChunkedReductions {
  private static final int CHUNK = Chunks.SIZE;

  /** Columns are dealt to threads in whole cache lines. */
  private static final int LINE = 16;

  private ChunkedReductions() {}

  /** Takes the sums that add whole rows of a matrix, as for a bias or a channels-last image. */
  static @Nullable Loop sum(Op.Sum op) {
    Loop columns = columnSums(op);
    return columns == null ? blockSums(op) : columns;
  }

  /** Adds up a few rows in each of many matrices, as the gradient of a Tile does. */
  private static @Nullable Loop blockSums(Op.Sum op) {
    Walk results = Walk.over(op.y(), op.firstTerms());
    Walk terms = Walk.over(op.terms());
    if (op.x().type() != DataType.FLOAT32
        || results.rank() != 2
        || results.step(0) != 1
        || results.step(1) != 1
        || results.dim(1) < LINE
        || terms.rank() != 1
        || terms.dim(0) > CHUNK) {
      return null;
    }
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    int columns = results.dim(1);
    return new Loop(
        results.dim(0),
        (from, to) -> {
          float[][] arrays = Chunks.arrays();
          for (int block = from; block < to; block++) {
            for (int first = 0; first < columns; first += CHUNK) {
              int n = Math.min(CHUNK, columns - first);
              Arrays.fill(arrays[0], 0, n, 0);
              for (int row = 0; row < terms.dim(0); row++) {
                x.get(block * results.stride(1, 0) + row * terms.step(0) + first, arrays[1], 0, n);
                ArrayMath.add(arrays[0], n, arrays[1]);
              }
              y.put(block * results.stride(0, 0) + first, arrays[0], 0, n);
            }
          }
        });
  }

  private static @Nullable Loop columnSums(Op.Sum op) {
    Walk results = Walk.over(op.y(), op.firstTerms());
    Walk terms = Walk.over(op.terms());
    if (op.x().type() != DataType.FLOAT32
        || results.rank() > 1
        || results.step(0) != 1
        || results.step(1) != 1
        || terms.rank() > 1) {
      return null;
    }
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    int columns = results.dim(0);
    int rows = terms.dim(0);
    return new Loop(
        (columns + LINE - 1) / LINE,
        (from, to) -> {
          float[][] arrays = Chunks.arrays();
          float[] row = arrays[0];
          float[] block = arrays[1];
          float[] total = arrays[2];
          int end = Math.min(to * LINE, columns);
          for (int first = from * LINE; first < end; first += CHUNK) {
            int n = Math.min(CHUNK, end - first);
            Arrays.fill(total, 0, n, 0);
            // Adding in blocks keeps the rounding error of a long column small.
            for (int start = 0; start < rows; start += CHUNK) {
              Arrays.fill(block, 0, n, 0);
              for (int r = start; r < Math.min(start + CHUNK, rows); r++) {
                x.get(r * terms.step(0) + first, row, 0, n);
                ArrayMath.add(block, n, row);
              }
              ArrayMath.add(total, n, block);
            }
            y.put(first, total, 0, n);
          }
        });
  }

  /** Whether all values from {@code from} up to {@code to} are finite. */
  public static boolean isFinite(FloatBuffer x, int from, int to) {
    float[][] arrays = Chunks.arrays();
    float[] values = arrays[0];
    float[] zeros = arrays[1];
    int width = Math.min(CHUNK, to - from);
    Arrays.fill(zeros, 0, width, 0);
    for (int at = from; at < to; at += CHUNK) {
      int n = Math.min(CHUNK, to - at);
      x.get(at, values, 0, n);
      for (int i = 0; i < n; i++) {
        zeros[i] *= values[i];
      }
    }
    for (int i = 0; i < width; i++) {
      if (zeros[i] != 0) {
        return false;
      }
    }
    return true;
  }
}
