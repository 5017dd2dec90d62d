package cortado.ml.tables;

import static cortado.ml.internal.input.ClassNames.MAX_CLASSES;

import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * How a table's label is read.
 *
 * @param amounts whether it is a number to predict, and not a class
 * @param classes the labels in the order of the net's classes; empty if a label is that number
 *     itself
 * @param type the SQL type in which a class is given back
 */
public record LabelRules(boolean amounts, List<String> classes, String type)
    implements Serializable {
  /** Whole numbers with no more values than this are taken for classes. */
  private static final int FEW_VALUES = 20;

  /** So are more of them, if they count up from 0 or 1 and each has about this many rows. */
  private static final int ROWS_PER_CLASS = 10;

  /**
   * Looks at the labels.
   *
   * @param amounts null to let the labels decide
   * @param ownNet whether the net is the user's, whose classes are numbered already
   * @param lenient whether invalid rows are left out, so that numbers may have a few other cells
   */
  public static LabelRules infer(
      TableProfile table,
      StructField label,
      @Nullable Boolean amounts,
      boolean ownNet,
      boolean lenient,
      Consumer<String> say) {
    if (Cells.isSeveral(label.dataType())) {
      if (amounts == null) {
        throw new BadInputException(
            "column \""
                + label.name()
                + "\" has several values in each row; expected --task classify for labels of 0 and"
                + " 1, or --task regress");
      }
      return new LabelRules(amounts, List.of(), "");
    }
    ColumnProfile profile = table.column(label);
    ColumnParser parser = profile.parser();
    if (profile.filled() == 0) {
      throw new BadInputException(
          "column \"" + label.name() + "\" has no labels; expected at least one row with one");
    }
    boolean classify = Boolean.FALSE.equals(amounts);
    List<String> values = new ArrayList<>(new TreeSet<>(profile.tally().values));
    boolean numeric =
        classify
            ? values.stream().allMatch(value -> parser.digits(value) != null)
            : profile.isNumeric(lenient);
    if (numeric && !classify) {
      profile.noteStrays(say);
    }
    if (!numeric && (amounts == null ? profile.isSpoiled() : amounts)) {
      throw new BadInputException(
          "column \"%s\" has the label \"%s\"; expected a number. %s. Or add --task classify"
              .formatted(label.name(), profile.stray(), profile.remedy()));
    }
    if (amounts == null ? numeric && !profile.isWhole() : amounts) {
      return new LabelRules(true, List.of(), "");
    }
    values.removeIf(value -> numeric && Double.isNaN(parser.amount(value)));
    // Dates and codes such as 007 stay text.
    boolean digits =
        numeric
            && profile.dates() == 0
            && values.stream()
                .noneMatch(
                    value -> value.length() > ColumnParser.MOST_DIGITS || value.matches("0\\d.*"));
    if (digits) {
      values =
          values.stream()
              .map(parser::canonical)
              .distinct()
              .collect(Collectors.toCollection(ArrayList::new));
      values.sort(Comparator.comparingDouble(Double::parseDouble));
      double least = Double.parseDouble(values.get(0));
      double span = Double.parseDouble(values.get(values.size() - 1)) - least + 1;
      boolean counted =
          (least == 0 || least == 1)
              && span == values.size()
              && profile.filled() >= span * ROWS_PER_CLASS;
      if (amounts == null && !ownNet && values.size() > FEW_VALUES && !counted) {
        return new LabelRules(true, List.of(), "");
      }
      if (ownNet && profile.isWhole() && least >= 0) {
        return new LabelRules(false, List.of(), "bigint");
      }
    }
    if (values.size() < 2
        || values.size() > MAX_CLASSES
        || (values.size() > FEW_VALUES && values.size() == profile.filled())) {
      throw new BadInputException(
          "column \"%s\" has %d different labels in %d rows, such as \"%s\"; expected from 2 to %d classes that recur. --label names the column"
              .formatted(
                  label.name(), values.size(), profile.filled(), values.get(0), MAX_CLASSES));
    }
    requireOneSpelling(label, values, classify);
    boolean longs = digits ? profile.isWhole() : label.dataType().equals(DataTypes.LongType);
    return new LabelRules(
        false, List.copyOf(values), longs ? "bigint" : digits ? "double" : "string");
  }

  /** Refuses a row whose label is missing, or is not of this kind. */
  public void requireReadable(TableProfile table, StructField label) {
    if (Cells.isSeveral(label.dataType())) {
      return;
    }
    ColumnProfile profile = table.column(label);
    CellTally tally = profile.tally();
    var index = new ClassIndex(classes, profile.parser());
    Stream<String> unread =
        classes.isEmpty()
            ? Stream.concat(
                tally.someMarkers.stream(),
                profile.isNumeric(false) ? Stream.empty() : Stream.of(profile.stray()))
            : tally.values.stream().filter(value -> index.of(value) == null).sorted();
    Optional<String> found =
        tally.empty > 0
            ? Optional.of("a row without a label")
            : unread.findFirst().map(value -> "the label \"" + value + "\"");
    if (found.isPresent()) {
      throw new BadInputException(
          "column \"%s\" has %s; expected %s. --handle-invalid skip leaves such rows out"
              .formatted(
                  label.name(),
                  found.get(),
                  classes.isEmpty()
                      ? "a number"
                      : "one of " + StringUtils.abbreviate(classes.toString(), 200)));
    }
  }

  /** Yes and yes are surely one class, but A and a are two if the user has asked for classes. */
  private static void requireOneSpelling(StructField label, List<String> values, boolean classify) {
    Map<String, String> spellings = new HashMap<>();
    for (String value : values) {
      String other = spellings.put(value.toLowerCase(Locale.ROOT), value);
      boolean letter = value.codePointCount(0, value.length()) == 1;
      if (other != null && !(letter && classify)) {
        throw new BadInputException(
            "column \"%s\" has the labels \"%s\" and \"%s\", which differ only in letter case; expected one spelling for one class, or %s for two"
                .formatted(label.name(), other, value, letter ? "--task classify" : "other names"));
      }
    }
  }
}
