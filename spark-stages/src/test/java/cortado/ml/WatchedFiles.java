package cortado.ml;

import static cortado.ml.Fixtures.SPARK;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * The local file system, with a test's code run after each listing. A fit lists its checkpoints
 * after writing one and takes no step meanwhile, whereas it never waits for a listener.
 */
public final class WatchedFiles extends RawLocalFileSystem {
  private static volatile Consumer<List<String>> watcher = names -> {};

  /** Returns the folder's name on this file system. The watcher replaces any earlier one. */
  public static String folder(Path folder, Consumer<List<String>> afterListing) {
    SPARK.sparkContext().hadoopConfiguration().set("fs.watched.impl", WatchedFiles.class.getName());
    watcher = afterListing;
    return "watched://" + folder;
  }

  /** Ends a fit once it has left a checkpoint of at least that many batches in the folder. */
  public static void interrupt(
      NeuralNetClassifier estimator, Dataset<Row> rows, Path folder, long batches) {
    Consumer<List<String>> ending =
        names -> {
          if (names.stream()
              .anyMatch(name -> Long.parseLong(name.split("[-.]", -1)[2]) >= batches)) {
            throw new ArithmeticException("enough");
          }
        };
    NeuralNetClassifier doomed =
        estimator
            .copy(ParamMap.empty())
            .setSnapshotSeconds(0)
            .setCheckpointDir(folder(folder, ending));
    assertThatThrownBy(() -> doomed.fit(rows)).hasMessage("enough");
  }

  @Override
  public URI getUri() {
    return URI.create("watched:///");
  }

  @Override
  public FileStatus[] listStatus(org.apache.hadoop.fs.Path folder) throws IOException {
    FileStatus[] files = super.listStatus(folder);
    watcher.accept(Stream.of(files).map(file -> file.getPath().getName()).toList());
    return files;
  }
}
