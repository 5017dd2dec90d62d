package cortado.runtime.layout;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.FloatSource;
import cortado.runtime.graph.Initializer;
import java.io.Serializable;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;

/**
 * One parameter blob and its place in the flat weights. Layers that share it have equal offsets.
 *
 * @param owner the layer and index that declared it first, as {@code <layer>/<index>}
 * @param rateFactor {@code lr_mult}; 0 for a frozen parameter or a running statistic
 */
public record Parameter(
    String owner,
    Shape shape,
    int offset,
    float rateFactor,
    float decayFactor,
    Initializer initializer)
    implements Serializable {
  /** Each blob starts on a cache line, which vector code on both CPUs and GPUs wants. */
  public static final int ALIGNMENT = 16;

  public boolean isLearned() {
    return rateFactor != 0;
  }

  /** Returns the extent of axis 0, along which a table is looked up. */
  public int rows() {
    return shape.dim(0);
  }

  /** Returns the number of values in each of its {@link #rows}. */
  public int width() {
    return shape.count(1, shape.rank());
  }

  public int end() {
    return offset + shape.count();
  }

  /** Returns how many floats it takes up, with the gap after it. */
  int paddedCount() {
    return (shape.count() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  }

  /** Shares the array that the flat weights have for it, if they have one. */
  public Blob in(FloatSource flat) {
    return flat.slice(offset, shape.count()).toBlob(shape);
  }

  public Blob in(float[] flat) {
    return new Blob(shape, Arrays.copyOfRange(flat, offset, end()));
  }

  /** Returns a blob of its shape. */
  public Blob filled(IntToDoubleFunction valueAt) {
    return Blob.of(shape, valueAt);
  }
}
