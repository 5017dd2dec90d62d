package cortado.ml.internal.input;

import java.util.Arrays;
import java.util.function.IntToLongFunction;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;

/** Sorts indices by keys with Spark's radix sort, which boxes nothing. */
public final class KeyOrder {
  private KeyOrder() {}

  /** Returns the indices below {@code count} by rising key. Equal keys keep their order. */
  public static int[] of(int count, IntToLongFunction key) {
    // Pairs of an index and its key, and as much room again to sort them in.
    long[] pairs = new long[4 * count];
    for (int i = 0; i < count; i++) {
      pairs[2 * i] = i;
      pairs[2 * i + 1] = key.applyAsLong(i);
    }
    var sortable = new LongArray(MemoryBlock.fromLongArray(pairs));
    int sorted = RadixSort.sortKeyPrefixArray(sortable, 0, count, 0, 7, false, true);
    int[] order = new int[count];
    Arrays.setAll(order, i -> (int) pairs[sorted + 2 * i]);
    return order;
  }
}
