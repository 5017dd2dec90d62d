package cortado.kernels.portable;

import cortado.kernels.Op;
import java.nio.FloatBuffer;

/** The solvers' updates. */
final class SolverLoops {
  private SolverLoops() {}

  static Loop sgd(Op.Sgd op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer gradient = HostMemory.of(op.gradient());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer history = HostMemory.of(op.history());
    return Loop.each(
        op.weights().count(),
        i -> {
          float g = gradient.get(i) + op.descent().decay() * weights.get(i);
          history.put(
              i, op.momentum() * history.get(i) + rate.get(0) * op.descent().rateFactor() * g);
          weights.put(i, weights.get(i) - history.get(i));
        });
  }

  static Loop adam(Op.Adam op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer gradient = HostMemory.of(op.gradient());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer m = HostMemory.of(op.m());
    FloatBuffer v = HostMemory.of(op.v());
    return Loop.each(
        op.weights().count(),
        i -> {
          float g = gradient.get(i) + op.descent().decay() * weights.get(i);
          m.put(i, op.beta1() * m.get(i) + (1 - op.beta1()) * g);
          v.put(i, op.beta2() * v.get(i) + (1 - op.beta2()) * g * g);
          float direction = m.get(i) / ((float) Math.sqrt(v.get(i)) + op.epsilon());
          weights.put(i, weights.get(i) - rate.get(0) * op.descent().rateFactor() * direction);
        });
  }
}
