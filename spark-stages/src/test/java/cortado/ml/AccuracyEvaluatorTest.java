package cortado.ml;

import static cortado.ml.Fixtures.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.Map;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

class AccuracyEvaluatorTest {
  private static final Dataset<Row> SCORED =
      frame(
          List.of(
              RowFactory.create(0.0, Vectors.dense(3, 2, 1), 0.0, 1.0),
              RowFactory.create(0.0, Vectors.dense(1, 2, 3), 2.0, 2.0),
              RowFactory.create(1.0, Vectors.dense(3, 2, 1), 0.0, 3.0),
              RowFactory.create(2.0, Vectors.sparse(3, new int[] {2}, new double[] {1}), 2.0, 4.0),
              RowFactory.create(0.0, Vectors.dense(1, 1, 0), 0.0, 10.0),
              RowFactory.create(1.0, null, null, 5.0)),
          new StructType()
              .add("label", "double")
              .add("rawPrediction", SQLDataTypes.VectorType())
              .add("prediction", "double")
              .add("w", "double"));

  @Test
  void topKTiesWeightsClassesAndTheIgnoredLabel() {
    assertThat(new AccuracyEvaluator().evaluate(SCORED)).isEqualTo(3 / 5.0);
    assertThat(new AccuracyEvaluator().evaluate(SCORED.drop("prediction")))
        .as("a tie is a miss")
        .isEqualTo(2 / 5.0);
    assertThat(new AccuracyEvaluator().setTopK(2).evaluate(SCORED)).isEqualTo(4 / 5.0);
    assertThat(new AccuracyEvaluator().setWeightCol("w").evaluate(SCORED)).isEqualTo(15 / 20.0);
    assertThat(new AccuracyEvaluator().setIgnoreLabel(0).evaluate(SCORED)).isEqualTo(1 / 2.0);
    assertThat(new AccuracyEvaluator().accuracyByLabel(SCORED))
        .containsExactly(Map.entry(0, 2 / 3.0), Map.entry(1, 0.0), Map.entry(2, 1.0));
    assertThat(new AccuracyEvaluator().setMetricName("balancedAccuracy").evaluate(SCORED))
        .isCloseTo(5 / 9.0, within(1e-15));
    assertThat(
            new AccuracyEvaluator()
                .setMetricName("accuracyByLabel")
                .setMetricLabel(1)
                .setTopK(2)
                .evaluate(SCORED))
        .isEqualTo(1);
    assertThat(new AccuracyEvaluator().evaluate(SCORED.limit(0))).isNaN();
  }

  @Test
  void itRunsOneJob() {
    assertThat(Fixtures.jobsOf(() -> new AccuracyEvaluator().setTopK(2).evaluate(SCORED)))
        .isEqualTo(1);
  }

  @Test
  void aLabelOutsideTheScoresIsAnErrorUnlessItIsIgnored() {
    Dataset<Row> data = SCORED.withColumn("label", functions.expr("if(w = 2, 255, label)"));
    assertThatThrownBy(() -> new AccuracyEvaluator().setTopK(2).evaluate(data))
        .hasMessageContaining("has the label 255; expected a whole number from 0 to 2");
    assertThat(new AccuracyEvaluator().setTopK(2).setIgnoreLabel(255).evaluate(data)).isEqualTo(1);
  }
}
