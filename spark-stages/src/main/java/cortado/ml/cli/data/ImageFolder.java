package cortado.ml.cli.data;

import cortado.runtime.BadInputException;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.commons.io.FilenameUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Reads image files as rows of their path, their bytes, and the subfolder that is their label. */
public final class ImageFolder {
  public static final String PATH = "path";
  public static final String IMAGE = "image";

  private final String base;
  private final List<FileStatus> files;

  /** {@code files} are all that lie below the roots. */
  ImageFolder(List<Path> roots, List<FileStatus> files) {
    // A glob such as train/* names the classes' folders themselves.
    base = (roots.size() == 1 ? roots.get(0) : roots.get(0).getParent()) + "/";
    this.files = files;
  }

  Dataset<Row> read(DataFrameReader reader, String[] paths, boolean lenient, Consumer<String> say) {
    List<String> others = names(file -> !isImage(file));
    if (!others.isEmpty()) {
      say.accept(
          "%d of %d files are left out, such as %s: they are not images, or a name begins with _, which hides it from Spark."
              .formatted(others.size(), files.size(), others.get(0)));
    }
    // Spark passes over a file without bytes.
    List<String> empty = names(file -> isImage(file) && file.getLen() == 0);
    if (!empty.isEmpty() && !lenient) {
      throw new BadInputException(
          empty.get(0)
              + " is empty; expected a whole PNG, JPEG, WebP, TIFF, BMP or GIF, or --handle-invalid"
              + " skip or keep");
    }
    String anyCase =
        Pattern.compile("[a-z]")
            .matcher(String.join(",", Format.IMAGES.extensions))
            .replaceAll(
                letter -> "[" + letter.group() + letter.group().toUpperCase(Locale.ROOT) + "]");
    Dataset<Row> images =
        reader
            .format("binaryFile")
            .option("recursiveFileLookup", true)
            .option("pathGlobFilter", "*.{" + anyCase + "}")
            .load(paths)
            .select(functions.col(PATH), functions.col("content").as(IMAGE));
    List<Row> unreadable =
        empty.stream().map(name -> RowFactory.create(name, new byte[0])).toList();
    return images
        .union(images.sparkSession().createDataFrame(unreadable, images.schema()))
        .withColumn(
            "label",
            functions.udf(subfolder(base), DataTypes.StringType).apply(functions.col(PATH)));
  }

  private List<String> names(Predicate<FileStatus> wanted) {
    return files.stream().filter(wanted).map(file -> file.getPath().toString()).sorted().toList();
  }

  private boolean isImage(FileStatus file) {
    String name = file.getPath().toString();
    return FilenameUtils.isExtension(name.toLowerCase(Locale.ROOT), Format.IMAGES.extensions)
        && !(name.startsWith(base) && name.indexOf("/_", base.length() - 1) >= 0);
  }

  private static UDF1<String, @Nullable String> subfolder(String base) {
    return path ->
        path.startsWith(base) && path.indexOf('/', base.length()) > 0
            ? path.substring(base.length(), path.indexOf('/', base.length()))
            : null;
  }
}
