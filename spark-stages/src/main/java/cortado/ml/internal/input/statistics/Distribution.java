package cortado.ml.internal.input.statistics;

import cortado.ml.internal.input.KeyOrder;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators.DoublePrefixComparator;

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
    // Spark's prefixes sort as their doubles do if they are taken as unsigned.
    int[] order =
        KeyOrder.of(
            values.length, i -> DoublePrefixComparator.computePrefix(values[i]) ^ Long.MIN_VALUE);
    double[] distinct = new double[values.length];
    double[] sums = new double[values.length];
    int count = 0;
    for (int index : order) {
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
