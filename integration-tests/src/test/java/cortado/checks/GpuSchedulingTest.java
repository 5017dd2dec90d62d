package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One executor with four cores and the stand-in's two GPUs, each of which two tasks may share. */
@Tag("cluster")
@Tag("slow")
class GpuSchedulingTest {
  private static SparkSession spark;

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    TestDevices.requireUsable("cuda");
    spark =
        Clusters.startWithGpus(folder, /* cores= */ 4, /* gpus= */ 2, /* share= */ 0.5, Map.of());
  }

  @AfterAll
  static void stop() {
    if (spark != null) {
      spark.stop();
    }
  }

  @ParameterizedTest
  @CsvSource({"sync, 0, 2 threads, 0 1", "sync, 4, 1 thread, 0 0 1 1", "rounds, 2, 2 threads, 0 1"})
  void eachWorkerUsesTheGpuThatSparkGaveIt(String how, int workers, String threads, String gpus) {
    NeuralNetClassifier classifier = classifier().setAggregation(how).setNumWorkers(workers);
    NeuralNetClassificationModel model = classifier.fit(Clusters.images(spark, 30));
    assertThat(model.summary().workers())
        .allMatch(worker -> worker.contains(threads + ", cuda"))
        .map(worker -> worker.replaceAll(".*\\(GPU (\\d),.*", "$1"))
        .containsExactlyInAnyOrder(gpus.split(" ", -1));
    // All rows are one batch, so the number of workers does not matter.
    TrainingSummary onCpu =
        classifier
            .setDevice("cpu")
            .setAggregation("sync")
            .setNumWorkers(0)
            .fit(Clusters.images(spark, 30))
            .summary();
    assertThat(onCpu.workers()).singleElement().asString().contains("4 threads, cpu");
    assertThat(model.summary().lossHistory()).containsExactly(onCpu.lossHistory(), within(1e-5));
  }

  /** One task gets one of the GPUs, and four get both. */
  @Test
  void transformLoadsTheModelOnTheGpusThatSparkGaveItsTasks() {
    NeuralNetClassificationModel model = classifier().fit(Clusters.images(spark, 30));
    for (int tasks : new int[] {1, 4}) {
      assertThat(Census.of(spark).values()).allMatch(census -> census.bytes() == 0);
      List<Long> idle = GpuReading.of(spark.range(0, 1, 1, 1).toDF()).get(0).freeBytes();
      List<GpuReading> readings =
          GpuReading.of(model.transform(Clusters.images(spark, 30).coalesce(tasks)));
      List<Integer> given = readings.stream().map(GpuReading::gpu).distinct().toList();
      assertThat(given).hasSize(Math.min(tasks, 2));
      for (GpuReading reading : readings) {
        assertThat(Stream.of(0, 1).filter(gpu -> reading.freeBytes().get(gpu) < idle.get(gpu)))
            .as("the GPUs that hold something")
            .contains(reading.gpu())
            .isSubsetOf(given);
      }
    }
  }

  @Test
  void mistakesOnAGpuAreNamedAndLeaveItFree() {
    // Each worker's 3,000 rows make a blob of 2.7 GB.
    NetBuilder wide = new NetBuilder();
    wide.input("x", 1, 4, 4).convolution(NetBuilder.Kernel.of(1), 14_000).dense(3);
    assertThatThrownBy(
            () -> classifier().setNet(wide).setBatchSize(6000).fit(Clusters.images(spark, 6000)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageMatching(
            "the GPU has no room for \\d+ bytes for .*: \\d+ bytes are free; use a smaller"
                + " batchSize");
    assertThatThrownBy(() -> classifier().setLearningRate(1e30).fit(Clusters.images(spark, 30)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageMatching("the loss of layer .* is (NaN|Infinity) at step \\d+;.*");
    assertThat(classifier().fit(Clusters.images(spark, 30)).summary().notes()).isEmpty();
    assertThat(Census.of(spark).values()).allMatch(census -> census.bytes() == 0);
  }

  private static NeuralNetClassifier classifier() {
    NetBuilder net = new NetBuilder();
    net.input("x", 16).dense(8).relu().dense(3);
    return new NeuralNetClassifier().setNet(net).setSolver("sgd").setLearningRate(0.1).setEpochs(4);
  }
}
