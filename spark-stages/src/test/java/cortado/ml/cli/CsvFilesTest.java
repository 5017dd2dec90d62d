package cortado.ml.cli;

import static cortado.ml.Fixtures.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.ml.cli.data.DataOptions;
import cortado.ml.tables.FeatureRules;
import cortado.ml.tables.LabelRules;
import cortado.ml.tables.Notation;
import cortado.ml.tables.TableEncoder;
import cortado.ml.tables.TableProfile;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

/**
 * A CSV as people save it gives the clean file's rows, or a message with the option that mends it.
 */
class CsvFilesTest {
  private static final String CLEAN =
      "size,town,label\n1.5,Köln,yes\n1200,\"Bonn, \"\"Alt\"\"\",no\n";
  private static final String SEMICOLONS =
      "size;town;label\n1,5;Köln;yes\n1.200;\"Bonn, \"\"Alt\"\"\";no\n";
  private static final FeatureRules RULES =
      new FeatureRules(
          List.of(),
          "",
          List.of(new FeatureRules.Numeric("size", 0.0, false, false)),
          List.of(),
          List.of("town"));

  @TempDir Path folder;
  private final List<String> notes = new ArrayList<>();

  static Stream<Arguments> files() {
    return Stream.of(
        utf8("a byte-order mark before quotes", "\uFEFF" + CLEAN.replace("size", "\"size\""), ""),
        utf8(
            "Windows line ends, capitals and spaces",
            CLEAN
                .replace("size,town", "SIZE , Town")
                .replace("Köln", " KÖLN ")
                .replace("\n", "\r\n"),
            ""),
        utf8("accents apart from their letters", CLEAN.replace("ö", "o\u0308"), ""),
        utf8("blank rows", "\n" + CLEAN.replace("yes\n", "yes\n\n,,\n   \n") + ",,\n", ""),
        utf8("semicolons and decimal commas", SEMICOLONS, ""),
        utf8("tabs", SEMICOLONS.replace(';', '\t'), ""),
        utf8("bars", SEMICOLONS.replace(';', '|'), ""),
        utf8("options", SEMICOLONS.replace(';', '\t'), "", "sep=\\t", "locale=de-DE"),
        utf8("Excel's line for the separator", "sep=;\n" + SEMICOLONS, ""),
        utf8("decimal commas in quotes", CLEAN.replace("1.5", "\"1,5\""), ""),
        utf8("thousands", CLEAN.replace("1200", "\"1,200\""), ""),
        utf8("a title", "Towns in 2024\n\n" + CLEAN, ""),
        utf8("a title with a comma", "Towns, 2024\n" + SEMICOLONS, ""),
        utf8("a padded title", "\uFEFFTowns in 2024,,\n,,\n" + CLEAN, ""),
        utf8("lines of notes", "Exported by,Ann\nYear: 2024\n" + CLEAN, ""),
        utf8("comments", "# Towns\n" + CLEAN + "# The end\n", "", "comment=#"),
        utf8("two kinds of line end", CLEAN.replace("label\n", "label\r\n"), ""),
        utf8("a row of dashes", CLEAN.replace("label\n", "label\n-,--,\n"), ""),
        utf8("old Mac line ends", CLEAN.replace('\n', '\r'), ""),
        utf8(
            "a footer",
            CLEAN + "Source: the town hall\n",
            "expected 3 cells",
            "mode=DROPMALFORMED"),
        utf8(
            "a ragged first row",
            CLEAN.replace("yes", "yes,more"),
            "mode=PERMISSIVE",
            "mode=PERMISSIVE"),
        utf8("a line break in a cell", CLEAN.replace("Köln", "\"Köln\n\""), ""),
        Arguments.of(
            "Excel's on Windows",
            CLEAN,
            Charset.forName("windows-1252"),
            "--option encoding=windows-1252",
            List.of("encoding=windows-1252")),
        Arguments.of("UTF-16", "\uFEFF" + CLEAN, StandardCharsets.UTF_16LE, "", List.of()),
        Arguments.of("big-endian UTF-16", CLEAN, StandardCharsets.UTF_16, "", List.of()));
  }

  private static Arguments utf8(String name, String text, String message, String... options) {
    return Arguments.of(name, text, StandardCharsets.UTF_8, message, List.of(options));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("files")
  void aVariant(String name, String text, Charset charset, String message, List<String> options)
      throws IOException {
    Path file = Files.writeString(folder.resolve("my towns [1].CSV"), text, charset);
    if (!message.isEmpty()) {
      assertThatThrownBy(() -> read(file, List.of())).hasStackTraceContaining(message);
    }
    assertThat(read(file, options))
        .containsExactly("[[1.5],köln,1.0]", "[[1200.0],bonn, \"alt\",0.0]");
  }

  @Test
  void aWideFileIsReadAsANarrowOne() throws IOException {
    String more = ",".repeat(DataOptions.WIDE) + "\r\n";
    String text = "\uFEFFTowns\n" + CLEAN.replace("\n", more).replace("Köln", "\"Köln\n\"");
    Path file = folder.resolve("a.csv");
    for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
      Files.writeString(file, text + "The end\n", charset);
      assertThatThrownBy(() -> read(file, List.of())).hasStackTraceContaining("\"The end\"");
      assertThat(read(file, List.of("mode=DROPMALFORMED", "nullValue=1200")))
          .containsExactly("[[1.5],köln,1.0]", "[[0.0],bonn, \"alt\",0.0]");
    }
  }

