package cortado.ml.cli.data;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.io.FilenameUtils;

/** The kinds of data that the commands read and write, and the extensions that give them away. */
public enum Format {
  PARQUET("parquet", "parq", "pq"),
  CSV("csv", "tsv"),
  LIBSVM("libsvm", "svm"),
  JSON("json", "jsonl", "ndjson"),
  IMAGES("png", "jpg", "jpeg", "bmp", "gif", "tif", "tiff", "webp");

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  final List<String> extensions;

  Format(String... extensions) {
    this.extensions = List.of(extensions);
  }

  public static Optional<Format> of(String name) {
    return Stream.of(values())
        .filter(format -> format.extensions.contains(extension(name)))
        .findFirst()
        .or(
            () ->
                name.toLowerCase(Locale.ROOT).matches(".*libsvm[^/]*\\.txt")
                    ? Optional.of(LIBSVM)
                    : Optional.empty());
  }

  /** Returns it in lower case, whether or not the file is compressed. */
  public static String extension(String name) {
    return FilenameUtils.getExtension(
        name.toLowerCase(Locale.ROOT).replaceFirst("\\.(gz|bz2)$", ""));
  }
}
