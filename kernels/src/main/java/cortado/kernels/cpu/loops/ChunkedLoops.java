package cortado.kernels.cpu.loops;

import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Walk;
import cortado.kernels.portable.Denormals;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Solvers, sums and operations on channels, over dense tensors in {@link Chunks}. */
public final class ChunkedLoops {
  private static final int CHUNK = Chunks.SIZE;

  /** Columns are dealt to threads in whole cache lines. */
  private static final int LINE = 16;

  private ChunkedLoops() {}

  static Loop sgd(Op.Sgd op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer gradient = HostMemory.of(op.gradient());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer history = HostMemory.of(op.history());
    return Chunks.over(
        op.weights().count(),
        (at, n, arrays) -> {
          float[] g = arrays[0];
          float[] w = arrays[1];
          float[] h = arrays[2];
          gradient.get(at, g, 0, n);
          weights.get(at, w, 0, n);
          history.get(at, h, 0, n);
          float r = rate.get(0) * op.descent().rateFactor();
          shrink(op.descent(), rate, g, w, n);
          float momentum = op.momentum();
          for (int i = 0; i < n; i++) {
            float step = Denormals.flush(momentum * h[i] + r * g[i]);
            h[i] = step;
            w[i] -= step;
          }
          weights.put(at, w, 0, n);
          history.put(at, h, 0, n);
        });
  }

  /** Three short loops, because the compiler gives up on one long one. */
  static Loop adam(Op.Adam op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer gradient = HostMemory.of(op.gradient());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer means = HostMemory.of(op.m());
    FloatBuffer squares = HostMemory.of(op.v());
    return Chunks.over(
        op.weights().count(),
        (at, n, arrays) -> {
          float[] g = arrays[0];
          float[] w = arrays[1];
          float[] m = arrays[2];
          float[] v = arrays[3];
          gradient.get(at, g, 0, n);
          weights.get(at, w, 0, n);
          means.get(at, m, 0, n);
          squares.get(at, v, 0, n);
          float r = rate.get(0) * op.descent().rateFactor();
          shrink(op.descent(), rate, g, w, n);
          float beta1 = op.beta1();
          float beta2 = op.beta2();
          float epsilon = op.epsilon();
          for (int i = 0; i < n; i++) {
            m[i] = Denormals.flush(beta1 * m[i] + (1 - beta1) * g[i]);
          }
          for (int i = 0; i < n; i++) {
            v[i] = Denormals.flush(beta2 * v[i] + (1 - beta2) * g[i] * g[i]);
          }
          for (int i = 0; i < n; i++) {
            w[i] -= r * m[i] / ((float) Math.sqrt(v[i]) + epsilon);
          }
          weights.put(at, w, 0, n);
          means.put(at, m, 0, n);
          squares.put(at, v, 0, n);
        });
  }

  /** Shrinks the weights, and makes the gradient whole. */
  private static void shrink(Op.Descent descent, FloatBuffer rate, float[] g, float[] w, int n) {
    float share = rate.get(1) * descent.shrink();
    float scale = rate.get(2);
    float decay = descent.decay();
    for (int i = 0; share != 0 && i < n; i++) {
      w[i] -= share * w[i];
    }
    for (int i = 0; i < n; i++) {
      g[i] = scale * g[i] + decay * w[i];
    }
  }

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

  /** Takes channels-last data, several positions at a time. */
  static @Nullable Loop preluGradient(Op.PReluGradient op) {
    int channels = op.x().dim(1);
    if (op.x().dim(2) > 1 || channels > CHUNK) {
      return null;
    }
    FloatBuffer inputs = HostMemory.of(op.x());
    FloatBuffer slopes = HostMemory.of(op.slopes());
    FloatBuffer dy = HostMemory.of(op.dy());
    FloatBuffer dx = HostMemory.of(op.dx());
    FloatBuffer partials = HostMemory.of(op.partials());
    long positions = op.x().dim(0);
    int parts = op.partials().dim(0);
    int span = CHUNK / channels * channels;
    return new Loop(
        parts,
        (from, to) -> {
          float[][] arrays = Chunks.arrays();
          float[] x = arrays[0];
          float[] g = arrays[1];
          float[] slope = arrays[2];
          float[] sums = arrays[3];
          for (int i = 0; i < span; i++) {
            slope[i] = slopes.get(i % channels * op.slopes().stride(0));
          }
          for (int part = from; part < to; part++) {
            Arrays.fill(sums, 0);
            int end = (int) (positions * (part + 1) / parts) * channels;
            for (int at = (int) (positions * part / parts) * channels; at < end; at += span) {
              int n = Math.min(span, end - at);
              inputs.get(at, x, 0, n);
              dy.get(at, g, 0, n);
              for (int i = 0; i < n; i++) {
                sums[i] += Math.min(x[i], 0) * g[i];
              }
              for (int i = 0; i < n; i++) {
                // 1 where x is positive and 0 elsewhere, with no branch to mispredict.
                x[i] = Math.min(Math.max(x[i], 0) * 0x1p100f * 0x1p100f, 1);
              }
              for (int i = 0; i < n; i++) {
                g[i] *= x[i] + (1 - x[i]) * slope[i];
              }
              dx.put(at, g, 0, n);
            }
            for (int i = channels; i < span; i++) {
              sums[i % channels] += sums[i];
            }
            partials.put(part * channels, sums, 0, channels);
          }
        });
  }

  /** Takes channels that are neighbours. */
  static @Nullable Loop softmax(Op.Softmax op) {
    if (op.x().dim(2) > 1) {
      return null;
    }
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    int n = op.x().dim(1);
    return new Loop(
        op.x().dim(0),
        (from, to) -> {
          float[][] arrays = n <= CHUNK ? Chunks.arrays() : new float[2][n];
          for (int row = from; row < to; row++) {
            x.get(row * n, arrays[0], 0, n);
            ArrayMath.softmax(arrays[0], n, 1, ArrayMath.LOWEST_EXPONENT, arrays[1]);
            y.put(row * n, arrays[0], 0, n);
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
