package cortado.ml.internal.input.statistics;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.runtime.BadInputException;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.Field;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Collects the values of categorical columns. */
public final class Vocabularies {
  /** They pass through the driver and into every task. */
  private static final int MAX_VALUES = 2_000_000;

  /** In all of {@code featuresCols} together, beyond which values are hashed. */
  private static final int MAX_TABLE_VALUES = 250_000;

  private static final int MAX_BUCKETS = 1 << 20;

  /** A column with no more values keeps them all, so that a tiny table loses none. */
  private static final int FEW_VALUES = 16;

  /** A value with this many rows is never rare. */
  private static final int ENOUGH_ROWS = 5;

  /**
   * One value of a column, its rows counted by their weights and plainly, and its labels' moments.
   */
  private record Value(String text, double count, long rows, double mean, double variance) {}

  private Vocabularies() {}

  /**
   * Returns the values of each column that have enough rows for an embedding of their own, sorted,
   * as {@link ColumnReader#ofCategories} takes them.
   *
   * @param label a number that stands for a row's label; null to keep all values
   * @param count how many times a row counts
   */
  public static List<List<String>> of(
      Dataset<?> data, List<String> columns, @Nullable Column label, Column count) {
    if (columns.isEmpty()) {
      return List.of();
    }
    Column[] texts =
        columns.stream()
            .map(
                name ->
                    ColumnReader.ofCategories(
                            data.schema(), name, new Field(name, 1), List.of(), null)
                        .column())
            .toArray(Column[]::new);
    Dataset<Row> rows =
        data.select(
            functions.array(texts).as("texts"),
            (label == null ? functions.lit(0.0) : label).as("label"),
            count.cast("double").as("times"));
    Dataset<Row> values =
        counted(rows.selectExpr("posexplode(texts)", "label", "times").filter("col is not null"));
    // A limit would scan the partitions in several jobs.
    List<Row> found = values.coalesce(1).limit(MAX_VALUES + 1).collectAsList();
    if (found.size() > MAX_VALUES) {
      throw new BadInputException(
          "the columns %s have more than %d different values together; expected no more in categoricalCols. Leave out ids, or hash the values"
              .formatted(columns, MAX_VALUES));
    }
    Map<Integer, List<Value>> byColumn = byColumn(found);
    return IntStream.range(0, columns.size())
        .mapToObj(
            i ->
                frequent(byColumn.getOrDefault(i, List.of()), label != null).stream()
                    .map(Value::text)
                    .toList())
        .toList();
  }

  /** Says that a column got no vocabulary. */
  public static String noEffect(String column) {
    return "No value of column \"%s\" has enough rows for an embedding, so the column has no effect."
        .formatted(column);
  }

  /**
   * The values of a column that get an embedding.
   *
   * @param share of the column's values that were collected, those that are among {@code values}
   * @param buckets how many embeddings the values beyond the limit share
   * @param ordered whether they are integers of which neighbours have similar labels, as amounts do
   */
  record Kept(List<String> values, double share, int buckets, boolean ordered) {
    int size() {
      return values.size() + buckets;
    }
  }

  /**
   * Does as {@link #of} for each raw column of categories or lists, by its index. The commonest
   * values are kept, and a column that loses some which are not rare gets buckets to hash them to.
   */
  static Map<Integer, Kept> ofTable(
      Dataset<?> data,
      RawColumns raw,
      List<ColumnEncoding.Kind> kinds,
      @Nullable Column label,
      Column count) {
    List<Integer> columns =
        IntStream.range(0, kinds.size())
            .filter(
                i ->
                    kinds.get(i) == ColumnEncoding.Kind.CATEGORY
                        || kinds.get(i) == ColumnEncoding.Kind.LIST)
            .boxed()
            .toList();
    Map<Integer, Kept> kept = new TreeMap<>();
    if (columns.isEmpty()) {
      return kept;
    }
    JavaRDD<InternalRow> cells =
        SparkInternals.rows(
                data.select(
                    raw.struct(), label == null ? functions.lit(0.0) : label, count.cast("double")))
            .flatMap(new Cells(raw, kinds, columns));
    Dataset<Row> values = counted(SparkInternals.frame(data, cells, Cells.SCHEMA));
    List<Row> found =
        values
            .coalesce(1)
            .orderBy(functions.desc("times"), functions.col("pos"), functions.col("col"))
            .limit(MAX_TABLE_VALUES)
            .collectAsList();
    Map<Integer, List<Value>> byColumn = byColumn(found);
    Map<Integer, Long> lost = new HashMap<>();
    if (found.size() == MAX_TABLE_VALUES) {
      values
          .filter(functions.col("times").geq(ENOUGH_ROWS))
          .groupBy("pos")
          .count()
          .collectAsList()
          .forEach(row -> lost.put(row.getInt(0), row.getLong(1)));
      lost.replaceAll(
          (i, all) ->
              all
                  - byColumn.getOrDefault(i, List.of()).stream()
                      .filter(value -> value.count >= ENOUGH_ROWS)
                      .count());
      lost.values().removeIf(number -> number == 0);
    }
    for (int i : columns) {
      List<Value> all = byColumn.getOrDefault(i, List.of());
      List<Value> frequent = frequent(all, label != null);
      kept.put(
          i,
          new Kept(
              frequent.stream().map(Value::text).toList(),
              frequent.stream().mapToDouble(Value::count).sum()
                  / all.stream().mapToDouble(Value::count).sum(),
              (int) Math.min(lost.getOrDefault(i, 0L), MAX_BUCKETS / Math.max(lost.size(), 1)),
              Columns.isInteger(raw.get(i).field().dataType()) && areOrdered(frequent)));
    }
    return kept;
  }

