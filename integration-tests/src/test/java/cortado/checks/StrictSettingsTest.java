package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Fixtures;
import cortado.checks.support.Graphs;
import cortado.ml.AccuracyEvaluator;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetRegressionModel;
import cortado.ml.NeuralNetRegressor;
import cortado.ml.cli.Main;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cluster that encrypts its disks, limits results, and has Kryo refuse unregistered classes. */
@Tag("cluster")
@Tag("slow")
class StrictSettingsTest {
  private static final int ROWS = 90;

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        Clusters.start(
            2,
            1,
            Map.of(
                "spark.serializer",
                "org.apache.spark.serializer.KryoSerializer",
                "spark.kryo.registrationRequired",
                true,
                "spark.io.encryption.enabled",
                true,
                "spark.driver.maxResultSize",
                "2m"));
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sync", "rounds"})
  void aClassifierFitsScoresEvaluatesAndLoads(String aggregation, @TempDir Path folder)
      throws IOException {
    Dataset<Row> data = Clusters.images(spark, ROWS);
    Dataset<Row> withInvalid = data.union(data.limit(1).withColumn("label", functions.lit(-1)));
    NeuralNetClassificationModel model =
        classifier(8)
            .setAggregation(aggregation)
            .setValidationFraction(0.2)
            .setHandleInvalid("skip")
            .fit(withInvalid);
    assertThat(model.summary().notes()).isEmpty();
    model.save(folder + "/model");
    Dataset<Row> scored = NeuralNetClassificationModel.load(folder + "/model").transform(data);
    double accuracy = scored.where("prediction = label").count() / (double) ROWS;
    assertThat(accuracy).isGreaterThan(0.9);
    assertThat(new AccuracyEvaluator().evaluate(scored)).isEqualTo(accuracy);
    assertThat(model.evaluate(data).metrics()).containsEntry("accuracy", accuracy);
  }

  /** Its frozen weights take several blocks, which reach the executors through their disks. */
  @Test
  void aBaseModelIsTunedAndScoresAsOnTheDriver(@TempDir Path folder) {
    String model =
        TinyModels.write(
            folder,
            TinyModels.files("bert")
                .edited("config.json", config -> config.put("vocab_size", 100_000)));
    Dataset<Row> data =
        spark
            .range(0, 40, 1, 4)
            .selectExpr("if(id % 2 = 0, 'cat', 'dog') as label")
            .selectExpr("label", "concat('the ', label) as features");
    NeuralNetClassificationModel tuned =
        new NeuralNetClassifier()
            .setBaseModel(model)
            .setLoraRank(2)
            .setNumWorkers(2)
            .setLearningRate(0.02)
            .setEpochs(8)
            .fit(data);
    Row scored = tuned.transform(data).where("label = 'dog'").first();
    assertThat(scored.<String>getAs("predictedLabel")).isEqualTo("dog");
    assertThat(scored.<Vector>getAs("rawPrediction").toArray())
        .containsExactly(tuned.predictRaw("the dog").toArray(), within(1e-5));
  }

  /** It is BERT-base with a larger vocabulary, and takes 475 MiB. */
  @Test
  void robertaBaseScoresOnExecutorsWithOneGibOfHeap() throws IOException {
    Path published = Fixtures.huggingFace("published_text").resolve("roberta-base");
    JsonNode python = new ObjectMapper().readTree(published.resolve("case.json").toFile());
    Dataset<Row> data =
        spark
            .range(0, 2, 1, 2)
            .withColumn("text", functions.lit(python.path("texts").get(0).asText()));
    double[] expected =
        new ObjectMapper().convertValue(python.path("outputs").get(0), double[].class);
    List<Row> rows =
        new NeuralNetEmbedder()
            .setBaseModel(published.resolve("model").toString())
            .setDevice("cpu")
            .pretrained()
            .transform(data.repartition(2))
            .collectAsList();
    assertThat(rows)
        .hasSize(2)
        .allSatisfy(
            row ->
                assertThat(row.<Vector>getAs("embedding").toArray())
                    .containsExactly(expected, within(1e-4)));
  }

