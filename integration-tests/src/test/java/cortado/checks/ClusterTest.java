package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two executors in JVMs of their own, which get Cortado as an application's jars. */
class ClusterTest {
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["x", "label"] input_param { shape { dim: [1, 1, 4, 4] } shape { dim: 1 } } }
      layer { name: "conv" type: "Convolution" bottom: "x" top: "conv"
        convolution_param { num_output: 5 kernel_size: 2 weight_filler { type: "xavier" } } }
      layer { name: "act" type: "TanH" bottom: "conv" top: "conv" }
      layer { name: "scores" type: "InnerProduct" bottom: "conv" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "valid" type: "SoftmaxWithLoss" bottom: ["scores", "label"] loss_param { ignore_label: 2 } }
      layer { name: "rows" type: "HingeLoss" bottom: ["scores", "label"] top: "rows" loss_weight: 0.2 hinge_loss_param { norm: L2 } }
      """;

  private static SparkSession spark;
  private static Dataset<Row> data;

  @BeforeAll
  static void start() throws IOException {
    Path lists = TestDevices.ROOT.resolve("spark-stages/target");
    Path jars = Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    for (String jar :
        Files.readString(lists.resolve("spark.classpath")).split(File.pathSeparator, -1)) {
      Path link = jars.resolve(Path.of(jar).getFileName());
      Files.deleteIfExists(link);
      Files.createSymbolicLink(link, Path.of(jar));
    }
    String ours =
        lists.resolve("cortado-stages.jar")
            + ","
            + Files.readString(lists.resolve("cortado.classpath"))
                .replace(File.pathSeparatorChar, ',');
    spark =
        SparkSession.builder()
            .master("local-cluster[2,1,1024]")
            .config("spark.jars", ours)
            .config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.sql.shuffle.partitions", 2)
            .getOrCreate();
    data =
        spark
            .range(0, 61, 1, 4)
            .selectExpr(
                "id",
                "id % 3 as label",
                "transform(sequence(0, 15), i -> sin(id * 16 + i) + if(i % 3 = id % 3, 1, 0)) as"
                    + " features");
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sgd", "adam"})
  void twoWorkersGiveTheWeightsOfOne(String solver) {
    NeuralNetClassifier classifier = classifier().setSolver(solver);
    NeuralNetClassificationModel two = classifier.setNumWorkers(2).fit(data);
    NeuralNetClassificationModel one = classifier.setNumWorkers(1).fit(data);
    assertThat(two.summary().numWorkers()).isEqualTo(2);
    assertThat(one.summary().lossHistory()[9]).isLessThan(one.summary().lossHistory()[0] / 2);
    assertThat(two.summary().lossHistory())
        .containsExactly(one.summary().lossHistory(), within(1e-5));
    assertThat(two.summary().accuracyHistory()).isEqualTo(one.summary().accuracyHistory());
    assertSameWeights(two, one);
    assertThat(two.transform(data).filter("prediction = label").count())
        .isEqualTo(one.transform(data).filter("prediction = label").count())
        .isGreaterThan(35);
  }

  @Test
  void emptyPartitionsAndAnEmptyShardChangeNothing() {
    Dataset<Row> sparse = data.filter("id >= 50").union(data.filter("id < 0"));
    assertSameWeights(
        classifier().setNumWorkers(2).fit(sparse),
        classifier().setNumWorkers(1).fit(sparse.coalesce(1)));
    Dataset<Row> single = data.filter("id = 1");
    assertSameWeights(
        classifier().setNumWorkers(2).fit(single), classifier().setNumWorkers(1).fit(single));
  }

  @Test
  void mistakesOnExecutorsReachTheDriverPlainly() {
    assertThatThrownBy(
            () -> classifier().setNumWorkers(2).fit(data.selectExpr("features", "id as label")))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("column \"label\" has the label");
    assertThatThrownBy(() -> classifier().setNumWorkers(2).setLearningRate(1e30).fit(data))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("the loss of layer");
    assertThat(classifier().fit(data).summary().numWorkers())
        .as("one worker for each executor")
        .isEqualTo(2);
  }

  private static NeuralNetClassifier classifier() {
    return new NeuralNetClassifier()
        .setNet(NET)
        .setSolver("sgd")
        .setLearningRate(0.05)
        .setBatchSize(1000)
        .setEpochs(10);
  }

  private static void assertSameWeights(
      NeuralNetClassificationModel got, NeuralNetClassificationModel want) {
    assertThat(got.weights()).hasSize(4);
    want.weights()
        .forEach(
            (name, values) ->
                assertThat(got.weights().get(name))
                    .as(name)
                    .containsExactly(values, within(1e-5f)));
  }
}
