package cortado.kernels.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Comparison;
import cortado.kernels.DataType;
import cortado.kernels.TestDevices;
import cortado.kernels.UnaryFunction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Rules for the CUDA sources that no compiler checks. */
@Timeout(60)
class SourcesTest {
  private static final Path SOURCES = TestDevices.ROOT.resolve("kernels/src/main/cuda");

  /** Invariant 5. */
  @Test
  void noKernelCanChangeItsPointers() throws IOException {
    Set<String> kernels = new HashSet<>();
    Matcher kernel = Pattern.compile("\\nKERNEL (\\w+)\\(([^)]*)\\)").matcher(sources());
    while (kernel.find()) {
      String name = kernel.group(1);
      kernels.add(name);
      List<String> pointers =
          Stream.of(kernel.group(2).split(","))
              .map(String::strip)
              .filter(p -> p.contains("*"))
              .toList();
      assertThat(pointers)
          .as(name)
          .hasSize(Collections.frequency(Ptx.parameters(name), "u64"))
          .allMatch(pointer -> pointer.matches("(const )?(unsigned )?\\w+\\* const \\w+"));
    }
    assertThat(kernels)
        .isNotEmpty()
        .isEqualTo(
            Stream.of(Ptx.values())
                .flatMap(module -> module.kernels().stream())
                .collect(Collectors.toSet()));
  }

  @Test
  void functionsAreNumberedAsInJava() throws IOException {
    assertThat(constants("Unary")).isEqualTo(names(UnaryFunction.Kind.values()));
    assertThat(constants("Type")).isEqualTo(names(DataType.values()));
    assertThat(constants("Comparison")).isEqualTo(names(Comparison.values()));
    assertThat(constants("Binary")).isEqualTo(names(BinaryFunction.values()));
  }

  @ParameterizedTest
  @EnumSource
  void theBlockSizeIsJavas(Ptx module) {
    assertThat(
            Pattern.compile("\\.maxntid (\\d+)")
                .matcher(module.text())
                .results()
                .map(m -> m.group(1)))
        .hasSameSizeAs(module.kernels())
        .containsOnly(String.valueOf(Launch.BLOCK));
  }

  @ParameterizedTest
  @EnumSource
  void noKernelUsesAtomics(Ptx module) {
    assertThat(Pattern.compile("\\s(atom|red)\\.\\S+").matcher(module.text()).results()).isEmpty();
  }

  private static List<String> constants(String type) throws IOException {
    Matcher body = Pattern.compile("enum class " + type + " \\{([^}]*)}").matcher(sources());
    assertThat(body.find()).isTrue();
    return List.of(body.group(1).strip().split(",\\s*"));
  }

  private static List<String> names(Enum<?>[] constants) {
    return Stream.of(constants).map(Enum::name).toList();
  }

  private static String sources() throws IOException {
    StringBuilder text = new StringBuilder();
    try (var files = Files.newDirectoryStream(SOURCES, "*.{cu,cuh}")) {
      for (Path file : files) {
        text.append(Files.readString(file));
      }
    }
    return text.toString();
  }
}
