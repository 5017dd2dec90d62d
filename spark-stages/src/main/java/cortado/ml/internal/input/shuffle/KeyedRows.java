package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.RowReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.data.RowBuffer;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Turns a DataFrame into checked rows, each keyed by a seeded hash of its values. */
@SuppressWarnings(
    "serial") // javac warns of lambdas that call private methods in packages named internal.
public final class KeyedRows {
  private KeyedRows() {}

  /**
   * A value is a row from a {@link RowBuffer} in a {@code byte[]}, or the message of a partition's
   * first bad row. As a value, that message fails no task, so Spark does not retry what cannot
   * succeed. With {@code skip}, each bad row is the value {@code false} instead.
   */
  public static JavaPairRDD<Long, Serializable> of(
      Dataset<?> data, List<ColumnReader> readers, RaggedInputs ragged, long seed, boolean skip) {
    return ColumnReader.rows(data, readers)
        .mapPartitionsToPair(rows -> new Encoder(rows, readers, ragged, seed, skip));
  }

  /**
   * Takes three columns: a key, a hash of the labels, and an array of classes. A value has that
   * hash and those of the classes that a net can have.
   */
  public static JavaPairRDD<Long, byte[]> ofLabels(Dataset<?> data) {
    return SparkInternals.rows(data).mapToPair(KeyedRows::labels);
  }

  private static Tuple2<Long, byte[]> labels(InternalRow row) {
    ArrayData classes = row.isNullAt(2) ? null : row.getArray(2);
    int count = classes == null ? 0 : classes.numElements();
    ByteBuffer value = ByteBuffer.allocate(Long.BYTES + count * Integer.BYTES);
    value.putLong(row.getLong(1));
    for (int i = 0; classes != null && i < count; i++) {
      int name = classes.isNullAt(i) ? -1 : classes.getInt(i);
      if (name >= 0 && name <= ClassNames.MAX_CLASSES) {
        value.putInt(name);
      }
    }
    return new Tuple2<>(row.getLong(0), Arrays.copyOf(value.array(), value.position()));
  }

  private static final class Encoder implements Iterator<Tuple2<Long, Serializable>> {
    private final Iterator<InternalRow> rows;
    private final RowReader reader;
    private final long seed;
    private final boolean skip;

    /**
     * A row of one width is hashed as little-endian floats, so that neither its place nor a
     * checkpoint's checksum depends on the types that it is stored in. This is their room, unless
     * the stored bytes are hashed.
     */
    private final @Nullable ByteBuffer floats;

    private boolean failed;

    Encoder(
        Iterator<InternalRow> rows,
        List<ColumnReader> readers,
        RaggedInputs ragged,
        long seed,
        boolean skip) {
      this.skip = skip;
      this.rows = rows;
      this.seed = seed;
      reader = new RowReader(readers, ragged);
      List<Field> fields = ColumnReader.fields(readers);
      floats =
          fields.stream().allMatch(Field::isFixedFloats)
                  || fields.stream().anyMatch(Field::isRagged)
              ? null
              : ByteBuffer.allocate(
                      Math.toIntExact(Float.BYTES * fields.stream().mapToLong(Field::width).sum()))
                  .order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public boolean hasNext() {
      return !failed && rows.hasNext();
    }

    @Override
    public Tuple2<Long, Serializable> next() {
      InternalRow row = rows.next();
      byte[] encoded;
      try {
        encoded = reader.read(row, floats == null ? null : floats.asFloatBuffer()).toArray();
      } catch (BadInputException e) {
        failed = !skip;
        return new Tuple2<>(Long.MIN_VALUE, skip ? (Serializable) false : e.getMessage());
      }
      byte[] hashed = floats == null ? encoded : floats.array();
      return new Tuple2<>(
          XXH64.hashUnsafeBytes(hashed, Platform.BYTE_ARRAY_OFFSET, hashed.length, seed), encoded);
    }
  }
}
