package cortado.ml.cli.data;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import cortado.ml.internal.catalyst.CellRows;
import cortado.ml.internal.catalyst.SparkCsv;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Reads CSV with Spark's reader, every cell as text, in the layout that the files begin with. */
final class CsvFiles {
  /** Spark splits a file among tasks only if every line is a row, which pays above this size. */
  private static final long LARGE_BYTES = 64 << 20;

  /** The files after the first are opened only for their titles and headers. */
  private static final int ROWS_HEAD = 1 << 14;

  private final String source;
  private final DataFiles files;
  private final Map<String, String> options;
  private String lineEnd = "";

  /** Adds what it finds to {@code options}. {@code source} names the files in a message. */
  CsvFiles(String source, DataFiles files, Map<String, String> options) {
    this.source = source;
    this.files = files;
    this.options = options;
    options.putIfAbsent("header", "true");
    options.putIfAbsent("escape", "\"");
    options.putIfAbsent("ignoreLeadingWhiteSpace", "true");
    options.putIfAbsent("ignoreTrailingWhiteSpace", "true");
    if (!options.containsKey("delimiter")
        && files.names().stream().allMatch(file -> Format.extension(file).equals("tsv"))) {
      options.putIfAbsent("sep", "\t");
    }
  }

  /** Titles and blank rows are left out. A row that does not fit fails the job that meets it. */
  Dataset<Row> read(SparkSession session, String[] paths, Consumer<String> say) throws IOException {
    Set<List<String>> headings = new HashSet<>();
    List<Path> found = TextFile.list(session, options, paths);
    CsvLayout layout = layout(session, found, headings);
    if (layout.titles() > 0) {
      say.accept(
          "The header is \"%s\". What stands above it is left out."
              .formatted(CsvRows.shown(String.join(layout.separator(), layout.header()))));
    }
    DataOptions.prepareForWidth(session, source, layout.header().size());
    boolean breaks =
        layout.records().stream().flatMap(List::stream).anyMatch(cell -> cell.contains("\n"));
    boolean small = files.all().stream().allMatch(file -> file.getLen() < LARGE_BYTES);
    boolean utf16 = options.getOrDefault("encoding", "").startsWith(TextFile.UTF_16);
    options.putIfAbsent("multiLine", Boolean.toString(small || breaks || utf16));
    if (!lineEnd.isEmpty() && Boolean.parseBoolean(options.get("multiLine"))) {
      options.putIfAbsent("lineSep", lineEnd);
    }
    StructType schema =
        new StructType(
            Stream.concat(names(layout.header()), Stream.of(CsvRows.MALFORMED))
                .map(name -> DataTypes.createStructField(name, DataTypes.StringType, true))
                .toArray(StructField[]::new));
    // Spark notices a row of the wrong length only if it reads all columns.
    session.conf().set("spark.sql.csv.parser.columnPruning.enabled", false);
    Dataset<Row> lines =
        session
            .read()
            .options(options)
            .option("enforceSchema", true)
            .option("columnNameOfCorruptRecord", CsvRows.MALFORMED)
            .schema(schema)
            .csv(paths);
    files.noteUnread(lines, say);
    var rows = new CsvRows(source, lines.schema(), headings, options);
    int width = layout.header().size();
    boolean partitioned = lines.schema().size() > schema.size();
    boolean wide = width > DataOptions.WIDE && small && !partitioned;
    JavaRDD<@Nullable Object[]> records =
        wide ? SparkCsv.read(session, found, options, width) : CellRows.of(lines);
    return CellRows.frame(lines, records.filter(rows::isData).map(rows::cells), rows.schema());
  }

  /** Returns the first file's layout, and collects the titles and headers of all. */
  private CsvLayout layout(SparkSession session, List<Path> paths, Set<List<String>> headings)
      throws IOException {
    Configuration hadoop = session.sparkContext().hadoopConfiguration();
    String named = options.getOrDefault("encoding", options.get("charset"));
    CsvLayout first = null;
    int length = TextFile.HEAD;
    for (Path path : paths) {
      TextFile file = TextFile.open(hadoop, path, named, length);
      requireText(file);
      CsvLayout layout = CsvLayout.of(file.head(), options);
      if (layout.header().isEmpty()) {
        continue;
      }
      if (first == null) {
        first = layout;
        options.put("sep", layout.separator().replace("\\", "\\\\"));
        options.put("encoding", file.encoding());
        if (file.head().contains("\n")
            && Boolean.parseBoolean(options.get("ignoreTrailingWhiteSpace"))) {
          // A carriage return before it is trimmed as a space, so lines may end in both ways.
          lineEnd = "\n";
        }
        length = ROWS_HEAD + 4 * layout.header().toString().length();
      }
      if (!file.encoding().equals(options.get("encoding"))) {
        throw new BadInputException(
            "%s is in %s; expected %s, as the files before it"
                .formatted(path, file.encoding(), options.get("encoding")));
      }
      if (!Boolean.parseBoolean(options.get("header"))) {
        break;
      }
      if (!Boolean.parseBoolean(options.get("enforceSchema"))
          && !layout.header().toString().equalsIgnoreCase(first.header().toString())) {
        throw new BadInputException(
            "%s has the header %s; expected %s, as the files before it"
                .formatted(
                    path,
                    CsvRows.shown(layout.header().toString()),
                    CsvRows.shown(first.header().toString())));
      }
      headings.addAll(layout.records().subList(0, layout.titles() + 1));
    }
    if (first == null) {
      throw new BadInputException(
          paths.isEmpty()
              ? source + " has no file to read. " + DataFiles.WHAT_SPARK_READS
              : source + " is empty; expected a header and rows");
    }
    return first;
  }

  private static void requireText(TextFile file) {
    String line = file.head().lines().findFirst().orElse("");
    if (line.contains("\0") || line.contains(CsvRows.NOT_DECODED)) {
      throw CsvRows.notDecoded(file.path().getName(), line, file.encoding());
    }
  }

  /** As in Spark, a column without a name of its own is told apart by its place. */
  private Stream<String> names(List<String> header) {
    boolean headed = Boolean.parseBoolean(options.get("header"));
    List<String> names = new ArrayList<>();
    for (String cell : header) {
      String name = Normalizer.normalize(StringUtils.strip(cell, " \u00a0"), Normalizer.Form.NFC);
      names.add((headed && !name.isEmpty()) ? name : "_c" + names.size());
    }
    Map<String, Long> uses =
        names.stream().collect(groupingBy(name -> name.toLowerCase(Locale.ROOT), counting()));
    return IntStream.range(0, names.size())
        .mapToObj(
            i ->
                uses.getOrDefault(names.get(i).toLowerCase(Locale.ROOT), 0L) > 1
                    ? names.get(i) + i
                    : names.get(i));
  }
}
