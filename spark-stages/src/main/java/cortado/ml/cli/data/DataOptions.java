package cortado.ml.cli.data;

import cortado.ml.internal.input.Columns;
import cortado.ml.tables.Notation;
import cortado.ml.tables.TableEncoder;
import cortado.ml.tables.TableProfile;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.text.DecimalFormatSymbols;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.lang3.LocaleUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that name a command's rows, which Spark's own readers then read. */
public final class DataOptions {
  /** It is also the most that Spark's reader of CSV takes by default. */
  public static final int MOST_COLUMNS = 20_480;

  /** With more columns, compiling code for each of them takes longer than it saves. */
  public static final int WIDE = 200;

  @Option(
      names = "--data",
      required = true,
      paramLabel = "P",
      description =
          "A Parquet, CSV, LIBSVM or JSON file, a folder or a glob of them, or a folder of images"
              + " with a subfolder for each class.")
  private String data = "";

  @Option(
      names = "--format",
      paramLabel = "F",
      description = "parquet, csv, libsvm, json or images; by default the extensions decide.")
  @Nullable Format format;

  @Option(
      names = "--option",
      paramLabel = "K=V",
      description = "An option of Spark's reader, such as locale=de-DE or dateFormat=d/M/yyyy.")
  private Map<String, String> given = new LinkedHashMap<>();

  @Option(
      names = "--handle-invalid",
      paramLabel = "HOW",
      description =
          "What an invalid row does: error (default), skip, or keep with an empty prediction.")
  private String handleInvalid = "error";

  private @Nullable Format kind;
  private @Nullable String foundSeparator;

  /** Refuses a table that is too wide, and sets the session up for a wide one. */
  static void prepareForWidth(SparkSession session, String source, int columns) {
    if (columns > MOST_COLUMNS) {
      throw new BadInputException(
          "%s has %d columns; expected at most %d. Write the features as LIBSVM, or as one column of arrays in Parquet or JSON"
              .formatted(source, columns, MOST_COLUMNS));
    }
    if (columns > WIDE) {
      session.conf().set("spark.sql.codegen.factoryMode", "NO_CODEGEN");
      session.conf().set("spark.sql.subexpressionElimination.enabled", false);
      session.conf().set("spark.sql.constraintPropagation.enabled", false);
    }
  }

  /** Returns {@code --data} as the user wrote it. */
  public String name() {
    return data;
  }

  public String handleInvalid() {
    return handleInvalid;
  }

  /** Whether what has been read is a folder of images by class. */
  public boolean isImageFolder() {
    return kind == Format.IMAGES;
  }

  /** Returns the reader's options, whose names have no letter case. */
  private Map<String, String> options() {
    Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    options.putAll(given);
    return options;
  }

  public String locale() {
    String tag = options().getOrDefault("locale", "");
    if (!tag.isEmpty() && !LocaleUtils.isAvailableLocale(TableEncoder.localeOf(tag))) {
      throw new BadInputException(
          "--option locale is \"" + tag + "\"; expected a language tag, such as de-DE or en-US");
    }
    return tag;
  }

  /** Whether the user's locale has a decimal comma. */
  public boolean namesDecimalComma() {
    return DecimalFormatSymbols.getInstance(TableEncoder.localeOf(locale())).getDecimalSeparator()
        == ',';
  }

  /** Returns what stands between the cells of the CSV that has been read, or of one to write. */
  public String separator() {
    return foundSeparator != null
        ? foundSeparator
        : options().getOrDefault("sep", options().getOrDefault("delimiter", ","));
  }

  /**
   * Looks at the columns that have a role. {@code trained} settles what their text leaves open.
   *
   * @param classes the column whose different values are needed, or empty
   */
  public TableProfile profile(
      Dataset<Row> rows, Map<String, TableProfile.Role> roles, String classes, Notation trained) {
    return new TableProfile(
        rows,
        roles,
        classes,
        new TableProfile.Settings(
            kind == Format.CSV ? separator() : "",
            locale(),
            options().getOrDefault("dateFormat", ""),
            isLenient(),
            trained));
  }

