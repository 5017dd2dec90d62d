package cortado.ml.internals;

import cortado.runtime.Field;
import cortado.runtime.spec.BadInputException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;

/** Collects the values of categorical columns. */
public final class Vocabularies {
  /** They pass through the driver and into every task. */
  private static final int MAX_VALUES = 2_000_000;

  private Vocabularies() {}

  /**
   * Returns each column's distinct values, sorted, as {@link ColumnReader#ofCategories} takes them.
   */
  public static List<List<String>> of(Dataset<?> data, List<String> columns) {
    if (columns.isEmpty()) {
      return List.of();
    }
    Column[] texts =
        columns.stream()
            .map(
                name ->
                    ColumnReader.ofCategories(data.schema(), name, new Field(name, 1), List.of())
                        .column())
            .toArray(Column[]::new);
    Dataset<Row> values =
        data.select(functions.posexplode(functions.array(texts)))
            .filter("col is not null")
            .distinct();
    // A limit would scan the partitions in several jobs.
    List<Row> found = values.coalesce(1).limit(MAX_VALUES + 1).collectAsList();
    if (found.size() > MAX_VALUES) {
      throw new BadInputException(
          "the columns %s have more than %d different values together; expected no more in categoricalCols. Leave out ids, or hash the values"
              .formatted(columns, MAX_VALUES));
    }
    return IntStream.range(0, columns.size())
        .mapToObj(
            i ->
                found.stream()
                    .filter(row -> row.getInt(0) == i)
                    .map(row -> row.getString(1))
                    .sorted()
                    .toList())
        .toList();
  }
}
