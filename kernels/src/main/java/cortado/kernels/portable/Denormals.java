package cortado.kernels.portable;

/**
 * Some processors compute on denormal floats a hundred times slower, and the JVM has no mode that
 * flushes them. Values that only decay are therefore cut off well before they get there.
 */
public final class Denormals {
  private static final float FLOOR = 1e-20f;

  private Denormals() {}

  /** Rounds magnitudes below about 1e-27 to 0, without a branch, so that loops still vectorise. */
  public static float flush(float value) {
    return (value + FLOOR) - FLOOR;
  }
}
