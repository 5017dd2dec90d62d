package cortado.ml.internals;

import cortado.runtime.Field;
import cortado.runtime.Inputs;
import cortado.runtime.Perceptron;
import cortado.runtime.spec.BadInputException;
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
 * What one pass over the valid training rows says: the widths and spreads of the features and the
 * label, and the weight of each class. If the rows differ in width, the commonest is right.
 */
public final class Survey implements Serializable {
  /** The most classes that a net is sized for. */
  public static final int MAX_CLASSES = 100_000;

  private static final long serialVersionUID = 1;
  private static final int MAX_WIDTH = 1 << 24;

  private final Moments features;
  private final Moments labels;
  private final HashMap<Integer, Double> classes = new HashMap<>();
  private long rows;
  private double weight;
  private double leastWeight = Double.POSITIVE_INFINITY;

  /**
   * The columns to survey.
   *
   * @param features empty to leave them out
   * @param weight empty if every row weighs 1
   * @param classes the range of the labels, unless they are any numbers
   */
  public record Subject(
      StructType schema,
      String features,
      String label,
      String weight,
      Inputs.@Nullable Classes classes)
      implements Serializable {
    /** The weight, the label, and any features. */
    private List<ColumnReader> readers(Widths widths) {
      List<ColumnReader> readers = new ArrayList<>();
      readers.add(ColumnReader.ofWeights(schema, weight));
      readers.add(ColumnReader.of(schema, label, new Field("label", widths.label), classes));
      if (!features.isEmpty()) {
        readers.add(
            ColumnReader.of(schema, features, new Field("features", widths.features), null));
      }
      return readers;
    }
  }

  private record Widths(int label, int features) {
    /** Kryo cannot carry a record. The keys sort by the features, then by the label. */
    long key() {
      return (long) features << Integer.SIZE | label;
    }
  }

  private Survey(Widths widths) {
    labels = new Moments(widths.label);
    features = new Moments(widths.features);
  }

  /** Refuses data without one valid row of some weight. */
  public static Survey of(Dataset<?> data, Subject columns) {
    Pass pass =
        ColumnReader.rows(data, columns.readers(new Widths(1, 1)))
            .mapPartitions(rows -> List.of(new Pass(columns, rows)).iterator())
            .treeAggregate(new Pass(columns, Collections.emptyIterator()), Pass::plus, Pass::plus);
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
    return commonest;
  }

  public long rows() {
    return rows;
  }

  /** Returns how many rows of the least weight would weigh as much as all. */
  public double equivalentRows() {
    return weight / leastWeight;
  }

  public Perceptron.Spread features() {
    return features.spread();
  }

  public Perceptron.Spread labels() {
    return labels.spread();
  }

  /** Returns the weight of each label that occurs, if the labels are classes. */
  public Map<Integer, Double> classes() {
    return new TreeMap<>(classes);
  }

  private void add(float[][] row, boolean ofClass) {
    rows++;
    double each = row[0][0];
    if (ofClass) {
      classes.merge((int) row[1][0], each, Double::sum);
    }
    if (each > 0) {
      weight += each;
      leastWeight = Math.min(leastWeight, each);
      labels.add(row[1], each);
      features.add(row[row.length - 1], each);
    }
  }

  private Survey plus(Survey other) {
    rows += other.rows;
    weight += other.weight;
    leastWeight = Math.min(leastWeight, other.leastWeight);
    labels.add(other.labels);
    features.add(other.features);
    other.classes.forEach((label, total) -> classes.merge(label, total, Double::sum));
    return this;
  }

  /** Some partitions' surveys, one for each pair of widths, and why a row was left out. */
  private static final class Pass implements Serializable {
    private static final long serialVersionUID = 1;

    /** Rows of yet other widths are left out, so that ragged data cannot fill the memory. */
    private static final int MAX_SURVEYS = 64;

    final HashMap<Long, Survey> surveys = new HashMap<>();
    @Nullable String problem;

    Pass(Subject columns, Iterator<InternalRow> rows) {
      List<ColumnReader> probes = columns.readers(new Widths(1, 1));
      boolean ofClass = columns.classes != null && columns.classes.whole();
      Widths current = null;
      List<ColumnReader> readers = probes;
      float[][] values = new float[0][];
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        var widths = new Widths(width(probes, row, 1), width(probes, row, 2));
        if (!widths.equals(current)) {
          current = widths;
          readers = columns.readers(widths);
          values =
              readers.stream()
                  .map(reader -> new float[reader.field().width()])
                  .toArray(float[][]::new);
        }
        try {
          for (int i = 0; i < values.length; i++) {
            readers.get(i).read(row, i, FloatBuffer.wrap(values[i]));
          }
          if (surveys.size() < MAX_SURVEYS || surveys.containsKey(widths.key())) {
            surveys.computeIfAbsent(widths.key(), key -> new Survey(widths)).add(values, ofClass);
          }
        } catch (BadInputException e) {
          problem = problem == null ? e.getMessage() : problem;
        }
      }
    }

    /** An empty or huge row gets a width that it does not have, so its reader refuses it. */
    private static int width(List<ColumnReader> probes, InternalRow row, int ordinal) {
      return ordinal < probes.size()
          ? Math.max(
              1, Math.min(((NumberReader) probes.get(ordinal)).widthOf(row, ordinal), MAX_WIDTH))
          : 0;
    }

    Pass plus(Pass other) {
      other.surveys.forEach((widths, survey) -> surveys.merge(widths, survey, Survey::plus));
      problem = problem == null ? other.problem : problem;
      return this;
    }
  }
}
