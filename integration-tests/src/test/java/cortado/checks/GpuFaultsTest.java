package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One executor with one of the stand-in's GPUs: the first by nvidia-smi, and CUDA's second. */
@Tag("cluster")
@Tag("slow")
class GpuFaultsTest {
  @TempDir static Path faults;
  private static SparkSession spark;
  private static Dataset<Row> data;

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    try (Device device = TestDevices.open("cuda")) {
      assumeTrue(device.description().contains("stand-in"), "a real GPU fails on no request");
    }
    spark =
        Clusters.startWithGpus(
            folder,
            /* cores= */ 1,
            /* gpus= */ 1,
            /* share= */ 1,
            Map.of(
                "spark.executorEnv.STAND_IN_GPUS",
                "slow,fast",
                "spark.executorEnv.STAND_IN_FAULTS",
                faults.toString()));
    data = Clusters.images(spark, 30);
  }

  @AfterAll
  static void stop() {
    if (spark != null) {
      spark.stop();
    }
  }

  @Test
  void sparksAddressIsTheIndexThatNvidiaSmiGives() {
    assertThat(classifier().fit(data).summary().workers())
        .singleElement()
        .asString()
        .contains("stand-in GPU-a0 (GPU 1,");
  }

  @ParameterizedTest
  @CsvSource({"sync, driver, 700", "rounds, cudnn, 719"})
  void aFatalErrorCostsTheExecutorAndChangesNothing(
      String aggregation, String place, int status, @TempDir Path folder) {
    NeuralNetClassifier classifier = classifier().setAggregation(aggregation);
    NeuralNetClassificationModel whole = classifier.fit(data);
    ProcessHandle executor = LocalCluster.executors().get(0);
    LongConsumer fault =
        batches -> {
          if (batches == 3) {
            strike(place, status);
          }
        };
    NeuralNetClassificationModel model =
        classifier.setCheckpointDir(HeldCheckpoints.in(spark, folder, fault)).fit(data);
    assertThat(model.summary().notes())
        .anyMatch(
            note ->
                note.matches(
                    "Had executor \\d+ replaced: its GPU is lost: .*\\(" + status + "\\)"));
    assertThat(executor.isAlive()).isFalse();
    assertThat(model.weights()).usingRecursiveComparison().isEqualTo(whole.weights());
    assertThat(model.summary().lossHistory()).isEqualTo(whole.summary().lossHistory());
  }

  @Test
  void scoringGoesOnWithANewExecutor() {
    NeuralNetClassificationModel model = classifier().fit(data);
    List<Row> expected = model.transform(data).collectAsList();
    ProcessHandle executor = LocalCluster.executors().get(0);
    strike("driver", 700);
    assertThat(model.transform(data).collectAsList()).hasSize(30).isEqualTo(expected);
    assertThat(executor.isAlive()).isFalse();
  }

  private static void strike(String place, int status) {
    try {
      Files.writeString(faults.resolve(place), String.valueOf(status));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static NeuralNetClassifier classifier() {
    NetBuilder net = new NetBuilder();
    net.input("x", 1, 4, 4).convolution(NetBuilder.Kernel.of(2), 4).relu().dense(3);
    return new NeuralNetClassifier()
        .setNet(net)
        .setBatchSize(10)
        .setEpochs(3)
        .setSnapshotSeconds(0);
  }
}
