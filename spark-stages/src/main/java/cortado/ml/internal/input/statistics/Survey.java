package cortado.ml.internal.input.statistics;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.NumberReader;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.model.Spread;
import java.io.Serializable;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What one pass over the valid training rows says: samples of the features and of any targets, the
 * label's moments, and the weight of each class. If the rows differ in width, the commonest is
 * right.
 */
public final class Survey implements Serializable {

  private static final long serialVersionUID = 1;
  private static final int MAX_WIDTH = 1 << 24;

  private final RowSample features;
  private final @Nullable SparseCounts sparse;
  private final RowSample targets;
  private final Moments labels;
  private final HashMap<Integer, Double> classes = new HashMap<>();
  private long rows;
  private double weight;
  private double leastWeight = Double.POSITIVE_INFINITY;

  /**
   * The columns to survey.
   *
   * @param features empty to leave them out
   * @param encoded if given, it reads the features from raw columns
   * @param mayBeEmpty how many of the first features may be NaN, which stands for an empty cell
   * @param mayBeSparse whether wide features are only counted, if they turn out to be sparse
   * @param weight empty if every row weighs 1
   * @param classes the range of the labels, unless they are any numbers
   */
  public record Subject(
      StructType schema,
      String features,
      @Nullable ColumnReader encoded,
      int mayBeEmpty,
      boolean mayBeSparse,
      String label,
      String weight,
      Inputs.@Nullable Classes classes)
      implements Serializable {
    private boolean counts(Widths widths) {
      return mayBeSparse
          && encoded == null
          && mayBeEmpty == 0
          && widths.features >= SparseCounts.MIN_WIDTH;
    }

    /** The weight, the label, and any features. */
    private List<ColumnReader> readers(Widths widths) {
      List<ColumnReader> readers = new ArrayList<>();
      readers.add(ColumnReader.ofWeights(schema, weight));
      readers.add(ColumnReader.of(schema, label, new Field("label", widths.label), classes));
      if (encoded != null) {
        readers.add(encoded);
      } else if (!features.isEmpty()) {
        readers.add(
            ColumnReader.of(
                schema,
                features,
                new Field("features", widths.features),
                null,
                new Centring(Collections.nCopies(mayBeEmpty, 0.0), List.of())));
      }
      return readers;
    }
  }

  private record Widths(int label, int features) {
    /** The keys sort by the features, then by the label. */
    long key() {
      return (long) features << Integer.SIZE | label;
    }
  }

  private Survey(Widths widths, boolean counted) {
    sparse = counted ? new SparseCounts(widths.features) : null;
    labels = new Moments(widths.label);
    targets = new RowSample(widths.label);
    features = new RowSample(counted ? 0 : widths.features);
  }

  /** Refuses data without one valid row of some weight. */
  public static Survey of(Dataset<?> data, Subject columns) {
    Pass pass =
        new Surveying(columns)
            .over(ColumnReader.rows(data, columns.readers(new Widths(1, 1))), Pass.class, true);
    Survey commonest =
        pass.surveys.entrySet().stream()
            .max(
                Comparator.<Map.Entry<Long, Survey>>comparingLong(entry -> entry.getValue().rows)
                    .thenComparingLong(Map.Entry::getKey))
            .map(Map.Entry::getValue)
            .orElseThrow(
                () ->
                    new BadInputException(
                        pass.problem != null
                            ? pass.problem
                            : "the DataFrame has 0 rows to train on; expected at least one"));
    if (commonest.weight == 0) {
      throw new BadInputException(
          "column \"" + columns.weight + "\" is 0 in every row; expected some weight");
    }
    if (commonest.sparse == null || commonest.sparse.isSparse()) {
      return commonest;
    }
    return of(
        data,
        new Subject(
            columns.schema,
            columns.features,
            null,
            0,
            false,
            columns.label,
            columns.weight,
            columns.classes));
  }

  /** Returns the counts of features that are sparse, of which there is then no sample. */
  public @Nullable SparseCounts sparse() {
    return sparse;
  }

  /** Returns the number of features. */
  public int width() {
    return sparse == null ? features.width() : sparse.width();
  }

