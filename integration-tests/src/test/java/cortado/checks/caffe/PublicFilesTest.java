package cortado.checks.caffe;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Commands;
import cortado.checks.support.Fixtures;
import cortado.checks.support.LocalSpark;
import cortado.kernels.TestDevices;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetModel;
import cortado.runtime.format.schema.Caffe.BlobProto;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Nets and models as their authors published them. They are not part of this project; see the
 * README.
 */
class PublicFilesTest {
  private static final Path NETS = Fixtures.PUBLIC.resolve("prototxt");

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    Assumptions.assumeTrue(Files.isDirectory(Fixtures.PUBLIC), Fixtures.PUBLIC + " is absent");
    spark = LocalSpark.start();
  }

  @AfterAll
  static void stop() {
    if (spark != null) {
      spark.stop();
    }
  }

  static Stream<Arguments> models() {
    return TestDevices.names().stream()
        .flatMap(
            device ->
                Stream.of(Fixtures.PUBLIC.resolve("models").toFile().list())
                    .sorted()
                    .map(name -> Arguments.of(device, name)));
  }

  @ParameterizedTest(name = "{1} on {0}")
  @MethodSource("models")
  void aTrainedModelGivesCaffesNumbers(String device, String name) throws IOException {
    ConformanceTest.check(device, Fixtures.PUBLIC.resolve("models").resolve(name));
  }

  static Stream<Arguments> deployNets() throws IOException {
    return new ObjectMapper()
        .readTree(NETS.resolve("shapes.json").toFile()).properties().stream()
            .map(entry -> Arguments.of(entry.getKey(), entry.getValue()));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("deployNets")
  void aDeployNetHasCaffesShapesAndRunsForward(String name, JsonNode expected) throws IOException {
    JsonNode described = Commands.describe(NETS.resolve(name).toString());
    assertThat(described.get("blobs")).isEqualTo(expected.get("blobs"));
    assertThat(described.get("parameters")).isEqualTo(expected.get("parameters"));
    JsonNode timed = Commands.timeInference(NETS.resolve(name).toString(), 1);
    assertThat(timed.get("layers").size()).isGreaterThan(5);
  }

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          lenet_train_test         | lenet_solver              | data      | 1 | 28  | ip2        | 10
          lenet_train_test         | lenet_adam_solver         | data      | 1 | 28  | ip2        | 10
                                   | lenet_consolidated_solver | data      | 1 | 28  | ip2        | 10
          cifar10_quick_train_test | cifar10_quick_solver      | data      | 3 | 32  | ip2        | 10
          cifar10_full_train_test  |                           | data      | 3 | 32  | ip1        | 10
          siamese_train_test       |                           | pair_data | 2 | 28  | feat       | 2
          autoencoder_train_test   | autoencoder_solver        | data      | 1 | 28  | encode4    | 30
          googlenet_train_test     | googlenet_quick_solver    | data      | 3 | 230 | loss3/classifier | 1000
          """)
  void aTrainingNetTakesStepsAndThenScores(
      String net,
      String solver,
      String input,
      int channels,
      int side,
      String output,
      int width,
      @TempDir Path folder)
      throws IOException {
    NeuralNet estimator =
        new NeuralNet()
            .setDevice("cpu")
            .setInputShapes(input + "=" + channels + "," + side + "," + side)
            .setInput(input, "pixels")
            .setOutput(output, "out")
            .setMaxSteps(2);
    if (net != null) {
      estimator.setNetFile(NETS.resolve(net + ".prototxt").toString());
    }
    if (solver != null) {
      estimator.setSolverFile(NETS.resolve(solver + ".prototxt").toString());
    }
    if (side == 32) {
      BlobProto mean =
          BlobProto.newBuilder()
              .setNum(1)
              .setChannels(3)
              .setHeight(32)
              .setWidth(32)
              .addAllData(Collections.nCopies(3 * 32 * 32, 120f))
              .build();
      estimator.setMeanFile(
          Files.write(folder.resolve("mean.binaryproto"), mean.toByteArray()).toString());
    }
    Dataset<Row> data =
        spark
            .range(4)
            .selectExpr(
                "id % 2 as label",
                "id % 2 as sim",
                "transform(sequence(1, "
                    + channels * side * side
                    + "), i -> i * (id + 7) % 256) as pixels");
    NeuralNetModel model = estimator.fit(data);
    assertThat(model.summary().steps()).isEqualTo(2);
    assertThat(model.summary().lossHistory()[1])
        .isFinite()
        .isNotEqualTo(model.summary().lossHistory()[0]);
    List<Row> scored = model.transform(data.select("pixels")).select("out").collectAsList();
    assertThat(scored)
        .hasSize(4)
        .doesNotHaveDuplicates()
        .allSatisfy(
            row ->
                assertThat(row.<Vector>getAs(0).toArray())
                    .hasSize(width)
                    .doesNotContain(Double.NaN));
    assertThat(
            model.setOutputBlobs().setOutputCols().transform(data.select("pixels")).collectAsList())
        .as("the default outputs")
        .hasSize(4);
  }
}
