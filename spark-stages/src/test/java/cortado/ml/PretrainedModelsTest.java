package cortado.ml;

import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Reviews.doubles;
import static cortado.ml.Reviews.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.runtime.Storage;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HeadLabels.Problem;
import cortado.runtime.format.huggingface.TextRig;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Hugging Face models as they were published: embeddings, and their own heads. */
@ExtendWith(Fixtures.Session.class)
class PretrainedModelsTest {
  private static final List<String> TEXTS =
      Reviews.rows(9).stream().map(row -> row.getString(1)).toList();

  @TempDir static Path folder;
  private static String sentences;
  private static double[] expected;

  @BeforeAll
  static void write() {
    sentences = TinyModels.writeSentenceModel(folder.resolve("sentences"), "bert");
    expected = doubles(TextRig.score("portable", open(sentences).embedder(), TEXTS));
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void textsAreEmbeddedInBatches(String device) {
    TestDevices.requireUsable(device);
    NeuralNetEmbeddingModel model = embedder().setDevice(device).pretrained();
    Dataset<Row> embedded = model.transform(Reviews.frame(9));
    assertThat(embedded.queryExecution().executedPlan().toString()).contains("Score cortado_score");
    assertThat(values(embedded, "embedding")).containsExactly(expected, within(1e-5));
    assertThat(embedded.schema()).isEqualTo(model.transformSchema(Reviews.SCHEMA));
    assertThat(AttributeGroup.fromStructField(embedded.schema().apply("embedding")).size())
        .isEqualTo(model.embeddingSize())
        .isEqualTo(TinyModels.WIDTH);
  }

  @Test
  void nullsFollowHandleInvalidAndTruncatedTextsAreCounted() {
    Dataset<Row> rows =
        SPARK
            .range(0, 4, 1, 1)
            .selectExpr(
                "int(id)",
                "elt(int(id) + 1, '', null, repeat('cat ', 99), repeat('cat ', 22)) as text");
    NeuralNetEmbeddingModel model = embedder().pretrained();
    assertThatThrownBy(() -> model.transform(rows).collectAsList())
        .hasMessageContaining("column \"text\" has a null");
    List<Row> kept = model.setHandleInvalid("keep").transform(rows).collectAsList();
    assertThat(kept).extracting(row -> row.isNullAt(2)).containsExactly(false, true, false, false);
    assertThat(kept.get(2).<Vector>getAs(2).toArray())
        .containsExactly(kept.get(3).<Vector>getAs(2).toArray(), within(1e-6));
    assertThat(List.of(model.invalidRows(), model.truncatedTexts())).containsExactly(1L, 1L);
    assertThat(model.setHandleInvalid("skip").setMaxTokens(8).transform(rows).collectAsList())
        .hasSize(3);
    assertThat(model.truncatedTexts()).isEqualTo(1 + 2);
  }

  @Test
  void aSavedPipelineNeedsNoneOfTheModelsFiles(@TempDir Path own) throws IOException {
    String source = TinyModels.writeSentenceModel(own.resolve("source"), "bert");
    NeuralNetEmbeddingModel model = embedder().setBaseModel(source).pretrained();
    FileUtils.deleteDirectory(own.resolve("source").toFile());
    new Pipeline()
        .setStages(new PipelineStage[] {model})
        .fit(Reviews.frame(9))
        .save(own + "/saved");
    PipelineModel loaded = PipelineModel.load(own + "/saved");
    assertThat(values(loaded.transform(Reviews.frame(9)), "embedding"))
        .containsExactly(expected, within(1e-5));
    assertThat(((NeuralNetEmbeddingModel) loaded.stages()[0]).baseModelOrigin()).isEqualTo(source);
  }

  @Test
  @Tag("slow")
  void aStreamAndRowsOnTheDriverAreEmbeddedAlike(@TempDir Path own) throws Exception {
    NeuralNetEmbeddingModel model = embedder().pretrained();
    assertThat(
            values(
                model.transform(SPARK.createDataFrame(Reviews.rows(9), Reviews.SCHEMA)),
                "embedding"))
        .containsExactly(expected, within(1e-5));
    Reviews.frame(9).write().parquet(own + "/in");
    model
        .transform(SPARK.readStream().schema(Reviews.SCHEMA).parquet(own + "/in"))
        .writeStream()
        .option("checkpointLocation", own + "/state")
        .trigger(Trigger.AvailableNow())
        .start(own + "/out")
        .awaitTermination();
    assertThat(values(SPARK.read().parquet(own + "/out"), "embedding"))
        .containsExactly(expected, within(1e-5));
  }

  @Test
  @Tag("slow")
  void memoryStaysFlatOverManyTexts() {
    UDF1<Vector, Long> used = embedding -> ExecutorRuntime.shared().bytesInUse();
    Dataset<Row> texts =
        SPARK
            .range(0, 100_000, 1, 1)
            .selectExpr("id", "repeat('red cat ', int(pmod(hash(id), 13))) as text");
    UDF2<Long, Vector, Long> heap =
        (id, embedding) -> {
          if (id != 20_000 && id != 95_000) {
            return 0L;
          }
          System.gc();
          return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        };
    ExecutorRuntime.shared().freeModelsIdleFor(Duration.ZERO);
    Row most =
        embedder()
            .pretrained()
            .transform(texts)
            .withColumn(
                "bytes", functions.udf(used, DataTypes.LongType).apply(functions.col("embedding")))
            .withColumn(
                "heap",
                functions
                    .udf(heap, DataTypes.LongType)
                    .apply(functions.col("id"), functions.col("embedding")))
            .selectExpr(
                "max(if(id < 20000, bytes, 0))", "max(bytes)", "sum(if(id = 20000, -heap, heap))")
            .first();
    assertThat(most.getLong(1)).isBetween(1L, most.getLong(0) * 5 / 4);
    // The embeddings between the two readings would take 10 MiB.
    assertThat(most.getLong(2)).isLessThan(8L << 20);
  }

  @Test
  void rowsKeepTheirOrderWhileTheNextAreTokenized() {
    NeuralNetEmbeddingModel model = embedder().setHandleInvalid("keep").pretrained();
    String text = "if(id % 13 = 12, null, repeat('red cat ', int(id % 13))) as text";
    List<Row> expected = model.transform(SPARK.range(13).selectExpr(text)).collectAsList();
    Dataset<Row> scored = model.transform(SPARK.range(0, 3000, 1, 1).selectExpr(text));
    List<Row> rows = scored.collectAsList();
    assertThat(rows).hasSize(3000);
    for (int id = 0; id < rows.size(); id++) {
      Vector own = expected.get(id % 13).getAs(1);
      Vector got = rows.get(id).getAs(1);
      assertThat(own == null ? got == null : Vectors.sqdist(own, got) < 1e-10)
          .as("%d", id)
          .isTrue();
    }
    // A limit ends the task while a batch is being computed.
    ExecutorRuntime.shared().freeModelsIdleFor(Duration.ZERO);
    long before = ExecutorRuntime.shared().bytesInUse();
    assertThat(scored.takeAsList(400)).hasSize(400);
    ExecutorRuntime.shared().freeModelsIdleFor(Duration.ZERO);
    assertThat(ExecutorRuntime.shared().bytesInUse()).isEqualTo(before);
  }

  @Test
  void aTaskFreesEachOfItsPartitionsAsItGoes() {
    UDF1<Vector, Long> bytes = embedding -> ExecutorRuntime.shared().bytesInUse();
    UDF1<Vector, Long> threads =
        embedding ->
            Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("cortado-score"))
                .count();
    List<Row> used =
        embedder()
            .pretrained()
            .transform(
                SPARK.range(0, 20, 1, 20).selectExpr("repeat('cat ', int(id % 1) + 1) as text"))
            .coalesce(1)
            .select(
                functions.udf(bytes, DataTypes.LongType).apply(functions.col("embedding")),
                functions.udf(threads, DataTypes.LongType).apply(functions.col("embedding")))
            .collectAsList();
    assertThat(used.get(19).getLong(0)).isLessThanOrEqualTo(used.get(0).getLong(0));
    // A thread takes a moment to end.
    assertThat(used.get(19).getLong(1)).isBetween(1L, 10L);
  }

