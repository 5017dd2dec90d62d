package cortado.ml.internal.fit.rows;

import static org.apache.spark.ml.functions.vector_to_array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.internal.input.shuffle.CachedRows;
import cortado.ml.internal.input.shuffle.ContentHash;
import cortado.ml.internal.input.shuffle.KeyedLabels;
import cortado.ml.internal.input.shuffle.KeyedRow;
import cortado.ml.internal.input.shuffle.Shuffles;
import cortado.ml.internal.input.statistics.SparseCounts;
import cortado.ml.internal.model.OutputColumns;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * How a table's rows repeat. A group is the rows that have the same inputs.
 *
 * @param mixedRows the rows of the groups that have several labels
 * @param replicated whether the whole table is there several times over, as after a careless join
 * @param largeGroups the keys of the groups that are too much of the table to do without
 * @param largeRows the rows of those
 * @param rowsByClass the rows that have each class, if classes were counted; likewise the groups
 */
record Duplicates(
    long rows,
    long groups,
    long mixedRows,
    boolean replicated,
    List<Long> largeGroups,
    long largeRows,
    Map<Integer, Long> rowsByClass,
    Map<Integer, Long> groupsByClass) {
  private static final String KEY_NAME = OutputColumns.temporaryName();

  /** A row's hash of its inputs, which is the same for its whole group. */
  static final Column KEY = col(KEY_NAME);

  /**
   * Caches the rows with {@link #KEY}. Spark hashes the inputs that it can, and a {@link
   * ContentHash} of each other one is folded in.
   */
  static CachedRows keyed(Dataset<?> data, List<StructField> inputs, long seed) {
    List<StructField> own = inputs.stream().filter(Duplicates::hasContentHash).toList();
    Dataset<Row> keyed = data.withColumn(KEY_NAME, hash(seed, inputs, own));
    return new CachedRows(keyed, ContentHash.foldedInto(KEY_NAME, keyed.schema(), own));
  }

  private static boolean hasContentHash(StructField field) {
    return field.name().equals(RawColumns.PACKED)
        || field.dataType().equals(SQLDataTypes.VectorType());
  }

  /** Counts the rows for which {@code counted} is true, in one job, with any array of classes. */
  static Duplicates of(FitRows table, Column counted, @Nullable Column classes) {
    JavaRDD<KeyedRow> labels =
        KeyedLabels.of(
            table
                .data()
                .filter(counted)
                .select(
                    KEY,
                    hash(0, table.labels(), List.of()),
                    classes == null ? lit(null).cast("array<int>") : classes));
    SparkContext context = labels.context();
    int ranges = Math.max(1, Math.min(labels.getNumPartitions(), context.defaultParallelism()));
    try (var shuffles = new Shuffles(context)) {
      GroupCounts counts =
          new GroupCounts.Counting().over(shuffles.sortByHash(labels, ranges), GroupCounts.class);
      return new Duplicates(
          counts.rows,
          counts.groups,
          counts.mixedRows,
          counts.divisor > 1,
          List.copyOf(counts.large.keySet()),
          counts.large.values().stream().mapToLong(Long::longValue).sum(),
          counts.rowsByClass,
          counts.groupsByClass);
    }
  }

  /**
   * Whether the inputs take so few values that separate observations share them, as their differing
   * labels or their numbers show. Otherwise, rows with equal inputs are copies of one observation.
   */
  boolean areObservations() {
    return (mixedRows > rows / 4 && !replicated) || largeRows > rows / 2;
  }

  /**
   * Returns a value in a form that depends on neither its storage nor an image's path.
   *
   * @param leastSparse from this width on, a Vector with few values is not written out
   */
  static Column content(StructField field, String vectorType, int leastSparse) {
    Column value = Columns.named(field.name());
    if (field.dataType().equals(SQLDataTypes.VectorType())) {
      Column stored = functions.unwrap_udt(value);
      Column width =
          functions.coalesce(stored.getField("size"), functions.size(stored.getField("values")));
      String array = vectorType.equals("float32") ? "array<float>" : "array<double>";
      Column pairs =
          functions
              .udf(new NonZeros(), DataTypes.createArrayType(DataTypes.DoubleType, false))
              .apply(value)
              .cast(array);
      return functions.coalesce(
          functions.when(width.geq(leastSparse), pairs),
          // A dense Vector's own array needs no call of Spark's UDF.
          functions.when(stored.getField("type").equalTo(1), stored.getField("values").cast(array)),
          dense(value, field.dataType(), vectorType));
    }
    return Columns.holdsImages(field) && field.dataType() instanceof StructType
        ? value.getField("data")
        : dense(value, field.dataType(), vectorType);
  }

  /** Gives the indices and then the values that are not 0, or null if those are many. */
  private static final class NonZeros implements UDF1<@Nullable Vector, double @Nullable []> {
    private static final long serialVersionUID = 1;

    @Override
    public double @Nullable [] call(@Nullable Vector vector) {
      if (vector == null || vector.numNonzeros() > vector.size() / SparseCounts.SPARSITY) {
        return null;
      }
      SparseVector sparse = vector.toSparse();
      return DoubleStream.concat(
              IntStream.of(sparse.indices()).asDoubleStream(), DoubleStream.of(sparse.values()))
          .toArray();
    }
  }

  private static Column dense(Column value, DataType type, String vectorType) {
    if (type instanceof ArrayType array && !(array.elementType() instanceof NumericType)) {
      return functions.transform(
          value, (Column each) -> dense(each, array.elementType(), vectorType));
    }
    return type.equals(SQLDataTypes.VectorType())
        ? functions.when(value.isNotNull(), vector_to_array(value, vectorType))
        : value;
  }

  /**
   * Spark's hash passes nulls over, so they are marked. That mark is all of a {@code spared} one.
   */
  private static Column hash(long seed, List<StructField> fields, List<StructField> spared) {
    List<Column> parts = new ArrayList<>(List.of(lit(seed)));
    for (StructField field : fields) {
      parts.add(Columns.named(field.name()).isNull());
      if (!spared.contains(field)) {
        parts.add(content(field, "float64", SparseCounts.MIN_WIDTH));
      }
    }
    return functions.xxhash64(parts.toArray(Column[]::new));
  }
}
