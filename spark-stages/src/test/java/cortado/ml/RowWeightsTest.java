package cortado.ml;

import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Fixtures.flat;
import static cortado.ml.Tables.quickClassifier;
import static cortado.ml.Tables.quickRegressor;
import static cortado.ml.Tables.table;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.stream.Stream;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class RowWeightsTest {
  static Stream<Arguments> estimators() {
    var net = new NetBuilder();
    NetBuilder.Blob x = net.input("x", 2).dense(3);
    NetBuilder.Blob kind = net.input("kind");
    x.hingeLoss(kind);
    net.layer("MultinomialLogisticLoss", "", x.softmax(), kind);
    net.layer(
        "InfogainLoss",
        "loss_param { ignore_label: 2 }",
        x,
        kind,
        net.layer(
            "DummyData", "dummy_data_param { shape { dim: [3, 3] } data_filler { value: 0.5 } }"));
    x.contrastiveLoss(x.tanh(), net.input("label"), 1);
    x.accuracy(kind);
    return Stream.of(
        Arguments.of("one logit", quickClassifier().setCategoricalCols("region")),
        Arguments.of(
            "balanced classes on two workers",
            quickClassifier().setLabelCol("kind").setClassWeight("balanced").setNumWorkers(2)),
        Arguments.of("squared", quickRegressor()),
        Arguments.of("huber", quickRegressor().setLoss("huber").setHuberDelta(0.5)),
        Arguments.of("the other losses", new NeuralNet().setNet(net).setEpochs(3)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("estimators")
  void inAFullBatchARowOfWeightTwoEqualsThatRowTwice(String name, NeuralNetSetters<?> estimator) {
    Dataset<Row> data =
        table(0, 21).selectExpr("*", "id * id % 7 % 3 as kind", "array(sin(id), cos(id)) as x");
    estimator.setBatchSize(100).setSolver("sgd").setLearningRate(0.2);
    NetModel<?> twice = fit(estimator, data.union(data.filter("weight = 2")));
    NetModel<?> weighted = fit(estimator.setWeightCol("weight"), data);
    assertThat(flat(weighted.weights())).containsExactly(flat(twice.weights()), within(1e-5f));
    assertThat(weighted.summary().lossHistory())
        .containsExactly(twice.summary().lossHistory(), within(1e-5));
    assertThat(weighted.summary().accuracyHistory())
        .usingComparatorWithPrecision(1e-6)
        .containsExactly(twice.summary().accuracyHistory());
  }

  @Test
  void onlyTheRatiosOfTheWeightsMatter() {
    NeuralNetClassifier estimator =
        quickClassifier().setWeightCol("weight").setSolver("sgd").setBatchSize(100);
    Dataset<Row> data = table(0, 20);
    Dataset<Row> tiny =
        data.union(table(20, 25).withColumn("weight", functions.lit(0.0)))
            .withColumn("weight", functions.col("weight").multiply(1e-6));
    assertThat(flat(estimator.fit(tiny).weights()))
        .containsExactly(flat(estimator.fit(data).weights()), within(1e-5f));
    assertThatThrownBy(() -> estimator.fit(data.withColumn("weight", functions.expr("id - 1"))))
        .hasMessage("column \"weight\" has the weight -1; expected a number from 0 to 1e15");
  }

  /** Features that say nothing leave the classes' shares of the weight as the probabilities. */
  @Test
  void balancedClassesWeighTheSame() {
    Dataset<Row> data =
        SPARK.range(0, 20, 1, 2).selectExpr("1 as features", "int(id < 2) as label");
    NeuralNetClassifier estimator =
        new NeuralNetClassifier()
            .setHiddenLayers()
            .setSolver("sgd")
            .setLearningRate(1)
            .setEpochs(150);
    assertThat(estimator.fit(data).predictProbability(Vectors.zeros(1)).apply(1))
        .isCloseTo(0.1, within(1e-3));
    assertThat(
            estimator
                .setClassWeight("balanced")
                .fit(data)
                .predictProbability(Vectors.zeros(1))
                .apply(1))
        .isCloseTo(0.5, within(1e-3));
  }

  private static NetModel<?> fit(NeuralNetSetters<?> estimator, Dataset<Row> data) {
    return (NetModel<?>) ((Estimator<?>) estimator).fit(data);
  }
}
