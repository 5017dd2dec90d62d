package cortado.ml.internal.input.statistics;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumn;
import cortado.ml.internal.input.RawColumns;
import cortado.runtime.BadInputException;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.ColumnEncoding.Kind;
import cortado.runtime.data.TableEncoding;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the encoding of {@code featuresCols} from the training rows, in a number of jobs that
 * does not depend on the columns.
 *
 * @param sparse the counts of each sparse input
 * @param notes what the user should know of the choices
 */
public record TableSurvey(
    TableEncoding table, Map<String, SparseCounts> sparse, List<String> notes) {
  /** Matches the names that ids usually have. */
  public static final Pattern ID_NAME = Pattern.compile("(?i:id|.*[ _.-]id)|.*\\p{Ll}I[dD]");

  private static final int MOST_ID_COLUMNS = 6;

  /** A category with so many values that recur is an id, which gets an input of its own. */
  private static final int LEAST_IDS = 100;

  /** Whole numbers are taken for ids only if such values fill this share of the rows. */
  private static final double LEAST_ID_SHARE = 0.8;

  /**
   * Surveys the rows.
   *
   * @param categorical the columns that are categories whatever they hold
   * @param label as for {@link Vocabularies#of}, and so is {@code count}
   */
  public static TableSurvey of(
      Dataset<?> data,
      List<String> names,
      List<String> categorical,
      @Nullable Column label,
      Column count) {
    var raw = new RawColumns(data.schema(), names);
    Set<String> chosen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    chosen.addAll(categorical);
    List<Kind> kinds = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      StructField field = raw.get(i).field();
      boolean id = Columns.isInteger(field.dataType()) && ID_NAME.matcher(field.name()).matches();
      kinds.add(id || chosen.contains(field.name()) ? Kind.CATEGORY : RawColumn.kindOf(field));
    }
    CellCounts cells = CellCounts.of(data, raw, kinds);
    List<String> notes = new ArrayList<>();
    List<Integer> decimals =
        IntStream.range(0, names.size())
            .filter(i -> cells.hasDecimalTexts(i) && !chosen.contains(names.get(i)))
            .boxed()
            .toList();
    decimals.forEach(i -> kinds.set(i, Kind.NUMBER));
    if (!decimals.isEmpty()) {
      notes.add(
          "The texts in the columns %s are read as numbers. categoricalCols names columns to read as categories."
              .formatted(decimals.stream().map(names::get).toList()));
    }

    List<Integer> maybeIds = unnamedIds(raw, kinds);
    maybeIds.forEach(i -> kinds.set(i, Kind.CATEGORY));
    Map<Integer, Vocabularies.Kept> found = Vocabularies.ofTable(data, raw, kinds, label, count);

    List<Integer> many =
        found.keySet().stream()
            .filter(
                i ->
                    requireNonNull(found.get(i)).values().size() >= LEAST_IDS
                        && requireNonNull(found.get(i)).share() >= LEAST_ID_SHARE)
            .toList();
    if (many.size() < 2
        || !many.containsAll(maybeIds)
        || maybeIds.stream().anyMatch(i -> requireNonNull(found.get(i)).ordered())) {
      maybeIds.forEach(i -> kinds.set(i, Kind.NUMBER));
      maybeIds.forEach(found::remove);
    } else if (!maybeIds.isEmpty()) {
      notes.add(
          "The columns %s are read as ids, since their many whole numbers recur and the table has no other numbers. If one is an amount, cast it to double, or write it as 7.0 in a file."
              .formatted(maybeIds.stream().map(names::get).toList()));
    }
    if (label != null
        && found.size() == names.size()
        && found.values().stream().allMatch(kept -> kept.size() == 0)) {
      found.putAll(Vocabularies.ofTable(data, raw, kinds, null, count));
    }
    return encoded(raw, kinds, cells, found, notes);
  }

  /**
   * Returns the columns of numbers if they are few and all have an integer type, and otherwise
   * none.
   */
  private static List<Integer> unnamedIds(RawColumns raw, List<Kind> kinds) {
    List<Integer> numbers =
        IntStream.range(0, kinds.size())
            .filter(
                i ->
                    kinds.get(i) == Kind.NUMBER
                        && !(raw.get(i).field().dataType() instanceof BooleanType))
            .boxed()
            .toList();
    return numbers.size() <= MOST_ID_COLUMNS
            && numbers.stream().allMatch(i -> Columns.isInteger(raw.get(i).field().dataType()))
        ? numbers
        : List.of();
  }

  private static TableSurvey encoded(
      RawColumns raw,
      List<Kind> kinds,
      CellCounts cells,
      Map<Integer, Vocabularies.Kept> found,
      List<String> notes) {
    List<Integer> ids =
        found.entrySet().stream()
            .filter(
                entry ->
                    kinds.get(entry.getKey()) == Kind.CATEGORY
                        && entry.getValue().size() >= LEAST_IDS)
            .sorted(Comparator.comparingInt(entry -> -entry.getValue().size()))
            .limit(MOST_ID_COLUMNS)
            .map(Map.Entry::getKey)
            .toList();
    List<ColumnEncoding> columns = new ArrayList<>();
    Map<String, SparseCounts> sparse = new LinkedHashMap<>();
    for (int i = 0; i < kinds.size(); i++) {
      StructField field = raw.get(i).field();
      String name = field.name();
      String type =
          field.dataType().equals(SparkInternals.VECTOR)
              ? "vector"
              : field.dataType().simpleString();
      Kind kind = kinds.get(i);
      String own = TableEncoding.ownInput(i);
      Vocabularies.Kept kept = found.get(i);
      if (kept != null) {
        String input = kind == Kind.LIST || ids.contains(i) ? own : TableEncoding.CATEGORIES;
        columns.add(
            new ColumnEncoding(name, kind, type, input, 0, false, kept.values(), kept.buckets()));
        if (kept.size() == 0) {
          notes.add(Vocabularies.noEffect(name));
        }
        continue;
      }
      CellCounts.Vectors vectors =
          kind != Kind.VECTOR
              ? new CellCounts.Vectors(0, 0, null)
              : cells
                  .vectors(i)
                  .orElseThrow(
                      () ->
                          new BadInputException(
                              "column \""
                                  + name
                                  + "\" is null or empty in every training row; expected some"
                                  + " values, which show its length"));
      SparseCounts counts = vectors.counts();
      if (counts != null && counts.isSparse()) {
        sparse.put(own, counts);
        columns.add(
            new ColumnEncoding(name, Kind.SPARSE, type, own, vectors.width(), false, List.of(), 0));
      } else {
        columns.add(
            new ColumnEncoding(
                name,
                kind,
                type,
                TableEncoding.NUMBERS,
                vectors.width(),
                cells.hasEmptyCells(i),
                List.of(),
                0));
      }
    }
    return new TableSurvey(new TableEncoding(List.copyOf(columns)), sparse, notes);
  }
}
