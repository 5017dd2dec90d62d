package cortado.ml.internal.input.statistics;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators.DoublePrefixComparator;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;

/** Distinct numbers in rising order, each with a weight. */
public final class Distribution {
  private final double[] values;
  private final double[] weights;

  private Distribution(double[] values, double[] weights) {
    this.values = values;
    this.weights = weights;
  }

  /** NaN is left out. */
  public static Distribution of(double[] values, double[] weights) {
    // Pairs of an index and a key that sorts as its value does, and as much room to sort them in.
    long[] pairs = new long[4 * values.length];
    for (int i = 0; i < values.length; i++) {
      pairs[2 * i] = i;
      pairs[2 * i + 1] = DoublePrefixComparator.computePrefix(values[i]);
    }
    var sortable = new LongArray(MemoryBlock.fromLongArray(pairs));
    int sorted = RadixSort.sortKeyPrefixArray(sortable, 0, values.length, 0, 7, false, false);
    double[] distinct = new double[values.length];
    double[] sums = new double[values.length];
    int count = 0;
    for (int i = 0; i < values.length; i++) {
      int index = (int) pairs[sorted + 2 * i];
      if (!Double.isNaN(values[index])) {
        count += count > 0 && values[index] == distinct[count - 1] ? 0 : 1;
        distinct[count - 1] = values[index];
        sums[count - 1] += weights[index];
      }
    }
    return new Distribution(Arrays.copyOf(distinct, count), Arrays.copyOf(sums, count));
  }

  public int size() {
    return values.length;
  }

  public double value(int index) {
    return values[index];
  }

  public double weight(int index) {
    return weights[index];
  }

  public double total() {
    return Arrays.stream(weights).sum();
  }

  /** Returns the lower median, which is always one of the values; 0 if there are none. */
  public double median() {
    // Less a little, so that a tie falls the same way however the weights are scaled.
    double rest = total() * (0.5 - 1e-6);
    for (int i = 0; i < values.length; i++) {
      rest -= weights[i];
      if (rest <= 0) {
        return values[i];
      }
    }
    return 0;
  }

  public Distribution without(double left) {
    int[] kept = IntStream.range(0, size()).filter(i -> values[i] != left).toArray();
    return new Distribution(
        IntStream.of(kept).mapToDouble(i -> values[i]).toArray(),
        IntStream.of(kept).mapToDouble(i -> weights[i]).toArray());
  }

  /** Returns the distances of all other values from {@code centre}. */
  public Distribution distancesFrom(double centre) {
    Distribution others = without(centre);
    return of(
        Arrays.stream(others.values).map(value -> Math.abs(value - centre)).toArray(),
        others.weights);
  }
}
