package cortado.ml.internal.input.shuffle;

import cortado.ml.internal.input.KeyOrder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.function.LongToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The two ends of a merge sort, between which a shuffle sorts blocks of rows by their first keys.
 * Spark would otherwise serialise and compare each row as an object. A block holds neighbours from
 * one sorted run, each as its key, its length and its bytes.
 */
final class SortedRuns {
  private static final int RUN_BYTES = 16 << 20;
  private static final int RUN_ROWS = 1 << 17;
  private static final int HEADER_BYTES = Long.BYTES + Integer.BYTES;

  /** A merge holds one block of each run, which makes about one part in so many of its rows. */
  private static final int BLOCKS_IN_RUN = 512;

  private SortedRuns() {}

  /** Returns blocks with their first keys. All rows of a block go to the same partition. */
  static Iterator<Tuple2<Long, byte[]>> blocks(
      Iterator<KeyedRow> rows, int partitions, LongToIntFunction route) {
    var run = new Run();
    Deque<Tuple2<Long, byte[]>> ready = new ArrayDeque<>();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        if (ready.isEmpty() && rows.hasNext()) {
          run.fill(rows);
          run.cut(partitions, route, ready);
        }
        return !ready.isEmpty();
      }

      @Override
      public Tuple2<Long, byte[]> next() {
        var unused = hasNext();
        return ready.remove();
      }
    };
  }

  /** Returns the rows in the order of their keys, given blocks in the order of their first keys. */
  static Iterator<KeyedRow> merged(Iterator<Tuple2<Long, byte[]>> blocks) {
    var open = new PriorityQueue<Cursor>();
    return new Iterator<>() {
      private @Nullable Cursor waiting;

      @Override
      public boolean hasNext() {
        return !open.isEmpty() || waiting != null || blocks.hasNext();
      }

      @Override
      public KeyedRow next() {
        while (waiting != null || blocks.hasNext()) {
          waiting = waiting == null ? new Cursor(blocks.next()._2()) : waiting;
          if (!open.isEmpty() && open.element().key <= waiting.key) {
            break;
          }
          open.add(waiting);
          waiting = null;
        }
        Cursor least = open.remove();
        KeyedRow row = least.take();
        if (least.block.hasRemaining()) {
          open.add(least);
        }
        return row;
      }
    };
  }

  /** Rows in the order of their arrival. All runs of a task use the same memory. */
  private static final class Run {
    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private int count;

    /** Returns with at least one row. */
    void fill(Iterator<KeyedRow> rows) {
      bytes.clear();
      for (count = 0; bytes.position() < RUN_BYTES && count < RUN_ROWS && rows.hasNext(); count++) {
        KeyedRow row = rows.next();
        int end = bytes.position() + HEADER_BYTES + row.bytes().remaining();
        if (end > bytes.capacity()) {
          int room = end + Math.min(end, RUN_BYTES / 4);
          bytes = ByteBuffer.allocate(room).order(ByteOrder.LITTLE_ENDIAN).put(bytes.flip());
        }
        bytes.putLong(row.key()).putInt(row.bytes().remaining()).put(row.bytes());
      }
    }

    void cut(int partitions, LongToIntFunction route, Deque<Tuple2<Long, byte[]>> blocks) {
      int[] starts = new int[count];
      for (int i = 1; i < count; i++) {
        starts[i] = starts[i - 1] + size(starts[i - 1]);
      }
      int blockBytes = bytes.position() / partitions / BLOCKS_IN_RUN;
      Block[] filling = new Block[partitions];
      for (int row : KeyOrder.of(count, i -> bytes.getLong(starts[i]))) {
        int partition = route.applyAsInt(bytes.getLong(starts[row]));
        Block block = filling[partition] == null ? new Block() : filling[partition];
        block.add(starts[row]);
        filling[partition] = block.size < blockBytes ? block : null;
        if (filling[partition] == null) {
          blocks.add(block.packed());
        }
      }
      Stream.of(filling).filter(Objects::nonNull).forEach(block -> blocks.add(block.packed()));
    }

    private int size(int start) {
      return HEADER_BYTES + bytes.getInt(start + Long.BYTES);
    }

    private final class Block {
      private int[] starts = new int[16];
      private int rows;
      private int size;

      void add(int start) {
        starts = rows < starts.length ? starts : Arrays.copyOf(starts, 2 * rows);
        starts[rows++] = start;
        size += size(start);
      }

      Tuple2<Long, byte[]> packed() {
        ByteBuffer block = ByteBuffer.allocate(size);
        for (int i = 0; i < rows; i++) {
          block.put(bytes.array(), starts[i], size(starts[i]));
        }
        return new Tuple2<>(bytes.getLong(starts[0]), block.array());
      }
    }
  }

  /** Stands after the key of a block's next row. */
  private static final class Cursor implements Comparable<Cursor> {
    final ByteBuffer block;
    long key;

    Cursor(byte[] bytes) {
      block = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      key = block.getLong();
    }

    KeyedRow take() {
      int length = block.getInt();
      var row = new KeyedRow(key, block.slice(block.position(), length));
      if (block.position(block.position() + length).hasRemaining()) {
        key = block.getLong();
      }
      return row;
    }

    @Override
    public int compareTo(Cursor other) {
      return Long.compare(key, other.key);
    }
  }
}
