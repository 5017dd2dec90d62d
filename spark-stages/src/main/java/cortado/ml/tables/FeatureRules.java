package cortado.ml.tables;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import cortado.ml.internal.input.statistics.TableSurvey;
import cortado.runtime.data.TableEncoding;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which columns of a table are features, and how each is read. The default net takes them as {@code
 * featuresCols}. A net or weights that are given take one Vector of the numbers, and any categories
 * beside it.
 *
 * @param raw the model's {@code featuresCols}, in place of any others
 * @param direct a column that the net reads as it is, in place of any others; or empty
 * @param numbers the columns of one number, which the Vector begins with
 * @param vectors the columns of Vectors or arrays, which follow
 */
public record FeatureRules(
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<Raw> raw,
    String direct,
    List<Numeric> numbers,
    List<String> vectors,
    List<String> categories)
    implements Serializable {
  /** What the cells of one of {@code featuresCols} are parsed into. */
  public enum CellType {
    NUMBER,
    /** True, false or a number. */
    BOOLEAN,
    /** In a fit, which then reads them as numbers or as ids. */
    INTEGER,
    TIME,
    /** Text in lower case, with one spelling for each number. */
    CATEGORY,
    /** Text as it is written. */
    TEXT,
    VECTOR,
    /** An array of ids. */
    LIST
  }

  /** One of {@code featuresCols}. */
  public record Raw(String name, CellType type) implements Serializable {
    boolean isCategory() {
      return type == CellType.CATEGORY
          || type == CellType.TEXT
          || type == CellType.LIST
          || (type == CellType.INTEGER && TableSurvey.ID_NAME.matcher(name).matches());
    }
  }

  /**
   * A column of numbers in the Vector.
   *
   * @param fill what stands for an empty cell; null if that becomes NaN, for the model to fill
   * @param flagged whether one more feature says that the cell was empty
   * @param dates whether the cells are dates and not plain numbers; null if they may be either
   */
  public record Numeric(
      String name, @Nullable Double fill, boolean flagged, @Nullable Boolean dates)
      implements Serializable {}

  static FeatureRules ofRaw(List<Raw> columns) {
    return new FeatureRules(columns, "", List.of(), List.of(), List.of());
  }

  /** Returns the rules for a column that the net reads as it is. */
  public static FeatureRules ofDirect(String column) {
    return new FeatureRules(List.of(), column, List.of(), List.of(), List.of());
  }

  /** Returns the rules for a model that was fitted on a DataFrame's {@code featuresCols}. */
  public static FeatureRules of(TableEncoding table) {
    return ofRaw(
        table.columns().stream()
            .map(
                column ->
                    new Raw(
                        column.name(),
                        switch (column.kind()) {
                          case NUMBER ->
                              column.type().equals("boolean") ? CellType.BOOLEAN : CellType.NUMBER;
                          case TIME -> CellType.TIME;
                          case CATEGORY -> CellType.TEXT;
                          case VECTOR, SPARSE -> CellType.VECTOR;
                          case LIST -> CellType.LIST;
                        }))
            .toList());
  }

  /** Returns these rules for later rows, whose numbers need not be whole, nor their ids digits. */
  public FeatureRules afterFit(Set<String> ids) {
    List<Raw> later =
        raw.stream()
            .map(
                column ->
                    column.type == CellType.INTEGER
                        ? new Raw(
                            column.name,
                            ids.contains(column.name) ? CellType.CATEGORY : CellType.NUMBER)
                        : column)
            .toList();
    return new FeatureRules(later, direct, numbers, vectors, categories);
  }

  /** Returns the names of the columns that are read. */
  public List<String> columns() {
    return Stream.of(named(column -> true), List.of(direct), numberNames(), vectors, categories)
        .flatMap(List::stream)
        .filter(name -> !name.isEmpty())
        .toList();
  }

  /** Returns the columns of one number or date. */
  public List<String> values() {
    return raw.isEmpty()
        ? numberNames()
        : named(column -> !column.isCategory() && column.type != CellType.VECTOR);
  }

  /** Returns the columns of categories and ids. */
  public List<String> categorical() {
    return raw.isEmpty() ? categories : named(Raw::isCategory);
  }

  List<String> named(Predicate<Raw> which) {
    return raw.stream().filter(which).map(Raw::name).toList();
  }

  /** Returns how many of the first features a model has to fill, their flags included. */
  int unfilledValues() {
    return numbers.stream().allMatch(number -> number.fill != null)
        ? 0
        : numbers.stream().mapToInt(number -> number.flagged ? 2 : 1).sum();
  }

  private List<String> numberNames() {
    return numbers.stream().map(Numeric::name).toList();
  }
}
