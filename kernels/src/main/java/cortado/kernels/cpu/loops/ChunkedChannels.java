package cortado.kernels.cpu.loops;

import cortado.kernels.Op;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Operations on channels-last data, in {@link Chunks}. */
final class ChunkedChannels {
  private static final int CHUNK = Chunks.SIZE;

  private ChunkedChannels() {}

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
}
