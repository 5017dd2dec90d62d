package cortado.kernels.cuda.exec;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The modules of compiled kernels, and the parameters that each kernel declares. */
enum Ptx {
  KERNELS("kernels"),
  /** For compute capability 8.0 and later. */
  TENSOR_CORES("tensor_cores");

  private final String text;

  @SuppressWarnings("ImmutableEnumChecker") // The map and its lists are unmodifiable.
  private final Map<String, List<String>> parameters;

  Ptx(String name) {
    text = read(name);
    parameters =
        Pattern.compile("\\.entry (\\w+)\\(([^)]*)\\)")
            .matcher(text)
            .results()
            .collect(Collectors.toUnmodifiableMap(e -> e.group(1), e -> types(e.group(2))));
  }

  String text() {
    return text;
  }

  Set<String> kernels() {
    return parameters.keySet();
  }

  static Ptx of(String kernel) {
    return Stream.of(values())
        .filter(module -> module.parameters.containsKey(kernel))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "the PTX has no kernel " + kernel + "; run generate-ptx"));
  }

  /** Returns types such as {@code u32}, {@code f32} and, for a struct, {@code b8[12]}. */
  static List<String> parameters(String kernel) {
    return requireNonNull(of(kernel).parameters.get(kernel));
  }

  private static List<String> types(String declarations) {
    return Pattern.compile("\\.param (?:\\.align \\d+ )?\\.(\\w+) \\w+(\\[\\d+])?")
        .matcher(declarations)
        .results()
        .map(p -> p.group(1) + Objects.toString(p.group(2), ""))
        .toList();
  }

  private static String read(String name) {
    try (InputStream in =
        requireNonNull(Ptx.class.getResourceAsStream("/cortado/kernels/cuda/" + name + ".ptx"))) {
      return new String(in.readAllBytes(), StandardCharsets.US_ASCII);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
