package cortado.ml.cli.data;

import cortado.runtime.BadInputException;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The files that may be data, at any depth under what {@code --data} names. */
final class DataFiles {
  static final String WHAT_SPARK_READS =
      "Spark reads no name that begins with _, and subfolders only if they are named as in"
          + " year=2024, or with --option recursiveFileLookup=true";

  /** Hidden files, and those that Spark keeps beside its output. */
  private static final Pattern NO_DATA =
      Pattern.compile("\\..*|_SUCCESS|_(common_|spark_)?metadata|_(started|committed)_.*");

  private final List<FileStatus> found = new ArrayList<>();

  DataFiles(SparkSession session, List<Path> roots) throws IOException {
    for (Path root : roots) {
      list(UserPaths.fileSystem(session, root), root);
    }
  }

  List<FileStatus> all() {
    return found;
  }

  List<String> names() {
    return found.stream().map(file -> file.getPath().toString()).toList();
  }

  /** Returns the format that most extensions tell. {@code data} names the files in a message. */
  Format commonestFormat(String data) {
    Map<Format, Long> counts =
        names().stream()
            .flatMap(name -> Format.of(name).stream())
            .collect(Collectors.groupingBy(kind -> kind, TreeMap::new, Collectors.counting()));
    if (counts.isEmpty()) {
      throw new BadInputException(
          found.isEmpty()
              ? data + " has no files; expected data"
              : "no extension tells what "
                  + data
                  + " holds; expected --format parquet, csv, libsvm, json or images");
    }
    return Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
  }

  /** Tells of the files that Spark's reader has passed over. */
  void noteUnread(Dataset<Row> rows, Consumer<String> say) {
    Set<String> unread = new TreeSet<>(names());
    Stream.of(rows.inputFiles())
        .forEach(uri -> unread.remove(new Path(URI.create(uri)).toString()));
    if (!unread.isEmpty()) {
      say.accept(
          "%d of %d files are left out, such as %s. %s."
              .formatted(unread.size(), found.size(), unread.iterator().next(), WHAT_SPARK_READS));
    }
  }

  private void list(FileSystem files, Path path) throws IOException {
    for (FileStatus status :
        files.listStatus(path, entry -> !NO_DATA.matcher(entry.getName()).matches())) {
      if (status.isDirectory()) {
        list(files, status.getPath());
      } else {
        found.add(status);
      }
    }
  }
}
