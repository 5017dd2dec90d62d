package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;

import cortado.kernels.Tensor;
import cortado.kernels.portable.HostMemory;
import java.nio.FloatBuffer;

/**
 * How the factors of a product are packed as 16-bit integers. The depth is cut into <i>groups</i>
 * of 16 places, of which the last may overlap the one before. Word i of a group has its places i
 * and 8 + i.
 *
 * <p>A row of the left factor is a vector full of its scale, and then its words. The right one is
 * cut into <i>panels</i> of 16 columns, each their scales and then [word, column].
 *
 * <p>No sum can overflow: a row's largest value becomes {@link #LARGEST_LEFT}, and a column is
 * scaled until that times the sum of its magnitudes fits 31 bits.
 */
record ShortFormat(int depth) implements NarrowFormat {
  static final int GROUP = 2 * LANES;
  static final int LARGEST_LEFT = 4095;

  /** A deeper column would be left with fewer steps than bytes have. */
  static final int MAX_DEPTH = 1 << 14;

  int groups() {
    return parts(depth, GROUP);
  }

  @Override
  public int rowWords() {
    return (1 + groups()) * LANES;
  }

  @Override
  public int panelWords() {
    return (1 + groups() * LANES) * PANEL;
  }

  /** A column that is not finite gets zeros, and such a scale. */
  @Override
  public int[] panel(Tensor matrix, int firstColumn) {
    FloatBuffer all = HostMemory.of(matrix);
    int down = matrix.stride(0);
    int[] words = new int[panelWords()];
    float[] values = new float[depth];
    for (int column = 0; column < PANEL; column++) {
      int start = (firstColumn + column) * matrix.stride(1);
      for (int i = 0; i < depth; i++) {
        values[i] = all.get(start + i * down);
      }
      double scale = scaleOf(values);
      words[column] = Float.floatToRawIntBits((float) scale);
      double inverse = 1 / scale;
      for (int i = 0; i < depth; i++) {
        int group = i / GROUP;
        int place = i - Math.min(group * GROUP, depth - GROUP);
        int value = (int) Math.rint(values[i] * inverse) & 0xFFFF;
        words[(1 + group * LANES + place % LANES) * PANEL + column] |=
            value << (place / LANES * Short.SIZE);
      }
    }
    return words;
  }

  private double scaleOf(float[] column) {
    double sum = 0;
    float largest = 0;
    for (float value : column) {
      sum += Math.abs(value);
      largest = Math.abs(value) > largest ? Math.abs(value) : largest;
    }
    // Rounding adds up to a half to each magnitude.
    double mostSum = (double) Integer.MAX_VALUE / LARGEST_LEFT - depth;
    return Math.max(sum / mostSum, (double) largest / Short.MAX_VALUE);
  }
}
