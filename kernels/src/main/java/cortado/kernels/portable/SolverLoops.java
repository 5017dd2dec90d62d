package cortado.kernels.portable;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import java.nio.FloatBuffer;
import java.util.OptionalInt;

/** The solvers' updates. */
final class SolverLoops {
  /** Updates one weight and its history. */
  private interface Rule {
    void apply(int i, float gradient);
  }

  private SolverLoops() {}

  static Loop whole(Op.Update op) {
    FloatBuffer gradient = HostMemory.of(op.gradient());
    Rule rule = ruleOf(op);
    return Loop.each(op.weights().count(), i -> rule.apply(i, gradient.get(i)));
  }

  static Loop rows(Op.RowUpdate op) {
    FloatBuffer gradient = HostMemory.of(op.update().gradient());
    Rule rule = ruleOf(op.update());
    int width = op.width();
    Tensor listed = op.rows();
    Indices rows =
        listed == null
            ? null
            : new Indices(listed, op.update().weights().count() / width, OptionalInt.empty(), null);
    return Loop.each(
        op.update().gradient().count() / width,
        place -> {
          int row = rows == null ? place : rows.get(place);
          boolean moves = false;
          for (int i = 0; row != Indices.NONE && !moves && i < width; i++) {
            moves = gradient.get(place * width + i) != 0;
          }
          for (int i = 0; moves && i < width; i++) {
            rule.apply(row * width + i, gradient.get(place * width + i));
          }
        });
  }

  private static Rule ruleOf(Op.Update op) {
    return op instanceof Op.Sgd sgd ? sgd(sgd) : adam((Op.Adam) op);
  }

  /** Applies the decoupled weight decay, and returns the scaled gradient plus the L2 decay. */
  private static float shrunk(
      Op.UpdateParams params, FloatBuffer rate, FloatBuffer weights, int i, float gradient) {
    if (params.shrink() != 0) {
      weights.put(i, weights.get(i) - rate.get(1) * params.shrink() * weights.get(i));
    }
    return rate.get(2) * gradient + params.decay() * weights.get(i);
  }

  private static Rule sgd(Op.Sgd op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer history = HostMemory.of(op.history());
    return (i, gradient) -> {
      float g = shrunk(op.params(), rate, weights, i, gradient);
      history.put(i, op.momentum() * history.get(i) + rate.get(0) * op.params().rateFactor() * g);
      weights.put(i, weights.get(i) - history.get(i));
    };
  }

  private static Rule adam(Op.Adam op) {
    FloatBuffer rate = HostMemory.of(op.rate());
    FloatBuffer weights = HostMemory.of(op.weights());
    FloatBuffer m = HostMemory.of(op.m());
    FloatBuffer v = HostMemory.of(op.v());
    return (i, gradient) -> {
      float g = shrunk(op.params(), rate, weights, i, gradient);
      m.put(i, op.beta1() * m.get(i) + (1 - op.beta1()) * g);
      v.put(i, op.beta2() * v.get(i) + (1 - op.beta2()) * g * g);
      float direction = m.get(i) / ((float) Math.sqrt(v.get(i)) + op.epsilon());
      weights.put(i, weights.get(i) - rate.get(0) * op.params().rateFactor() * direction);
    };
  }
}
