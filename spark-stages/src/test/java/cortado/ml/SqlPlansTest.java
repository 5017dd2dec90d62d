package cortado.ml;

import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Fixtures.plan;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.execution.streaming.StreamingQueryWrapper;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Where a SQL function is batched. The model {@code net} computes 2x + 1 exactly, and so does the
 * plain UDF {@code plain}. The model fails on the NaN that {@code risky} has in every fifth row.
 */
class SqlPlansTest {
  @TempDir static Path folder;
  private static NeuralNetRegressionModel model;

  @BeforeAll
  static void register() {
    SPARK
        .range(0, 40, 1, 2)
        .selectExpr(
            "id",
            "id % 4 as k",
            "double(id) as x",
            "if(id % 3 = 0, null, double(id)) as holes",
            "if(id % 5 = 0, double('NaN'), double(id)) as risky",
            "if(id % 5 = 0, 'none', string(id)) as digits")
        .write()
        .parquet(folder + "/t");
    SPARK.read().parquet(folder + "/t").createOrReplaceTempView("t");
    model =
        new NeuralNetRegressor()
            .setNet(
                """
                layer { name: "in" type: "Input" top: "in" input_param { shape { dim: [1, 1] } } }
                layer { name: "out" type: "Power" bottom: "in" top: "out"
                  power_param { scale: 2 shift: 1 } }
                """)
            .setDevice("cpu")
            .setBatchSize(7)
            .pretrained();
    SqlFunctions.register(SPARK, "net", model);
    UDF1<Double, Double> plain = x -> x == null ? null : 2 * x + 1;
    SPARK.udf().register("plain", plain, DataTypes.DoubleType);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          1 | SELECT id, net(holes) FROM t
          1 | SELECT id, net(x) FROM t WHERE net(x) > 9 AND id < 30
          1 | SELECT id, CASE WHEN id % 5 > 0 THEN net(risky) ELSE -1 END FROM t
          """)
  void aQueryIsBatchedAndRight(int batched, String query) {
    assertThat(plan(agreeing(query))).doesNotContainPattern("cortado_score_\\d+\\(");
    assertThat(batches(SPARK.sql(query))).isEqualTo(batched);
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          1 | SELECT id, net(x), 1 + net(t.x), array(net(x))[0] FROM t
          2 | SELECT id, net(net(holes) + x) FROM t
          1 | SELECT id FROM t WHERE net(risky) > 9 AND NOT isnan(risky)
          1 | SELECT id FROM t WHERE isnan(risky) OR net(risky) > 50
          1 | SELECT id FROM t WHERE net(holes) IS NULL
          1 | SELECT id, id % 5 > 0 AND net(risky) > 9 FROM t
          1 | SELECT id, if(digits = 'none', 0, net(double(digits))) FROM t
          1 | SELECT id, if(holes > 20, net(x), -1) FROM t
          1 | SELECT id, if(holes > 20, -1, net(x)) FROM t
          1 | SELECT id, if(k = 0, net(x), 0), net(x) FROM t
          2 | SELECT id, if(k = 0, net(x), 0), if(k = 1, net(x), 0) FROM t
          1 | SELECT id, coalesce(if(isnan(risky), 0, null), net(risky)) FROM t
          2 | SELECT id, CASE WHEN isnan(risky) THEN 0 WHEN net(risky) > 30 THEN net(risky + 1) ELSE net(risky) END FROM t
          2 | SELECT id, net(if(isnan(risky), 0, net(risky))) FROM t
          1 | SELECT id, if(id < 0, net(risky), 0) FROM t
          1 | SELECT id, net(x) * net(3d) FROM t
          0 | SELECT id, if(id < 0, 0, net(null)) FROM t
          1 | SELECT a.id, b.id FROM t a JOIN t b ON net(a.x) = b.x
          1 | SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.x = net(b.holes)
          2 | SELECT a.id, b.id FROM t a FULL JOIN t b ON net(a.x) = net(b.holes) + 2
          1 | SELECT a.id, b.id FROM t a JOIN t b ON a.k = b.k AND net(a.x + b.x) < 30
          1 | SELECT a.id FROM t a JOIN (SELECT * FROM t WHERE id % 5 > 0) b ON a.id = b.id AND net(a.risky + b.k) > 9
          1 | SELECT a.id, net(b.x) FROM t a LEFT JOIN t b ON a.id = b.id + 30
          1 | SELECT id FROM t WHERE net(x) IN (SELECT x FROM t)
          1 | SELECT id, x > (SELECT avg(net(x)) / 2 FROM t) FROM t
          1 | SELECT id, (SELECT max(net(b.x)) FROM t b WHERE b.k = a.id) FROM t a
          1 | SELECT id FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.x = a.x + 9 AND net(b.x) > 40)
          1 | SELECT k, sum(net(holes)), max(net(holes)) FROM t GROUP BY k
          1 | SELECT k, sum(net(risky)) FILTER (WHERE id % 5 > 0) FROM t GROUP BY k
          1 | SELECT k, net(sum(x) + k), count(*) FROM t GROUP BY k
          1 | SELECT k FROM t GROUP BY k HAVING net(max(x)) > 76
          1 | SELECT net(double(k)), count(*) FROM t GROUP BY net(double(t.k)) ORDER BY net(double(k))
          1 | SELECT net(d) FROM (SELECT DISTINCT double(k) AS d FROM t)
          1 | SELECT count(DISTINCT net(holes)), count(DISTINCT k) FROM t
          1 | SELECT id FROM t ORDER BY net(x) DESC LIMIT 3
          1 | SELECT id, rank() OVER (PARTITION BY k ORDER BY net(x) DESC) FROM t
          1 | SELECT id, explode(array(net(x), 0)) FROM t
          1 | SELECT x + 1 AS y, net(y) FROM t
          1 | SELECT net(x) FROM VALUES (1d), (2d) AS v(x)
          """)
  void soAreOtherQueries(int batched, String query) {
    Dataset<Row> result = agreeing(query);
    assertThat(plan(result)).doesNotContainPattern("cortado_score_\\d+\\(");
    assertThat(batches(result)).isEqualTo(batched);
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT id, transform(array(x, holes), v -> net(v)) FROM t
          SELECT id, if(rand(1) < 2 * sign(id % 5), net(risky), 0) FROM t
          SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.k = b.k AND net(a.x + b.x) < 9
          SELECT id, if(id < 0, net(double('NaN')), 0) FROM t
          SELECT id, input_file_name(), net(holes) FROM t
          """)
  void whereItCannotBeBatchedItIsStillRight(String query) {
    assertThat(plan(agreeing(query))).containsPattern("cortado_score_\\d+\\(");
  }

  @Test
  @Tag("slow")
  void itPrunesPartitionsAndLeavesPushDownAlone() {
    SPARK.table("t").write().partitionBy("k").parquet(folder + "/parts");
    SPARK.read().parquet(folder + "/parts").createOrReplaceTempView("parts");
    agreeing("SELECT id FROM parts WHERE net(double(k)) = 3");
    assertThat(plan(SPARK.sql("SELECT net(x) FROM t WHERE id > 30")))
        .contains("GreaterThan(id,30)", "ReadSchema: struct<id:bigint,x:double>");
  }

  @Test
  @Tag("slow")
  void viewsAndCachesAreBatched() {
    SPARK.sql("CREATE OR REPLACE TEMPORARY VIEW scored AS SELECT id, net(holes) AS y FROM t");
    Dataset<Row> fromView = SPARK.sql("SELECT id FROM scored WHERE y > 72");
    assertThat(batches(fromView)).isEqualTo(1);
    assertThat(fromView.collectAsList())
        .containsExactlyInAnyOrder(RowFactory.create(37L), RowFactory.create(38L));
    SPARK.sql("CACHE TABLE scored");
    assertThat(plan(SPARK.sql("SELECT y FROM scored")))
        .containsSubsequence("InMemoryRelation", "Score cortado_score");
    SPARK.sql("UNCACHE TABLE scored");
  }

  @Test
  @Tag("slow")
  void streamsAreBatched() throws Exception {
    Dataset<Row> stream =
        SPARK.readStream().schema(SPARK.table("t").schema()).parquet(folder + "/t");
    List<Row> sums = new ArrayList<>();
    List<Integer> inner = new ArrayList<>();
    VoidFunction2<Dataset<Row>, Long> sink =
        (batch, id) -> {
          Dataset<Row> again = batch.selectExpr("k", "net(s)");
          inner.add(batches(again));
          sums.addAll(again.collectAsList());
        };
    stream.createOrReplaceTempView("events");
    StreamingQuery query =
        SPARK
            .sql("SELECT k, sum(net(holes)) AS s FROM events WHERE net(x) > 9 GROUP BY k")
            .writeStream()
            .outputMode("complete")
            .option("checkpointLocation", folder + "/checkpoint")
            .trigger(Trigger.AvailableNow())
            .foreachBatch(sink)
            .start();
    assertThat(query.awaitTermination(120_000)).isTrue();
    String plan = ((StreamingQueryWrapper) query).explainInternal(false);
    assertThat(StringUtils.countMatches(plan, "Score cortado_score")).isEqualTo(2);
    assertThat(inner).containsExactly(1);
    assertThat(sums)
        .containsExactlyInAnyOrderElementsOf(
            SPARK
                .sql("SELECT k, plain(sum(plain(holes))) FROM t WHERE plain(x) > 9 GROUP BY k")
                .collectAsList());
  }

  @Test
  @Tag("slow")
  void anInvalidRowFailsOrGivesNullAndOnlyThoseThatAreReachedCount() {
    assertThatThrownBy(() -> SPARK.sql("SELECT net(risky) FROM t").collectAsList())
        .hasStackTraceContaining("has NaN");
    SqlFunctions.register(SPARK, "lenient", model.copy(ParamMap.empty()).setHandleInvalid("skip"));
    long before = model.invalidRows();
    assertThat(SPARK.sql("SELECT count(*), count(if(id < 20, lenient(risky), 0)) FROM t").first())
        .isEqualTo(RowFactory.create(40L, 36L));
    assertThat(model.invalidRows() - before).isEqualTo(4);
  }

  private static Dataset<Row> agreeing(String query) {
    List<Row> expected = SPARK.sql(query.replace("net(", "plain(")).collectAsList();
    assertThat(SPARK.sql(query).collectAsList())
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(expected);
    return SPARK.sql(query);
  }

  /** An adaptive plan that has not run yet is shown once. */
  private static int batches(Dataset<Row> query) {
    return StringUtils.countMatches(plan(query), "Score cortado_score");
  }
}
