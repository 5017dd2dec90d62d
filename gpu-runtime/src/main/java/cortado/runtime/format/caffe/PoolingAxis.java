package cortado.runtime.format.caffe;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Pooling windows along one axis. Caffe and ONNX differ in how many there are, and in how much of
 * the padding an average counts.
 *
 * @param before the padding before the first value
 */
public record PoolingAxis(int extent, int kernel, int stride, int before, int windows) {
  /** The padding that an average counts, before and after the values. */
  public record Counted(int before, int after) {}

  /** Returns how far the last window reaches past the last value. */
  public int overhang() {
    return Math.max((windows - 1) * stride + kernel - before - extent, 0);
  }

  /** Caffe counts its padding on both sides, but nothing that overhangs it. */
  public Counted byCaffe() {
    return new Counted(before, before);
  }

  /** Returns, for each window, the factor that turns one way of averaging into another. */
  public double[] ratios(Counted from, Counted to) {
    return IntStream.range(0, windows).mapToDouble(i -> taps(i, from) / taps(i, to)).toArray();
  }

  /** Returns the products of two axes' {@link #ratios}, unless all are 1. */
  public static Optional<Blob> correction(double[] down, double[] across) {
    Blob factors = Blob.zeros(Shape.of(down.length, across.length));
    boolean needed = false;
    for (int i = 0; i < factors.values().length; i++) {
      factors.values()[i] = (float) (down[i / across.length] * across[i % across.length]);
      needed |= factors.values()[i] != 1;
    }
    return needed ? Optional.of(factors) : Optional.empty();
  }

  private double taps(int window, Counted counted) {
    int start = window * stride - before;
    return Math.min(start + kernel, extent + counted.after) - Math.max(start, -counted.before);
  }
}
