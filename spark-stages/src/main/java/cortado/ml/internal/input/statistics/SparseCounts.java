package cortado.ml.internal.input.statistics;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.Columns;
import cortado.runtime.model.SparseFeatures;
import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructField;

/** How often each index of wide vectors has a value, and how large those are. */
public final class SparseCounts implements Serializable {
  /** Narrower vectors are always read whole. */
  public static final int MIN_WIDTH = 1024;

  /** Vectors are sparse if at most one value in so many is not 0. */
  public static final int SPARSITY = 20;

  private static final long serialVersionUID = 1;

  private final int width;
  private final long[] counts;

  /** Whole numbers add up alike in any order. */
  private final long[] exponents;

  private long rows;
  private long values;

  SparseCounts(int width) {
    this.width = width;
    counts = new long[Math.min(width, SparseFeatures.MAX_INDICES)];
    exponents = new long[counts.length];
  }

  /** Whether a column holds Vectors that are sparse, if they have this width. It takes one job. */
  public static boolean areSparse(Dataset<?> data, String column, int width) {
    StructField field = Columns.find(data.schema(), column);
    if (!field.dataType().equals(SparkInternals.VECTOR)) {
      return false;
    }
    long room =
        SparkInternals.rows(data.select(Columns.named(field.name())))
            .map(
                row ->
                    row.isNullAt(0)
                        ? 0
                        : width - (long) SPARSITY * SparkInternals.vector(row, 0).numNonzeros())
            .fold(0L, Long::sum);
    return room >= 0;
  }

  /** Takes a row's (index, value) pairs. */
  void add(float[] pairs) {
    rows++;
    values += pairs.length / 2;
    for (int i = 0; i < pairs.length; i += 2) {
      counts[(int) pairs[i]]++;
      exponents[(int) pairs[i]] += Math.getExponent(pairs[i + 1]);
    }
  }

  void add(SparseCounts other) {
    rows += other.rows;
    values += other.values;
    Arrays.setAll(counts, i -> counts[i] + other.counts[i]);
    Arrays.setAll(exponents, i -> exponents[i] + other.exponents[i]);
  }

  public int width() {
    return width;
  }

  public double valuesPerRow() {
    return values / (double) Math.max(rows, 1);
  }

  boolean isSparse() {
    return valuesPerRow() * SPARSITY <= width;
  }

  /**
   * Divides each index's values by the power of two at their geometric mean, if they are scaled.
   */
  public SparseFeatures features(boolean scaled) {
    float[] scales = new float[counts.length];
    for (int i = 0; i < scales.length; i++) {
      int exponent =
          scaled && counts[i] > 0 ? (int) Math.round(exponents[i] / (double) counts[i]) : 0;
      scales[i] = counts[i] == 0 ? 0 : Math.scalb(1f, -Math.max(exponent, Float.MIN_EXPONENT));
    }
    return new SparseFeatures(scales);
  }
}
