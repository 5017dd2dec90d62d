package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.catalyst.LazyLineageRdd;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * One reading of a DataFrame, kept on the executors' disks. {@code Dataset.persist} would share its
 * cache with any equal plan of the user's, and forget which file an image came from.
 */
@SuppressWarnings(
    "serial") // javac warns of lambdas that call private methods in packages named internal.
public final class CachedRows implements AutoCloseable {
  /** Runs on the executors. */
  public interface Finish extends Consumer<UnsafeRow>, Serializable {}

  /** Spark takes as long over a small record as over some thousand bytes. */
  private static final int BLOCK_BYTES = 1 << 17;

  /** Blocks of rows. Each row follows two lengths: its own and that of any image's file name. */
  private final JavaRDD<byte[]> stored;

  private final Dataset<Row> rows;

  /**
   * The first job on {@link #rows} fills the cache.
   *
   * @param finish may set fields of a fixed size in each row before it is stored
   */
  public CachedRows(Dataset<?> data, Finish finish) {
    StructType schema = data.schema();
    boolean images = Stream.of(schema.fields()).anyMatch(Columns::holdsImages);
    // A partition that is computed again may differ, if only in a sum's last digit.
    boolean replicated = SparkInternals.executors(SparkInternals.context(data)).size() > 1;
    stored =
        new LazyLineageRdd(
                SparkInternals.rows(data)
                    .mapPartitions(partition -> encoded(partition, schema, images, finish)))
            .toJavaRDD()
            .setName("Cortado: the rows of a fit")
            .persist(replicated ? StorageLevel.DISK_ONLY_2() : StorageLevel.DISK_ONLY());
    int fields = schema.size();
    rows =
        SparkInternals.classic(data)
            .internalCreateDataFrame(
                stored.flatMap(block -> decoded(block, fields)).rdd(),
                RawColumns.opaque(schema),
                false);
  }

  public Dataset<Row> rows() {
    return rows;
  }

  @Override
  public void close() {
    SparkInternals.cleanUp(stored.context(), () -> stored.unpersist(false));
  }

  private static Iterator<byte[]> encoded(
      Iterator<InternalRow> partition, StructType schema, boolean images, Finish finish) {
    return new Iterator<>() {
      private ByteBuffer block = ByteBuffer.allocate(2 * BLOCK_BYTES);
      private @Nullable UnsafeProjection projection;

      @Override
      public boolean hasNext() {
        return partition.hasNext();
      }

      @Override
      public byte[] next() {
        block.clear();
        do {
          UnsafeRow row = flat(partition.next());
          add(row, images ? InputFileBlockHolder.getInputFilePath().getBytes() : new byte[0]);
        } while (block.position() < BLOCK_BYTES && partition.hasNext());
        return Arrays.copyOf(block.array(), block.position());
      }

      private void add(UnsafeRow row, byte[] file) {
        int size = row.getSizeInBytes();
        int start = block.position() + 2 * Integer.BYTES;
        int end = start + size + wholeWords(file.length);
        if (end > block.capacity()) {
          block = ByteBuffer.allocate(end).put(block.flip());
        }
        row.writeToMemory(block.array(), (long) Platform.BYTE_ARRAY_OFFSET + start);
        var copy = new UnsafeRow(row.numFields());
        copy.pointTo(block.array(), (long) Platform.BYTE_ARRAY_OFFSET + start, size);
        finish.accept(copy);
        block.putInt(size).putInt(file.length).put(start + size, file).position(end);
      }

      /** Nearly every plan gives UnsafeRows, and the code for a wide row takes long to compile. */
      private UnsafeRow flat(InternalRow row) {
        if (row instanceof UnsafeRow unsafe) {
          return unsafe;
        }
        projection = projection == null ? UnsafeProjection.create(schema) : projection;
        return projection.apply(row);
      }
    };
  }

  private static Iterator<InternalRow> decoded(byte[] bytes, int fields) {
    ByteBuffer block = ByteBuffer.wrap(bytes);
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return block.hasRemaining();
      }

      @Override
      public InternalRow next() {
        int size = block.getInt();
        int name = block.getInt();
        int start = block.position();
        if (name > 0) {
          InputFileBlockHolder.set(
              new String(bytes, start + size, name, StandardCharsets.UTF_8), 0, -1);
        }
        block.position(start + size + wholeWords(name));
        var row = new UnsafeRow(fields);
        row.pointTo(bytes, (long) Platform.BYTE_ARRAY_OFFSET + start, size);
        return row;
      }
    };
  }

  private static int wholeWords(int bytes) {
    return (bytes + Long.BYTES - 1) & -Long.BYTES;
  }
}
