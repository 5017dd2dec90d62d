package cortado.kernels.portable;

import cortado.kernels.Op;
import java.nio.FloatBuffer;
import java.util.OptionalInt;

/** Operations on the rows of matrices. */
final class RowLoops {
  private static final int BAND = 64;

  private RowLoops() {}

  static Loop nonZero(Op.NonZero op) {
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer indices = HostMemory.of(op.indices());
    return Loop.each(
        1,
        whole -> {
          int next = 0;
          for (int slot = 0; slot < op.indices().count(); slot++, next++) {
            while (next < op.x().count() && x.get(next) == 0) {
              next++;
            }
            indices.put(slot, next < op.x().count() ? (float) next : 0);
          }
        });
  }

  static Loop gather(Op.GatherRows op) {
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    Indices indices = new Indices(op.indices(), op.x().dim(0), OptionalInt.empty(), op.fault());
    int width = op.y().dim(1);
    return Loop.each(
        op.y().dim(0),
        row -> {
          int source = indices.get(row);
          for (int i = 0; i < width; i++) {
            y.put(row * width + i, source == Indices.NONE ? 0 : x.get(source * width + i));
          }
        });
  }

  static Loop scatter(Op.ScatterRows op) {
    Loop clear = StridedLoops.fill(new Op.Fill(0, op.y()));
    Loop add = add(new Op.AddRows(op.x(), op.indices(), op.y()));
    return Loop.each(
        1,
        whole -> {
          clear.run();
          add.run();
        });
  }

  /** The pieces are bands of columns, because several rows may add to one. */
  static Loop add(Op.AddRows op) {
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    Indices indices = new Indices(op.indices(), op.y().dim(0), OptionalInt.empty(), null);
    int width = op.y().dim(1);
    return new Loop(
        (width + BAND - 1) / BAND,
        (from, to) -> {
          int end = (int) Math.min((long) to * BAND, width);
          for (int row = 0; row < op.x().dim(0); row++) {
            int target = indices.get(row);
            for (int i = from * BAND; target != Indices.NONE && i < end; i++) {
              y.put(target * width + i, y.get(target * width + i) + x.get(row * width + i));
            }
          }
        });
  }

  static Loop append(Op.Append op) {
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer rows = HostMemory.of(op.rows());
    FloatBuffer cursor = HostMemory.of(op.cursor());
    int width = op.x().count();
    return Loop.each(
        1,
        only -> {
          int row = (int) cursor.get(0);
          if (row >= 0 && row < op.rows().dim(0)) {
            rows.put(row * width, x, 0, width);
          }
          cursor.put(0, cursor.get(0) + 1);
        });
  }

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
}
