package cortado.kernels.cpu.products;

import cortado.kernels.Tensor;
import cortado.kernels.portable.HostMemory;
import java.nio.FloatBuffer;

/**
 * How the factors of a product lie in memory for AVX2. The left one is taken in <i>strips</i> of 6
 * rows, and the right one is packed in <i>panels</i> of 16 columns, so a tile's sums fill 12 of the
 * 16 registers. The depth is taken in <i>groups</i> of 8 words.
 */
sealed interface NarrowFormat permits NarrowFormat.Floats, ShortFormat {
  int LANES = 8;
  int STRIP = 6;
  int PANEL = 2 * LANES;

  /** The distance between the rows of the left factor. */
  int rowWords();

  int panelWords();

  /** Packs the columns from one on. */
  int[] panel(Tensor matrix, int firstColumn);

  /** The left factor is read where it lies, and a panel is [depth, column]. */
  record Floats(int depth) implements NarrowFormat {
    @Override
    public int rowWords() {
      return depth;
    }

    @Override
    public int panelWords() {
      return depth * PANEL;
    }

    @Override
    public int[] panel(Tensor matrix, int firstColumn) {
      FloatBuffer all = HostMemory.of(matrix);
      int down = matrix.stride(0);
      int[] words = new int[panelWords()];
      for (int column = 0; column < PANEL; column++) {
        int start = (firstColumn + column) * matrix.stride(1);
        for (int i = 0; i < depth; i++) {
          words[i * PANEL + column] = Float.floatToRawIntBits(all.get(start + i * down));
        }
      }
      return words;
    }
  }
}
