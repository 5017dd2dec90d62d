package cortado.ml.internal.fit.rows;

import static java.util.stream.Collectors.groupingBy;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import cortado.ml.internal.input.statistics.RowSample;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.model.Labels;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;

/**
 * The few targets that lie further out than any tail of the others could reach, such as a typing
 * error or a code for "unknown". One of them would decide the scale, and under the squared loss the
 * whole fit. A long tail has no such gap, so all of it is kept.
 *
 * @param kept true for the rows that have no such target
 * @param nearest the least distance of one from its target's median
 */
record TargetOutliers(Column kept, long count, double nearest) {
  /** No tail has a gap of this factor. */
  private static final double SURE_GAP = 1e4;

  /** Fewer values say nothing about their tail, short of such a gap. */
  private static final int LEAST_OTHERS = 10;

  /** The distances from one target's median that lie within the same two powers of 2. */
  private record Octave(int target, long count, double least, double greatest) {}

  /** Looks at all of {@code data}, from the medians of the survey. */
  static Optional<TargetOutliers> find(Dataset<?> data, String label, Survey survey) {
    RowSample sample = survey.targets();
    double[] medians = new double[sample.width()];
    Arrays.setAll(medians, i -> sample.at(i).median());
    Column distances =
        functions.zip_with(
            Labels.values(data.schema(), label),
            lit(medians),
            (value, median) -> functions.abs(value.minus(median)));
    List<Octave> octaves =
        data
            .select(functions.posexplode(distances))
            .filter(col("col").between(Double.MIN_NORMAL, Float.MAX_VALUE))
            .groupBy(col("pos"), functions.floor(functions.log2("col")))
            .agg(functions.count("col"), functions.min("col"), functions.max("col"))
            .collectAsList()
            .stream()
            .map(
                row ->
                    new Octave(row.getInt(0), row.getLong(2), row.getDouble(3), row.getDouble(4)))
            .sorted(Comparator.comparingDouble(Octave::least))
            .toList();
    double[] limits = new double[medians.length];
    Arrays.fill(limits, Double.POSITIVE_INFINITY);
    octaves.stream()
        .collect(groupingBy(Octave::target))
        .forEach((target, own) -> limits[target] = limit(own, Math.max(3, survey.rows() / 100)));
    long count =
        octaves.stream()
            .filter(one -> one.least >= limits[one.target])
            .mapToLong(Octave::count)
            .sum();
    // An invalid label is left for its reader to refuse.
    Column far =
        functions.zip_with(
            distances, lit(limits), (distance, limit) -> distance.between(limit, Float.MAX_VALUE));
    return count == 0
        ? Optional.empty()
        : Optional.of(
            new TargetOutliers(
                functions.not(functions.array_contains(far, true).eqNullSafe(true)),
                count,
                Arrays.stream(limits).min().orElseThrow()));
  }

  /**
   * Returns the least distance of an outlier. The gap below j outliers has to be a factor of 10 j²,
   * and more where the others' tail is long itself.
   */
  private static double limit(List<Octave> octaves, long mostOutliers) {
    long all = octaves.stream().mapToLong(Octave::count).sum();
    long below = 0;
    for (int i = 1; i < octaves.size(); i++) {
      below += octaves.get(i - 1).count;
      double above = (double) (all - below);
      double reach = octaves.get(i - 1).greatest;
      double gap =
          below < LEAST_OTHERS
              ? SURE_GAP
              : Math.max(10 * above * above, Math.pow(reach / median(octaves, below), 1.5));
      if (above <= mostOutliers
          && above < below
          && octaves.get(i).least >= reach * Math.min(gap, SURE_GAP)) {
        return octaves.get(i).least;
      }
    }
    return Double.POSITIVE_INFINITY;
  }

  /** Returns about the median of the least {@code count} distances. */
  private static double median(List<Octave> octaves, long count) {
    int at = 0;
    for (long seen = octaves.get(0).count; 2 * seen < count; seen += octaves.get(at).count) {
      at++;
    }
    return (octaves.get(at).least + octaves.get(at).greatest) / 2;
  }
}
