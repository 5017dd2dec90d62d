package cortado.ml.internal.input.statistics;

import java.io.Serializable;
import java.util.Arrays;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * A bottom-k sample of a column: the distinct rows with the least hashes, each with the weight of
 * all its copies. It depends on neither the order of the rows nor their partitions.
 */
public final class RowSample implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_VALUES = 1 << 20;
  private static final int LEAST_ROWS = 32;
  private static final int MOST_ROWS = 8192;

  private final int capacity;

  private final TreeMap<Long, Entry> rows = new TreeMap<>();

  /** No row with a greater hash can be in the sample. */
  private long ceiling = Long.MAX_VALUE;

  /** Over all rows, sampled or not. */
  private final double[] least;

  private final double[] greatest;

  RowSample(int width) {
    capacity = Math.max(LEAST_ROWS, Math.min(MOST_VALUES / Math.max(width, 1), MOST_ROWS));
    least = new double[width];
    greatest = new double[width];
    Arrays.fill(least, Double.POSITIVE_INFINITY);
    Arrays.fill(greatest, Double.NEGATIVE_INFINITY);
  }

  public int width() {
    return least.length;
  }

  /** Whether all rows have the same value at an index, or none. */
  public boolean isConstant(int index) {
    return least[index] >= greatest[index];
  }

  /** Returns the sampled values at an index. If all of them are empty, it has the extremes. */
  public Distribution at(int index) {
    if (least[index] == greatest[index]) {
      return Distribution.of(new double[] {least[index]}, new double[] {1});
    }
    double[] values = new double[rows.size()];
    double[] weights = new double[values.length];
    int count = 0;
    for (Entry row : rows.values()) {
      values[count] = row.at(index);
      // Rounded, so that the order in which a row's copies were added does not show.
      weights[count++] = (float) row.weight;
    }
    Distribution sampled = Distribution.of(values, weights);
    return sampled.size() > 0 || least[index] > greatest[index]
        ? sampled
        : Distribution.of(new double[] {least[index], greatest[index]}, new double[] {1, 1});
  }

  /** Returns how far from {@code centre} the farthest value at an index lies, among all rows. */
  public double reach(int index, double centre) {
    return Math.max(0, Math.max(centre - least[index], greatest[index] - centre));
  }

  /** Estimates the chance that two rows are equal if their values are drawn independently. */
  public double chanceOfEqualRows() {
    int count = rows.size();
    double[] ones = new double[count];
    Arrays.fill(ones, 1);
    double chance = 1;
    for (int i = 0; count > 1 && chance > 0 && i < width(); i++) {
      if (isConstant(i)) {
        continue;
      }
      Distribution values = Distribution.of(valuesAt(i), ones);
      double empty = count - values.total();
      double pairs = empty * (empty - 1);
      for (int j = 0; j < values.size(); j++) {
        pairs += values.weight(j) * (values.weight(j) - 1);
      }
      chance *= pairs / ((double) count * (count - 1));
    }
    return chance;
  }

  /** NaN stands for an empty cell. Any -0 in the row becomes 0. */
  void add(double[] row, double weight) {
    for (int i = 0; i < width(); i++) {
      row[i] += 0.0;
      widen(i, row[i], row[i]);
    }
    long hash = XXH64.hashUnsafeWords(row, Platform.DOUBLE_ARRAY_OFFSET, Double.BYTES * width(), 0);
    if (hash <= ceiling) {
      keep(hash, new Entry(row, weight));
    }
  }

  void add(RowSample other) {
    for (int i = 0; i < width(); i++) {
      widen(i, other.least[i], other.greatest[i]);
    }
    other.rows.forEach(this::keep);
  }

  /** Unlike Math.min, a comparison passes NaN over. */
  private void widen(int index, double low, double high) {
    if (low < least[index]) {
      least[index] = low;
    }
    if (high > greatest[index]) {
      greatest[index] = high;
    }
  }

  private double[] valuesAt(int index) {
    return rows.values().stream().mapToDouble(row -> row.at(index)).toArray();
  }

  private void keep(long hash, Entry row) {
    Entry earlier = rows.putIfAbsent(hash, row);
    if (earlier != null) {
      earlier.weight += row.weight;
    } else if (rows.size() > capacity) {
      rows.pollLastEntry();
      ceiling = rows.lastKey();
    }
  }

  /** A row that is mostly zeros, as a wide one is, is kept without them. */
  private static final class Entry implements Serializable {
    private static final long serialVersionUID = 1;
    private final int @Nullable [] indices;
    private final double[] values;
    double weight;

    Entry(double[] row, double weight) {
      int count = 0;
      for (double value : row) {
        count += value == 0 ? 0 : 1;
      }
      int[] places =
          count > row.length / 4
              ? null
              : IntStream.range(0, row.length).filter(i -> row[i] != 0).toArray();
      indices = places;
      values =
          places == null ? row.clone() : IntStream.of(places).mapToDouble(i -> row[i]).toArray();
      this.weight = weight;
    }

    double at(int index) {
      int place = indices == null ? index : Arrays.binarySearch(indices, index);
      return place < 0 ? 0 : values[place];
    }
  }
}
