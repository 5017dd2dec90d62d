package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import cortado.kernels.TestDevices;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** What the cluster tests do alike. */
final class Fits {
  private Fits() {}

  /** Starts a cluster whose executors can also load the tests' classes. */
  static SparkSession cluster(int executors, int cores, Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put("spark.executor.extraJavaOptions", "'" + TestDevices.QUICK_JVM + "'");
    all.put(
        "spark.executor.extraClassPath",
        TestDevices.ROOT.resolve("integration-tests/target/test-classes").toString());
    return LocalCluster.start(executors, cores, all);
  }

  /** Returns images of 4x4 pixels in three classes. */
  static Dataset<Row> images(SparkSession spark, int count) {
    return spark
        .range(0, count, 1, 4)
        .selectExpr(
            "id",
            "id % 3 as label",
            "transform(sequence(0, 15), i -> sin(id * 16 + i) + if(i % 3 = id % 3, 1, 0)) as"
                + " features");
  }

  static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  /**
   * Repeats a check of something that Spark finishes in the background, for up to half a minute.
   */
  static void eventually(Runnable check) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    await(() -> System.nanoTime() - deadline > 0 || catchThrowable(check::run) == null);
    check.run();
  }

  /** The test's own time limit ends a wait that is in vain. */
  static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertThat(Thread.currentThread().isInterrupted()).as("out of time").isFalse();
      LockSupport.parkNanos(10_000_000);
    }
  }
}
