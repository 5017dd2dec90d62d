package cortado.ml;

import static cortado.ml.Fixtures.*;
import static cortado.ml.Fixtures.sparseRows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.apache.spark.ml.functions;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FitTest {
  @Test
  void learnsAndSummarises() {
    List<TrainingProgress> progress = new ArrayList<>();
    NeuralNetClassifier estimator =
        classifier().setEpochs(4).setProgressListener(progress::add).copy(ParamMap.empty());
    NeuralNetClassificationModel model = estimator.fit(frame(150));
    TrainingSummary summary = model.summary();
    assertThat(summary.rowsSeen()).isEqualTo(600);
    assertThat(summary.steps()).isEqualTo(40);
    assertThat(summary.numWorkers()).isEqualTo(1);
    assertThat(summary.lossHistory()).hasSize(4).isSortedAccordingTo(Comparator.reverseOrder());
    assertThat(summary.accuracyHistory()[3]).isGreaterThan(0.9);
    assertThat(progress)
        .hasSize(40)
        .endsWith(
            new TrainingProgress(
                4, 40, 40, 600, summary.lossHistory()[3], summary.accuracyHistory()[3], Map.of()));
    assertThat(accuracy(model.transform(frame(90)))).isGreaterThan(0.9);
    assertThat(model.parent()).isSameAs(estimator);
    assertThat(List.of(model.numClasses(), model.numFeatures(), model.getEpochs()))
        .containsExactly(3, PIXELS, 4);
  }

  /** Only this session knows the encoding, and another one is the thread's. */
  @Test
  void aFrameIsReadWithTheSettingsOfItsOwnSession(@TempDir Path folder) throws IOException {
    SparkSession.setActiveSession(SPARK);
    SparkSession own = SPARK.newSession();
    own.conf().set("spark.sql.legacy.javaCharsets", true);
    Path file = Files.writeString(folder.resolve("rows.csv"), "1,0\n2,1\n3,1\n");
    Dataset<Row> rows =
        own.read()
            .option("encoding", "windows-1252")
            .schema("x double, label int")
            .csv(file.toString())
            .selectExpr("array(x) as features", "label");
    NeuralNetClassificationModel model = Tables.quickClassifier().fit(rows);
    assertThat(model.summary().rowsSeen()).isEqualTo(9);
    assertThat(model.evaluate(rows).rows()).isEqualTo(3);
  }

  /**
   * With one full batch, the summary measures the first weights, which a vanishing rate leaves as
   * they are.
   */
  @Test
  void theSummarysLossAndAccuracyAreThoseOfThePredictions() {
    NeuralNetClassificationModel model =
        classifier()
            .setLearningRate(1e-30)
            .setEpochs(1)
            .setBatchSize(7)
            .setNumWorkers(2)
            .fit(frame(45));
    List<Row> scored = model.transform(frame(45)).collectAsList();
    double loss =
        scored.stream()
            .mapToDouble(
                row -> -Math.log(row.<Vector>getAs("probability").apply((int) row.getDouble(2))))
            .average()
            .orElseThrow();
    assertThat(model.summary().lossHistory()[0]).isCloseTo(loss, within(1e-6));
    assertThat(model.summary().accuracyHistory()[0])
        .isEqualTo(accuracy(model.transform(frame(45))));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void theWeightsDependOnTheRowsAndTheSeedAlone(int workers) {
    NeuralNetClassifier estimator = classifier().setNumWorkers(workers);
    Dataset<Row> dense = frame(50);
    float[] expected = flat(estimator.fit(dense).weights());
    for (Dataset<Row> same :
        List.of(
            frame(sparseRows(50), SCHEMA).repartition(7),
            dense.filter("id >= 20").union(dense.filter("id < 20")).coalesce(1),
            dense.withColumn(
                "features", functions.vector_to_array(dense.col("features"), "float32")),
            dense
                .withColumn("features", functions.vector_to_array(dense.col("features"), "float64"))
                .withColumn("label", dense.col("label").cast("int")))) {
      assertThat(flat(estimator.fit(same).weights())).isEqualTo(expected);
    }
    assertThat(flat(estimator.setSeed(6).fit(dense).weights())).isNotEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"cuda, sgd, 1", "cuda, adam, 2", "portable, adam, 1"})
  void everyDeviceGivesTheWeightsOfCpu(String device, String solver, int workers) {
    TestDevices.requireUsable(device);
    String net =
        BODY
            + """
            layer { name: "drop" type: "Dropout" bottom: "scores" top: "scores" dropout_param { dropout_ratio: 0.1 } }
            layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "class" }\
            """;
    NeuralNetClassifier estimator =
        classifier().setNet(net).setSolver(solver).setWeightDecay(0.01).setNumWorkers(workers);
    NeuralNetClassificationModel onCpu = estimator.fit(frame(70));
    NeuralNetClassificationModel there = estimator.setDevice(device).fit(frame(70));
    assertThat(flat(there.weights())).containsExactly(flat(onCpu.weights()), within(2e-5f));
    assertThat(column(there.transform(frame(70)), "prediction"))
        .isEqualTo(column(onCpu.transform(frame(70)), "prediction"));
  }

  @Test
  void aNetWithoutALossGetsOneOnTheInputOfItsSoftmax() {
    String deploy =
        BODY.replace("top: \"class\"", "").replace("shape { dim: 1 }", "")
            + "layer { name: 'p' type: 'Softmax' bottom: 'scores' top: 'scores' }";
    NeuralNetClassificationModel model = classifier().setNet(deploy).fit(frame(40));
    assertThat(column(model.transform(frame(40)), "rawPrediction"))
        .isEqualTo(column(classifier().fit(frame(40)).transform(frame(40)), "rawPrediction"));
  }

  @Test
  void oneLogitMakesABinaryClassifier() {
    Dataset<Row> data = frame(90).filter("label < 2");
    NeuralNetClassificationModel model =
        classifier().setNet(BODY.replace("num_output: 3", "num_output: 1")).setEpochs(6).fit(data);
    assertThat(model.summary().accuracyHistory()[5]).isGreaterThan(0.9);
    Row row = model.transform(data).first();
    double z = row.<Vector>getAs("rawPrediction").apply(1);
    assertThat(row.<Vector>getAs("rawPrediction").toArray()).containsExactly(-z, z);
    assertThat(row.<Vector>getAs("probability").apply(1))
        .isCloseTo(1 / (1 + Math.exp(-z)), within(1e-12));
    assertThat(model.predictProbability(row.<Vector>getAs("features")).toArray())
        .containsExactly(row.<Vector>getAs("probability").toArray(), within(1e-6));
  }

  @ParameterizedTest
  @CsvSource({
    "1, Sigmoid, ''",
    "1, Sigmoid, EuclideanLoss",
    "2, Softmax, MultinomialLogisticLoss",
    "2, ArgMax, ''"
  })
  void probabilitiesAndDecisionsAreTracedBackToTheirLogits(int outputs, String last, String loss) {
    String net =
        BODY.replace("num_output: 3", "num_output: " + outputs)
            + "layer { name: 'p' type: '"
            + last
            + "' bottom: 'scores' top: 'p' }"
            + (loss.isEmpty()
                ? ""
                : "layer { name: 'loss' type: '" + loss + "' bottom: ['p', 'class'] }");
    Dataset<Row> data = frame(90).filter("label < 2");
    NeuralNetClassificationModel model = classifier().setNet(net).setEpochs(8).fit(data);
    assertThat(accuracy(model.transform(data))).isGreaterThan(0.9);
    assertThat(column(model.transform(data), "probability"))
        .isEqualTo(column(model.setOutputBlob("scores").transform(data), "probability"));
  }

  @Test
  void anIgnoredLabelMayLieOutsideTheClasses() {
    Dataset<Row> data = frame(30).selectExpr("features", "if(id % 3 = 0, -1, label) as label");
    String net = NET.replace("bottom: 'class'", "bottom: 'class' loss_param { ignore_label: -1 }");
    NeuralNetClassifier estimator = classifier().setNet(net).setBatchSize(30);
    assertThat(flat(estimator.fit(data).weights()))
        .containsExactly(flat(estimator.fit(data.filter("label >= 0")).weights()), within(1e-5f));
  }

  @Test
  void fewerRowsThanWorkersOrPartitionsAreAllUsed() {
    assertThat(
            classifier()
                .setNumWorkers(2)
                .fit(frame(3).limit(1).repartition(8))
                .summary()
                .rowsSeen())
        .isEqualTo(3);
  }

  @Test
  void anyColumnNameWorks() {
    Dataset<Row> data = frame(20).toDF("id", "a.b `c`", "the.label");
    NeuralNetClassificationModel model =
        classifier()
            .setFeaturesCol("a.b `c`")
            .setLabelCol("THE.label")
            .setPredictionCol("p.q")
            .setProbabilityCol("")
            .fit(data);
    assertThat(model.transform(data).columns())
        .containsExactly("id", "a.b `c`", "the.label", "rawPrediction", "p.q");
    assertThat(model.transform(data).collectAsList()).hasSize(20);
  }

  /** PySpark's tuners hand all their threads the same properties. */
  @Test
  void aFitPutsNoTagInItsCallersProperties() {
    Properties shared = Fixtures.SPARK.sparkContext().getLocalProperties();
    Set<String> tags = new HashSet<>();
    Tables.quickClassifier()
        .setProgressListener(step -> tags.add(shared.getProperty("spark.job.tags", "")))
        .fit(Tables.table(0, 20));
    assertThat(tags).singleElement().asString().doesNotContain("cortado");
    assertThat(Fixtures.SPARK.sparkContext().getLocalProperties()).isSameAs(shared);
  }
}
