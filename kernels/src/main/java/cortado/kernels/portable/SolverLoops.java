package cortado.kernels.portable;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import java.nio.FloatBuffer;
import java.util.OptionalInt;
import java.util.function.IntConsumer;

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

  /** Listed rows are one piece, since a row may come twice. The second time it has no gradient. */
  static Loop rows(Op.RowUpdate op) {
    FloatBuffer gradient = HostMemory.of(op.gradient());
    Loop.Body update = Loop.of(op.update()).body();
    int width = op.gradient().dim(1);
    IntConsumer visit =
        row -> {
          int from = row * width;
          int first = from;
          while (first < from + width && gradient.get(first) == 0) {
            first++;
          }
          if (first < from + width) {
            update.run(from, from + width);
            for (int i = first; i < from + width; i++) {
              gradient.put(i, 0);
            }
          }
        };
    Tensor listed = op.rows();
    if (listed == null) {
      return Loop.each(op.gradient().dim(0), visit);
    }
    Indices rows = new Indices(listed, op.gradient().dim(0), OptionalInt.empty(), null);
    return Loop.each(
        1,
        whole -> {
          for (int i = 0; i < listed.count(); i++) {
            int row = rows.get(i);
            if (row != Indices.NONE) {
              visit.accept(row);
            }
          }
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
