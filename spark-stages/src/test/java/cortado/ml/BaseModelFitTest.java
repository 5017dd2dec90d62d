package cortado.ml;

import static cortado.ml.Reviews.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HeadLabels.Problem;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.math3.stat.correlation.PearsonsCorrelation;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Fine-tuning Hugging Face models on labels and on pairs. */
class BaseModelFitTest {
  private static final String DENSE = "encoder.layer.0.output.dense/0";

  @TempDir static Path models;
  @TempDir Path folder;
  private static String bert;

  @BeforeAll
  static void write() {
    bert = Reviews.steadyBert(models.resolve("bert"));
  }

  @Test
  void withNoSettingsAClassifierLearnsAndIsWrittenBack() throws IOException {
    NeuralNetClassificationModel model =
        classifier()
            .setBaseModel(TinyModels.write(folder.resolve("base"), "bert"))
            .fit(Reviews.frame(240));
    Dataset<Row> test = Reviews.frame(30);
    assertThat(model.evaluate(test).metrics().get("accuracy")).isGreaterThan(0.9);
    assertThat(model.summary().hasValidation()).isTrue();
    assertThat(model.summary().freshLayers()).contains("classifier");
    assertThat(model.getWarmupSteps()).isEqualTo(model.summary().steps() / 10);
    assertThat(model.summary().reportHtml()).contains("What the base model reads");
    double[] scores = values(model.transform(test), "rawPrediction");

    model.saveHuggingFace(folder + "/out");
    Dataset<Row> again = classifier().setBaseModel(folder + "/out").pretrained().transform(test);
    assertThat(values(again, "rawPrediction")).containsExactly(scores, within(1e-6));
    assertThat(again.filter("predictedLabel = animal").count()).isGreaterThan(27);
    assertThatThrownBy(() -> model.saveHuggingFace(folder + "/out"))
        .hasMessageContaining("already has");
    model.saveOnnx(folder + "/model.onnx");
    assertThat(folder.resolve("model.onnx")).isNotEmptyFile();
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  @Tag("slow")
  void aStepOnTwoWorkersIsAStepOnOne(String device) {
    TestDevices.requireUsable(device);
    for (int rank : new int[] {0, 2}) {
      NeuralNetClassifier estimator = fewSteps().setLoraRank(rank).setBatchSize(15).setEpochs(2);
      Map<String, float[]> alone = estimator.fit(Reviews.frame(15)).weights();
      Map<String, float[]> shared =
          estimator.setDevice(device).setNumWorkers(2).fit(Reviews.frame(15)).weights();
      assertThat(alone.get(DENSE)).isNotEqualTo(given().get(DENSE));
      alone.forEach(
          (name, values) ->
              assertThat(shared.get(name)).as(name).containsExactly(values, within(1e-5f)));
    }
  }

  @Test
  @Tag("slow")
  void loraCheckpointsHoldOnlyWhatItTrainsAndResume() throws IOException {
    NeuralNetClassifier estimator = fewSteps().setLoraRank(2).setEpochs(3);
    Map<String, float[]> whole = estimator.fit(Reviews.frame(40)).weights();
    assertThat(whole.keySet()).noneMatch(name -> name.contains("lora"));
    assertThat(whole.get("embeddings/0")).isEqualTo(given().get("embeddings/0")).isNotNull();

    estimator
        .setCheckpointDir(folder.toString())
        .setSnapshotSeconds(0)
        .setProgressListener(progress -> {});
    estimator.fit(Reviews.frame(40));
    try (Stream<Path> files = Files.list(folder);
        var zip = FileSystems.newFileSystem(files.findFirst().orElseThrow())) {
      // Each layer adapts query, key, value and three more; then come the pooler and the head.
      int adapters = 2 * 2 * (4 * (16 + 16) + 2 * (16 + 24));
      int learned = adapters + (256 + 16) + (48 + 16);
      assertThat(zip.getPath("state.f32")).hasSize(2L * Float.BYTES * learned);
    }
    NeuralNetClassificationModel resumed = estimator.fit(Reviews.frame(40));
    assertThat(resumed.summary().notes()).singleElement().asString().startsWith("Took the result");
    whole.forEach((name, values) -> assertThat(resumed.weights().get(name)).isEqualTo(values));
  }

  @Test
  @Tag("slow")
  void aFrozenBaseStaysAsItIs() {
    NeuralNetClassificationModel model = classifier().setFreezeBase(true).fit(Reviews.frame(60));
    assertThat(model.weights().get(DENSE)).isEqualTo(given().get(DENSE));
    double[] losses = model.summary().lossHistory();
    assertThat(losses[losses.length - 1]).isLessThan(losses[0]);
  }

  @Test
  @Tag("slow")
  void aRegressorPredictsInItsTargetsOwnUnitsAndGoesOn() {
    Dataset<Row> rows =
        Reviews.frame(240).selectExpr("*", "array(5e5 + 1e4 * kind, kind / 1000) as label");
    NeuralNetRegressor estimator =
        new NeuralNetRegressor().setBaseModel(bert).setFeaturesCol("text").setDevice("cpu");
    NeuralNetRegressionModel model = estimator.fit(rows);
    double[] bird = model.predictTargets("the red bird").toArray();
    assertThat(bird[0]).isCloseTo(5.2e5, within(3e3));
    assertThat(bird[1]).isCloseTo(2e-3, within(3e-4));
    assertThat(model.summary().validationMetrics().get("rmse"))
        .isCloseTo(model.summary().evaluation().metrics().get("rmse"), within(1.0));
    NeuralNetRegressionModel next =
        estimator
            .setInitialModel(model)
            .setMaxSteps(1)
            .setLearningRate(1e-9)
            .fit(rows.filter("kind > 0"));
    assertThat(next.predictTargets("the red bird").apply(0)).isCloseTo(bird[0], within(1.0));
  }

  @Test
  @Tag("slow")
  void aRowMayHaveSeveralLabels() {
    Dataset<Row> rows =
        new VectorAssembler()
            .setInputCols(new String[] {"cat", "red"})
            .setOutputCol("tags")
            .transform(
                Reviews.frame(240).selectExpr("*", "kind = 0 as cat", "colour = 'red' as red"));
    NeuralNetClassificationModel model = classifier().setLabelCol("tags").fit(rows);
    assertThat(model.predictProbability("the red dog").toArray())
        .containsExactly(new double[] {0, 1}, within(0.3));
    model.saveHuggingFace(folder.toString());
    NeuralNetClassifier written =
        fewSteps().setBaseModel(folder.toString()).setLabelCol("tags").setMaxSteps(1);
    Dataset<Row> scored = written.pretrained().transform(rows);
    assertThat(values(scored, "prediction")).isEqualTo(values(model.transform(rows), "prediction"));
    assertThat(scored.filter("red and not cat").select("predictedLabel").first().<String>getList(0))
        .containsExactly("red");
    assertThat(written.pretrained().evaluate(rows).metrics())
        .isEqualTo(model.evaluate(rows).metrics());
    assertThat(written.fit(rows).summary().freshLayers()).isEmpty();
  }

  @Test
  @Tag("slow")
  void weightsInvalidRowsAndLongTextsCountAsForAnyNet() {
    Dataset<Row> rows = Reviews.frame(12).withColumn("weight", functions.expr("1 + id % 2"));
    NeuralNetClassifier estimator =
        fewSteps().setBatchSize(32).setEpochs(2).setMaxTokens(6).setTextPairCol("colour");
    NeuralNetClassificationModel repeated = estimator.fit(rows.union(rows.filter("weight = 2")));
    Dataset<Row> holes =
        rows.union(rows.limit(2).withColumn("colour", functions.lit(null).cast("string")));
    NeuralNetClassificationModel weighted =
        estimator.setWeightCol("weight").setHandleInvalid("skip").fit(holes);
    assertThat(weighted.weights().get(DENSE))
        .containsExactly(repeated.weights().get(DENSE), within(1e-5f));
    assertThat(weighted.summary().skippedRows()).isEqualTo(2);
    assertThat(weighted.summary().notes())
        .containsExactly("12 rows had more than 6 tokens, and were truncated (maxTokens)");
  }

  @Test
  @Tag("slow")
  void aHeadIsKeptOnlyForItsOwnClasses() {
    String own =
        TinyModels.write(
            folder, "bert", new HeadLabels(List.of("dog", "cat", "bird"), Problem.SINGLE_LABEL));
    NeuralNetClassifier estimator =
        fewSteps().setBaseModel(own).setMaxSteps(1).setLearningRate(1e-9);
    NeuralNetClassificationModel kept = estimator.fit(Reviews.frame(12));
    assertThat(kept.summary().freshLayers()).isEmpty();
    assertThat(kept.predictRaw("cat").toArray())
        .containsExactly(estimator.pretrained().predictRaw("cat").toArray(), within(1e-5));
    assertThat(kept.transform(Reviews.frame(12)).schema().apply("prediction").metadata().json())
        .contains("[\"dog\",\"cat\",\"bird\"]");
    assertThat(estimator.setLabelCol("colour").fit(Reviews.frame(12)).summary().freshLayers())
        .containsExactly("classifier");
  }

  @Test
  @Tag("slow")
  void aRegressorGoesOnFromARerankersHead() {
    NeuralNetRegressor estimator =
        new NeuralNetRegressor()
            .setBaseModel(
                TinyModels.write(folder, "bert", HeadLabels.numbered(1, Problem.REGRESSION)))
            .setFeaturesCol("text")
            .setTextPairCol("colour")
            .setDevice("cpu")
            .setMaxSteps(1)
            .setLearningRate(1e-9);
    Dataset<Row> rows =
        Reviews.frame(12).selectExpr("*", "kind / 2 as label", "5e5 + 1e4 * kind as price");
    double[] own = predictions(estimator.pretrained(), rows);
    NeuralNetRegressionModel kept = estimator.fit(rows);
    assertThat(kept.summary().freshLayers()).isEmpty();
    assertThat(predictions(kept, rows)).containsExactly(own, within(1e-5));
    double[] scaled = predictions(estimator.setLabelCol("price").fit(rows), rows);
    assertThat(new PearsonsCorrelation().correlation(own, scaled)).isGreaterThan(0.999);
    assertThat(scaled[0]).isCloseTo(5.1e5, within(2e4));
  }

  private static double[] predictions(NeuralNetRegressionModel model, Dataset<Row> rows) {
    return model.transform(rows).orderBy("id").select("prediction").collectAsList().stream()
        .mapToDouble(row -> row.getDouble(0))
        .toArray();
  }

  @Test
  @Tag("slow")
  void crossValidatorTunesAndSavesIt() throws IOException {
    NeuralNetClassifier estimator = classifier().setLabelCol("kind").setEpochs(2);
    CrossValidatorModel tuned =
        new CrossValidator()
            .setEstimator(estimator)
            .setEstimatorParamMaps(
                new ParamGridBuilder().addGrid(estimator.loraRank(), new int[] {0, 2}).build())
            .setEvaluator(new MulticlassClassificationEvaluator().setLabelCol("kind"))
            .setNumFolds(2)
            .fit(Reviews.frame(30));
    tuned.save(folder + "/tuned");
    assertThat(
            values(
                CrossValidatorModel.load(folder + "/tuned").transform(Reviews.frame(9)),
                "probability"))
        .isEqualTo(values(tuned.transform(Reviews.frame(9)), "probability"));
  }

  @Test
  void anEmbedderLearnsItsPairs() {
    Dataset<Row> pairs = Reviews.frame(300).selectExpr("*", "concat(colour, ' ', animal) as query");
    NeuralNetEmbedder estimator =
        new NeuralNetEmbedder()
            .setBaseModel(TinyModels.writeSentenceModel(folder.resolve("base"), "mpnet"))
            .setTextPairCol("query")
            .setDevice("cpu")
            .setWeightCol("kind")
            .setValidationFraction(0.2)
            .setLearningRate(3e-3);
    NeuralNetEmbeddingModel model = estimator.fit(pairs);
    double[] losses = model.summary().validationHistory("loss");
    assertThat(losses[losses.length - 1]).isLessThan(losses[0] / 2);
    model.saveHuggingFace(folder + "/out");
    assertThat(
            values(
                estimator.setBaseModel(folder + "/out").pretrained().transform(Reviews.frame(9)),
                "embedding"))
        .isEqualTo(values(model.transform(Reviews.frame(9)), "embedding"));
  }

  @Test
  @Tag("slow")
  void pairsOnTwoWorkersArePairsOnOne() {
    Dataset<Row> pairs = Reviews.frame(15).selectExpr("*", "concat(colour, ' ', animal) as query");
    NeuralNetEmbedder estimator =
        new NeuralNetEmbedder()
            .setBaseModel(bert)
            .setTextPairCol("query")
            .setDevice("cpu")
            .setSolver("sgd")
            .setLearningRate(0.1)
            .setEpochs(2);
    NeuralNetEmbeddingModel alone = estimator.fit(pairs);
    NeuralNetEmbeddingModel shared = estimator.setNumWorkers(2).fit(pairs);
    assertThat(shared.summary().workers()).hasSize(2);
    assertThat(alone.weights().get(DENSE)).isNotEqualTo(given().get(DENSE));
    assertThat(shared.weights().get(DENSE))
        .containsExactly(alone.weights().get(DENSE), within(1e-5f));
    assertThat(shared.summary().lossHistory())
        .containsExactly(alone.summary().lossHistory(), within(1e-4));
  }

  @ParameterizedTest
  @ValueSource(strings = {"vit", "dinov2", "resnet"})
  @Tag("slow")
  void anImageModelLearnsFromFiles(String type) {
    Path images = TestDevices.ROOT.resolve("integration-tests/huggingface/tiny-images");
    Dataset<Row> files =
        Fixtures.SPARK
            .read()
            .format("binaryFile")
            .load(images + "/pictures")
            .selectExpr("int(length) as id", "content", "path rlike '[1-4].png$' as early");
    NeuralNetClassificationModel model =
        classifier()
            .setBaseModel(images + "/" + type)
            .setFeaturesCol("content")
            .setLabelCol("early")
            .setRandomMirror(true)
            .setLearningRate(0.01)
            .setEpochs(60)
            .fit(files);
    Dataset<Row> scored = model.transform(files);
    assertThat(scored.filter("predictedLabel = early").count()).isGreaterThan(6);
    Row first = scored.first();
    assertThat(model.predict(first.<byte[]>getAs("content")))
        .isEqualTo(first.<Double>getAs("prediction"));
    model.saveHuggingFace(folder.toString());
    NeuralNetClassifier written =
        classifier().setBaseModel(folder.toString()).setFeaturesCol("content");
    assertThat(values(written.pretrained().transform(files), "probability"))
        .containsExactly(values(scored, "probability"), within(1e-5));
  }

  private static NeuralNetClassifier classifier() {
    return new NeuralNetClassifier()
        .setBaseModel(bert)
        .setFeaturesCol("text")
        .setLabelCol("animal")
        .setDevice("cpu");
  }

  /** Adam would magnify the rounding of a gradient near 0. */
  private static NeuralNetClassifier fewSteps() {
    return classifier().setSolver("sgd").setLearningRate(0.1);
  }

  private static Map<String, float[]> given() {
    return new NeuralNetEmbedder().setBaseModel(bert).pretrained().weights();
  }
}
