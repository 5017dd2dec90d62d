package cortado.ml.cli.data;

import cortado.runtime.BadInputException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Reads JSON with Spark's reader: an object on each line, or one array of objects in each file. */
record JsonFiles(String source, DataFiles files, Map<String, String> options) {
  private static final int HEAD = 1 << 12;

  Dataset<Row> read(SparkSession session, String[] paths, Consumer<String> say) throws IOException {
    DataFrameReader reader =
        session.read().option("mode", "FAILFAST").option("allowComments", true).options(options);
    List<Path> found = TextFile.list(session, options, paths);
    if (!found.isEmpty() && !options.containsKey("multiLine") && !options.containsKey("lineSep")) {
      TextFile first = open(session, found.get(0));
      if (spreadsAnArray(first)) {
        for (Path path : found) {
          requireArray(open(session, path));
        }
        reader.option("multiLine", true);
        if (first.encoding().equals(TextFile.UTF_16)) {
          reader.option("encoding", TextFile.UTF_16);
        }
      } else if (first.encoding().equals(TextFile.UTF_16)) {
        // Spark finds the ends of lines only in encodings without a byte-order mark.
        Dataset<Row> texts = session.read().options(options).option("wholetext", true).text(paths);
        files.noteUnread(texts, say);
        return reader.json(
            texts
                .selectExpr("explode(split(decode(binary(value), 'UTF-16'), '[\\r\\n]+'))")
                .as(Encoders.STRING()));
      }
    }
    Dataset<Row> rows = reader.json(paths);
    files.noteUnread(rows, say);
    if (rows.schema().isEmpty()) {
      throw new BadInputException(source + " is empty; expected JSON objects");
    }
    return rows;
  }

  private TextFile open(SparkSession session, Path path) throws IOException {
    Configuration hadoop = session.sparkContext().hadoopConfiguration();
    return TextFile.open(hadoop, path, options.get("encoding"), HEAD);
  }

  /** An array on one line is read as any line is, so further lines may follow it. */
  private static boolean spreadsAnArray(TextFile file) {
    String head = file.head().strip();
    String line = head.lines().findFirst().orElse("").strip();
    return line.startsWith("[") && !line.endsWith("]");
  }

  /** Of a file of lines, Spark would read only the first. */
  private static void requireArray(TextFile file) {
    if (!file.head().isBlank() && !file.head().strip().startsWith("[")) {
      throw new BadInputException(
          file.path() + " holds no JSON array; expected one, as in the files before it");
    }
  }
}
