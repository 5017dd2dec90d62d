package cortado.runtime.data;

import cortado.runtime.BadInputException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * One field of a {@link Batch}: a non-null Arrow {@code FixedSizeList}, or a {@code List} if its
 * rows differ in size. A boolean takes a byte, as it does on a device.
 */
final class Column implements AutoCloseable {
  private final Field field;
  private final int elementBytes;
  private final int width;
  private final FieldVector vector;
  private final FieldVector data;
  private ByteBuffer values = ByteBuffer.allocate(0);

  /** It holds no memory until {@link #allocate}. */
  Column(BufferAllocator allocator, Field field) {
    this.field = field;
    elementBytes = field.type().bytes();
    width = field.width();
    MinorType element =
        switch (field.type()) {
          case FLOAT32 -> MinorType.FLOAT4;
          case INT32 -> MinorType.INT;
          case UINT8, BOOL -> MinorType.UINT1;
          case BFLOAT16 -> MinorType.UINT2;
        };
    var type = FieldType.notNullable(element.getType());
    if (field.isList()) {
      var list =
          new ListVector(
              field.name(), allocator, FieldType.notNullable(ArrowType.List.INSTANCE), null);
      list.addOrGetVector(type);
      vector = list;
      data = list.getDataVector();
    } else {
      var list =
          new FixedSizeListVector(
              field.name(),
              allocator,
              FieldType.notNullable(new ArrowType.FixedSizeList(width)),
              null);
      list.addOrGetVector(type);
      vector = list;
      data = list.getDataVector();
    }
  }

  void allocate(int rows) {
    int bytes = checked((long) rows * width * elementBytes, rows);
    vector.setInitialCapacity(Math.max(rows, 1));
    data.setInitialCapacity(Math.max(rows, 1) * width);
    vector.allocateNew();
    setValid(vector);
    expose(bytes);
  }

  /** Copies a row's values from where {@link RowBuffer} put them, and returns where they end. */
  int put(int row, ByteBuffer source, int at) {
    if (!field.isList()) {
      values.put(row * width * elementBytes, source, at, width * elementBytes);
      return at + width * elementBytes;
    }
    int count = source.getInt(at);
    int start = offset(row);
    int end = checked(((long) start + count) * elementBytes, row + 1);
    if (end > values.capacity()) {
      while (data.getValueCapacity() < start + count) {
        data.reAlloc();
      }
      expose((int) Math.min((long) data.getValueCapacity() * elementBytes, Integer.MAX_VALUE));
    }
    values.put(start * elementBytes, source, at + Integer.BYTES, count * elementBytes);
    vector.getOffsetBuffer().setInt((row + 1L) * Integer.BYTES, start + count);
    return at + Integer.BYTES + count * elementBytes;
  }

  /** Returns how many values the rows before this one have. */
  int offset(int row) {
    return field.isList()
        ? vector.getOffsetBuffer().getInt((long) row * Integer.BYTES)
        : row * width;
  }

  /** Returns the values of the rows from {@code from} up to {@code to}. */
  ByteBuffer rows(int from, int to) {
    int start = offset(from) * elementBytes;
    return values.slice(start, offset(to) * elementBytes - start).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Returns the room for values, used or not. A list's moves when it grows. */
  ByteBuffer room() {
    return values;
  }

  void setRows(int rows) {
    if (vector instanceof ListVector list) {
      list.setLastSet(rows - 1);
    }
    vector.setValueCount(rows);
  }

  private void expose(int bytes) {
    setValid(data);
    values = data.getDataBuffer().nioBuffer(0, bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static void setValid(FieldVector vector) {
    ArrowBuf validity = vector.getValidityBuffer();
    validity.setOne(0, validity.capacity());
  }

  private int checked(long bytes, int rows) {
    if (bytes > Integer.MAX_VALUE) {
      throw new BadInputException(
          "%d rows of input \"%s\" take %d bytes; the limit is 2 GiB, so use a smaller batchSize"
              .formatted(rows, field.name(), bytes));
    }
    return (int) bytes;
  }

  @Override
  public void close() {
    values = ByteBuffer.allocate(0);
    vector.close();
  }
}
