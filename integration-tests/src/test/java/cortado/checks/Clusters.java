package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Starts the clusters of the tests, and makes the rows that they train on. */
final class Clusters {
  private Clusters() {}

  /** Starts a cluster whose executors can also load the tests' classes. */
  static SparkSession start(int executors, int cores, Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put("spark.executor.extraJavaOptions", "'" + TestDevices.QUICK_JVM + "'");
    all.put(
        "spark.executor.extraClassPath",
        TestDevices.ROOT.resolve("integration-tests/target/test-classes").toString());
    return LocalCluster.start(executors, cores, all);
  }

  /**
   * Starts one executor with so many GPUs, of which each task takes a share. Their discovery script
   * goes into the folder.
   */
  static SparkSession startWithGpus(
      Path folder, int cores, int gpus, double share, Map<String, Object> settings)
      throws IOException {
    String addresses = IntStream.range(0, gpus).mapToObj("\"%d\""::formatted).toList().toString();
    Path script =
        Files.writeString(
            folder.resolve("gpus"),
            "#!/bin/sh\necho '{\"name\": \"gpu\", \"addresses\": " + addresses + "}'\n");
    assertThat(script.toFile().setExecutable(true)).isTrue();
    Map<String, Object> all = new HashMap<>(settings);
    all.put("spark.worker.resource.gpu.discoveryScript", script.toString());
    all.put("spark.worker.resource.gpu.amount", gpus);
    all.put("spark.executor.resource.gpu.amount", gpus);
    all.put("spark.task.resource.gpu.amount", share);
    return start(1, cores, all);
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
}
