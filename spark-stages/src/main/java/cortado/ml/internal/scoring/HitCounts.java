package cortado.ml.internal.scoring;

import static cortado.ml.internal.input.ColumnReader.MAX_LABELS;

import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.NumberReader;
import cortado.ml.internal.input.statistics.RowFold;
import cortado.ml.internal.metrics.Decision;
import cortado.ml.internal.metrics.Measure;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import java.io.Serializable;
import java.nio.FloatBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Counts each label's rows, and those of them that a classifier gets right, in one pass. */
public final class HitCounts implements RowFold<HitCounts.ByLabel> {
  /** For each label, the weight of its hits and that of all its rows. */
  record ByLabel(Map<Integer, double[]> counts) implements Serializable {}

  private static final long serialVersionUID = 1;

  private final StructType schema;
  private final int topK;
  private final String label;
  private final @Nullable Integer ignored;
  private final boolean named;
  private final NumberReader scoresReader;
  private final ColumnReader weight;

  private HitCounts(
      StructType schema,
      String given,
      int topK,
      String label,
      boolean named,
      @Nullable Integer ignored,
      String weight) {
    this.schema = schema;
    this.topK = topK;
    this.label = label;
    this.named = named;
    this.ignored = ignored;
    scoresReader = new NumberReader(schema.apply(given), new Field(given, 1), null, Centring.NONE);
    this.weight = ColumnReader.ofWeights(schema, weight);
  }

  /**
   * Returns, for each label of some weight, the weight of its hits and that of all its rows.
   *
   * @param given a column of scores, or of predictions if {@code topK} is 0
   * @param names the classes, if the labels name them. Any other label is a miss of one more class.
   */
  public static Map<Integer, double[]> of(
      Dataset<?> rows,
      String given,
      int topK,
      String label,
      List<String> names,
      @Nullable Integer ignored,
      String weight) {
    Dataset<?> data = rows;
    StructField labels = Columns.find(rows.schema(), label);
    if (ClassNames.areIn(labels)) {
      Column index =
          functions.coalesce(
              ClassNames.number(ClassNames.declared(labels, names)), functions.lit(names.size()));
      data = rows.withColumn(label, functions.when(Columns.named(label).isNotNull(), index));
    }
    var counts =
        new HitCounts(data.schema(), given, topK, label, ClassNames.areIn(labels), ignored, weight);
    return counts
        .over(
            ColumnReader.rows(
                data, List.of(counts.scoresReader, counts.labels(MAX_LABELS), counts.weight)),
            ByLabel.class)
        .counts();
  }

  @Override
  public ByLabel ofPartition(Iterator<InternalRow> rows) {
    Map<Integer, double[]> counts = new TreeMap<>();
    FloatBuffer one = FloatBuffer.allocate(1);
    int classes = 0;
    ColumnReader labels = labels(MAX_LABELS);
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      if (row.isNullAt(0)) {
        continue;
      }
      double[] scores = scoresReader.doubles(row, 0);
      if (topK > 0 && scores.length == 1) {
        scores = new double[] {-scores[0], scores[0]};
      }
      if (topK > 0 && scores.length != classes) {
        classes = scores.length;
        labels = labels(named ? classes + 1 : classes);
      }
      labels.read(row, 1, one);
      int actual = (int) one.get(0);
      weight.read(row, 2, one);
      if (one.get(0) > 0 && (ignored == null || actual != ignored)) {
        double[] pair = counts.computeIfAbsent(actual, unused -> new double[2]);
        boolean hit =
            topK > 0
                ? actual < scores.length && Decision.rank(scores, actual) < topK
                : scores[0] == actual;
        pair[0] += hit ? one.get(0) : 0;
        pair[1] += one.get(0);
      }
    }
    return new ByLabel(counts);
  }

  @Override
  public ByLabel merge(ByLabel first, ByLabel second) {
    second.counts.forEach((label, pair) -> first.counts.merge(label, pair, Measure::plus));
    return first;
  }

  private ColumnReader labels(int count) {
    return ColumnReader.of(
        schema, label, new Field("label", 1), new Inputs.Classes(count, true, ignored));
  }
}
