package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.cli.FashionMnistFrames;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A cluster with dynamic allocation, which has no executor until there is work. */
@Tag("slow")
class ElasticTest {
  @Test
  void roundsAreChosenAndComeWithinAPointOfSync() throws IOException {
    try (SparkSession spark =
        Fits.cluster(
            2,
            1,
            Map.of(
                "spark.dynamicAllocation.enabled", true,
                "spark.dynamicAllocation.shuffleTracking.enabled", true))) {
      FashionMnistFrames images = FashionMnistFrames.load(spark);
      NetBuilder net = new NetBuilder();
      net.input("image", 784).dense(128).relu().dense(10);
      NeuralNetClassifier classifier =
          new NeuralNetClassifier()
              .setNet(net)
              .setBatchSize(128)
              .setEpochs(3)
              .setLrPolicy("cosine");
      assertThatThrownBy(() -> classifier.setNumWorkers(3).fit(images.train()))
          .hasMessageStartingWith("numWorkers is 3, but Spark has room for 2");
      NeuralNetClassificationModel rounds = classifier.setNumWorkers(2).fit(images.train());
      // A lone worker needs no barrier, and its steps are those that two would take in sync.
      NeuralNetClassificationModel sync = classifier.setNumWorkers(1).fit(images.train());
      assertThat(rounds.summary().aggregation()).isEqualTo("rounds");
      assertThat(rounds.summary().notes())
          .singleElement()
          .asString()
          .contains("dynamic allocation");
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
  }
}
