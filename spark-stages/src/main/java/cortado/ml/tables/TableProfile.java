package cortado.ml.tables;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.CellRows;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.Fold;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What a table's columns hold, and how their text is written. It takes one pass over the rows. */
public final class TableProfile {
  /** What is known of a column beforehand. */
  public enum Role {
    /** Its cells decide. */
    ANY,
    /** It holds numbers or dates, whatever else is in it. */
    VALUE,
    /** It holds names, of which any that are numbers may have decimal commas. */
    CATEGORY,
    /** It holds names, which are taken as they are written unless the user names a locale. */
    TEXT
  }

  /**
   * What is known of the table beforehand.
   *
   * @param separator what stands between the cells of a CSV; empty for other files
   * @param locale how the user says that numbers are written, or empty
   * @param dateFormat how the user says that dates are written, or empty
   * @param lenient whether invalid rows are let through, so that most cells settle a conflict
   */
  public record Settings(
      String separator, String locale, String dateFormat, boolean lenient, Notation trained) {
    public Settings {
      var unused = DateText.ofPattern(dateFormat);
    }

    String anyDateFormat() {
      return dateFormat.isEmpty() ? trained.dateFormat() : dateFormat;
    }
  }

  private final Dataset<Row> data;
  private final long rows;
  private final Notation notation;
  private final Map<String, ColumnProfile> columns = new HashMap<>();

  /**
   * Looks at the columns that have a role, and refuses those that are ambiguous.
   *
   * @param classes the column among them whose different values are kept, or empty
   */
  public TableProfile(
      Dataset<Row> data, Map<String, Role> roles, String classes, Settings settings) {
    this.data = data;
    List<String> names = List.copyOf(roles.keySet());
    List<StructField> fields =
        names.stream().map(name -> Columns.find(data.schema(), name)).toList();
    var reader = new CellReader(settings.locale(), settings.anyDateFormat());
    Tallies tallies = tallies(data, fields, names.indexOf(classes), reader);
    rows = tallies.rows;
    Map<String, Readings> numbers = new LinkedHashMap<>();
    Map<String, Readings> dates = new LinkedHashMap<>();
    for (int i = 0; i < names.size(); i++) {
      CellTally tally = tallies.columns.get(i);
      Role role = requireNonNull(roles.get(names.get(i)));
      boolean valued =
          role == Role.VALUE
              || (role == Role.ANY && tally.readable() > tally.words + tally.lookAlikes);
      if (valued) {
        dates.put(names.get(i), tally.dates);
      }
      if (valued || role == Role.CATEGORY || reader.hasLocale()) {
        numbers.put(names.get(i), tally.numbers);
      }
    }
    notation = Notations.settle(numbers, dates, settings);
    // The text of a typed number has a decimal point in every locale.
    var plain = new CellReader("", "");
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      StructField field = fields.get(i);
      var parser =
          ColumnParser.of(
              name, field.dataType() instanceof NumericType ? plain : reader, notation, false);
      columns.put(
          field.name(),
          new ColumnProfile(field, tallies.columns.get(i), parser, dates.containsKey(name)));
    }
  }

  public long rows() {
    return rows;
  }

  public Notation notation() {
    return notation;
  }

  /** Returns a column that had a role. */
  ColumnProfile column(StructField field) {
    return requireNonNull(columns.get(field.name()));
  }

  /** Returns those of the columns whose cells all differ. Few need the job that shows it. */
  Set<String> allDifferent(List<ColumnProfile> candidates) {
    List<ColumnProfile> open = candidates.stream().filter(one -> !one.tally().repeats).toList();
    if (open.isEmpty()) {
      return Set.of();
    }
    Column texts =
        functions.array(
            open.stream()
                .map(column -> Columns.named(column.name()).cast(DataTypes.StringType))
                .toArray(Column[]::new));
    return data
        .select(functions.posexplode(texts))
        .filter("col <> ''")
        .distinct()
        .groupBy("pos")
        .count()
        .collectAsList()
        .stream()
        .filter(row -> row.getLong(1) == open.get(row.getInt(0)).filled())
        .map(row -> open.get(row.getInt(0)).name())
        .collect(Collectors.toSet());
  }

  private static Tallies tallies(
      Dataset<Row> data, List<StructField> fields, int classes, CellReader reader) {
    StructType schema = data.schema();
    // A CSV needs no projection, which takes Spark long to plan for thousands of columns.
    boolean text =
        Stream.of(schema.fields()).allMatch(field -> field.dataType().equals(DataTypes.StringType));
    Dataset<Row> cells =
        text ? data : data.select(fields.stream().map(TableProfile::cell).toArray(Column[]::new));
    List<Integer> places =
        IntStream.range(0, fields.size())
            .mapToObj(i -> text ? schema.fieldIndex(fields.get(i).name()) : i)
            .toList();
    return new Tallying(places, classes, reader).over(CellRows.of(cells), Tallies.class);
  }

  /** Of an array of numbers, only the length is looked at, and of a Vector or an image nothing. */
  private static Column cell(StructField field) {
    Column column = Columns.named(field.name());
    if (field.dataType() instanceof ArrayType && Cells.isSeveral(field.dataType())) {
      return functions.when(column.isNotNull(), functions.size(column));
    }
    return (Cells.isSeveral(field.dataType()) || Columns.holdsImages(field))
        ? functions.lit(0)
        : Cells.of(field);
  }

  private record Tallies(long rows, List<CellTally> columns) implements Serializable {}

  private record Tallying(List<Integer> places, int classes, CellReader reader)
      implements Fold<@Nullable Object[], Tallies> {
    @Override
    public Tallies ofPartition(Iterator<@Nullable Object[]> rows) {
      List<CellTally> columns =
          IntStream.range(0, places.size()).mapToObj(i -> new CellTally(i == classes)).toList();
      long count = 0;
      for (; rows.hasNext(); count++) {
        @Nullable Object[] row = rows.next();
        for (int i = 0; i < places.size(); i++) {
          columns.get(i).add(row[places.get(i)], reader);
        }
      }
      return new Tallies(count, columns);
    }

    @Override
    public Tallies merge(Tallies first, Tallies second) {
      IntStream.range(0, places.size())
          .forEach(i -> first.columns.get(i).add(second.columns.get(i)));
      return new Tallies(first.rows + second.rows, first.columns);
    }
  }
}