  @Test
  void aModelsOwnHeadGivesItsOwnLabels(@TempDir Path own) {
    List<String> names = List.of("neutral", "bad", "good");
    String path = TinyModels.write(own, "distilbert", new HeadLabels(names, Problem.SINGLE_LABEL));
    NeuralNetClassificationModel model = classifier(path).pretrained();
    Dataset<Row> scored = model.transform(Reviews.frame(9));
    assertThat(values(scored, "rawPrediction"))
        .containsExactly(
            doubles(TextRig.score("portable", open(path).withOwnHead(), TEXTS)), within(1e-5));
    for (Row row : scored.collectAsList()) {
      double index = model.predict(row.getString(1));
      assertThat(row.<String>getAs("predictedLabel")).isEqualTo(names.get((int) index));
    }
    assertThatThrownBy(() -> new NeuralNetRegressor().setBaseModel(path).pretrained())
        .hasMessageContaining("predicts classes; expected it in a NeuralNetClassifier");
  }

  @Test
  void aHeadForSeveralLabelsNamesThem(@TempDir Path own) {
    List<String> names = List.of("joy", "anger", "fear");
    Dataset<Row> scored =
        classifier(TinyModels.write(own, "bert", new HeadLabels(names, Problem.MULTI_LABEL)))
            .setThresholds(new double[] {1e-9, 1, 1e-9})
            .pretrained()
            .transform(Reviews.frame(2));
    assertThat(scored.select("predictedLabel").first().<String>getList(0))
        .containsExactly("joy", "fear");
    assertThat(AttributeGroup.fromStructField(scored.schema().apply("probability")).indexOf("fear"))
        .isEqualTo(2);
  }

