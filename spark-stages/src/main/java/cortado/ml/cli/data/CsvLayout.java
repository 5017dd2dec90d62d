package cortado.ml.cli.data;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import com.univocity.parsers.csv.UnescapedQuoteHandling;
import cortado.ml.internal.catalyst.SparkCsv;
import java.io.StringReader;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How the beginning of a CSV is laid out.
 *
 * @param records its first records, without the blank ones
 * @param titles how many of them stand above the header
 */
record CsvLayout(String separator, List<List<String>> records, int titles) {
  private static final int LINES = 60;
  private static final int MOST_TITLES = 12;

  /** {@code options} are those of Spark's reader, and may name the separator. */
  static CsvLayout of(String head, Map<String, String> options) {
    List<String> lines = head.lines().filter(line -> !line.isBlank()).limit(LINES).toList();
    String named = options.getOrDefault("sep", options.get("delimiter"));
    if (named != null) {
      return split(lines, SparkCsv.separator(named), options);
    }
    // A title misleads univocity, so it is also shown the lines from further down.
    return Stream.concat(
            IntStream.range(0, Math.min(MOST_TITLES + 1, lines.size()))
                .mapToObj(from -> detect(lines.subList(from, lines.size()), options)),
            Stream.of(","))
        .distinct()
        .map(separator -> split(lines, separator, options))
        .max(Comparator.comparingLong(CsvLayout::fitting).thenComparing(one -> one.header().size()))
        .orElseThrow();
  }

  /** Returns the first record below the titles. */
  List<String> header() {
    return records.isEmpty() ? List.of() : records.get(titles);
  }

  private long fitting() {
    int width = header().size();
    return width < 2 ? 0 : records.stream().filter(cells -> cells.size() == width).count();
  }

  private static String detect(List<String> lines, Map<String, String> options) {
    CsvParserSettings settings = settings(options);
    settings.setDelimiterDetectionEnabled(true, ';', '\t', '|', ',');
    var parser = new CsvParser(settings);
    parser.beginParsing(new StringReader(String.join("\n", lines) + "\n"));
    String found = parser.getDetectedFormat().getDelimiterString();
    parser.stopParsing();
    return ";\t|".contains(found) ? found : ",";
  }

  private static CsvLayout split(
      List<String> lines, String separator, Map<String, String> options) {
    CsvParserSettings settings = settings(options);
    settings.getFormat().setDelimiter(separator);
    List<List<String>> records =
        new CsvParser(settings)
            .parseAll(new StringReader(String.join("\n", lines))).stream()
                .map(row -> Stream.of(row).map(c -> Objects.toString(c, "").strip()).toList())
                .filter(cells -> filled(cells) > 0)
                .toList();
    boolean headed = Boolean.parseBoolean(options.get("header"));
    return new CsvLayout(
        separator, records, headed ? countTitles(records, options.containsKey("mode")) : 0);
  }

  private static CsvParserSettings settings(Map<String, String> options) {
    var settings = new CsvParserSettings();
    settings.setMaxColumns(TextFile.HEAD / 8);
    settings.setMaxCharsPerColumn(-1);
    settings.setReadInputOnSeparateThread(false);
    settings.setUnescapedQuoteHandling(UnescapedQuoteHandling.STOP_AT_DELIMITER);
    settings.setCommentProcessingEnabled(options.containsKey("comment"));
    settings.getFormat().setLineSeparator("\n");
    settings.getFormat().setComment(character(options, "comment", "\0"));
    settings.getFormat().setQuote(character(options, "quote", "\""));
    settings.getFormat().setQuoteEscape(character(options, "escape", "\""));
    return settings;
  }

  private static char character(Map<String, String> options, String name, String otherwise) {
    return (options.getOrDefault(name, otherwise) + "\0").charAt(0);
  }

  /** A title is shorter than the rows, or a spreadsheet has padded it with empty cells. */
  private static int countTitles(List<List<String>> records, boolean ragged) {
    int width =
        records.stream().collect(groupingBy(List::size, counting())).entrySet().stream()
            .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry::getKey))
            .map(Map.Entry::getKey)
            .orElse(0);
    for (int at = 0; at <= MOST_TITLES && at + 1 < records.size(); at++) {
      List<String> cells = records.get(at);
      List<List<String>> below = records.subList(at + 1, records.size());
      boolean title =
          cells.size() < width ? (!ragged || filled(cells) == 1) : isPadded(cells, below);
      if (!title) {
        // Under a header that is merely too short, this is a row like the next.
        return (numbers(cells) == 0 || numbers(cells) < numbers(below.get(0))) ? at : 0;
      }
    }
    return 0;
  }

  /** The first column may lack a name, as pandas writes its index. */
  private static boolean isPadded(List<String> cells, List<List<String>> below) {
    long unnamed =
        IntStream.range(1, cells.size())
            .filter(i -> cells.get(i).isEmpty())
            .filter(i -> below.stream().anyMatch(row -> i < row.size() && !row.get(i).isEmpty()))
            .count();
    return unnamed >= filled(cells);
  }

  private static long filled(List<String> cells) {
    return cells.stream().filter(cell -> !cell.isEmpty()).count();
  }

  private static long numbers(List<String> cells) {
    return cells.stream().filter(cell -> cell.matches("[+-]?[\\d.,]+")).count();
  }
}
