package cortado.ml.tables;

import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.TableSurvey;
import cortado.ml.tables.FeatureRules.CellType;
import cortado.runtime.BadInputException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;

/**
 * Chooses the {@link FeatureRules} from a table's cells and what the user has said about them.
 *
 * @param candidates the columns that may be features
 * @param chosen whether the user has named them, so that none is left out
 * @param categorical those that are categories whatever they hold
 * @param lenient whether invalid rows are left out, so that a column of numbers may have a few
 *     other cells
 */
public record FeatureChoice(
    List<StructField> candidates,
    boolean chosen,
    Set<String> categorical,
    Start start,
    boolean lenient) {
  private static final Pattern ID =
      Pattern.compile("(?i:index|row|no\\.?|_c0|unnamed: 0)|" + TableSurvey.ID_NAME.pattern());

  /** Fewer rows than this may all differ by chance. */
  private static final int LEAST_ID_ROWS = 20;

  /** What a fit starts from. */
  public enum Start {
    /** Nothing, so the default net is sized for the raw columns. */
    NOTHING,
    /**
     * The default net's weights in a file or an earlier release's checkpoint, which are for one
     * Vector and any categories.
     */
    WEIGHTS,
    /** A net, which takes only the numbers that are there. */
    NET,
    /** A Hugging Face model, which reads texts or images as they are. */
    BASE_MODEL
  }

  /** Returns the columns that have to be looked at. */
  public Map<String, TableProfile.Role> roles() {
    Map<String, TableProfile.Role> roles = new LinkedHashMap<>();
    for (StructField field : alone().map(List::of).orElse(candidates)) {
      roles.put(
          field.name(),
          categorical.contains(field.name()) ? TableProfile.Role.TEXT : TableProfile.Role.ANY);
    }
    return roles;
  }

  /** Says what it leaves out. */
  public FeatureRules rules(TableProfile table, Consumer<String> say) {
    Optional<StructField> alone = alone();
    if (alone.isPresent()) {
      String name = alone.get().name();
      if (candidates.size() > 1 && alone.get().dataType().equals(DataTypes.BinaryType)) {
        say.accept(
            "Column \"%1$s\" holds bytes, so it is read as images, and no other column is used. --ignore '%1$s' leaves it out."
                .formatted(name));
      }
      return isList(table.column(alone.get()))
          ? FeatureRules.ofRaw(List.of(new FeatureRules.Raw(name, CellType.LIST)))
          : FeatureRules.ofDirect(name);
    }
    List<ColumnProfile> columns = candidates.stream().map(table::column).toList();
    Set<String> ids = table.allDifferent(columns.stream().filter(this::mayBeId).toList());
    Map<ColumnProfile, CellType> types = new LinkedHashMap<>();
    for (ColumnProfile column : columns) {
      if (column.filled() == 0) {
        say.accept("Column \"" + column.name() + "\" is empty, so it is left out.");
      } else if (ids.contains(column.name())) {
        say.accept(
            "Column \"%s\" differs in every row, like an id, so it is left out. --feature names the columns to use."
                .formatted(column.name()));
      } else {
        types.put(column, typeOf(column, say));
      }
    }
    if (types.isEmpty()) {
      throw new BadInputException(
          "the data has no column to learn from; expected at least one besides the label");
    }
    List<FeatureRules.Raw> raw = new ArrayList<>();
    types.forEach((column, type) -> raw.add(new FeatureRules.Raw(column.name(), type)));
    return start == Start.NOTHING ? FeatureRules.ofRaw(raw) : assembled(types);
  }

  /** Returns the column that is used in place of all others, if there is one. */
  private Optional<StructField> alone() {
    return candidates.stream()
        .filter(
            field ->
                Columns.holdsImages(field)
                    || (Cells.isSeveral(field.dataType())
                        && (candidates.size() == 1
                            || (!chosen
                                && categorical.isEmpty()
                                && field.name().equalsIgnoreCase("features")))))
        .findFirst();
  }

  /** Text may be an id, and so may whole numbers under such a name. */
  private boolean mayBeId(ColumnProfile column) {
    return !chosen
        && candidates.size() > 1
        && column.filled() >= LEAST_ID_ROWS
        && !categorical.contains(column.name())
        && !(column.field().dataType() instanceof ArrayType)
        && (column.isNumeric(lenient)
            ? (column.isWhole() && ID.matcher(column.name()).matches())
            : !column.isSpoiled());
  }

  private boolean isList(ColumnProfile column) {
    return start == Start.NOTHING
        && column.field().dataType() instanceof ArrayType array
        && (array.elementType() instanceof StringType
            || (Columns.isInteger(array.elementType()) && column.isRagged()));
  }

  private CellType typeOf(ColumnProfile column, Consumer<String> say) {
    DataType type = column.field().dataType();
    if (isList(column)) {
      return CellType.LIST;
    } else if (Cells.isSeveral(type)) {
      return CellType.VECTOR;
    } else if (categorical.contains(column.name())) {
      return CellType.CATEGORY;
    } else if (!column.isNumeric(lenient)) {
      if (column.isSpoiled()) {
        throw new BadInputException(
            "column \"%1$s\" has \"%2$s\" among numbers; expected a number or an empty cell. %3$s. Or add --categorical '%1$s' or --ignore '%1$s'"
                .formatted(column.name(), column.stray(), column.remedy()));
      }
      return CellType.CATEGORY;
    }
    if (column.dates() > 0 && column.dates() < column.values()) {
      throw new BadInputException(
          "column \"%1$s\" has %2$d dates and %3$d plain numbers; expected one kind. Write dates as 2024-01-31, or add --ignore '%1$s'"
              .formatted(column.name(), column.dates(), column.values() - column.dates()));
    }
    column.noteStrays(say);
    return column.dates() > 0
        ? CellType.TIME
        : column.hasIntegers() ? CellType.INTEGER : CellType.NUMBER;
  }

  private FeatureRules assembled(Map<ColumnProfile, CellType> types) {
    List<FeatureRules.Numeric> numbers = new ArrayList<>();
    List<String> vectors = new ArrayList<>();
    List<String> categories = new ArrayList<>();
    types.forEach(
        (column, type) -> {
          switch (type) {
            case VECTOR -> vectors.add(column.name());
            case CATEGORY -> categories.add(column.name());
            default ->
                numbers.add(
                    new FeatureRules.Numeric(
                        column.name(),
                        null,
                        column.empty() > 0 && start != Start.NET,
                        type == CellType.TIME));
          }
        });
    if (start == Start.NET && !categories.isEmpty()) {
      throw new BadInputException(
          "the columns %s hold categories, which only the default net embeds; expected --ignore for each, or no net of your own"
              .formatted(categories));
    }
    return new FeatureRules(List.of(), "", numbers, vectors, categories);
  }
}