  @Test
  void anotherBlobsScoresHaveNoLabelNames(@TempDir Path own) {
    String path = TinyModels.write(own, "distilbert", HeadLabels.numbered(2, Problem.SINGLE_LABEL));
    Row row =
        classifier(path)
            .pretrained()
            .setOutputBlob("pre_classifier")
            .transform(Reviews.frame(2))
            .first();
    assertThat(row.<Vector>getAs("rawPrediction").size()).isEqualTo(TinyModels.WIDTH);
    assertThat(row.schema().fieldNames()).doesNotContain("predictedLabel");
  }

  @Test
  void aRerankerScoresPairs(@TempDir Path own) {
    String path = TinyModels.write(own, "bert", HeadLabels.numbered(1, Problem.REGRESSION));
    List<String> pairs =
        Reviews.rows(9).stream().map(row -> row.get(2) + " | " + row.get(1)).toList();
    Dataset<Row> scored =
        new NeuralNetRegressor()
            .setBaseModel(path)
            .setFeaturesCol("animal")
            .setTextPairCol("text")
            .setDevice("cpu")
            .pretrained()
            .transform(Reviews.frame(9));
    assertThat(
            scored.collectAsList().stream().mapToDouble(row -> row.getAs("prediction")).toArray())
        .containsExactly(
            doubles(TextRig.score("portable", open(path).withOwnHead(), pairs)), within(1e-5));
  }

  @Test
  void mistakesAreNamedBeforeAnyRowIsRead() {
    Dataset<Row> rows = Reviews.frame(9);
    assertThatThrownBy(() -> new NeuralNetEmbedder().pretrained())
        .hasMessageStartingWith("baseModel is not set");
    assertThatThrownBy(() -> embedder().fit(rows))
        .hasMessageContainingAll("textPairCol", "pretrained()");
    assertThatThrownBy(() -> embedder().setMaxTokens(999).pretrained())
        .hasMessageStartingWith("maxTokens is 999");
    assertThatThrownBy(() -> embedder().setInputCol("kind").pretrained().transform(rows))
        .hasMessageStartingWith("column \"kind\" has type int; expected text");
    assertThatThrownBy(() -> embedder().setNetFile("x.onnx").pretrained())
        .hasMessageStartingWith("netFile is set beside a baseModel");
    assertThatThrownBy(() -> new NeuralNetClassifier().setLoraRank(4).fit(Fixtures.frame(3)))
        .hasMessageStartingWith("loraRank is set without a baseModel");
    assertThatThrownBy(() -> new NeuralNetClassifier().setBaseModel(sentences).pretrained())
        .hasMessageContaining("has no head");
  }

  @Test
  void aMissingSessionIsNamed() {
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
    try {
      assertThatThrownBy(() -> embedder().pretrained())
          .hasMessageStartingWith("there is no SparkSession");
    } finally {
      SparkSession.setDefaultSession(SPARK);
      SparkSession.setActiveSession(SPARK);
    }
  }

  private static NeuralNetEmbedder embedder() {
    return new NeuralNetEmbedder().setBaseModel(sentences).setDevice("cpu");
  }

  private static NeuralNetClassifier classifier(String path) {
    return new NeuralNetClassifier().setBaseModel(path).setFeaturesCol("text").setDevice("cpu");
  }

  private static BaseModel open(String path) {
    return BaseModel.open(Storage.LOCAL, path, path);
  }
}
