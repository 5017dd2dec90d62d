package cortado.kernels.portable;

import java.nio.FloatBuffer;

/** The values of {@link Op.Random} for one key and salt: SplitMix64, read at any index. */
public record Draws(long stream) {
  public static final long GAMMA = 0x9E3779B97F4A7C15L;
  public static final long FIRST_FACTOR = 0xBF58476D1CE4E5B9L;
  public static final long SECOND_FACTOR = 0x94D049BB133111EBL;

  public static Draws of(FloatBuffer key, int salt) {
    return new Draws(mix(mix((long) key.get(0) << 24 | (int) key.get(1)) + salt));
  }

  public float uniform(int index) {
    return unit(stream + index * GAMMA);
  }

  /** Gives the n values from an index on. */
  public void fill(int first, int n, float[] values) {
    long state = stream + first * GAMMA;
    for (int i = 0; i < n; i++, state += GAMMA) {
      values[i] = unit(state);
    }
  }

  private static float unit(long state) {
    return ((int) (mix(state) >>> 41) + 0.5f) * 0x1p-23f;
  }

  private static long mix(long value) {
    long z = (value ^ (value >>> 30)) * FIRST_FACTOR;
    z = (z ^ (z >>> 27)) * SECOND_FACTOR;
    return z ^ (z >>> 31);
  }
}
