package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.RaggedInputs;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Checks rows, writes them as a shard holds them, and keys each by a seeded hash of its values. */
final class RowEncoder {
  private final RowReader reader;
  private final long seed;

  /**
   * A row of one width is hashed as little-endian floats, so that neither its place nor a
   * checkpoint's checksum depends on the types that it is stored in. This is their room, unless the
   * stored bytes are hashed.
   */
  private final @Nullable ByteBuffer floats;

  RowEncoder(List<ColumnReader> readers, RaggedInputs ragged, long seed) {
    this.seed = seed;
    reader = new RowReader(readers, ragged);
    List<Field> fields = ColumnReader.fields(readers);
    floats =
        fields.stream().allMatch(Field::isFixedFloats) || fields.stream().anyMatch(Field::isRagged)
            ? null
            : ByteBuffer.allocate(
                    Math.toIntExact(Float.BYTES * fields.stream().mapToLong(Field::width).sum()))
                .order(ByteOrder.LITTLE_ENDIAN);
  }

  /**
   * Takes one of {@link ColumnReader#rows}.
   *
   * @throws BadInputException if it is invalid
   */
  KeyedRow encode(InternalRow row) {
    ByteBuffer encoded = reader.read(row, floats == null ? null : floats.asFloatBuffer()).view();
    ByteBuffer hashed = floats == null ? encoded : floats;
    return new KeyedRow(
        XXH64.hashUnsafeBytes(
            hashed.array(),
            (long) Platform.BYTE_ARRAY_OFFSET + hashed.arrayOffset(),
            hashed.limit(),
            seed),
        encoded);
  }
}
