package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import cortado.runtime.format.onnx.operators.Operators;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the manual to the code. The packaging tests run its Python. */
class ManualTest {
  private static final Pattern JAVA = Pattern.compile("(?ms)^```java\n(.*?)^```");
  private static final Pattern LINK = Pattern.compile("\\]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");

  private static final String AROUND_STATEMENTS =
      """
      import cortado.ml.*;
      import cortado.ml.NetBuilder.Kernel;
      import org.apache.spark.sql.*;
      class Snippet {
        void run(Dataset<Row> train, Dataset<Row> test, Dataset<Row> images, Dataset<Row> files)
            throws Exception {
      %s}}
      """;
  private static final String BEFORE_A_LAYER =
      """
      package cortado.runtime.format.caffe.layers;
      import cortado.kernels.*;
      import cortado.runtime.autograd.*;
      """;

  static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(TestDevices.ROOT.resolve("docs"))) {
      return Stream.concat(Stream.of(TestDevices.ROOT.resolve("README.md")), docs.sorted())
          .toList();
    }
  }

  static List<String> snippets() throws IOException {
    return JAVA.matcher(manual()).results().map(block -> block.group(1)).toList();
  }

  @ParameterizedTest
  @MethodSource("snippets")
  void itsJavaCompiles(String snippet, @TempDir Path classes) {
    var source =
        new SimpleJavaFileObject(URI.create("string:///Snippet.java"), JavaFileObject.Kind.SOURCE) {
          @Override
          public String getCharContent(boolean lenient) {
            return snippet.contains("implements LayerType")
                ? BEFORE_A_LAYER + snippet
                : AROUND_STATEMENTS.formatted(snippet);
          }
        };
    var errors = new StringWriter();
    List<String> options =
        List.of(
            "-proc:none", "-d", classes.toString(), "-cp", System.getProperty("java.class.path"));
    boolean compiled =
        ToolProvider.getSystemJavaCompiler()
            .getTask(errors, null, null, options, null, List.of(source))
            .call();
    assertThat(compiled).as(errors.toString()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void itsLinksLeadSomewhere(Path page) throws IOException {
    for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(target).exists();
      if (link.group(2) != null) {
        assertThat(
                Files.readAllLines(target).stream()
                    .filter(line -> line.startsWith("#"))
                    .map(
                        line ->
                            line.toLowerCase(Locale.ROOT)
                                .replaceAll("[^\\w -]", "")
                                .strip()
                                .replace(' ', '-')))
            .as(link.group())
            .contains(link.group(2));
      }
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void itsTablesOfParamsAreCurrent(Path page) throws Exception {
    String current = new ParamTables().refreshed(Files.readString(page));
    if (Boolean.getBoolean("cortado.regenerate")) {
      Files.writeString(page, current);
    }
    assertThat(Files.readString(page))
        .as("%s, which this test rewrites under -Dcortado.regenerate=true", page.getFileName())
        .isEqualTo(current);
  }

  @Test
  void thePageOnOnnxListsEveryOperatorAndNoOther() throws IOException {
    String page = Files.readString(TestDevices.ROOT.resolve("docs/onnx.md"));
    List<String> listed =
        page.substring(page.indexOf("| Operators |"), page.indexOf("## Export"))
            .lines()
            .filter(line -> line.startsWith("| "))
            .skip(2)
            .flatMap(line -> Stream.of(line.split(" ?\\| ?", -1)[1].split(", ", -1)))
            .toList();
    assertThat(listed)
        .containsExactlyInAnyOrderElementsOf(
            Operators.names().stream().map(name -> name.replace("ai.onnx.ml.", "")).toList());
  }

  @Test
  void everyParamHasOneRow() throws Exception {
    assertThat(ParamTables.listed(manual()))
        .containsExactlyInAnyOrderElementsOf(new ParamTables().declared());
  }

  private static String manual() throws IOException {
    var text = new StringBuilder();
    for (Path page : pages()) {
      text.append(Files.readString(page));
    }
    return text.toString();
  }
}
