package cortado.checks;

import cortado.checks.support.Background;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Future;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * A task that holds a slot. It makes a file named for its executor, and runs until that is gone.
 */
final class BusySlot implements AutoCloseable {
  private final Future<?> job;
  private final Path file;

  /** Returns once the task runs. The folder has to be empty. */
  BusySlot(SparkSession spark, Path folder) {
    job =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(folder.toString()), 1)
            .foreachAsync(BusySlot::hold);
    Background.await(() -> folder.toFile().list().length > 0);
    file = folder.resolve(folder.toFile().list()[0]);
  }

  String executor() {
    return file.getFileName().toString();
  }

  void release() throws IOException {
    Files.deleteIfExists(file);
  }

  private static void hold(String folder) throws IOException, InterruptedException {
    Path file = Files.createFile(Path.of(folder, SparkEnv.get().executorId()));
    while (Files.exists(file)) {
      Thread.sleep(20);
    }
  }

  @Override
  public void close() throws IOException {
    release();
    Background.await(job::isDone);
  }
}
