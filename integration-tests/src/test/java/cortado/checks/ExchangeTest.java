package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Background;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import cortado.runtime.format.huggingface.TinyModels;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What travels among up to four workers, on two executors that encrypt their connections. */
@Tag("cluster")
@Tag("slow")
@Timeout(300)
class ExchangeTest {
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["ids", "label"] input_param { shape { dim: [1, 2] } shape { dim: 1 } } }
      layer { name: "table" type: "Embed" bottom: "ids" top: "table"
        embed_param { input_dim: 5000 num_output: 4 weight_filler { type: "gaussian" } } }
      layer { name: "scores" type: "InnerProduct" bottom: "table" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "label"] }
      """;

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        Clusters.start(
            2,
            2,
            Map.of(
                "spark.authenticate", true,
                "spark.authenticate.secret", "only for this test",
                "spark.network.crypto.enabled", true));
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  /** No batch divides evenly, and with three rows a fourth worker has none. */
  @ParameterizedTest
  @CsvSource({"2, 41", "3, 41", "4, 41", "4, 3"})
  void peersGiveTheDriversBits(int workers, int rows) {
    Dataset<Row> data =
        spark
            .range(0, rows, 1, 2)
            .selectExpr("array(id % 5, id * 111) as features", "id % 3 as label");
    NeuralNetClassifier classifier =
        new NeuralNetClassifier()
            .setNet(NET)
            .setSolver("adam")
            .setLearningRate(0.05)
            .setBatchSize(13)
            .setEpochs(5)
            .setNumWorkers(workers);
    NeuralNetClassificationModel driver = classifier.setGradientExchange("driver").fit(data);
    NeuralNetClassificationModel peers = classifier.setGradientExchange("peers").fit(data);
    assertThat(driver.summary().gradientExchange()).isEqualTo("driver");
    assertThat(peers.summary().gradientExchange()).isEqualTo("peers");
    assertThat(peers.summary().workers()).hasSize(workers);
    assertThat(peers.summary().notes()).isEmpty();
    double[] losses = peers.summary().lossHistory();
    assertThat(losses).isEqualTo(driver.summary().lossHistory());
    assertThat(losses[4]).isLessThan(losses[0]);
    assertThat(peers.weights()).containsOnlyKeys(driver.weights().keySet());
    driver
        .weights()
        .forEach(
            (name, values) -> assertThat(peers.weights().get(name)).as(name).isEqualTo(values));
  }

  @Test
  void frozenWeightsReachEachExecutorOnceThroughARestart(@TempDir Path folder) {
    String model =
        TinyModels.write(
            folder.resolve("model"),
            TinyModels.files("bert").edited("config.json", c -> c.put("vocab_size", 400_000)));
    Dataset<Row> data = pets();
    NeuralNetClassifier classifier =
        new NeuralNetClassifier()
            .setBaseModel(model)
            .setLoraRank(2)
            .setNumWorkers(4)
            .setGradientExchange("peers")
            .setSnapshotSeconds(0)
            .setEpochs(4);
    // The executors first fetch their jars and unpack their native libraries.
    long frozen =
        classifier.fit(data).weights().values().stream().mapToLong(w -> 4L * w.length).sum();

    var lastTask = new AtomicLong();
    var tasks =
        new SparkListener() {
          @Override
          public void onTaskStart(SparkListenerTaskStart start) {
            lastTask.set(start.taskInfo().taskId());
          }
        };
    spark.sparkContext().addSparkListener(tasks);
    var killed = new AtomicBoolean();
    classifier.setCheckpointDir(
        HeldCheckpoints.in(
            spark,
            folder.resolve("checkpoints"),
            batches -> {
              if (batches == 2 && !killed.getAndSet(true)) {
                spark.sparkContext().killTaskAttempt(lastTask.get(), false, "for a test");
                Background.await(
                    () -> spark.sparkContext().statusTracker().getActiveJobIds().length == 0);
              }
            }));
    long before = IoBytes.ofExecutors().written();
    TrainingSummary summary = classifier.setNumWorkers(4).fit(data).summary();
    long written = IoBytes.ofExecutors().written() - before;
    spark.sparkContext().removeSparkListener(tasks);

    assertThat(summary.notes()).singleElement().asString().startsWith("Restarted from step 2");
    assertThat(summary.gradientExchange()).isEqualTo("peers");
    // Executors write what they fetch to their disks, and read each other's within one host.
    assertThat((double) written / (double) frozen)
        .as("a copy for each executor")
        .isBetween(1.9, 2.5);
  }

  @ParameterizedTest
  @CsvSource({"63, 1, none", "64, 2, driver", "512, 2, driver"})
  void aBaseModelTakesAWorkerForEvery32Rows(
      int batch, int workers, String exchange, @TempDir Path folder) {
    TrainingSummary summary =
        new NeuralNetClassifier()
            .setBaseModel(TinyModels.write(folder, TinyModels.files("bert")))
            .setBatchSize(batch)
            .setEpochs(1)
            .fit(pets())
            .summary();
    assertThat(summary.numWorkers()).isEqualTo(workers);
    assertThat(summary.gradientExchange()).isEqualTo(exchange);
  }

  private static Dataset<Row> pets() {
    return spark
        .range(0, 16, 1, 2)
        .selectExpr("if(id % 2 = 0, 'cat', 'dog') as label")
        .selectExpr("label", "concat('the ', label) as features");
  }
}