  /** Gives a row for each category or id of a row, with that row's label and count. */
  private record Cells(RawColumns raw, List<ColumnEncoding.Kind> kinds, List<Integer> columns)
      implements FlatMapFunction<InternalRow, InternalRow> {
    static final StructType SCHEMA =
        StructType.fromDDL("pos int, col string, label double, times double");

    @Override
    public Iterator<InternalRow> call(InternalRow row) {
      if (row.isNullAt(0)) {
        return Collections.emptyIterator();
      }
      InternalRow cells = raw.cells(row, 0);
      Object label = row.isNullAt(1) ? null : row.getDouble(1);
      Object times = row.isNullAt(2) ? null : row.getDouble(2);
      List<InternalRow> each = new ArrayList<>();
      for (int i : columns) {
        for (String text : raw.get(i).texts(cells, kinds.get(i))) {
          if (!text.isEmpty()) {
            each.add(
                new GenericInternalRow(
                    new Object[] {i, UTF8String.fromString(text), label, times}));
          }
        }
      }
      return each.iterator();
    }
  }

  private static Dataset<Row> counted(Dataset<Row> cells) {
    return cells
        .groupBy("pos", "col")
        .agg(
            functions.expr("coalesce(sum(times), 0d)").as("times"),
            functions.expr("count(*)"),
            functions.expr("coalesce(avg(label), 0d)"),
            functions.expr("coalesce(var_pop(label), 0d)"));
  }

  /** Each column's values are sorted. */
  private static Map<Integer, List<Value>> byColumn(List<Row> counted) {
    return counted.stream()
        .sorted(Comparator.comparing(row -> row.getString(1)))
        .collect(
            Collectors.groupingBy(
                row -> row.getInt(0),
                Collectors.mapping(
                    row ->
                        new Value(
                            row.getString(1),
                            row.getDouble(2),
                            row.getLong(3),
                            row.getDouble(4),
                            row.getDouble(5)),
                    Collectors.toList())));
  }

  /**
   * Whether the covariance of neighbours' mean labels is three standard errors above 0, and over
   * half of the means' variance without their noise.
   */
  private static boolean areOrdered(List<Value> integers) {
    List<Value> sorted =
        integers.stream()
            .filter(value -> value.rows > 1)
            .sorted(Comparator.comparingLong(value -> Long.parseLong(value.text)))
            .toList();
    int count = sorted.size();
    double mean = sorted.stream().mapToDouble(Value::mean).sum() / count;
    double variance =
        sorted.stream().mapToDouble(value -> Math.pow(value.mean - mean, 2)).sum() / count;
    double noise =
        sorted.stream().mapToDouble(value -> value.variance / (double) (value.rows - 1)).sum()
            / count;
    double covariance =
        IntStream.range(1, count)
                .mapToDouble(i -> (sorted.get(i - 1).mean - mean) * (sorted.get(i).mean - mean))
                .sum()
            / (count - 1);
    return covariance > Math.max(3 * variance / Math.sqrt(count), (variance - noise) / 2);
  }

  private static List<Value> frequent(List<Value> all, boolean labelled) {
    long least = !labelled || all.size() <= FEW_VALUES ? 0 : leastRows(all);
    return all.stream().filter(value -> value.count >= (double) least).toList();
  }

  /**
   * Returns the rows at which a value's mean label has as much signal as noise: (1 - r) / r, where
   * r is the labels' intraclass correlation among the rare values, less three standard errors.
   */
  private static long leastRows(List<Value> values) {
    List<Value> rare =
        values.stream().filter(value -> value.rows > 1 && value.rows < ENOUGH_ROWS).toList();
    long rows = rare.stream().mapToLong(Value::rows).sum();
    double mean = rare.stream().mapToDouble(value -> value.rows * value.mean).sum() / rows;
    double within = rare.stream().mapToDouble(value -> value.rows * value.variance).sum();
    double between =
        rare.stream().mapToDouble(value -> value.rows * Math.pow(value.mean - mean, 2)).sum();
    double freedom = rows - rare.size();
    double correlation = 1 - within / freedom / ((within + between) / (rows - 1));
    double sure = correlation - 3 * (1 - correlation) / Math.sqrt(freedom) - 1 / freedom;
    return sure > 0
        ? Math.max(2, Math.min((long) Math.ceil((1 - sure) / sure), ENOUGH_ROWS))
        : ENOUGH_ROWS;
  }
}