  public long rows() {
    return rows;
  }

  /** Returns how many rows of the least weight would weigh as much as all. */
  public double equivalentRows() {
    return weight / leastWeight;
  }

  public RowSample features() {
    return features;
  }

  /** Returns a sample of the labels, which is empty if they are classes. */
  public RowSample targets() {
    return targets;
  }

  public Spread labels() {
    return labels.spread();
  }

  /** Returns the weight of each label that occurs, if the labels are classes. */
  public Map<Integer, Double> classes() {
    return new TreeMap<>(classes);
  }

  private void add(
      double each, double[] label, double[] values, float[] pairs, Inputs.@Nullable Classes range) {
    rows++;
    if (range != null && range.whole()) {
      classes.merge((int) label[0], each, Double::sum);
    }
    if (each > 0) {
      weight += each;
      leastWeight = Math.min(leastWeight, each);
      labels.add(label, each);
      features.add(values, each);
      if (sparse != null) {
        sparse.add(pairs);
      }
      if (range == null) {
        targets.add(label, each);
      }
    }
  }

  private Survey plus(Survey other) {
    rows += other.rows;
    weight += other.weight;
    leastWeight = Math.min(leastWeight, other.leastWeight);
    labels.add(other.labels);
    features.add(other.features);
    if (sparse != null) {
      sparse.add(requireNonNull(other.sparse));
    }
    targets.add(other.targets);
    other.classes.forEach((label, total) -> classes.merge(label, total, Double::sum));
    return this;
  }

  /** Some partitions' surveys, one for each pair of widths, and why a row was left out. */
  private static final class Pass implements Serializable {
    private static final long serialVersionUID = 1;

    /** Rows of yet other widths are left out, so that ragged data cannot fill the memory. */
    private static final int MAX_SURVEYS = 64;

    private static final int MAX_COUNTED = 8;

    final HashMap<Long, Survey> surveys = new HashMap<>();
    @Nullable String problem;

    Pass(Subject columns, Iterator<InternalRow> rows) {
      List<ColumnReader> probes = columns.readers(new Widths(1, 1));

      Widths current = null;
      List<ColumnReader> readers = probes;
      FloatBuffer weight = FloatBuffer.allocate(1);
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        var widths = new Widths(width(probes, row, 1), width(probes, row, 2));
        if (!widths.equals(current)) {
          current = widths;
          readers = columns.readers(widths);
        }
        try {
          readers.get(0).read(row, 0, weight);
          double[] label = readers.get(1).checkedDoubles(row, 1);
          boolean counted = columns.counts(widths);
          double[] features =
              counted || readers.size() == 2
                  ? new double[0]
                  : readers.get(2).checkedDoubles(row, 2);
          float[] pairs = counted ? ((NumberReader) readers.get(2)).pairs(row, 2) : new float[0];
          if (surveys.size() < (counted ? MAX_COUNTED : MAX_SURVEYS)
              || surveys.containsKey(widths.key())) {
            surveys
                .computeIfAbsent(widths.key(), key -> new Survey(widths, counted))
                .add(weight.get(0), label, features, pairs, columns.classes);
          }
        } catch (BadInputException e) {
          problem = problem == null ? e.getMessage() : problem;
        }
      }
    }

    /** An empty or huge row gets a width that it does not have, so its reader refuses it. */
    private static int width(List<ColumnReader> probes, InternalRow row, int ordinal) {
      return ordinal < probes.size()
          ? Math.max(1, Math.min(probes.get(ordinal).widthOf(row, ordinal), MAX_WIDTH))
          : 0;
    }
  }

  private record Surveying(Subject columns) implements RowFold<Pass> {
    @Override
    public Pass ofPartition(Iterator<InternalRow> rows) {
      return new Pass(columns, rows);
    }

    @Override
    public Pass merge(Pass first, Pass second) {
      second.surveys.forEach((widths, survey) -> first.surveys.merge(widths, survey, Survey::plus));
      first.problem = first.problem == null ? second.problem : first.problem;
      return first;
    }
  }
}
