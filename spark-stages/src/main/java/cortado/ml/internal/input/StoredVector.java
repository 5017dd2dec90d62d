package cortado.ml.internal.input;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * A Vector in one of Spark's binary rows, read in place. Making a {@code Vector} of it, or asking
 * Spark for each value, takes several times as long.
 */
public final class StoredVector {
  // The fields of the struct that stores a Vector.
  private static final int FIELDS = 4;
  private static final int IS_DENSE = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;

  private static final VarHandle DOUBLES =
      MethodHandles.byteArrayViewVarHandle(double[].class, ByteOrder.nativeOrder());

  private final int size;
  private final int count;
  private final @Nullable ArrayData indices;
  private final byte[] bytes;
  private final int start;

  /** Takes a cell that is not null. */
  public StoredVector(SpecializedGetters cells, int at) {
    InternalRow struct = cells.getStruct(at, FIELDS);
    ArrayData values = struct.getArray(VALUES);
    count = values.numElements();
    indices = struct.getByte(IS_DENSE) == 1 ? null : struct.getArray(INDICES);
    size = indices == null ? count : struct.getInt(SIZE);
    if (values instanceof UnsafeArrayData unsafe && unsafe.getBaseObject() instanceof byte[] base) {
      bytes = base;
      start =
          (int) (unsafe.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET)
              + UnsafeArrayData.calculateHeaderPortionInBytes(count);
    } else {
      bytes = new byte[Math.multiplyExact(Double.BYTES, count)];
      start = 0;
      ByteBuffer.wrap(bytes)
          .order(ByteOrder.nativeOrder())
          .asDoubleBuffer()
          .put(values.toDoubleArray());
    }
  }

  /** Returns the number of values in a cell, without reading them. */
  static int sizeOf(SpecializedGetters cells, int at) {
    InternalRow struct = cells.getStruct(at, FIELDS);
    return struct.getByte(IS_DENSE) == 1
        ? struct.getArray(VALUES).numElements()
        : struct.getInt(SIZE);
  }

  public int size() {
    return size;
  }

  /** Returns the number of values that are stored. All others are 0. */
  public int count() {
    return count;
  }

  /** Returns the index of a stored value. */
  public int index(int stored) {
    return indices == null ? stored : indices.getInt(stored);
  }

  public double value(int stored) {
    return (double) DOUBLES.get(bytes, start + Double.BYTES * stored);
  }
}
