package cortado.ml;

import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Fixtures.column;
import static cortado.ml.Fixtures.plan;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.runtime.BadInputException;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HeadLabels.Problem;
import cortado.runtime.format.huggingface.TinyModels;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.feature.SQLTransformer;
import org.apache.spark.ml.feature.StandardScaler;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.jdk.javaapi.CollectionConverters;

/** Each kind of model gives in SQL what its {@code transform} gives. */
@Tag("slow")
class SqlFunctionsTest {
  @TempDir static Path folder;
  private static Dataset<Row> customers;
  private static Dataset<Row> reviews;
  private static NeuralNetClassificationModel churn;

  @BeforeAll
  static void fit() {
    customers =
        stored(
            "customers",
            Tables.generated(
                60,
                1,
                "if(id % 7 = 0, null, int(20 + 50 * rand(#))) as age",
                "100 * rand(#) as `monthly.fee`",
                "if(id % 9 = 0, null, elt(1 + int(id % 2), 'basic', 'plus')) as plan",
                "date_add(date '2020-01-01', int(id * 9)) as joined",
                "if(`monthly.fee` > 50, 'yes', 'no') as label"));
    reviews = stored("reviews", Reviews.frame(12));
    churn =
        Tables.quickClassifier()
            .setFeaturesCols("age", "monthly.fee", "plan", "joined")
            .fit(customers);
    SqlFunctions.register(SPARK, "churn", churn);
  }

  @Test
  void rawColumnsGoByPlaceByNameOrInAStruct() {
    List<Object> expected = column(churn.transform(customers), "predictedLabel");
    assertThat(expected).contains("yes", "no");
    for (String call :
        List.of(
            "churn(age, `monthly.fee`, plan, joined)",
            "CHURN(bigint(age), joined => joined, PLAN => lower(plan), `monthly.fee` =>"
                + " `monthly.fee`)",
            "churn(struct(*))")) {
      assertThat(column(batched(call, "customers"), "result")).as(call).isEqualTo(expected);
    }
    assertThat(
            column(
                batched("churn(c)", "(SELECT id, struct(*) c FROM customers DISTRIBUTE BY id)"),
                "result"))
        .isEqualTo(expected);
    assertThat(SPARK.sql("SELECT churn(30, 99.5, null, null)").first().getString(0))
        .isEqualTo("yes");
    assertThat(SPARK.sql("SELECT churn(age + 1, 2, c.plan, joined) FROM customers c").columns())
        .containsExactly("churn((age + 1), 2, plan, joined)");
  }

  @Test
  void severalOutputsAreAStructAndAreScoredOnce() {
    NeuralNetClassificationModel explained =
        churn.copy(ParamMap.empty()).setContribPredictionCol("shares");
    SqlFunctions.register(SPARK, "why", explained, "probability", "shares");
    Dataset<Row> expected = explained.transform(customers);
    explained.setProbabilityCol("changed after registering");
    Dataset<Row> both = batched("why(struct(*))", "customers").select("id", "result.*");
    assertClose(both, "probability", expected, "probability");
    assertClose(both, "shares", expected, "shares");
  }

  @Test
  void vectorsAndCategories() {
    Dataset<Row> houses = stored("houses", Tables.table(0, 40));
    NeuralNetRegressionModel model =
        Tables.quickRegressor().setCategoricalCols("region").fit(houses);
    SqlFunctions.register(SPARK, "price", model);
    assertClose(
        batched("price(features, region)", "houses"),
        "result",
        model.transform(houses),
        "prediction");
    Row nulls = SPARK.sql("SELECT price(null, 'north'), price(array(5e4, 0, 7), null)").first();
    assertThat(nulls.isNullAt(0)).isTrue();
    assertThat(nulls.getDouble(1)).isFinite();
  }

  @Test
  void embeddingsAreArraysOfFloats() {
    NeuralNetEmbeddingModel model =
        new NeuralNetEmbedder()
            .setBaseModel(Reviews.steadyBert(folder.resolve("bert")))
            .pretrained();
    SqlFunctions.register(SPARK, "embed", model);
    Dataset<Row> embedded = batched("embed(text)", "reviews");
    assertThat(embedded.schema().apply("result").dataType().simpleString())
        .isEqualTo("array<float>");
    assertClose(embedded, "result", model.transform(reviews), "embedding");
    assertThat(column(batched("embed(if(id < 3, null, text)) IS NULL", "reviews"), "result"))
        .filteredOn(Boolean.TRUE::equals)
        .hasSize(3);

    String wanted = Reviews.rows(12).get(7).getString(1);
    Dataset<Row> nearest =
        SPARK.sql(
            """
            SELECT text FROM reviews ORDER BY aggregate(
              zip_with(embed(text), embed(?), (a, b) -> (a - b) * (a - b)), 0d, (s, d) -> s + d)
            LIMIT 1
            """,
            new Object[] {wanted});
    assertThat(plan(nearest)).containsOnlyOnce("cortado_score");
    assertThat(nearest.first().getString(0)).isEqualTo(wanted);
  }

  @Test
  void pairsOfTexts() {
    NeuralNetRegressionModel model =
        new NeuralNetRegressor()
            .setBaseModel(
                TinyModels.write(
                    folder.resolve("reranker"), "bert", HeadLabels.numbered(1, Problem.REGRESSION)))
            .setFeaturesCol("text")
            .setTextPairCol("colour")
            .pretrained();
    SqlFunctions.register(SPARK, "rerank", model);
    assertClose(
        batched("rerank(text, colour)", "reviews"),
        "result",
        model.transform(reviews),
        "prediction");
    assertThat(column(batched("rerank(text, null)", "reviews"), "result")).containsOnlyNulls();
  }

