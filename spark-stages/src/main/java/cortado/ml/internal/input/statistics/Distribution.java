package cortado.ml.internal.input.statistics;

import java.util.Arrays;
import java.util.stream.IntStream;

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
    double[] sorted = values.clone();
    Arrays.sort(sorted);
    int count = 0;
    for (double value : sorted) {
      if (!Double.isNaN(value) && (count == 0 || Double.compare(value, sorted[count - 1]) != 0)) {
        sorted[count++] = value;
      }
    }
    double[] distinct = Arrays.copyOf(sorted, count);
    double[] sums = new double[count];
    for (int i = 0; i < values.length; i++) {
      if (!Double.isNaN(values[i])) {
        sums[Arrays.binarySearch(distinct, values[i])] += weights[i];
      }
    }
    return new Distribution(distinct, sums);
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
