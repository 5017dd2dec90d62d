package cortado.ml.cli.data;

import cortado.runtime.BadInputException;
import java.util.Map;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Reads LIBSVM files with Spark's reader, and refuses rows that are wider than expected. */
final class LibsvmFiles {
  private static final String WIDTH = "numFeatures";

  private final String data;
  private final Map<String, String> options;

  LibsvmFiles(String data, Map<String, String> options) {
    this.data = data;
    this.options = options;
  }

  /** {@code width} is the number of features that a model expects, if it is positive. */
  Dataset<Row> read(SparkSession session, String[] paths, int width) {
    var reader = width > 0 ? session.read().option(WIDTH, width) : session.read();
    Dataset<Row> rows = reader.options(options).format("libsvm").load(paths);
    if (width <= 0 && !options.containsKey(WIDTH)) {
      return rows;
    }
    // Spark parses the lines at once only if it has to find the width. A bad one would show late.
    try {
      rows.write().format("noop").mode("append").save();
      return rows;
    } catch (Exception e) { // Scala throws its own without declaring them.
      int found =
          width(session.read().options(options).option(WIDTH, 0).format("libsvm").load(paths));
      if (found <= width(rows)) {
        throw e;
      }
      String limit =
          width(rows) == width
              ? "the model's number of features. Remove the others, or train with"
                  + " --option numFeatures="
                  + found
              : "as --option numFeatures says";
      throw new BadInputException(
          "%s has the index %d; expected at most %d, %s".formatted(data, found, width(rows), limit),
          e);
    }
  }

  private static int width(Dataset<Row> rows) {
    return AttributeGroup.fromStructField(rows.schema().apply("features")).size();
  }
}