  @Test
  void anImportedGraphFitsAndScoresRowsOfAnyLength(@TempDir Path folder) {
    String graph =
        "x: input 0 0; one: ints 1; i: Cast x to=7; table: random 9 4; e: Gather table i; m:"
            + " ReduceMean e one keepdims=0; fc.weight: random 4 3; y: MatMul m fc.weight";
    Dataset<Row> data =
        spark
            .range(0, ROWS, 1, 4)
            .selectExpr(
                "id % 3 as label",
                "transform(sequence(0, int(id % 4)), i -> id % 3 * 3 + (id + i) % 3) as features");
    NeuralNetClassificationModel model =
        new NeuralNetClassifier()
            .setNetFile(
                Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, graph)).toString())
            .setNumWorkers(2)
            .setSolver("adam")
            .setLearningRate(0.1)
            .setBatchSize(16)
            .setEpochs(6)
            .fit(data);
    assertThat(model.summary().workers()).hasSize(2);
    assertThat(model.transform(data).where("prediction = label").count()).isEqualTo(ROWS);
  }

  @Test
  void theDefaultNetFitsOnCategories(@TempDir Path folder) throws IOException {
    Dataset<Row> data = Clusters.images(spark, ROWS).selectExpr("*", "string(label) as kind");
    new NeuralNetRegressor()
        .setCategoricalCols("kind")
        .setHiddenLayers(8)
        .setEpochs(20)
        .setBatchSize(16)
        .setLearningRate(0.02)
        .fit(data)
        .save(folder + "/model");
    assertThat(NeuralNetRegressionModel.load(folder + "/model").evaluate(data).metrics().get("r2"))
        .isGreaterThan(0.8);
  }

  /** The rows come through a shuffle, which the fit's cache has to stand behind. */
  @Test
  void rawColumnsAreFittedAndExplained(@TempDir Path folder) throws IOException {
    Dataset<Row> data =
        spark
            .range(0, 300, 1, 3)
            .selectExpr(
                "if(id % 7 = 0, null, sin(id)) as x",
                "array('a', 'b', 'c')[id % 3] as kind",
                "timestamp_seconds(id * 9000) as time",
                "sequence(0, id % 4) as basket",
                "if(id % 3 = 0, 'yes', 'no') as label")
            .repartition(2);
    new NeuralNetClassifier()
        .setFeaturesCols("x", "kind", "time", "basket")
        .setNumWorkers(2)
        .setBatchSize(16)
        .setLearningRate(0.02)
        .setEpochs(10)
        .fit(data)
        .save(folder + "/model");
    var model = NeuralNetClassificationModel.load(folder + "/model");
    List<Row> scored =
        model.setContribPredictionCol("shares").transform(data.limit(9)).collectAsList();
    assertThat(scored)
        .hasSize(9)
        .allMatch(row -> row.getAs("label").equals(row.getAs("predictedLabel")));
    assertThat(model.featureImportances(data).keySet()).first().isEqualTo("kind");

    data.drop("basket").write().option("header", true).csv(folder + "/table");
    SparkSession.setActiveSession(spark);
    assertThat(
            Main.commandLine()
                .execute(
                    "train",
                    "--data=" + folder + "/table",
                    "--out=" + folder + "/trained",
                    "--epochs=10",
                    "--set=batchSize=16",
                    "--set=learningRate=0.02"))
        .isZero();
    assertThat(
            PipelineModel.load(folder + "/trained")
                .transform(data)
                .where("prediction = label")
                .count())
        .isEqualTo(300);
  }

  @Test
  void theSpoolHoldsNoRowInTheClear(@TempDir Path folder) {
    float value = 0.123f;
    List<byte[]> spools = new ArrayList<>();
    classifier(8)
        .setSnapshotSeconds(0)
        .setCheckpointDir(
            HeldCheckpoints.in(
                spark,
                folder,
                batches -> {
                  if (batches == 1) {
                    LocalCluster.executors().forEach(one -> spools.addAll(spoolsOf(one)));
                  }
                }))
        .fit(
            Clusters.images(spark, ROWS)
                .withColumn("features", functions.expr("array_repeat(" + value + "f, 16)")));
    ByteBuffer pair = ByteBuffer.allocate(2 * Float.BYTES).order(ByteOrder.nativeOrder());
    String clear = latin1(pair.putFloat(value).putFloat(value).array());
    assertThat(spools)
        .hasSize(2)
        .allMatch(file -> file.length > 0 && !latin1(file).contains(clear));
  }

  /** Adam's state takes 12 bytes for each of a hidden unit's 20 weights. */
  @Test
  void aStateOverTheResultLimitIsRefusedInRoundsBeforeTraining() {
    Dataset<Row> data = Clusters.images(spark, ROWS);
    assertThatThrownBy(() -> classifier(10_000).setAggregation("rounds").fit(data))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageMatching(
            ".* take 2400\\d{3} bytes, .*maxResultSize is 2097152; raise that to 4m");
    assertThat(classifier(10_000).setEpochs(1).fit(data).summary().notes()).isEmpty();
  }

  @Test
  void statesThatPassTheResultLimitOnlyTogetherAreAveragedOnTheExecutors() {
    NeuralNetClassifier classifier = classifier(6000).setAggregation("rounds").setEpochs(1);
    assertThat(classifier.fit(Clusters.images(spark, ROWS)).summary().workers()).hasSize(2);
  }

  /** The default net first reads the rows for their statistics, and a given net to train. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFullDiskEndsTheFitAtOnce(boolean defaultNet) {
    Column label =
        functions.udf(new OnAFullDisk(), DataTypes.LongType).apply(functions.col("label"));
    NeuralNetClassifier classifier = defaultNet ? new NeuralNetClassifier() : classifier(8);
    assertThatThrownBy(
            () -> classifier.fit(Clusters.images(spark, ROWS).withColumn("label", label)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageMatching("a disk is full on executor \\d+ at .*No space left on device.*");
  }

  /** Fails a task's first attempt. Any other lasts until it is killed. */
  private static final class OnAFullDisk implements UDF1<Long, Long> {
    private static final long serialVersionUID = 1;

    @Override
    public Long call(Long value) throws IOException, InterruptedException {
      while (TaskContext.get().attemptNumber() > 0 && !TaskContext.get().isInterrupted()) {
        Thread.sleep(20);
      }
      Files.write(Path.of("/dev/full"), new byte[1]);
      return value;
    }
  }

  /** A spool has no name once it is open, so this asks Linux for the executor's open files. */
  private static List<byte[]> spoolsOf(ProcessHandle executor) {
    List<byte[]> spools = new ArrayList<>();
    try {
      for (File descriptor : new File("/proc/" + executor.pid() + "/fd").listFiles()) {
        Path link = descriptor.toPath();
        if (Files.isRegularFile(link)
            && Files.readSymbolicLink(link).toString().contains("cortado-shard")) {
          spools.add(Files.readAllBytes(link));
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return spools;
  }

  private static String latin1(byte[] bytes) {
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }

  private static NeuralNetClassifier classifier(int hidden) {
    NetBuilder net = new NetBuilder();
    net.input("x", 16).dense(hidden).relu().dense(3);
    return new NeuralNetClassifier()
        .setNet(net)
        .setSolver("adam")
        .setLearningRate(0.05)
        .setBatchSize(16)
        .setEpochs(4);
  }
}
