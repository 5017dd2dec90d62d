package cortado.kernels.cpu.loops;

import cortado.kernels.Op;
import cortado.kernels.portable.Denormals;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;

/** The solvers' updates, in {@link Chunks}. */
final class ChunkedSolvers {
  private ChunkedSolvers() {}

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
          float r = rate.get(0) * op.params().rateFactor();
          shrink(op.params(), rate, g, w, n);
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
          float r = rate.get(0) * op.params().rateFactor();
          shrink(op.params(), rate, g, w, n);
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

  /** Applies the decoupled weight decay, scales the gradient, and adds the L2 decay to it. */
  private static void shrink(
      Op.UpdateParams params, FloatBuffer rate, float[] g, float[] w, int n) {
    float share = rate.get(1) * params.shrink();
    float scale = rate.get(2);
    float decay = params.decay();
    for (int i = 0; share != 0 && i < n; i++) {
      w[i] -= share * w[i];
    }
    for (int i = 0; i < n; i++) {
      g[i] = scale * g[i] + decay * w[i];
    }
  }
}