  public boolean isLenient() {
    if (!Set.of("error", "skip", "keep").contains(handleInvalid)) {
      throw new BadInputException(
          "--handle-invalid is \"" + handleInvalid + "\"; expected error, skip or keep");
    }
    return !handleInvalid.equals("error");
  }

  /** Returns what {@code --data} names: itself, or the matches of its glob. */
  public List<Path> roots(SparkSession session) throws IOException {
    Path path = UserPaths.parse("--data", data);
    FileSystem files = UserPaths.fileSystem(session, path);
    FileStatus[] found =
        files.exists(path) ? new FileStatus[] {files.getFileStatus(path)} : files.globStatus(path);
    if (found == null || found.length == 0) {
      throw new BadInputException("--data " + data + ": no such file or folder");
    }
    return Stream.of(found).map(FileStatus::getPath).toList();
  }

  /** {@code width} is the number of features that a model expects of LIBSVM rows, or 0. */
  public Dataset<Row> read(SparkSession session, int width, Consumer<String> say)
      throws IOException {
    List<Path> roots = roots(session);
    var files = new DataFiles(session, roots);
    kind = format == null ? files.commonestFormat(data) : format;
    // Spark takes every path for a glob.
    String[] paths =
        roots.stream()
            .map(root -> root.toString().replaceAll("[\\[\\]{}*?\\\\]", "\\\\$0"))
            .toArray(String[]::new);
    Map<String, String> options = options();
    // Spark knows only a few encodings otherwise, and Excel's is not among them.
    session.conf().set("spark.sql.legacy.javaCharsets", true);
    try {
      Dataset<Row> rows =
          switch (kind) {
            case CSV -> new CsvFiles(data, files, options).read(session, paths, say);
            case IMAGES ->
                new ImageFolder(roots, files.all())
                    .read(session.read().options(options), paths, isLenient(), say);
            case LIBSVM -> new LibsvmFiles(data, options).read(session, paths, width);
            case JSON -> new JsonFiles(data, files, options).read(session, paths, say);
            case PARQUET -> session.read().options(options).parquet(paths);
          };
      if (kind == Format.LIBSVM || kind == Format.PARQUET) {
        files.noteUnread(rows, say);
      }
      foundSeparator = kind == Format.CSV ? options.get("sep") : null;
      prepareForWidth(session, data, rows.schema().size());
      return rows;
    } catch (BadInputException e) {
      throw e;
    } catch (Exception e) { // Scala throws its own without declaring them.
      throw new BadInputException(
          "%s cannot be read as %s: %s%s"
              .formatted(
                  data,
                  kind.name().toLowerCase(Locale.ROOT),
                  RootCause.message(e),
                  RootCause.message(e).contains("UNABLE_TO_INFER_SCHEMA")
                      ? ". " + DataFiles.WHAT_SPARK_READS
                      : kind == Format.LIBSVM
                          ? "; expected UTF-8 lines such as \"1 3:0.5 7:2\", with spaces between"
                              + " and indices that rise from 1"
                          : ""),
          e);
    }
  }

  /** Finds a column that a flag names, in any letter case. */
  public StructField column(Dataset<Row> rows, String flag, String name) {
    try {
      return Columns.find(rows.schema(), name);
    } catch (BadInputException e) {
      List<String> names = List.of(rows.columns());
      boolean headless = names.stream().anyMatch(column -> column.matches("-?\\d*[.,]\\d+"));
      throw new BadInputException(
          "%s has no column \"%s\" for %s; expected one of %s%s"
              .formatted(
                  data,
                  name,
                  flag,
                  StringUtils.abbreviateMiddle(names.toString(), " ... ", 400),
                  headless
                      ? ". If it has no header, add --option header=false; its columns are then"
                          + " _c0, _c1 and so on"
                      : ""),
          e);
    }
  }
}
