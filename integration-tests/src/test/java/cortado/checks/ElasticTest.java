package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.checks.support.LocalSpark;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.cli.demo.FashionMnistFrames;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** A cluster with dynamic allocation, which has no executor until there is work. */
@Tag("cluster")
@Tag("slow")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ElasticTest {
  @TempDir static Path checkpoints;
  private static SparkSession spark;

  /** A fit is first begun where sync is possible. */
  @BeforeAll
  static void start() throws IOException {
    try (SparkSession local = LocalSpark.start()) {
      assertThatThrownBy(() -> endless().fit(Clusters.images(local, 30))).hasMessage("enough");
    }
    spark =
        Clusters.start(
            2,
            1,
            Map.of(
                "spark.dynamicAllocation.enabled",
                true,
                "spark.dynamicAllocation.shuffleTracking.enabled",
                true));
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  @Order(1)
  void roundsAreChosenAndComeWithinAPointOfSync() throws IOException {
    FashionMnistFrames images = FashionMnistFrames.load(spark);
    NetBuilder net = new NetBuilder();
    net.input("image", 784).dense(128).relu().dense(10);
    NeuralNetClassifier classifier =
        new NeuralNetClassifier().setNet(net).setBatchSize(128).setEpochs(3).setLrPolicy("cosine");
    assertThatThrownBy(() -> classifier.setNumWorkers(3).fit(images.train()))
        .hasMessageStartingWith("numWorkers is 3, but Spark has room for 2");
    NeuralNetClassificationModel rounds = classifier.setNumWorkers(2).fit(images.train());
    // A lone worker needs no barrier, and its steps are those that two would take in sync.
    NeuralNetClassificationModel sync = classifier.setNumWorkers(1).fit(images.train());
    assertThat(rounds.summary().aggregation()).isEqualTo("rounds");
    assertThat(rounds.summary().notes()).singleElement().asString().contains("dynamic allocation");
    assertThat(rounds.summary().rowsSeen()).isEqualTo(180_000);
    assertThat(sync.summary().aggregation()).isEqualTo("sync");
    double[] accuracies =
        Stream.of(sync, rounds)
            .mapToDouble(
                model -> model.transform(images.test()).where("prediction = label").count() / 1e4)
            .toArray();
    System.out.println(
        "Sync and rounds: " + Arrays.toString(accuracies) + rounds.summary().workers());
    assertThat(accuracies[0]).isGreaterThan(0.84);
    assertThat(accuracies[1]).isCloseTo(accuracies[0], within(0.01));
  }

  @Test
  @Order(2)
  void aFitBegunInSyncDoesNotResumeInRounds() {
    assertThatThrownBy(() -> endless().fit(Clusters.images(spark, 30)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("unfinished fit: aggregation is sync there and rounds here.");
  }

  /** Its listener ends it, once an earlier step has left a checkpoint. */
  private static NeuralNetClassifier endless() {
    NetBuilder net = new NetBuilder();
    net.input("x", 16).dense(3);
    return new NeuralNetClassifier()
        .setNet(net)
        .setNumWorkers(2)
        .setEpochs(100_000_000)
        .setSnapshotSeconds(0)
        .setCheckpointDir(checkpoints.toString())
        .setProgressListener(
            progress -> {
              if (progress.step() > 1) {
                throw new ArithmeticException("enough");
              }
            });
  }
}
