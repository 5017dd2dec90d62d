package cortado.ml.cli.data;

import cortado.ml.internal.catalyst.SparkCsv;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * The beginning of a file of text.
 *
 * @param encoding the one that was named, else that of the byte-order mark, else UTF-8
 */
record TextFile(Path path, String encoding, String head) {
  static final String UTF_16 = "UTF-16";

  /** This many characters hold the header and some rows of the widest table. */
  static final int HEAD = 1 << 21;

  /** Returns the files that Spark's readers would read, in the order of their names. */
  static List<Path> list(SparkSession session, Map<String, String> options, String[] paths) {
    return Stream.of(
            session.read().options(options).schema("cortado_line string").csv(paths).inputFiles())
        .sorted()
        .map(uri -> new Path(URI.create(uri)))
        .toList();
  }

  /** Reads up to {@code length} characters, through any compression. */
  static TextFile open(Configuration hadoop, Path path, @Nullable String named, int length)
      throws IOException {
    try (InputStream file = SparkCsv.open(hadoop, path)) {
      BOMInputStream bytes =
          BOMInputStream.builder()
              .setInputStream(file)
              .setByteOrderMarks(
                  ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
              .get();
      String charset = bytes.hasBOM() ? bytes.getBOMCharsetName() : named == null ? "UTF-8" : named;
      var text = new BufferedReader(new InputStreamReader(bytes, Charset.forName(charset)));
      var head = new StringBuilder();
      for (int c = text.read(); c >= 0 && head.length() < length; c = text.read()) {
        head.append((char) c);
      }
      boolean marked16 = bytes.hasBOM() && charset.startsWith(UTF_16);
      return new TextFile(path, marked16 ? UTF_16 : charset, head.toString());
    }
  }
}
