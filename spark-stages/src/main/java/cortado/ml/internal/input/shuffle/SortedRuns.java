package cortado.ml.internal.input.shuffle;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.LongToIntFunction;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The two ends of a merge sort, between which a shuffle sorts blocks of rows by their first keys.
 * Spark would otherwise serialise and compare each row as an object. A block holds neighbours from
 * one sorted run, each as its key, its length and its bytes.
 */
public final class SortedRuns {
  private static final int RUN_BYTES = 16 << 20;
  private static final int RUN_ROWS = 1 << 17;
  private static final int HEADER_BYTES = Long.BYTES + Integer.BYTES;

  /** A merge holds one block of each run, which makes about one part in so many of its rows. */
  private static final int BLOCKS_IN_RUN = 512;

  private SortedRuns() {}

  /** Returns blocks with their first keys. All rows of a block go to the same partition. */
  public static Iterator<Tuple2<Long, byte[]>> blocks(
      Iterator<Tuple2<Long, byte[]>> rows, int partitions, LongToIntFunction route) {
    Deque<Tuple2<Long, byte[]>> ready = new ArrayDeque<>();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        if (ready.isEmpty() && rows.hasNext()) {
          cutRun(rows, partitions, route, ready);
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
  public static Iterator<Tuple2<Long, byte[]>> merged(Iterator<Tuple2<Long, byte[]>> blocks) {
    var open = new PriorityQueue<Cursor>();
    return new Iterator<>() {
      private @Nullable Cursor waiting;

      @Override
      public boolean hasNext() {
        return !open.isEmpty() || waiting != null || blocks.hasNext();
      }

      @Override
      public Tuple2<Long, byte[]> next() {
        while (waiting != null || blocks.hasNext()) {
          waiting = waiting == null ? new Cursor(blocks.next()._2()) : waiting;
          if (!open.isEmpty() && open.element().key <= waiting.key) {
            break;
          }
          open.add(waiting);
          waiting = null;
        }
        Cursor least = open.remove();
        Tuple2<Long, byte[]> row = least.take();
        if (least.block.hasRemaining()) {
          open.add(least);
        }
        return row;
      }
    };
  }

  private static void cutRun(
      Iterator<Tuple2<Long, byte[]>> rows,
      int partitions,
      LongToIntFunction route,
      Deque<Tuple2<Long, byte[]>> blocks) {
    List<Tuple2<Long, byte[]>> run = new ArrayList<>();
    long bytes = 0;
    while (bytes < RUN_BYTES && run.size() < RUN_ROWS && rows.hasNext()) {
      Tuple2<Long, byte[]> row = rows.next();
      run.add(row);
      bytes += HEADER_BYTES + row._2().length;
    }
    // Pairs of a row's number and its key, and as much room again to sort them in.
    long[] pairs = new long[4 * run.size()];
    for (int i = 0; i < run.size(); i++) {
      pairs[2 * i] = i;
      pairs[2 * i + 1] = run.get(i)._1();
    }
    var sortable = new LongArray(MemoryBlock.fromLongArray(pairs));
    int start = RadixSort.sortKeyPrefixArray(sortable, 0, run.size(), 0, 7, false, true);
    long blockBytes = bytes / partitions / BLOCKS_IN_RUN;
    Map<Integer, Block> filling = new HashMap<>();
    for (int i = 0; i < run.size(); i++) {
      Tuple2<Long, byte[]> row = run.get((int) pairs[start + 2 * i]);
      int partition = route.applyAsInt(pairs[start + 2 * i + 1]);
      Block block = filling.computeIfAbsent(partition, unused -> new Block());
      block.rows.add(row);
      block.bytes += HEADER_BYTES + row._2().length;
      if (block.bytes >= blockBytes) {
        blocks.add(requireNonNull(filling.remove(partition)).packed());
      }
    }
    filling.values().forEach(block -> blocks.add(block.packed()));
  }

  private static final class Block {
    final List<Tuple2<Long, byte[]>> rows = new ArrayList<>();
    int bytes;

    Tuple2<Long, byte[]> packed() {
      ByteBuffer block = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
      for (Tuple2<Long, byte[]> row : rows) {
        block.putLong(row._1()).putInt(row._2().length).put(row._2());
      }
      return new Tuple2<>(rows.get(0)._1(), block.array());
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

    Tuple2<Long, byte[]> take() {
      var row = new Tuple2<>(key, new byte[block.getInt()]);
      if (block.get(row._2()).hasRemaining()) {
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
