package cortado.ml.cli;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.TrainingProgress;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProgressDisplayTest {
  @Test
  void aNetThatMeasuresNoAccuracyShowsNone() {
    assertThat(ProgressDisplay.figures(new TrainingProgress(2, 5, 9, 80, 0.25, 0.5, Map.of()), 40))
        .isEqualTo("epoch 2 loss 0.250 accuracy 0.500 40 samples/s");
    assertThat(
            ProgressDisplay.figures(
                new TrainingProgress(2, 5, 9, 80, 0.25, Double.NaN, Map.of()), 40))
        .isEqualTo("epoch 2 loss 0.250 40 samples/s");
  }

  @Test
  void theTimeLeftOfAResumedFitFollowsItsOwnPace() {
    assertThat(ProgressDisplay.secondsLeft(Duration.ofSeconds(10), 900, 910, 1000)).isEqualTo(90);
    assertThat(ProgressDisplay.secondsLeft(Duration.ofSeconds(1), 900, 900, 1000)).isZero();
  }
}
