package cortado.ml;

import static cortado.ml.Fixtures.*;
import static cortado.ml.Fixtures.plan;
import static cortado.ml.Fixtures.settledBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransformTest {
  @TempDir static Path folder;
  private static NeuralNetClassificationModel model;
  private static Dataset<Row> file;
  private static List<Double> expected;

  @BeforeAll
  static void fit() {
    model = classifier().fit(frame(60)).setBatchSize(7);
    frame(40).write().parquet(folder + "/rows");
    file = SPARK.read().parquet(folder + "/rows");
    expected = rows(40).stream().map(row -> model.predict(row.<Vector>getAs(1))).toList();
  }

  @Test
  void batchesGiveWhatSingleRowsGive() {
    Dataset<Row> scored = model.transform(file.drop("label"));
    assertThat(plan(scored)).containsOnlyOnce("Score cortado_score");
    assertThat(scored.schema()).isEqualTo(model.transformSchema(file.drop("label").schema()));
    assertThat(column(scored, "prediction")).isEqualTo(expected).contains(0.0, 1.0, 2.0);
    for (Row row : scored.collectAsList()) {
      assertThat(row.<Vector>getAs("rawPrediction").toArray())
          .containsExactly(model.predictRaw(row.<Vector>getAs("features")).toArray(), within(1e-5));
      assertThat(row.<Vector>getAs("probability").toArray())
          .containsExactly(
              model.predictProbability(row.<Vector>getAs("features")).toArray(), within(1e-5));
    }
    assertThat(AttributeGroup.fromStructField(scored.schema().apply("probability")).size())
        .isEqualTo(3);
    assertThat(
            ((NominalAttribute) Attribute.fromStructField(scored.schema().apply("prediction")))
                .getNumValues()
                .get())
        .isEqualTo(3);
  }

  @Test
  void rowsOnTheDriverAndEmptyFramesWork() {
    assertThat(column(model.transform(SPARK.createDataFrame(rows(40), SCHEMA)), "prediction"))
        .isEqualTo(expected);
    assertThat(model.transform(file.filter("id < 0")).collectAsList()).isEmpty();
  }

  @Test
  void manyRowsOnTheDriverAreScoredInBatchesAndKeepTheirOrder() {
    Dataset<Row> local = SPARK.createDataFrame(rows(300), SCHEMA);
    Dataset<Row> scored =
        model.transform(local).select(local.col("id"), functions.col("prediction"));
    assertThat(plan(scored)).containsOnlyOnce("Score cortado_score");
    assertThat(scored.collectAsList())
        .isEqualTo(
            rows(300).stream()
                .map(row -> RowFactory.create(row.get(0), model.predict(row.<Vector>getAs(1))))
                .toList());
  }

  @Test
  void filtersStillPushDownAndUnusedScoresAreNotComputed() {
    Dataset<Row> filtered = model.transform(file).filter("id > 30 and prediction = 2").select("id");
    assertThat(plan(filtered))
        .contains("GreaterThan(id,30)")
        .containsOnlyOnce("Score cortado_score");
    assertThat(column(filtered, "id"))
        .isEqualTo(IntStream.range(31, 40).filter(id -> expected.get(id) == 2).boxed().toList());
    assertThat(plan(model.transform(file).select("id"))).doesNotContain("cortado_score");
  }

  @Test
  void aGuardAgainstNullsStillGuards() {
    Dataset<Row> holes =
        file.withColumn(
            "features", functions.when(file.col("id").mod(2).equalTo(0), file.col("features")));
    assertThat(
            model
                .transform(holes)
                .filter("features is not null and prediction >= 0")
                .collectAsList())
        .hasSize(20);
    assertThat(
            column(
                model
                    .transform(holes)
                    .selectExpr("id", "if(features is null, -1, prediction) as p"),
                "p"))
        .isEqualTo(
            IntStream.range(0, 40).mapToObj(id -> id % 2 == 0 ? expected.get(id) : -1.0).toList());
  }

  @Test
  void survivesCachingJoinsAndChaining() {
    Dataset<Row> cached = model.transform(file).cache();
    assertThat(plan(cached)).contains("Score cortado_score");
    assertThat(column(cached, "prediction")).isEqualTo(expected);
    cached.unpersist(true);

    Dataset<Row> scored = model.transform(file);
    assertThat(scored.select(file.col("id")).count()).isEqualTo(40);
    assertThat(
            scored.as("a").join(scored.as("b"), "id").filter("a.prediction = b.prediction").count())
        .isEqualTo(40);

    String head =
        """
        input: "p" input_shape { dim: [1, 3] }
        layer { name: "s" type: "Scale" bottom: "p" top: "s" }\
        """;
    NeuralNetClassificationModel second =
        classifier()
            .setNet(head)
            .setFeaturesCol("probability")
            .setRawPredictionCol("")
            .setProbabilityCol("")
            .setPredictionCol("again")
            .setLearningRate(1e-30)
            .fit(scored);
    Dataset<Row> chained = second.transform(scored).select("id", "again");
    assertThat(plan(chained).split("Score cortado_score", -1)).hasSize(3);
    assertThat(column(chained, "again")).isEqualTo(expected);
  }

  @Test
  void scoresAStream() throws Exception {
    model
        .transform(SPARK.readStream().schema(SCHEMA).parquet(folder + "/rows"))
        .writeStream()
        .option("checkpointLocation", folder + "/checkpoint")
        .trigger(Trigger.AvailableNow())
        .start(folder + "/out")
        .awaitTermination();
    assertThat(column(SPARK.read().parquet(folder + "/out"), "prediction")).isEqualTo(expected);
  }

  @Test
  void eachRowKeepsItsFileName() {
    SPARK.conf().set("spark.sql.files.minPartitionNum", 1);
    try {
      Dataset<Row> before = model.transform(file.withColumn("name", functions.input_file_name()));
      assertThat(plan(before)).contains("Score cortado_score");
      assertThat(
              model
                  .transform(file)
                  .select(
                      functions.col("id"), functions.input_file_name(), functions.col("prediction"))
                  .collectAsList())
          .isEqualTo(before.select("id", "name", "prediction").collectAsList());
    } finally {
      SPARK.conf().unset("spark.sql.files.minPartitionNum");
    }
  }

  @Test
  void aBatchSizeMeantForFullBatchTrainingStillScores() {
    assertThat(
            column(
                model.copy(ParamMap.empty()).setBatchSize(Integer.MAX_VALUE).transform(file),
                "prediction"))
        .isEqualTo(expected);
  }

  @Test
  void scoresThatOverflowAreAnError() {
    assertThatThrownBy(
            () ->
                model
                    .transform(file.selectExpr("array_repeat(3e38, 36) as features"))
                    .collectAsList())
        .hasMessageContaining("expected finite numbers");
  }

  @Test
  void thresholdsShiftThePrediction() {
    NeuralNetClassificationModel biased =
        model.copy(ParamMap.empty()).setThresholds(new double[] {1, 0, 1});
    assertThat(column(biased.transform(file), "prediction")).containsOnly(1.0);
  }

  @Test
  void rowsThatAFilterDropsGetNull() {
    String net =
        """
        input: "x" input_shape { dim: [1, 1] } input: "y" input_shape { dim: 1 }
        layer { name: "keep" type: "Filter" bottom: ["x", "y", "x"] top: ["kept", "labels"] }
        layer { name: "scores" type: "InnerProduct" bottom: "kept" top: "scores" inner_product_param { num_output: 2 } }
        layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "labels"] }\
        """;
    Dataset<Row> data = file.selectExpr("id", "id % 3 - 1 as features", "int(id % 3 = 2) as label");
    NeuralNetClassificationModel filtering = classifier().setNet(net).setNumWorkers(2).fit(data);
    assertThat(filtering.summary().accuracyHistory()[2]).isEqualTo(1);
    assertThat(column(filtering.transform(data), "prediction"))
        .startsWith(0.0, null, 1.0, 0.0, null, 1.0);
  }

  @Test
  void aLimitLeavesNoMemoryBehind() {
    model.transform(file).limit(1).collectAsList();
    long before = settledBytes();
    for (int i = 0; i < 5; i++) {
      assertThat(model.transform(file).limit(1).collectAsList()).hasSize(1);
    }
    assertThat(settledBytes()).isEqualTo(before);
  }
}
