package cortado.kernels.portable;

import cortado.kernels.Op;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.OptionalInt;

/** Operations on the rows of matrices. */
final class RowLoops {
  static final int BAND = 64;

  /** 2^32 / phi, the factor of Fibonacci hashing. */
  private static final int GOLDEN_RATIO = 0x9E3779B9;

  private static final byte[] ZEROS = new byte[1024];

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
    ByteBuffer x = HostMemory.bytesOf(op.x());
    ByteBuffer y = HostMemory.bytesOf(op.y());
    Indices indices = new Indices(op.indices(), op.x().dim(0), OptionalInt.empty(), op.fault());
    int bytes = (int) op.y().type().bytes(op.y().dim(1));
    return Loop.each(
        op.y().dim(0),
        row -> {
          int source = indices.get(row);
          if (source != Indices.NONE) {
            y.put(row * bytes, x, source * bytes, bytes);
            return;
          }
          for (int at = 0; at < bytes; at += ZEROS.length) {
            y.put(row * bytes + at, ZEROS, 0, Math.min(ZEROS.length, bytes - at));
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

  static Loop unique(Op.Unique op) {
    Indices indices = new Indices(op.indices(), op.limit(), OptionalInt.empty(), null);
    IntBuffer distinct = HostMemory.intsOf(op.distinct());
    IntBuffer places = HostMemory.intsOf(op.places());
    // A hash table of places with linear probing, which is at most half full.
    int[] slots = new int[Math.multiplyExact(4, Integer.highestOneBit(op.distinct().count()))];
    int shift = Integer.numberOfLeadingZeros(slots.length - 1);
    return Loop.each(
        1,
        whole -> {
          Arrays.fill(slots, Indices.NONE);
          int found = 0;
          for (int i = 0; i < op.indices().count(); i++) {
            int index = indices.get(i);
            int slot = (index * GOLDEN_RATIO) >>> shift;
            while (slots[slot] != Indices.NONE && distinct.get(slots[slot]) != index) {
              slot = (slot + 1) & (slots.length - 1);
            }
            if (slots[slot] == Indices.NONE && index != Indices.NONE) {
              distinct.put(found, index);
              slots[slot] = found++;
            }
            places.put(i, slots[slot]);
          }
          for (int i = found; i < op.distinct().count(); i++) {
            distinct.put(i, Indices.NONE);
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
}