  @Test
  void imagesAndSeveralBlobs() {
    Dataset<Row> images =
        stored(
            "images",
            SPARK
                .read()
                .format("image")
                .load("src/test/resources/images/turn[12].jpg")
                .selectExpr("image.origin as id", "image"));
    NeuralNetModel model =
        new NeuralNet()
            .setNet(
                """
                layer { name: "in" type: "Input" top: "image" top: "gain"
                  input_param { shape { dim: [1, 3, 2, 2] } shape { dim: [1, 1] } } }
                layer { name: "flat" type: "Flatten" bottom: "image" top: "pixels" }
                layer { name: "square" type: "Power" bottom: "gain" top: "square" power_param { power: 2 } }
                """)
            .pretrained();
    SqlFunctions.register(SPARK, "blobs", model);
    Dataset<Row> both = batched("blobs(image, 3)", "images").select("id", "result.*");
    Dataset<Row> expected = model.transform(images.selectExpr("*", "3 as gain"));
    assertClose(both, "pixels", expected, "pixels");
    assertClose(both, "square", expected, "square");
    SqlFunctions.register(SPARK, "blobs", model.setOutput("pixels", "pixels"));
    assertClose(batched("blobs(image)", "images"), "result", expected, "pixels");
  }

  @Test
  void aPipelineTakesColumnsByTheirNames() {
    Dataset<Row> rows =
        stored("plain", customers.selectExpr("id", "`monthly.fee` as fee", "label"));
    PipelineStage[] stages = {
      new SQLTransformer().setStatement("SELECT *, sqrt(fee) AS root FROM __THIS__"),
      new VectorAssembler().setInputCols(new String[] {"fee", "root"}).setOutputCol("raw"),
      new StandardScaler().setInputCol("raw").setOutputCol("features"),
      Tables.quickClassifier()
    };
    PipelineModel pipeline = new Pipeline().setStages(stages).fit(rows);
    SqlFunctions.register(SPARK, "whole", pipeline, "probability");
    for (String call : List.of("whole(fee)", "whole(fee => fee + 0)", "whole(struct(*))")) {
      assertClose(batched(call, "plain"), "result", pipeline.transform(rows), "probability");
    }
    assertThatThrownBy(() -> SPARK.sql("SELECT whole(1)"))
        .hasMessageStartingWith("whole(1): argument 1 has no name");

    Transformer dropping =
        new SQLTransformer().setStatement("SELECT *, 1 y FROM __THIS__ WHERE fee > 0");
    SqlFunctions.register(SPARK, "dropping", dropping);
    assertThatThrownBy(() -> SPARK.sql("SELECT dropping(fee) FROM plain"))
        .hasMessageContaining("has a Filter; expected stages that only add columns");
    SqlFunctions.register(
        SPARK, "noisy", new SQLTransformer().setStatement("SELECT *, rand() y FROM __THIS__"));
    assertThatThrownBy(() -> SPARK.sql("SELECT noisy(fee) FROM plain"))
        .hasMessageContaining("a stage is random");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          age | no argument for "monthly.fee"; expected (age, monthly.fee, plan, joined)
          * | got the column
          1, 2, null, null, 5 | got 5 arguments
          `monthly.fee`, age, plan, joined | got the column "monthly.fee" in the place of "age"
          age, 1, plan, jointed => joined | there is no parameter "jointed"
          age, 1, plan, age => 3 | got "age" twice
          struct(age, plan) | no argument for "monthly.fee"
          age, rand(), plan, joined | an argument is random
          age, 1, plan, 'today' | column "joined" has type string
          """)
  void aWrongCallIsRefusedBeforeItRuns(String arguments, String message) {
    String from = arguments.equals("*") ? "(SELECT plan, age FROM customers)" : "customers";
    assertThatThrownBy(() -> SPARK.sql("SELECT churn(%s) FROM %s".formatted(arguments, from)))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("churn(")
        .hasMessageContaining(message);
  }

  @Test
  void aWrongNameIsRefused() {
    assertThatThrownBy(() -> SqlFunctions.register(SPARK, "Struct", churn))
        .hasMessageContaining("built-in function");
    SqlFunctions.register(SPARK, "typo", churn, "probabilty");
    assertThatThrownBy(() -> SPARK.sql("SELECT typo(struct(*)) FROM customers"))
        .hasMessageContainingAll("no column \"probabilty\"", "probability");
  }

  private static Dataset<Row> stored(String name, Dataset<Row> rows) {
    rows.write().parquet(folder + "/" + name);
    SPARK.read().parquet(folder + "/" + name).createOrReplaceTempView(name);
    return SPARK.table(name);
  }

  private static Dataset<Row> batched(String call, String table) {
    Dataset<Row> result = SPARK.sql("SELECT id, %s AS result FROM %s".formatted(call, table));
    assertThat(plan(result))
        .containsOnlyOnce("Score cortado_score")
        .doesNotContainPattern("cortado_score_\\d+\\(");
    return result;
  }

  private static void assertClose(Dataset<Row> data, String name, Dataset<Row> other, String same) {
    double[] expected = numbers(other, same);
    double scale = Arrays.stream(expected).map(Math::abs).max().orElseThrow();
    assertThat(numbers(data, name)).containsExactly(expected, within(1e-5 * scale));
  }

  private static double[] numbers(Dataset<Row> data, String name) {
    return column(data, name).stream().flatMapToDouble(SqlFunctionsTest::numbers).toArray();
  }

  private static DoubleStream numbers(Object cell) {
    if (cell instanceof scala.collection.Seq<?> array) {
      return CollectionConverters.asJava(array).stream().flatMapToDouble(SqlFunctionsTest::numbers);
    }
    return cell instanceof Vector vector
        ? Arrays.stream(vector.toArray())
        : DoubleStream.of(((Number) cell).doubleValue());
  }
}
