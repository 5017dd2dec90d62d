package cortado.kernels.portable;

import cortado.kernels.Op;
import cortado.kernels.Walk;
import java.nio.FloatBuffer;

/** Matrix products. */
final class MatMulLoops {
  private MatMulLoops() {}

  static Loop matMul(Op.MatMul op) {
    FloatBuffer a = HostMemory.of(op.a());
    FloatBuffer b = HostMemory.of(op.b());
    FloatBuffer y = HostMemory.of(op.y());
    FloatBuffer bias = op.bias() == null ? null : HostMemory.of(op.bias());
    int[] aStrides = op.a().strides();
    int[] bStrides = op.b().strides();
    int depth = op.a().dim(1);
    int columns = op.y().dim(1);
    return Loop.each(
        op.y().count(),
        index -> {
          int aAt = index / columns * aStrides[0];
          int bAt = index % columns * bStrides[1];
          double sum = bias == null ? 0 : bias.get(index % columns);
          for (int k = 0; k < depth; k++) {
            sum += a.get(aAt + k * aStrides[1]) * b.get(bAt + k * bStrides[0]);
          }
          y.put(index, (float) sum);
        });
  }

  /** The pieces are the rows of all the results. */
  static Loop batchedMatMul(Op.BatchedMatMul op) {
    FloatBuffer a = HostMemory.of(op.a());
    FloatBuffer b = HostMemory.of(op.b());
    FloatBuffer y = HostMemory.of(op.y());
    Walk matrices = op.matrices();
    int down = op.y().rank() - 2;
    int across = down + 1;
    int rows = op.y().dim(down);
    int depth = op.a().dim(across);
    int aStep = op.a().stride(across);
    int bStep = op.b().stride(down);
    return Loop.each(
        matrices.count() * rows,
        piece -> {
          int yAt = matrices.offset(0, piece / rows) + piece % rows * op.y().stride(down);
          int aAt = matrices.offset(1, piece / rows) + piece % rows * op.a().stride(down);
          int bAt = matrices.offset(2, piece / rows);
          for (int column = 0; column < op.y().dim(across); column++) {
            double sum = 0;
            for (int k = 0; k < depth; k++) {
              sum += a.get(aAt + k * aStep) * b.get(bAt + k * bStep);
            }
            y.put(yAt, (float) sum);
            yAt += op.y().stride(across);
            bAt += op.b().stride(across);
          }
        });
  }
}
