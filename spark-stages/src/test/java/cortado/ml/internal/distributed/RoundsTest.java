package cortado.ml.internal.distributed;

import static cortado.ml.Fixtures.NET;
import static cortado.ml.Fixtures.SPARK;
import static cortado.ml.Fixtures.classifier;
import static cortado.ml.Fixtures.flat;
import static cortado.ml.Fixtures.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.cluster.TaskError;
import cortado.ml.internal.distributed.worker.RoundResult;
import cortado.runtime.BadInputException;
import cortado.runtime.layout.Report;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

class RoundsTest {
  @Test
  void oneWorkersRoundsAreItsSyncSteps() {
    NeuralNetClassifier estimator = classifier().setIterSize(2).setLrPolicy("cosine");
    NeuralNetClassificationModel sync = estimator.fit(frame(70));
    NeuralNetClassificationModel rounds =
        estimator.setAggregation("rounds").setLocalSteps(2).fit(frame(70));
    assertThat(flat(rounds.weights())).isEqualTo(flat(sync.weights()));
    assertThat(rounds.summary().lossHistory()).isEqualTo(sync.summary().lossHistory());
    assertThat(List.of(sync.summary().aggregation(), rounds.summary().aggregation()))
        .containsExactly("sync", "rounds");
  }

  /** SGD is linear in the gradient. The last batch has one row, so one worker has none of it. */
  @Test
  void roundsOfOneSgdStepAreSyncSteps() {
    NeuralNetClassifier estimator =
        classifier().setSolver("sgd").setNumWorkers(2).setBatchSize(7).setEpochs(2);
    NeuralNetClassificationModel sync = estimator.fit(frame(22));
    NeuralNetClassificationModel rounds =
        estimator.setAggregation("rounds").setLocalSteps(1).fit(frame(22));
    assertThat(flat(rounds.weights())).containsExactly(flat(sync.weights()), within(1e-6f));
    assertThat(rounds.summary().lossHistory())
        .containsExactly(sync.summary().lossHistory(), within(1e-6));
    assertThat(rounds.summary().rowsSeen()).isEqualTo(44);
  }

  @Test
  void averagingLeavesFrozenWeightsExactlyAsTheyAre() {
    String net = NET.replace("top: \"conv\"\n", "top: \"conv\" param { lr_mult: 0 }\n");
    NeuralNetClassifier estimator = classifier().setNet(net).setBatchSize(7);
    float[] frozen = estimator.fit(frame(22)).weights().get("conv/0");
    assertThat(
            estimator
                .setAggregation("rounds")
                .setNumWorkers(2)
                .fit(frame(22))
                .weights()
                .get("conv/0"))
        .isNotEmpty()
        .isEqualTo(frozen);
  }

  @Test
  void aDivergingRoundNamesTheStep() {
    NeuralNetClassifier estimator =
        classifier()
            .setAggregation("rounds")
            .setNumWorkers(2)
            .setSolver("sgd")
            .setLearningRate(1e30);
    assertThatThrownBy(() -> estimator.fit(frame(60)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageMatching("the loss of layer \"loss\" is \\S+ at step \\d+;.*");
  }

  @Test
  void aTreeAveragesManyWorkersByTheirRows() throws InterruptedException {
    RoundResult all = average(35, RoundsTest::resultOf);
    // The sum of w * w over the sum of w.
    assertThat(all.state()[0]).isCloseTo(23, within(1e-4f));
    assertThat(all.state()[1]).isEqualTo(0.1f);
    assertThat(all.reports()).containsExactly(new float[] {35, 595});
    assertThat(all.hosts().stream().map(RoundResult.Host::description))
        .isEqualTo(IntStream.range(0, 35).mapToObj(w -> "worker " + w).toList());
  }

  @Test
  void aTaskErrorPassesThroughTheTree() {
    // Eight results meet in a task, and a mistake may come first, amid them or last.
    for (int culprit : new int[] {0, 3, 7}) {
      assertThatThrownBy(
              () -> average(9, w -> w == culprit ? new TaskError("a bad row") : resultOf(w)))
          .isInstanceOf(BadInputException.class)
          .hasMessage("a bad row");
    }
  }

  private static RoundResult resultOf(int worker) {
    return new RoundResult(
        new float[] {worker, 0.1f},
        worker,
        new Report(2, List.of(), Map.of(), List.of(), List.of()),
        List.of(new float[] {1, worker}),
        new Times(1, 2, 0),
        List.of(new RoundResult.Host("", "worker " + worker)));
  }

  private static RoundResult average(int workers, IntFunction<Serializable> resultOf)
      throws InterruptedException {
    JavaRDD<byte[]> rdd =
        JavaSparkContext.fromSparkContext(SPARK.sparkContext())
            .parallelize(
                IntStream.range(0, workers)
                    .mapToObj(resultOf)
                    .map(SparkInternals::toBytes)
                    .toList(),
                workers);
    return new Rounds(SPARK.sparkContext(), null, null, null).average(rdd.rdd(), 8);
  }
}
