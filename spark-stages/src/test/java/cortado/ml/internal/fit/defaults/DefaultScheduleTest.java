package cortado.ml.internal.fit.defaults;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.NeuralNetClassifier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DefaultScheduleTest {
  private static DefaultSchedule schedule(NeuralNetClassifier stage, long rows, int workers) {
    return new DefaultSchedule(
        stage, new DefaultSchedule.Size(rows, (double) rows, 20, 0), workers);
  }

  @ParameterizedTest
  @CsvSource({
    "100, 1, 64, 100",
    "100, 64, 64, 100",
    "20000, 1, 128, 50",
    "20000, 16, 512, 50",
    "1000000, 1, 1024, 7",
    "1000000, 64, 2048, 7",
    "5000000000, 8, 4096, 1",
    "5000000000, 512, 16384, 1"
  })
  void theBatchAndTheLengthFollowTheRowsAndTheWorkers(
      long rows, int workers, int batch, int epochs) {
    var ensemble = new NeuralNetClassifier();
    schedule(ensemble, rows, workers).forEnsemble(true);
    assertThat(ensemble.getBatchSize()).isEqualTo(batch);
    assertThat(ensemble.getEpochs()).isEqualTo(epochs);
    if (rows >= 1_000_000) {
      var plain = new NeuralNetClassifier();
      schedule(plain, rows, workers).forPlainNet(false, true, true);
      assertThat(plain.getBatchSize()).isEqualTo(batch);
      assertThat(plain.getEpochs()).isEqualTo(epochs);
    }
  }

  @Test
  void setParamsWinAndAShortFitHasAShortWarmup() {
    var stage =
        new NeuralNetClassifier()
            .setBatchSize(100)
            .setEpochs(2)
            .setLearningRate(0.1)
            .setWeightDecay(0.5)
            .setWeightAveraging(0);
    schedule(stage, 2000, 1).forEnsemble(true);
    assertThat(stage.getBatchSize()).isEqualTo(100);
    assertThat(stage.getEpochs()).isEqualTo(2);
    assertThat(stage.getLearningRate()).isEqualTo(0.1);
    assertThat(stage.getWeightDecay()).isEqualTo(0.5);
    assertThat(stage.getRegularization()).isEqualTo("l2");
    assertThat(stage.getWeightAveraging()).isZero();
    assertThat(stage.getWarmupSteps()).isEqualTo(2);
    assertThat(stage.getPatience()).isEqualTo(Integer.MAX_VALUE);
  }
}