  @Test
  void jsonIsLinesOrAnArray() throws IOException {
    String first = "{\"size\": 1.5, \"town\": \"Köln\", \"label\": \"yes\"}";
    String second = "{\"size\": \"1200\", \"town\": \"Bonn\", \"label\": \"no\"}";
    for (String text :
        List.of(
            first + "\r\n" + second,
            "// Towns\n" + first + "\n" + second,
            "[" + first + "," + second + "]",
            "[\n" + first + ",\n" + second + "\n]\n")) {
      for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
        Path file = Files.writeString(folder.resolve("a.json"), "\uFEFF" + text, charset);
        assertThat(read(file, List.of()))
            .containsExactly("[[1.5],köln,1.0]", "[[1200.0],bonn,0.0]");
      }
    }
  }

  @Test
  void aPointIsNotADecimalPointWhereTheLocaleSaysOtherwise() throws IOException {
    Path file = Files.writeString(folder.resolve("a.csv"), CLEAN);
    assertThatThrownBy(() -> read(file, List.of("locale=de-DE")))
        .hasStackTraceContaining("column \"size\" has \"1.5\"");
  }

  @Test
  void filesWithOtherOrdersOfColumnsAreNotMixedUp() throws IOException {
    Files.writeString(folder.resolve("a.csv"), CLEAN);
    Files.writeString(folder.resolve("b.csv"), "size,label,town\n1,yes,Bonn\n");
    assertThatThrownBy(() -> read(folder, List.of()))
        .hasMessageContaining("b.csv has the header [size, label, town]");
  }

  @Test
  void aPartitionedFolderAddsItsColumns() throws IOException {
    Path part = Files.createDirectories(folder.resolve("year=2024/town=Bonn")).resolve("a.csv");
    Files.writeString(part, "size,label\n1.5,yes\n,\n");
    assertThat(read(folder, List.of())).containsExactly("[[1.5],bonn,1.0]");
    Files.writeString(part, "size,label\n1.5,yes\n2,no,more\n");
    assertThatThrownBy(() -> read(folder, List.of()))
        .hasStackTraceContaining("\"2,no,more\"; expected 2 cells");
  }

  @Test
  void filesThatSparkLeavesOutAreNoted() throws IOException {
    Files.writeString(Files.createDirectories(folder.resolve("more")).resolve("c.csv"), CLEAN);
    assertThatThrownBy(() -> read(folder, List.of())).hasMessageContaining("recursiveFileLookup");
    for (String name : List.of("a 100%.csv", "_b.csv", "_SUCCESS", "_committed_7", ".hidden")) {
      Files.writeString(folder.resolve(name), CLEAN);
    }
    assertThat(read(folder, List.of())).hasSize(2);
    assertThat(notes).singleElement().asString().contains("2 of 3 files are left out", "_b.csv");
  }

  @Test
  void betweenSemicolonsAPointNeedsOtherDecimalsOrALocale() throws IOException {
    Path file = folder.resolve("a.csv");
    Object[] train = {"train", "--data", file, "--out", folder + "/never"};
    Files.writeString(file, "rate;size;label\n1;900;a\n5;1.200;b\n");
    Run.of(train).isRefused("column \"size\" has \"1.200\"", "--option locale=de-DE");
    Files.writeString(file, "rate;label\n1;900\n5;1.200\n");
    Run.of(train).isRefused("column \"label\" has \"1.200\"");
  }

  private List<String> read(Path file, List<String> options) throws IOException {
    Stream<String> flags =
        Stream.concat(Stream.of("--data=" + file), options.stream().map(one -> "--option=" + one));
    var data = CommandLine.populateCommand(new DataOptions(), flags.toArray(String[]::new));
    var encoder = new TableEncoder();
    encoder
        .set(encoder.featureRules(), RULES)
        .set(encoder.labelRules(), new LabelRules(false, List.of("no", "yes"), "string"))
        .set(encoder.labelCol(), "label")
        .set(encoder.locale(), data.locale());
    Dataset<Row> text = data.read(SPARK.newSession(), 0, notes::add);
    TableProfile profile =
        data.profile(text, new TrainedColumns(encoder).features(), "", Notation.UNKNOWN);
    encoder.set(encoder.notation(), profile.notation());
    return encoder.parsed(text).collectAsList().stream().map(Row::toString).toList();
  }
}
