package cortado.runtime;

import cortado.kernels.Resources;
import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * One worker's rows. The data buffers of its Arrow batches are spooled to one local file for each
 * column and mapped, so a shard may be larger than memory.
 */
public final class Shard implements AutoCloseable {
  private static final int WINDOW_BYTES = 1 << 30;

  private final Resources resources = new Resources();
  private final List<Spool> spools;
  private int rows;

  /** The files are made in {@code folder}, and vanish on closing or if the process dies. */
  public Shard(List<Field> fields, Path folder) {
    spools =
        resources.orClose(
            () -> fields.stream().map(field -> resources.add(new Spool(field, folder))).toList());
  }

  public int rows() {
    return rows;
  }

  /** Adds a batch's rows. All batches come before the first {@link #gather}. */
  public void append(Batch batch) {
    for (int column = 0; column < spools.size(); column++) {
      spools.get(column).append(batch.values(column));
    }
    rows = Math.addExact(rows, batch.rows());
  }

  /** Fills a batch with {@code count} rows, whose numbers start at {@code order[from]}. */
  public void gather(int[] order, int from, int count, Batch batch) {
    for (int column = 0; column < spools.size(); column++) {
      for (int i = 0; i < count; i++) {
        spools.get(column).read(Objects.checkIndex(order[from + i], rows), batch.cell(column, i));
      }
    }
    batch.setRows(count);
  }

  @Override
  public void close() {
    resources.close();
  }

  private static final class Spool implements AutoCloseable {
    private final int width;
    private final int windowRows;
    private final Path folder;
    private final FileChannel file;
    private final ByteBuffer chunk = ByteBuffer.allocate(1 << 16).order(ByteOrder.nativeOrder());
    private final List<ByteBuffer> mappings = new ArrayList<>();
    private final List<FloatBuffer> windows = new ArrayList<>();

    Spool(Field field, Path folder) {
      width = field.width();
      windowRows = Math.max(1, WINDOW_BYTES / Float.BYTES / width);
      this.folder = folder;
      try {
        file =
            FileChannel.open(
                Files.createTempFile(folder, "cortado-shard-", ".f32"),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
      } catch (IOException e) {
        throw failure(e);
      }
    }

    void append(FloatBuffer values) {
      try {
        for (int at = 0; at < values.limit(); at += chunk.capacity() / Float.BYTES) {
          int count = Math.min(values.limit() - at, chunk.capacity() / Float.BYTES);
          chunk.clear().limit(count * Float.BYTES).asFloatBuffer().put(0, values, at, count);
          while (chunk.hasRemaining()) {
            file.write(chunk);
          }
        }
      } catch (IOException e) {
        throw failure(e);
      }
    }

    void read(int row, FloatBuffer into) {
      while (windows.size() <= row / windowRows) {
        long bytes = (long) Float.BYTES * width * windowRows;
        long start = bytes * windows.size();
        try {
          ByteBuffer mapping =
              file.map(FileChannel.MapMode.READ_ONLY, start, Math.min(bytes, file.size() - start));
          mappings.add(mapping);
          windows.add(mapping.order(ByteOrder.nativeOrder()).asFloatBuffer());
        } catch (IOException e) {
          throw failure(e);
        }
      }
      into.put(0, windows.get(row / windowRows), row % windowRows * width, width);
    }

    private UncheckedIOException failure(IOException e) {
      return new UncheckedIOException(
          "cannot spool training rows in " + folder + ": " + e.getMessage(), e);
    }

    /**
     * Left to the collector, a mapping would hold the deleted file's disk space for a long time.
     */
    @Override
    public void close() throws IOException {
      windows.clear();
      mappings.forEach(PlatformDependent::freeDirectBuffer);
      mappings.clear();
      file.close();
    }
  }
}
