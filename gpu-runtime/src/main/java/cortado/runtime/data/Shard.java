package cortado.runtime.data;

import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One worker's rows. They are spooled to a local file and mapped, so a shard may be larger than
 * memory. A row's columns lie together, so reading it takes one seek and one start of the cipher.
 * One thread at a time may use it.
 */
public final class Shard implements AutoCloseable {
  private static final int WINDOW_BYTES = RowBuffer.MAX_BYTES;
  private static final int CHUNK_BYTES = 1 << 16;

  /** A mapped part of the file, which has the whole rows before {@code endRow}. */
  private record Window(long start, int endRow, ByteBuffer bytes) {}

  private final List<Field> fields;
  private final Path folder;
  private final @Nullable RowCipher cipher;
  private final ByteBuffer chunk = ByteBuffer.allocate(CHUNK_BYTES);
  private final List<Window> windows = new ArrayList<>();
  private final FileChannel file;
  private byte[] stored = new byte[0];
  private ByteBuffer plain = ByteBuffer.allocate(0);
  private int rows;
  private long bytes;
  private int firstSize;

  /** Where each row ends in the file. Rows of one size need no such index. */
  private long @Nullable [] ends;

  /** A shard that is not encrypted. */
  public Shard(List<Field> fields, Path folder) {
    this(fields, folder, false);
  }

  /** The file is made in {@code folder}, and vanishes on closing or if the process dies. */
  public Shard(List<Field> fields, Path folder, boolean encrypted) {
    this.fields = fields;
    this.folder = folder;
    cipher = encrypted ? new RowCipher() : null;
    try {
      file =
          FileChannel.open(
              Files.createTempFile(folder, "cortado-shard-", ".rows"),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  public List<Field> fields() {
    return fields;
  }

  public int rows() {
    return rows;
  }

  /** Returns the size of the file. */
  public long bytes() {
    return bytes;
  }

  /** Returns how many bytes a row takes. */
  public int size(int row) {
    return (int) (start(row + 1) - start(row));
  }

  /** Whether a row holds an image as floats, in a column that has others as bytes. */
  public boolean hasDeepImages() {
    long least =
        fields.stream()
            .mapToLong(f -> (f.isList() ? Integer.BYTES : 0) + (long) f.width() * f.type().bytes())
            .sum();
    return fields.stream().noneMatch(Field::isRagged) && bytes > least * rows;
  }

  /** Adds a row from a {@link RowBuffer}. All rows come before the first {@link #gather}. */
  public void append(ByteBuffer row) {
    int size = row.remaining();
    ByteBuffer written = row;
    if (cipher != null) {
      if (stored.length < size) {
        stored = new byte[size];
      }
      row.get(stored, 0, size);
      cipher.encrypt(rows, stored, size);
      written = ByteBuffer.wrap(stored);
    }
    index(size);
    for (int at = 0, count; at < size; at += count) {
      count = Math.min(size - at, chunk.remaining());
      chunk.put(chunk.position(), written, written.position() + at, count);
      if (!chunk.position(chunk.position() + count).hasRemaining()) {
        flush();
      }
    }
  }

  /** Fills a batch with {@code count} rows, whose numbers start at {@code order[from]}. */
  public void gather(int[] order, int from, int count, Batch batch) {
    for (int i = 0; i < count; i++) {
      int row = Objects.checkIndex(order[from + i], rows);
      Window window = window(row);
      int at = (int) (start(row) - window.start);
      if (cipher == null) {
        batch.put(i, window.bytes, at);
        continue;
      }
      if (plain.capacity() < stored.length) {
        plain = ByteBuffer.allocate(stored.length).order(ByteOrder.LITTLE_ENDIAN);
      }
      window.bytes.get(at, stored, 0, size(row));
      cipher.decrypt(row, stored, size(row), plain.array());
      batch.put(i, plain, 0);
    }
    batch.setRows(count);
  }

  private void index(int size) {
    if (rows == 0) {
      firstSize = size;
    }
    if (ends == null && size != firstSize) {
      ends = new long[rows];
      Arrays.setAll(ends, row -> (row + 1L) * firstSize);
    }
    bytes += size;
    if (ends != null) {
      if (ends.length == rows) {
        ends = Arrays.copyOf(ends, (int) Math.min(2L * rows, Integer.MAX_VALUE - 8));
      }
      ends[rows] = bytes;
    }
    rows = Math.incrementExact(rows);
  }

  private long start(int row) {
    return ends == null || row == 0 ? (long) row * firstSize : ends[row - 1];
  }

  private void flush() {
    try {
      for (chunk.flip(); chunk.hasRemaining(); ) {
        file.write(chunk);
      }
      chunk.clear();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private Window window(int row) {
    for (int i = 0, first = 0; ; first = windows.get(i++).endRow) {
      if (i == windows.size()) {
        windows.add(mapFrom(first));
      }
      if (row < windows.get(i).endRow) {
        return windows.get(i);
      }
    }
  }

  private Window mapFrom(int first) {
    flush();
    long start = start(first);
    int end = first + 1;
    while (end < rows && start(end + 1) - start <= WINDOW_BYTES) {
      end++;
    }
    try {
      ByteBuffer mapping = file.map(FileChannel.MapMode.READ_ONLY, start, start(end) - start);
      return new Window(start, end, mapping.order(ByteOrder.LITTLE_ENDIAN));
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private UncheckedIOException failure(IOException e) {
    return new UncheckedIOException(
        "cannot spool training rows in " + folder + ": " + e.getMessage(), e);
  }

  /** Left to the collector, a mapping would hold the deleted file's disk space for a long time. */
  @Override
  public void close() {
    windows.forEach(window -> PlatformDependent.freeDirectBuffer(window.bytes));
    windows.clear();
    try {
      file.close();
    } catch (IOException e) {
      throw failure(e);
    }
  }
}
