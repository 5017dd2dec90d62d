package cortado.ml.cli.data;

import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Checks the rows that Spark's reader has made of a CSV, and tells data from titles and blanks. */
final class CsvRows implements Serializable {
  /** The column behind the file's own, which holds a line of the wrong length. */
  static final String MALFORMED = "cortado_malformed";

  static final String NOT_DECODED = "\uFFFD";

  private static final long serialVersionUID = 1;
  private static final int SHOWN = 100;

  private final String source;
  private final StructField[] fields;
  private final int width;
  private final String encoding;
  private final String nullValue;
  private final boolean anyLength;
  private final boolean multiLine;
  private final Set<List<String>> headings = new HashSet<>();

  /** {@code headings} are the records of the titles and the headers. */
  CsvRows(
      String source, StructType lines, Set<List<String>> headings, Map<String, String> options) {
    this.source = source;
    fields = lines.fields();
    width = lines.fieldIndex(MALFORMED);
    encoding = options.getOrDefault("encoding", "UTF-8");
    nullValue = options.getOrDefault("nullValue", "");
    anyLength = options.containsKey("mode");
    multiLine = Boolean.parseBoolean(options.get("multiLine"));
    headings.forEach(
        cells -> this.headings.add(filled(cells.subList(0, Math.min(width, cells.size())))));
  }

  /** The columns of a partitioned folder follow those of the files. */
  StructType schema() {
    return new StructType(ArrayUtils.remove(fields, width));
  }

  boolean isData(@Nullable Object[] row) {
    List<String> cells = new ArrayList<>(width);
    for (int i = 0; i < width; i++) {
      String cell = Objects.toString(row[i], "");
      if (cell.contains(NOT_DECODED)) {
        throw notDecoded(source, cell, encoding);
      }
      cells.add(cell.strip());
    }
    List<String> filled = filled(cells);
    // Dashes alone are a ruler, or the units of columns that have none.
    boolean blank = filled.stream().allMatch(cell -> StringUtils.containsOnly(cell, '-'));
    if (blank || headings.contains(filled)) {
      return false;
    }
    if (!anyLength && row[width] != null) {
      throw misfit(String.valueOf(row[width]));
    }
    return true;
  }

  @Nullable Object[] cells(@Nullable Object[] row) {
    return ArrayUtils.remove(row, width);
  }

  static BadInputException notDecoded(String source, String text, String encoding) {
    return new BadInputException(
        "%s has \"%s\", which is not %s text. Name its encoding, as in --option encoding=windows-1252"
            .formatted(source, shown(text), encoding));
  }

  static String shown(String text) {
    return StringUtils.abbreviate(text.strip().replaceAll("\\R|\\x00", " "), SHOWN);
  }

  private List<String> filled(List<String> cells) {
    return cells.stream().filter(cell -> !cell.isEmpty() && !cell.equals(nullValue)).toList();
  }

  private BadInputException misfit(String line) {
    return new BadInputException(
        "%s has the line \"%s\"; expected %d cells, as in the header. %s"
            .formatted(
                source,
                shown(line),
                width,
                line.contains("\"") && !multiLine
                    ? "If cells have line breaks, add --option multiLine=true"
                    : "A cell with the separator in it needs quotes. --option mode=DROPMALFORMED"
                        + " leaves such lines out, and mode=PERMISSIVE pads or cuts them"));
  }
}
