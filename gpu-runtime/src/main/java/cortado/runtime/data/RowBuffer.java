package cortado.runtime.data;

import cortado.runtime.BadInputException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * Writes a row in the form in which it is shuffled and spooled: each field's values in turn,
 * little-endian. A field whose rows differ in size has its number of values first, as an int.
 */
public final class RowBuffer {
  /** A row has to fit one mapped window of a shard. */
  static final int MAX_BYTES = 1 << 30;

  private final List<Field> fields;
  private final int[] counts;
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private int column;

  public RowBuffer(List<Field> fields) {
    this.fields = fields;
    counts = new int[fields.size()];
  }

  /** Starts another row. */
  public void clear() {
    bytes.clear();
    column = 0;
  }

  /** Returns the room for the next field's values, which the caller fills before it asks again. */
  public ByteBuffer next(int count) {
    Field field = fields.get(column);
    long end =
        bytes.position()
            + (field.isList() ? Integer.BYTES : 0)
            + (long) count * field.type().bytes();
    if (end > MAX_BYTES) {
      throw new BadInputException(
          "a row takes %d bytes up to input \"%s\"; the limit is 1 GiB"
              .formatted(end, field.name()));
    }
    if (end > bytes.capacity()) {
      bytes = ByteBuffer.allocate((int) end).order(ByteOrder.LITTLE_ENDIAN).put(bytes.flip());
    }
    if (field.isList()) {
      bytes.putInt(count);
    }
    counts[column++] = count;
    ByteBuffer room = bytes.slice(bytes.position(), (int) end - bytes.position());
    bytes.position((int) end);
    return room.order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Returns the length of the row in a ragged field. */
  int length(int index) {
    return counts[index] / fields.get(index).width();
  }

  ByteBuffer bytes() {
    return bytes;
  }

  /** Returns a copy of each field's values. */
  public byte[][] toFields() {
    byte[][] values = new byte[fields.size()][];
    for (int i = 0, at = 0; i < values.length; i++) {
      at += fields.get(i).isList() ? Integer.BYTES : 0;
      values[i] = new byte[counts[i] * fields.get(i).valueBytes()];
      bytes.get(at, values[i]);
      at += values[i].length;
    }
    return values;
  }

  /** Writes a whole row, in the form that {@link #toFields} gives. */
  public void setFields(byte[][] values) {
    clear();
    for (int i = 0; i < values.length; i++) {
      next(values[i].length / fields.get(i).valueBytes()).put(values[i]);
    }
  }

  /** Returns the row's bytes, which hold until the next row is written. */
  public ByteBuffer view() {
    return bytes.slice(0, bytes.position());
  }
}
