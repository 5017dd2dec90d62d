package cortado.ml.cli;

import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Reads image files as rows of their path, their bytes, and the subfolder that is their label. */
final class ImageFolder {
  static final String IMAGE = "image";

  private ImageFolder() {}

  /** {@code names} lists all files below the roots. */
  static Dataset<Row> read(
      DataFrameReader reader,
      String[] paths,
      List<Path> roots,
      List<String> names,
      Consumer<String> say) {
    // A glob such as train/* names the classes' folders themselves.
    String base = (roots.size() == 1 ? roots.get(0) : roots.get(0).getParent()) + "/";
    List<String> others =
        names.stream()
            .filter(
                name ->
                    !name.toLowerCase(Locale.ROOT)
                            .matches(".*\\.(" + String.join("|", Format.IMAGES.extensions) + ")")
                        || (name.startsWith(base) && name.indexOf("/_", base.length() - 1) >= 0))
            .sorted()
            .toList();
    if (!others.isEmpty()) {
      say.accept(
          "%d of %d files are left out, such as %s: they are not images, or a name begins with _, which hides it from Spark."
              .formatted(others.size(), names.size(), others.get(0)));
    }
    String anyCase =
        Pattern.compile("[a-z]")
            .matcher(String.join(",", Format.IMAGES.extensions))
            .replaceAll(
                letter -> "[" + letter.group() + letter.group().toUpperCase(Locale.ROOT) + "]");
    UDF1<String, @Nullable String> label =
        path ->
            path.startsWith(base) && path.indexOf('/', base.length()) > 0
                ? path.substring(base.length(), path.indexOf('/', base.length()))
                : null;
    return reader
        .format("binaryFile")
        .option("recursiveFileLookup", true)
        .option("pathGlobFilter", "*.{" + anyCase + "}")
        .load(paths)
        .select(
            functions.col("path"),
            functions.col("content").as(IMAGE),
            functions.udf(label, DataTypes.StringType).apply(functions.col("path")).as("label"));
  }
}
